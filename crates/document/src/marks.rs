//! Punctuation of reports that would mislead the sentence library.

use std::borrow::Cow;

use memchr::{memchr2_iter, memchr3};

const SUPERSCRIPTS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹";
/// A shorter word before a full stop and digits may be an abbreviation, as in "no.12".
const SHORTEST_WORD: usize = 4;
const LONGEST_FOOTNOTE: usize = 3;
/// The library's abbreviations that are far more often words, when they are written like this.
const WORDS: [&str; 11] =
    ["May", "may", "arc", "art", "con", "fed", "ill", "me", "miss", "no", "ore"];
/// Abbreviations of reports that the library lacks, in any letter case.
const ABBREVIATIONS: [&str; 7] = ["acc", "avg", "max", "mio", "para", "resp", "vol"];
/// Those that lead into something, even if that has a capital: "approx. EUR 40", "excl. China".
const LEADING: [&str; 3] = ["approx", "excl", "incl"];

/// A copy of the same length in which "in May. Sales" ends a sentence, and neither "approx. 40"
/// nor "our Go! programme" does.
pub fn with_plain_stops(text: &str) -> String {
    let mut copy = text.to_owned();
    for at in memchr2_iter(b'.', b'!', text.as_bytes()) {
        let (before, after) = (&text[..at], &text[at + 1..]);
        if !after.starts_with(char::is_whitespace) {
            continue;
        }
        let word = &before[before.trim_end_matches(char::is_alphanumeric).len()..];
        let mut next = after.trim_start().chars();
        let (first, second) = (next.next().unwrap_or(' '), next.next().unwrap_or(' '));
        let is_among = |words: &[&str]| words.iter().any(|it| it.eq_ignore_ascii_case(word));
        let goes_on = match &text[at..=at] {
            "!" => first.is_lowercase() && word.contains(char::is_uppercase),
            _ => is_among(&LEADING) || (!first.is_uppercase() && is_among(&ABBREVIATIONS)),
        };
        // Not "art. IV" or "no. B12".
        let is_word_next = word == "May" || second.is_lowercase() || second == ' ';
        if goes_on {
            copy.replace_range(at..=at, "x");
        } else if WORDS.contains(&word) && first.is_uppercase() && is_word_next {
            copy.replace_range(at - 1..at, "x");
        }
    }
    copy
}

/// A copy whose sentences end where the text's do, at the same bytes.
pub fn disambiguated(text: &str) -> String {
    // The library knows lines by their line feeds.
    let text: Cow<str> = match text.contains('\r') {
        true => text.replace("\r\n", " \n").replace('\r', "\n").into(),
        false => text.into(),
    };
    let (mut copy, mut rest, mut quoting) = (String::with_capacity(text.len()), &*text, false);
    while let Some(at) = memchr3(b'.', b'"', "‘".as_bytes()[0], rest.as_bytes()) {
        copy.push_str(&rest[..at]);
        let mut characters = rest[at..].chars();
        let character = characters.next().expect("each of those bytes starts a character");
        rest = characters.as_str();
        match character {
            // Neither "‘90s" nor 12" opens a quotation, inside which no sentence would end.
            '‘' if is_decade(rest) => copy.push('’'),
            '"' if !quoting && copy.ends_with(|c: char| c.is_ascii_digit()) => copy.push('i'),
            '"' => {
                quoting = !quoting;
                copy.push(character);
            }
            // The stop moves behind its footnote mark, so that the mark stays with its sentence.
            '.' => {
                let mark = footnote_length(&copy, rest);
                copy.extend(std::iter::repeat_n('x', mark).chain(['.']));
                rest = &rest[mark..];
            }
            _ => copy.push(character),
        }
    }
    copy + rest
}

fn is_decade(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0'..=b'9', b'0', b's', ..])
}

/// The bytes of a footnote's number between a full stop and the next sentence, or 0.
fn footnote_length(before: &str, after: &str) -> usize {
    let is_digit = |c: &char| c.is_ascii_digit() || SUPERSCRIPTS.contains(*c);
    let length =
        after.chars().take(LONGEST_FOOTNOTE).take_while(is_digit).map(char::len_utf8).sum();
    let (mark, next) = after.split_at(length);
    let letters = before.chars().rev().take(SHORTEST_WORD).take_while(|c| c.is_lowercase()).count();
    let ends_sentence = (letters == SHORTEST_WORD || !mark.is_ascii())
        && next.starts_with(char::is_whitespace)
        && next.trim_start().starts_with(char::is_uppercase);
    if ends_sentence { length } else { 0 }
}
