//! A Word file's body line by line, which is how a transcript tells its speakers from their words.

use goalsum_base::{Error, Result};

use super::story::PASSED_OVER;
use crate::xml::{self, Descend, Node};

/// A table's row is one line, with tabs between its cells.
pub fn read(body: &[u8]) -> Result<String> {
    let (mut text, mut cells) = (String::new(), 0_usize);
    let (mut is_in_text, mut has_inserts) = (false, false);
    xml::walk(body, |node| {
        match node {
            Node::Open(element) => match element.name {
                name if PASSED_OVER.contains(&name) => return Descend::No,
                "t" => is_in_text = true,
                "tc" => cells += 1,
                "tab" | "ptab" | "br" | "cr" if cells > 0 => text.push(' '),
                "tab" | "ptab" => text.push('\t'),
                "br" | "cr" => text.push('\n'),
                "noBreakHyphen" => text.push('-'),
                "altChunk" => has_inserts = true,
                _ => {}
            },
            Node::Text(words) if is_in_text => text.push_str(words),
            Node::Close("t") => is_in_text = false,
            Node::Close("p") if cells > 0 => text.push(' '),
            Node::Close("p" | "tr") => text.push('\n'),
            Node::Close("tc") => {
                cells = cells.saturating_sub(1);
                text.push('\t');
            }
            _ => {}
        }
        Descend::Yes
    })?;
    match has_inserts {
        true => Err(Error::input(super::UNCONVERTED)),
        false => Ok(text),
    }
}
