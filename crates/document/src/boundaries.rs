//! Where paragraphs and sentences end within a short stretch of text.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use memchr::{memchr2, memchr2_iter};
use sentencex::languages::{English, Language};

use super::lists::{is_marker, item_starts};
use super::marks::{disambiguated, with_plain_stops};

const ENGLISH: English = English {};

/// White space, and the byte order marks that joining files leaves behind.
pub fn is_blank(character: char) -> bool {
    character.is_whitespace() || character == '\u{feff}'
}

pub fn line_end(text: &str) -> Option<usize> {
    memchr2(b'\n', b'\r', text.as_bytes())
}

/// Each with the character that ends it.
pub fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let line;
        (line, text) = text.split_at(line_end(text).map_or(text.len(), |at| at + 1));
        Some(line).filter(|line| !line.is_empty())
    })
}

/// Where the first blank line ends, or a paragraph separator stands.
pub fn paragraph_end(text: &str) -> Option<usize> {
    static SEPARATOR: LazyLock<Finder> = LazyLock::new(|| Finder::new("\u{2029}"));
    let mut line_start = None;
    let blank_line = memchr2_iter(b'\n', b'\r', text.as_bytes()).find(|&at| {
        let line = line_start.replace(at + 1).map(|start| &text[start..at]);
        let is_second_half = text[..=at].ends_with("\r\n");
        !is_second_half && line.is_some_and(|line| line.chars().all(is_blank))
    });
    SEPARATOR.find(&text.as_bytes()[..blank_line.unwrap_or(text.len())]).or(blank_line)
}

/// Where each sentence of (a stretch of) one paragraph ends, the last included.
pub fn sentence_ends(paragraph: &str) -> Vec<usize> {
    let text = with_plain_stops(paragraph);
    let (mut ends, mut start) = (Vec::new(), 0);
    for next in item_starts(paragraph).into_iter().chain([text.len()]).filter(|&at| at > 0) {
        for end in punctuated_ends(&text[start..next]).into_iter().map(|end| start + end) {
            let end = text[..end].strip_suffix(" “").map_or(end, str::len);
            // The stop of "2." ends no sentence.
            let from = ends.last().map_or(0, |&last: &usize| last.min(end));
            if !is_marker(text[from..end].trim_start_matches(is_blank)) {
                ends.push(end);
            }
        }
        start = next;
    }
    ends
}

/// The ends that the library finds.
fn punctuated_ends(paragraph: &str) -> Vec<usize> {
    let text = disambiguated(paragraph);
    let mut ends = Vec::new();
    for found in ENGLISH.get_sentence_boundaries(&text) {
        match after_list_marker(found.text) {
            // The library keeps a list item whole, and the last one runs to the paragraph's end.
            Some(item) => ends.extend(
                (ENGLISH.get_sentence_boundaries(item).iter())
                    .map(|inner| found.end_byte - item.len() + inner.end_byte),
            ),
            None => ends.push(found.end_byte),
        }
    }
    let ends = ends.into_iter().map(|end| text[..end].trim_end_matches(is_blank).len());
    ends.filter(|&end| !is_citation_within_sentence(text.split_at(end))).collect()
}

/// The library takes the bracket of "et al. [2020] found" for a footnote after a full stop.
fn is_citation_within_sentence((before, after): (&str, &str)) -> bool {
    let goes_on = |next: char| next.is_lowercase() || matches!(next, ',' | ';' | '.');
    before.ends_with(']') && after.trim_start().starts_with(goes_on)
}

/// What follows a bullet, or a short label such as `2.` or `(iv)`.
fn after_list_marker(text: &str) -> Option<&str> {
    let (marker, item) = text.trim_start().split_once([' ', '\t'])?;
    let is_marker = marker.ends_with(['.', ')']) || !marker.contains(char::is_alphanumeric);
    (is_marker && marker.len() <= 6 && !item.is_empty()).then_some(item)
}
