//! What a line's words say of its part in the layout.

pub use crate::unspaced::{is_unspaced, word_count};
use crate::wrapping::is_tight;
pub use crate::wrapping::leads_on;

/// Words whose capital letter shows that they start a sentence.
const OPENING: [&str; 16] = [
    "As", "At", "By", "During", "For", "However,", "In", "It", "On", "Our", "Since", "The",
    "These", "This", "To", "We",
];
const UNITS: [&str; 20] = [
    "billion", "bn", "chf", "eur", "gbp", "gwh", "k", "kg", "kt", "m", "million", "mn", "mt",
    "mwh", "p", "pp", "t", "twh", "usd", "x",
];

pub fn has_letters(text: &str) -> bool {
    text.contains(char::is_alphabetic)
}

pub fn ends_sentence(text: &str) -> bool {
    text.trim_end_matches([')', ']', '"', '”', '’', '\'', '»', '*', ' ', '」', '）'])
        .ends_with(['.', '!', '?', '。', '！', '？'])
}

/// Whether nothing needs to follow: it ends a sentence, or announces a list or a table.
pub fn is_closed(text: &str) -> bool {
    ends_sentence(text) || text.ends_with([':', '：'])
}

/// Whether it starts in the middle of a sentence. "eVoice" and "www.x.org" may start one.
pub fn starts_lower(text: &str) -> bool {
    let word = text.split_whitespace().next().unwrap_or_default();
    let word = word.trim_start_matches(['(', '“', '‘', '"']);
    word.starts_with(char::is_lowercase)
        && !word.chars().nth(1).is_some_and(char::is_uppercase)
        && !word.starts_with("www.")
        && !word.starts_with("http")
}

/// Whether a line plainly wraps on to the next, which in Chinese and Japanese no capital shows.
pub fn wraps_on(line: &str, next: &str) -> bool {
    starts_lower(next) || (is_tight(line, next) && !is_closed(line) && word_count(line) >= 8)
}

pub fn opens_sentence(text: &str) -> bool {
    text.split_whitespace().next().is_some_and(|word| OPENING.contains(&word))
}

/// Whether a sentence ends anywhere in it.
pub fn has_stop(text: &str) -> bool {
    ends_sentence(text) || text.contains(". ") || text.contains(".\n") || text.contains('。')
}

pub fn is_capitals(text: &str) -> bool {
    text.chars().filter(|c| c.is_uppercase()).count() >= 4 && !text.contains(char::is_lowercase)
}

/// Whether it is what a table's column of figures holds: "1,204", "(3.5%)", "£2m", "n/a", "–".
pub fn is_figure(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    match text.contains(|c: char| c.is_ascii_digit()) {
        true => words.all(|word| UNITS.iter().any(|unit| unit.eq_ignore_ascii_case(word))),
        false => matches!(
            text,
            "-" | "–"
                | "—"
                | "x"
                | "X"
                | "✓"
                | "✔"
                | "n/a"
                | "N/A"
                | "n.a."
                | "Yes"
                | "No"
                | "None"
                | "Nil"
        ),
    }
}

/// Whether it can only go with a figure: "€", "US$", "SEK", "%", "million" or "tonnes".
pub fn is_unit(text: &str) -> bool {
    let is_code = text.len() <= 3 && text.chars().all(|c| c.is_ascii_uppercase());
    let word = text.trim_matches(['€', '$', '£', '¥', '₹', '%', '+', '>', '<', '~', ' ']);
    let is_named = |unit: &&str| unit.eq_ignore_ascii_case(word);
    !text.is_empty()
        && (word.is_empty()
            || (is_code && text.len() > 1)
            || (word != text && word.len() <= 2 && has_letters(word))
            || UNITS.iter().chain(&["tonnes", "tons", "trillion"]).any(is_named))
}

/// Whether this word can only be a list's mark.
pub fn is_bullet(word: &str) -> bool {
    let mut characters = word.chars();
    let is_shape =
        |c| crate::lists::is_bullet(c) || matches!(c, '›' | '»' | super::glyphs::UNKNOWN);
    characters.next().is_some_and(is_shape) && characters.next().is_none()
}

/// Whether this word may be a list's mark, or else a part of a sentence that wrapped before it.
pub fn may_be_mark(word: &str) -> bool {
    let label = word.strip_suffix(['.', ')']).map(|label| label.trim_start_matches('('));
    matches!(word, "-" | "–" | "—" | "−" | "+" | ">" | "*")
        || label.is_some_and(|label| match label.as_bytes() {
            [b'0'..=b'9' | b'a'..=b'z'] | [b'1'..=b'9', b'0'..=b'9'] => true,
            letters => {
                (2..=4).contains(&letters.len()) && letters.iter().all(|c| b"ivx".contains(c))
            }
        })
}
