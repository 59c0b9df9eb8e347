//! Where paragraphs and sentences end within a short stretch of text.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use memchr::{memchr2, memchr2_iter, memchr3};
use sentencex::SentenceBoundary;
use sentencex::languages::{English, Language};

use super::abbreviations::with_plain_stops;
use super::lists::{is_marker, item_starts};
use super::marks::disambiguated;
use super::unspaced;
use super::wrapping::leads_on;

pub const ENGLISH: English = English {};
pub const PAGE_BREAK: char = '\u{c}';
const QUOTATION_MARKS: [char; 9] = ['"', '“', '”', '„', '‘', '’', '\'', '«', '»'];
/// A quoted sentence of fewer words is part of a slogan, as in "Reduce. Reuse. Recycle."
const FEWEST_QUOTED: usize = 3;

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

/// Where the first blank line ends that no sentence runs over, or a paragraph separator stands.
pub fn paragraph_end(text: &str) -> Option<usize> {
    static SEPARATOR: LazyLock<Finder> = LazyLock::new(|| Finder::new("\u{2029}"));
    let mut line_start = None;
    let blank_line = memchr2_iter(b'\n', b'\r', text.as_bytes()).find(|&at| {
        let line = line_start.replace(at + 1).map(|start| &text[start..at]);
        let is_second_half = text[..=at].ends_with("\r\n");
        let is_blank_line = !is_second_half && line.is_some_and(|it| it.chars().all(is_blank));
        is_blank_line && !runs_over_page(text, at)
    });
    SEPARATOR.find(&text.as_bytes()[..blank_line.unwrap_or(text.len())]).or(blank_line)
}

/// Whether the blanks around `at` hold a page break in mid-sentence, or still may as text comes.
fn runs_over_page(text: &str, at: usize) -> bool {
    let (before, after) =
        (text[..at].trim_end_matches(is_blank), text[at..].trim_start_matches(is_blank));
    let line = before.rsplit(['\n', '\r']).next().unwrap_or_default();
    let is_short_title = line.trim_start().starts_with(char::is_uppercase)
        && line.split_whitespace().nth(2).is_none();
    let is_open = leads_on(line) || (line.ends_with(char::is_alphanumeric) && !is_short_title);
    let is_new_page = text[before.len()..text.len() - after.len()].contains(PAGE_BREAK);
    is_open
        && (after.is_empty()
            || (is_new_page && (after.starts_with(char::is_lowercase) || leads_on(line))))
}

/// Where each sentence of (a stretch of) one paragraph ends, the last included.
pub fn sentence_ends(paragraph: &str) -> Vec<usize> {
    let mut text = with_plain_stops(paragraph);
    // The library would end a sentence at the blank lines around a page break.
    for (at, _) in paragraph.match_indices(PAGE_BREAK) {
        let is_space = |c: char| c.is_ascii_whitespace();
        let start = paragraph[..at].trim_end_matches(is_space).len();
        let end = paragraph.len() - paragraph[at..].trim_start_matches(is_space).len();
        text.replace_range(start..end, &" ".repeat(end - start));
    }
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

/// The ends that punctuation marks.
fn punctuated_ends(paragraph: &str) -> Vec<usize> {
    let (mut text, mut ends) = (disambiguated(paragraph), Vec::new());
    if !paragraph.is_ascii() && paragraph.contains(unspaced::STOPS) {
        // A comma has as many bytes, and the library passes over it.
        (text, ends) = (text.replace(unspaced::STOPS, "、"), unspaced::ends(paragraph));
    }
    for found in ENGLISH.get_sentence_boundaries(&text) {
        ends.extend(quoted_ends(found.text).into_iter().map(|end| found.start_byte + end));
        match after_list_marker(found.text) {
            // The library keeps a list item whole, and the last one runs to the paragraph's end.
            Some(item) => ends.extend(
                (ENGLISH.get_sentence_boundaries(item).iter())
                    .map(|inner| found.end_byte - item.len() + inner.end_byte),
            ),
            None => ends.push(found.end_byte),
        }
    }
    ends.iter_mut().for_each(|end| *end = text[..*end].trim_end_matches(is_blank).len());
    ends.retain(|&end| !is_citation_within_sentence(text.split_at(end)));
    ends.sort_unstable();
    ends.dedup();
    ends
}

/// The ends within quotations, which the library keeps whole however many sentences they hold.
fn quoted_ends(text: &str) -> Vec<usize> {
    let inner = text.trim_end().trim_end_matches(['.', '!', '?']);
    if memchr3(b'.', b'!', b'?', inner.as_bytes()).is_none() || !text.contains(QUOTATION_MARKS) {
        return Vec::new();
    }
    let mut unquoted = text.to_owned();
    for (at, mark) in text.match_indices(QUOTATION_MARKS) {
        unquoted.replace_range(at..at + mark.len(), &"_".repeat(mark.len()));
    }
    let words = |part: Option<&str>| part.map_or(0, |part| part.split_whitespace().count());
    let is_end = |found: &SentenceBoundary| {
        let (sentence, rest) = (&text[found.start_byte..found.end_byte], &text[found.end_byte..]);
        let next = rest.trim_start_matches(QUOTATION_MARKS);
        let is_long = words(sentence.rsplit(['"', '“', '‘', '«']).next()) >= FEWEST_QUOTED
            || words(next.split(['.', '"', '”', '»']).next()) > FEWEST_QUOTED;
        let opens = |c: char| (c.is_alphanumeric() && !c.is_lowercase()) || matches!(c, '¿' | '¡');
        sentence.ends_with(is_blank) && next.starts_with(opens) && is_long
    };
    ENGLISH
        .get_sentence_boundaries(&unquoted)
        .into_iter()
        .filter(is_end)
        .map(|it| it.end_byte)
        .collect()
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

#[cfg(test)]
mod tests;
