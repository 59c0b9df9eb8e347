//! HTML and XHTML as tags and text. html5gum does the parsing; XHTML differs only in `<a/>` and CDATA.

use std::convert::Infallible;

use html5gum::emitters::callback::{Callback, CallbackEmitter, CallbackEvent};
use html5gum::{Emitter, ForwardingEmitter, Span, State, Tokenizer, naive_next_state};

/// The attributes that are kept. Others may hold megabytes of pictures.
const ATTRIBUTES: [&str; 13] = [
    "class", "style", "id", "role", "href", "hidden", "colspan", "rowspan", "rel", "media",
    "content", "charset", "xmlns",
];

#[derive(Default)]
pub struct Tag {
    /// In lower case.
    pub name: String,
    pub is_self_closing: bool,
    values: [String; ATTRIBUTES.len()],
    is_given: [bool; ATTRIBUTES.len()],
}

impl Tag {
    pub fn get(&self, attribute: &str) -> Option<&str> {
        let at = ATTRIBUTES.iter().position(|it| *it == attribute).expect("it is one that is kept");
        self.is_given[at].then(|| &*self.values[at])
    }

    pub fn classes(&self) -> impl Iterator<Item = &str> {
        self.get("class").unwrap_or_default().split_ascii_whitespace()
    }
}

pub enum Token<'a> {
    Start(&'a Tag),
    Text(&'a str),
    End(&'a str),
}

pub fn tokenize(html: &[u8], is_xml: bool, receive: &mut dyn FnMut(Token)) {
    let collector = Collector { receive, tag: Tag::default(), attribute: None, next_state: None };
    let emitter = Dialect { inner: CallbackEmitter::new(collector), is_xml };
    let Ok(()) = Tokenizer::new_with_emitter(html, emitter).finish();
}

struct Collector<'a> {
    receive: &'a mut dyn FnMut(Token),
    tag: Tag,
    /// The one whose value comes next.
    attribute: Option<usize>,
    /// What the last tag holds, if that is no markup.
    next_state: Option<State>,
}

impl Callback<Infallible, ()> for Collector<'_> {
    fn handle_event(&mut self, event: CallbackEvent<'_>, _: Span<()>) -> Option<Infallible> {
        let (tag, text) = (&mut self.tag, String::from_utf8_lossy);
        match event {
            CallbackEvent::OpenStartTag { name } => {
                tag.name.replace_range(.., without_prefix(&text(name)));
                tag.is_given = Default::default();
            }
            CallbackEvent::AttributeName { name } => {
                let at = ATTRIBUTES.iter().position(|it| it.as_bytes() == name);
                self.attribute = at.filter(|&at| !tag.is_given[at]);
                if let Some(at) = self.attribute {
                    tag.is_given[at] = true;
                    tag.values[at].clear();
                }
            }
            CallbackEvent::AttributeValue { value } => {
                self.attribute.into_iter().for_each(|at| tag.values[at].push_str(&text(value)));
            }
            CallbackEvent::CloseStartTag { self_closing } => {
                tag.is_self_closing = self_closing;
                // No script runs here, so what stands in for one is markup.
                let is_raw = !self_closing && tag.name != "noscript";
                self.next_state = naive_next_state(tag.name.as_bytes()).filter(|_| is_raw);
                (self.receive)(Token::Start(tag));
            }
            CallbackEvent::EndTag { name } => {
                (self.receive)(Token::End(without_prefix(&text(name))))
            }
            CallbackEvent::String { value } => (self.receive)(Token::Text(&text(value))),
            _ => {}
        }
        None
    }
}

/// XML may give HTML's own elements a prefix.
fn without_prefix(name: &str) -> &str {
    name.strip_prefix("xhtml:").or_else(|| name.strip_prefix("html:")).unwrap_or(name)
}

struct Dialect<'a> {
    inner: CallbackEmitter<Collector<'a>>,
    is_xml: bool,
}

impl ForwardingEmitter for Dialect<'_> {
    type Token = Infallible;

    fn inner(&mut self) -> &mut impl Emitter<Token = Infallible> {
        &mut self.inner
    }

    fn emit_current_tag(&mut self) -> Option<State> {
        let _ = self.inner.emit_current_tag();
        self.inner.callback_mut().next_state.take()
    }

    fn should_emit_errors(&mut self) -> bool {
        false
    }

    /// The tokenizer's way of asking whether CDATA is text.
    fn adjusted_current_node_present_but_not_in_html_namespace(&mut self) -> bool {
        self.is_xml
    }
}
