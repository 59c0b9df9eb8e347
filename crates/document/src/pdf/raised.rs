//! Raised type, which is either part of a figure or a unit, or else points to a footnote.

use super::Dropped;
use super::glyphs::Glyph;
use super::lines::Line;
use super::wording::has_letters;
use super::words::runs;
use crate::Reason;

const LENGTHS: [&str; 14] =
    ["Mm", "Nm", "Sm", "cm", "dam", "dm", "ft", "hm", "in", "km", "m", "mi", "mm", "yd"];
const SUPERSCRIPTS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
const MINUS: [char; 3] = ['-', '−', '–'];

pub fn is_raised(glyph: &Glyph, over: &Glyph) -> bool {
    let rise = (over.baseline - glyph.baseline) / over.size;
    (glyph.size < 0.9 * over.size && rise > 0.15)
        || (glyph.size <= over.size && rise > 0.25 && glyph.character.is_ascii_digit())
}

/// What raised `text` reads as, given the line `before` it and the character `after` it. A
/// footnote's mark reads as nothing, or 2020² would become 20202.
pub fn reading(before: &str, text: &str, after: Option<char>) -> Option<String> {
    let word = before.rsplit([' ', '/', '(']).next().unwrap_or_default();
    let unit = word.trim_start_matches(|c: char| !c.is_alphabetic());
    let is_money = word.starts_with(['£', '$', '€']);
    let digits = text.trim_start_matches(MINUS);
    let is_number = !digits.is_empty() && digits.chars().all(|c| c.is_ascii_digit());
    let is_ten = word.strip_suffix("10").is_some_and(|factor| {
        factor.is_empty() || factor.ends_with(['x', '×', '·', '*', '∙', '⋅'])
    });
    let is_rank = ["top 10", "Top 10"].iter().any(|rank| before.ends_with(rank));
    let is_charge = text.strip_suffix(['+', '-', '−']).is_some_and(|it| matches!(it, "2" | "3"));
    let is_power = (is_ten && !is_rank)
        || (digits != text && !word.is_empty())
        || (matches!(text, "2" | "3") && !is_money && (LENGTHS.contains(&unit) || word == "R"));
    match text {
        _ if is_charge || (is_number && is_power) => Some(text.chars().map(superscript).collect()),
        _ if is_number && matches!(after, Some('/' | '⁄')) && !has_letters(word) => {
            Some(if word.is_empty() { text.into() } else { format!(" {text}") })
        }
        "2" if word.ends_with("CO") => Some(text.into()),
        _ if is_number && text.len() > 3 => Some(format!(" {text}")),
        _ if text.chars().all(|c| c.is_ascii_digit() || ",()[]*†‡".contains(c)) => None,
        _ if text.len() == 1 && has_letters(text) => None,
        _ => Some(text.into()),
    }
}

fn superscript(character: char) -> char {
    let sign = if character == '+' { '⁺' } else { '⁻' };
    character.to_digit(10).map_or(sign, |digit| SUPERSCRIPTS[digit as usize])
}

/// Takes the exponent from each cell that is only "10⁵", if the page has a note of that number.
pub fn unmark_tens(lines: &mut [Line], dropped: &mut Dropped) {
    for at in 0..lines.len() {
        let Some(exponent) = lines[at].text.strip_prefix("10") else { continue };
        let digit = |c| Some(SUPERSCRIPTS.iter().position(|&it| it == c)?.to_string());
        let mark: Option<String> = exponent.chars().map(digit).collect();
        let Some(mark) = mark.filter(|mark| !mark.is_empty()) else { continue };
        let is_note = |line: &Line| {
            line.size < lines[at].size
                && line.text.split(' ').next() == Some(&mark)
                && has_letters(&line.text)
        };
        if dropped.contains(&(Reason::NoteMark, mark.clone())) || lines.iter().any(is_note) {
            lines[at].text.truncate(2);
            dropped.push((Reason::NoteMark, mark));
        }
    }
}

/// Moves each exponent that was drawn apart from its line to the "10" or "m" that it follows.
pub fn gather_exponents(glyphs: &mut Vec<Glyph>) {
    let is_base = |&at: &usize| match glyphs[at].character {
        '0' => at > 0 && glyphs[at - 1].character == '1',
        other => other == 'm',
    };
    let is_last = |&at: &usize| {
        let Glyph { right, size, .. } = glyphs[at];
        let touches =
            |next: &Glyph| next.character != ' ' && (next.left - right).abs() < size / 5.0;
        !glyphs.get(at + 1).is_some_and(touches)
    };
    let bases: Vec<usize> = (0..glyphs.len()).filter(is_base).filter(is_last).collect();
    let mut order: Vec<usize> = (0..glyphs.len()).collect();
    let (mut end, mut is_moved) = (0, false);
    for run in runs(glyphs) {
        end += run.len();
        let is_sign =
            |glyph: &Glyph| glyph.character.is_ascii_digit() || MINUS.contains(&glyph.character);
        let carries = |&&at: &&usize| {
            let base = &glyphs[at];
            is_raised(&run[0], base)
                && base.baseline - run[0].baseline < 0.6 * base.size
                && (run[0].left - base.right).abs() < base.size / 5.0
        };
        if run.len() <= 3
            && run.iter().all(is_sign)
            && let Some(&base) = bases.iter().find(carries)
        {
            order[end - run.len()..end].fill(base);
            is_moved = true;
        }
    }
    if is_moved {
        let mut places: Vec<usize> = (0..glyphs.len()).collect();
        places.sort_by_key(|&at| (order[at], order[at] != at));
        *glyphs = places.into_iter().map(|at| glyphs[at]).collect();
    }
}
