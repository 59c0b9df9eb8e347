//! Lists in plain text: their markers, and where their items start.
//!
//! The sentence library follows one style of marker in a paragraph, so it misses nested lists.

use super::boundaries::{is_blank, line_end, lines};
use super::unspaced::after_number;

/// Bullets that prose uses too, so that a wrapped line may start with one.
const DASHES: &str = "-–—*+";
/// What the bullets of symbol fonts become in other fonts. A tab follows them.
const LETTERS: &str = "olnquv§Øü";
const CLOSERS: [&str; 3] = [".)", ".", ")"];

/// Whether it is in the range where Windows keeps Symbol and Wingdings, less the ligatures there.
pub fn is_symbol_font(character: char) -> bool {
    matches!(character, '\u{f020}'..='\u{f0ff}')
}

/// Whether a character that leads a line can only be a list's mark.
pub fn is_bullet(character: char) -> bool {
    matches!(character, '•' | '·' | '∙' | '‣' | '⁃' | '→' | '⇒' | '√' | '■'..='◿' | '★'..='➿' | '⬀'..='⯿')
        || matches!(character, '・' | '※' | '①'..='⑳')
        || is_symbol_font(character)
}

/// Whether it starts with Word's "o" and a space, as a wrapped line of Portuguese may too.
fn is_circle(text: &str) -> bool {
    text.strip_prefix("o ").is_some_and(|rest| rest.starts_with(char::is_uppercase))
}

/// What follows a letter that stands for a bullet.
fn after_letter(text: &str) -> Option<&str> {
    let rest = text.strip_prefix(|c| LETTERS.contains(c))?;
    (rest.starts_with('\t') || rest.starts_with("  ")).then_some(rest)
}

/// What leads an item: `•`, `-`, `2.`, `b)` or `• 9.`.
struct Marker<'a> {
    bullet: &'a str,
    /// One or two digits, a small letter, or nothing.
    label: &'a str,
    closer: &'a str,
}

impl<'a> Marker<'a> {
    fn leading(text: &'a str) -> Option<Self> {
        let is_gap = |rest: &str| rest.is_empty() || rest.starts_with(is_blank);
        let rest = match text
            .strip_prefix(is_bullet)
            .or_else(|| after_letter(text))
            .or_else(|| after_number(text))
        {
            Some(rest) => rest,
            None if is_circle(text) => &text[1..],
            None => text.strip_prefix(|c| DASHES.contains(c)).filter(|r| is_gap(r)).unwrap_or(text),
        };
        let (bullet, rest) = text.split_at(text.len() - rest.trim_start_matches(' ').len());
        let (label, rest) = rest.split_at(match rest.as_bytes() {
            [b'0'..=b'9', b'0'..=b'9', ..] => 2,
            [b'0'..=b'9' | b'a'..=b'z', ..] => 1,
            _ => 0,
        });
        match CLOSERS.into_iter().find(|closer| rest.strip_prefix(closer).is_some_and(is_gap)) {
            Some(closer) if !label.is_empty() => Some(Self { bullet, label, closer }),
            _ => (!bullet.is_empty()).then_some(Self { bullet, label: "", closer: "" }),
        }
    }

    /// What would lead the next item, with the space after it.
    fn next(&self) -> Option<String> {
        let label = match self.label.parse::<u8>() {
            Ok(number) => (number + 1).to_string(),
            Err(_) => char::from(self.label.bytes().next()? + 1).to_string(),
        };
        Some(format!("{}{label}{} ", self.bullet, self.closer))
    }
}

pub fn starts_with_marker(text: &str) -> bool {
    Marker::leading(text).is_some()
}

pub fn is_marker(text: &str) -> bool {
    Marker::leading(text).is_some_and(|Marker { bullet, label, closer }| {
        bullet.len() + label.len() + closer.len() == text.len()
    })
}

/// Where each item of (a stretch of) one paragraph starts.
pub fn item_starts(paragraph: &str) -> Vec<usize> {
    if line_end(paragraph.trim_end()).is_none() {
        return run_in_items(paragraph);
    }
    let (mut starts, mut bullets) = (Vec::new(), Vec::new());
    let (mut end, mut previous, mut previous_indent) = (0, "", 0);
    for line in lines(paragraph) {
        end += line.len();
        let words = line.trim_start_matches(is_blank);
        if words.is_empty() {
            continue;
        }
        let indent = line.len() - words.len();
        if let Some(marker) = Marker::leading(words) {
            let is_set_off = previous.is_empty()
                || previous.trim_end().ends_with([':', ';', '.'])
                || indent > previous_indent;
            let goes_on = match marker.bullet {
                "" => !starts.is_empty() && marker.label.parse::<u8>().is_ok(),
                _ if is_circle(words) => !starts.is_empty(),
                bullet => bullets.contains(&bullet) || !bullet.starts_with(|c| DASHES.contains(c)),
            };
            let leads_a_line = |next: String| {
                lines(&paragraph[end..]).any(|line| line.trim_start().starts_with(&next))
            };
            if is_set_off || goes_on || marker.next().is_some_and(leads_a_line) {
                starts.push(end - words.len());
                bullets.push(marker.bullet);
            }
        }
        (previous, previous_indent) = (words, indent);
    }
    starts
}

/// The items of "1. Water 2. Energy". With a closing stop, "1. We cut scope 2. It fell." is prose.
fn run_in_items(line: &str) -> Vec<usize> {
    let next = |&start: &usize| {
        let wanted = format!(" {}", Marker::leading(&line[start..])?.next()?);
        let at = start + line[start..].find(&wanted)?;
        line[at + wanted.len()..].starts_with(char::is_uppercase).then_some(at + 1)
    };
    let is_prose = line.trim_end().ends_with(['.', '!', '?']);
    std::iter::successors((!is_prose).then_some(0), next).collect()
}
