//! A first pass over a file: its encoding, its dialect, its stylesheets and its title.

use encoding_rs::{Encoding, UTF_8};
use goalsum_base::{Error, Result};
use memchr::memmem;

use super::cascade::Stylesheet;
use super::tokens::{Tag, Token, tokenize};
use crate::{Decoder, Job, refused};

/// A file says within this many bytes what it is.
pub const HEAD_BYTES: usize = 8 << 10;
const TOKENS_PER_BEAT: usize = 1 << 16;

pub struct Source {
    pub text: String,
    pub is_xml: bool,
    pub sheet: Stylesheet,
    pub title: String,
}

impl Source {
    pub fn read(
        bytes: Vec<u8>,
        stylesheet: &mut dyn FnMut(&str) -> Option<Vec<u8>>,
        job: Job,
    ) -> Result<Self> {
        let text = decoded(bytes)?;
        if is_ours(text.as_bytes()) {
            return Err(Error::input("this is a page that goalsum wrote, and no report"));
        }
        let is_declared = text.trim_start().starts_with("<?xml");
        let is_xml = is_declared || memmem::find(head(text.as_bytes()), b" xmlns").is_some();
        let (mut sheet, mut title, mut root) = (Stylesheet::default(), None, None);
        let (mut open, mut inside, mut is_ended, mut tokens) = ("", String::new(), false, 0);
        tokenize(text.as_bytes(), is_xml, &mut |token| {
            match token {
                Token::Start(tag) => {
                    root.get_or_insert_with(|| (tag.name.clone(), tag.get("xmlns").is_some()));
                    let name = ["style", "title"].into_iter().find(|name| *name == tag.name);
                    open =
                        name.filter(|_| !tag.is_self_closing && is_for_screens(tag)).unwrap_or("");
                    if let Some(css) = linked_stylesheet(tag).and_then(&mut *stylesheet) {
                        sheet.add(&UTF_8.decode(&css).0);
                    }
                }
                Token::Text(text) if !open.is_empty() => inside.push_str(text),
                Token::Text(_) => {}
                Token::End(name) => {
                    match (std::mem::take(&mut open), std::mem::take(&mut inside)) {
                        ("style", css) if is_xml => sheet.add(&css.replace("&gt;", ">")),
                        ("style", css) => sheet.add(&css),
                        ("title", words) => drop(title.get_or_insert(words)),
                        _ => {}
                    }
                    is_ended |= name == "html";
                }
            }
            tokens += 1;
            (tokens % TOKENS_PER_BEAT == 0).then(job.heartbeat);
        });
        let (root, has_namespace) = root.unwrap_or_default();
        if is_declared && root != "html" {
            return Err(refused::error(refused::XML));
        }
        // HTML may leave its end out, but XHTML may not.
        if root == "html" && (is_declared || (has_namespace && text.contains("<ix:"))) && !is_ended
        {
            return Err(Error::input(
                "the XHTML is cut off: its end is missing; download or copy it again",
            ));
        }
        Ok(Self { text, is_xml, sheet, title: title.unwrap_or_default() })
    }
}

/// Whether a file that starts so is a result of goalsum's. Those of its first release have no
/// `generator`.
pub fn is_ours(bytes: &[u8]) -> bool {
    let marks = [r#"<meta name="generator" content="goalsum"#, " · goalsum</title>"];
    marks.iter().any(|mark| memmem::find(head(bytes), mark.as_bytes()).is_some())
}

fn head(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(HEAD_BYTES)]
}

fn is_for_screens(tag: &Tag) -> bool {
    tag.get("media")
        .is_none_or(|media| media.split(',').any(|it| matches!(it.trim(), "" | "all" | "screen")))
}

fn linked_stylesheet(tag: &Tag) -> Option<&str> {
    let is_one = tag.name == "link" && tag.get("rel")?.eq_ignore_ascii_case("stylesheet");
    tag.get("href").filter(|_| is_one && is_for_screens(tag))
}

/// What is no UTF-8 is in the encoding that it declares.
fn decoded(bytes: Vec<u8>) -> Result<String> {
    let bytes = match String::from_utf8(bytes) {
        Ok(mut text) if !text[..text.floor_char_boundary(HEAD_BYTES)].contains('\0') => {
            text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
            return Ok(text);
        }
        Ok(text) => text.into_bytes(),
        Err(error) => error.into_bytes(),
    };
    let declared = declared_encoding(head(&bytes)).filter(|it| it.output_encoding() != UTF_8);
    match declared.map(|encoding| encoding.decode(&bytes)) {
        Some((text, _, false)) => Ok(text.into_owned()),
        // It reads what has a byte order mark, and says what is wrong with the rest.
        _ => {
            let mut decoder = Decoder::default();
            Ok(decoder.push(&bytes)? + &decoder.finish()?)
        }
    }
}

fn declared_encoding(head: &[u8]) -> Option<&'static Encoding> {
    let after = |text: &str, key: &str| {
        let text = text.to_ascii_lowercase();
        let value = text.split_once(key)?.1.trim_start_matches([' ', '=', '"', '\'']);
        Encoding::for_label(value.split([' ', '"', '\'', ';', '?']).next()?.as_bytes())
    };
    let start = String::from_utf8_lossy(head);
    let prolog = start.trim_start().strip_prefix("<?xml").and_then(|it| it.split('>').next());
    let mut found = prolog.and_then(|prolog| after(prolog, "encoding"));
    tokenize(head, false, &mut |token| {
        if let Token::Start(tag) = token
            && tag.name == "meta"
        {
            let named = tag.get("charset").and_then(|it| Encoding::for_label(it.as_bytes()));
            found = found.or(named).or_else(|| after(tag.get("content")?, "charset"));
        }
    });
    found
}
