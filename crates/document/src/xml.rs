//! XML as a stream of elements and text, by their names without prefixes.

use goalsum_base::{Error, Result, printable};
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};

pub enum Node<'a> {
    Open(Element<'a>),
    Text(&'a str),
    Close(&'a str),
}

pub struct Element<'a> {
    pub name: &'a str,
    tag: &'a BytesStart<'a>,
}

impl Element<'_> {
    /// An attribute's value as it is written, with any entities in it.
    pub fn get(&self, name: &str) -> Option<String> {
        let mut attributes = self.tag.attributes();
        let mut attributes = attributes.with_checks(false).map_while(Result::ok);
        attributes.find(|it| local(it.key.0) == name).map(|it| it.value.into_owned())
    }
}

/// Whether `visit` wants what an element holds, and its end.
#[derive(PartialEq, Eq)]
pub enum Descend {
    Yes,
    No,
}

/// Entities that a document declares for itself are never expanded.
pub fn walk(bytes: &[u8], mut visit: impl FnMut(Node) -> Descend) -> Result<()> {
    let damaged = |cause: &dyn std::fmt::Display| {
        Error::input(format_args!("the file is damaged: {}", printable(&cause.to_string())))
    };
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        return Err(damaged(&"its XML is not UTF-8"));
    }
    let mut reader = quick_xml::Reader::from_str(&text);
    reader.config_mut().expand_empty_elements = true;
    let mut depth = 0_usize;
    loop {
        match reader.read_event().map_err(|cause| damaged(&cause))? {
            Event::Start(tag) => {
                match visit(Node::Open(Element { name: local(tag.name().0), tag: &tag })) {
                    Descend::Yes => depth += 1,
                    Descend::No => _ = reader.read_to_end(tag.name()).map_err(|it| damaged(&it))?,
                }
            }
            Event::End(tag) => {
                depth = depth.saturating_sub(1);
                visit(Node::Close(local(tag.name().0)));
            }
            Event::Text(text) => drop(visit(Node::Text(&text))),
            Event::CData(text) => drop(visit(Node::Text(&text))),
            Event::GeneralRef(entity) => {
                let (character, mut buffer) = (entity.resolve_char_ref().ok().flatten(), [0; 4]);
                let text = character.map(|it| &*it.encode_utf8(&mut buffer));
                let unknown = || damaged(&format_args!("&{}; is no character", &*entity));
                visit(Node::Text(text.or(resolve_xml_entity(&entity)).ok_or_else(unknown)?));
            }
            Event::Eof if depth > 0 => return Err(damaged(&"its XML is cut off")),
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}

fn local(name: &str) -> &str {
    name.rsplit_once(':').map_or(name, |(_, local)| local)
}
