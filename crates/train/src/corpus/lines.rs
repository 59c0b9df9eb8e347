//! A text file's lines, however they end, one at a time.

use std::io::Read;
use std::mem::replace;

use goalsum_base::{Error, Result};

/// The most that a table's row may take, which is what bounds the memory that a table needs.
pub const MAX_ROW_BYTES: usize = 16 << 20;

/// Each is without its end. Stop at the first error.
pub fn lines(file: impl Read) -> impl Iterator<Item = Result<String>> {
    let mut pieces = goalsum_document::read(file);
    let (mut piece, mut at, mut follows_return, mut number) = (String::new(), 0, false, 0u64);
    std::iter::from_fn(move || {
        let mut line = String::new();
        number += 1;
        loop {
            while at == piece.len() {
                match pieces.next() {
                    Some(Ok(next)) => (piece, at) = (next, 0),
                    Some(Err(error)) => return Some(Err(error)),
                    None => return (!line.is_empty()).then_some(Ok(line)),
                }
            }
            if replace(&mut follows_return, false) && piece[at..].starts_with('\n') {
                at += 1;
            }
            let rest = &piece[at..];
            let end = rest.bytes().position(|byte| byte == b'\n' || byte == b'\r');
            line += &rest[..end.unwrap_or(rest.len())];
            if line.len() > MAX_ROW_BYTES {
                return Some(Err(too_long(number)));
            }
            at = end.map_or(piece.len(), |end| at + end + 1);
            if let Some(end) = end {
                follows_return = rest[end..].starts_with('\r');
                return Some(Ok(line));
            }
        }
    })
}

pub fn too_long(line: u64) -> Error {
    Error::limit(format_args!(
        "line {line}: the row passes the limit of {MAX_ROW_BYTES} bytes; is a quote left open?"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_the_same_with_any_ends_and_wherever_a_read_stops() {
        let clean = ["Côte", "", "a,b", "last"];
        for text in ["\n", "\r\n", "\r"].map(|end| clean.join(end)) {
            for cut in 0..=text.len() {
                let (first, second) = text.as_bytes().split_at(cut);
                assert_eq!(lines(first.chain(second)).collect::<Result<Vec<_>>>().unwrap(), clean);
            }
        }
    }
}
