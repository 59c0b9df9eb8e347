//! Punctuation of reports that would mislead the sentence library.

use std::borrow::Cow;

use memchr::{memchr2_iter, memchr3};
use sentencex::languages::Language;

use super::boundaries::ENGLISH;

const SUPERSCRIPTS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹";
/// The characters of "12" or "3,4".
const LONGEST_FOOTNOTE: usize = 5;
/// The library's abbreviations that are far more often words, when they are written like this.
const WORDS: [&str; 11] =
    ["May", "may", "arc", "art", "con", "fed", "ill", "me", "miss", "no", "ore"];
/// Abbreviations of reports that the library lacks, in any letter case.
const ABBREVIATIONS: [&str; 7] = ["acc", "avg", "max", "mio", "para", "resp", "vol"];
/// Those that lead into something, even if that has a capital: "approx. EUR 40", "excl. China".
const LEADING: [&str; 3] = ["approx", "excl", "incl"];
/// Those of amounts, which as often end a sentence. Others are known by having no vowel.
const AMOUNTS: [&str; 12] =
    ["bil", "bill", "bio", "eq", "mia", "mil", "mill", "mio", "mn", "mrd", "thous", "tsd"];
const CURRENCIES: [&str; 9] = ["CHF", "DKK", "EUR", "Euro", "Euros", "GBP", "NOK", "SEK", "USD"];
/// Those that lead into no name, so that a capital after them starts a sentence.
const TRAILING: [&str; 3] = ["etc", "p.a", "pp"];

/// A copy of the same length in which "in May. Sales" and "40 t. Sales" end a sentence, and none
/// of "approx. 40", "3 bn. in" and "our Go! programme" does.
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
        let unit = word.trim_start_matches(char::is_numeric);
        let stem = before[..at - unit.len()].trim_end_matches([' ', '\u{a0}', '°']);
        let is_unit = stem.ends_with(char::is_numeric) && (1..=2).contains(&unit.len());
        let is_amount = AMOUNTS.iter().any(|it| it.eq_ignore_ascii_case(unit))
            || (!unit.is_empty() && unit.chars().all(|c| "bcdfghjklmnpqrstvwxz".contains(c)));
        let is_currency_next = || {
            let mut words = after.trim_start().split(|c: char| !c.is_alphabetic());
            let is_own_amount = |code: &str| {
                after.trim_start()[code.len()..].trim_start().starts_with(char::is_numeric)
            };
            words.next().is_some_and(|code| CURRENCIES.contains(&code) && !is_own_amount(code))
        };
        let goes_on = match &text[at..=at] {
            "!" => first.is_lowercase() && word.contains(char::is_uppercase),
            _ if is_amount && (first.is_lowercase() || first == '(' || is_currency_next()) => {
                // The stop of a list's "b." is its mark.
                unit.len() > 1 || is_unit
            }
            _ => is_among(&LEADING) || (!first.is_uppercase() && is_among(&ABBREVIATIONS)),
        };
        let is_last = first.is_uppercase()
            && (TRAILING.iter().any(|it| before.ends_with(it) && it.len() >= word.len())
                || (is_unit
                    && second != '.'
                    && !matches!(
                        unit,
                        "cf" | "v" | "vs" | "St" | "Dr" | "Mr" | "Ms" | "No" | "no"
                    )));
        // Not "art. IV" or "no. B12".
        let is_word_next = word == "May" || second.is_lowercase() || second == ' ';
        if goes_on {
            copy.replace_range(at..=at, "x");
        } else if WORDS.contains(&word) && first.is_uppercase() && is_word_next {
            copy.replace_range(at - 1..at, "x");
        } else if is_last && at >= 2 {
            let start = text.floor_char_boundary(at - 2);
            copy.replace_range(start..at, &"x".repeat(at - start));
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
    let is_digit = |c: char| c.is_ascii_digit() || SUPERSCRIPTS.contains(c);
    let next = after.trim_start_matches(|c| is_digit(c) || matches!(c, ',' | '–' | '-'));
    let mark = &after[..after.len() - next.len()];
    let is_mark = mark.chars().count() <= LONGEST_FOOTNOTE
        && mark.split([',', '–', '-']).all(|number| (1..=3).contains(&number.chars().count()))
        && next.starts_with(char::is_whitespace)
        && next.trim_start().trim_start_matches(['"', '“']).starts_with(char::is_uppercase);
    if is_mark && (mark.starts_with(|c| SUPERSCRIPTS.contains(c)) || may_end_sentence(before)) {
        mark.len()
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
        Err(_) => {
            let lower = word.to_lowercase();
            let is_abbreviation = ENGLISH.get_abbreviations().contains(&lower)
                || ABBREVIATIONS.contains(&&*lower)
                || matches!(&*lower, "ch" | "tab");
            word.chars().filter(|c| c.is_alphabetic()).count() >= 2 && !is_abbreviation
        }
    }
}
