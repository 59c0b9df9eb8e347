//! Quotation marks and footnote marks that would mislead the sentence library.

use std::borrow::Cow;

use memchr::memchr3;

use super::abbreviations::is_abbreviation;

const SUPERSCRIPTS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹";
/// The characters of "12" or "3,4".
const LONGEST_FOOTNOTE: usize = 5;
const SIGNS: [char; 3] = ['*', '†', '‡'];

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
    // The library takes the sign of "<5%" to open a bracket.
    copy.push_str(rest);
    if copy.contains('<') { copy.replace(['<', '>'], "=") } else { copy }
}

fn is_decade(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0'..=b'9', b'0', b's', ..])
}

/// The bytes of a footnote's mark between a full stop and the next sentence, or 0.
fn footnote_length(before: &str, after: &str) -> usize {
    let is_digit = |c: char| c.is_ascii_digit() || SUPERSCRIPTS.contains(c);
    let inner = after.trim_start_matches(['”', '’', '(']);
    let next = inner.trim_start_matches(|c| is_digit(c) || SIGNS.contains(&c) || ",–-".contains(c));
    let (mark, next) = (&inner[..inner.len() - next.len()], next.strip_prefix(')').unwrap_or(next));
    let is_mark = mark.chars().count() <= LONGEST_FOOTNOTE
        && mark.split([',', '–', '-']).all(|number| (1..=3).contains(&number.chars().count()))
        && next.starts_with(char::is_whitespace)
        && next.trim_start().trim_start_matches(['"', '“']).starts_with(char::is_uppercase);
    let may_be_decimal = after.starts_with(|c: char| c.is_ascii_digit());
    if is_mark && (!may_be_decimal || may_end_sentence(before)) {
        after.len() - next.len()
    } else {
        0
    }
}

/// Whether a stop and digits after this are neither a decimal, as in "3.5", nor as in "no.12".
fn may_end_sentence(before: &str) -> bool {
    let (start, word) = before.split_at(before.trim_end_matches(char::is_alphanumeric).len());
    match word.parse::<u16>() {
        Ok(year) => (1990..2060).contains(&year) && !start.trim_end().ends_with(['€', '$', '£']),
        Err(_) if word.is_empty() => start.ends_with(['%', ')', '”', '’', '"', '€']),
        Err(_) if word.len() == 1 => {
            matches!(word, "g" | "l" | "m" | "t") && start.trim_end().ends_with(char::is_numeric)
        }
        Err(_) => word.chars().filter(|c| c.is_alphabetic()).count() >= 2 && !is_abbreviation(word),
    }
}
