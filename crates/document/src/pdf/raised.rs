//! Raised type, which is either part of a figure or a unit, or else points to a footnote.

use super::glyphs::Glyph;
use super::wording::has_letters;
use super::words::runs;

const LENGTHS: [&str; 12] =
    ["Mm", "Nm", "Sm", "cm", "dam", "dm", "ft", "hm", "km", "m", "mm", "yd"];
const MINUS: [char; 3] = ['-', '−', '–'];

pub fn is_raised(glyph: &Glyph, over: &Glyph) -> bool {
    glyph.size < 0.9 * over.size && over.baseline - glyph.baseline > 0.15 * over.size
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
    let is_power = is_ten
        || (digits != text && !word.is_empty())
        || (matches!(text, "2" | "3") && !is_money && (LENGTHS.contains(&unit) || word == "R"));
    match text {
        _ if is_number && is_power => Some(text.chars().map(superscript).collect()),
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
    let digit = character.to_digit(10).and_then(|digit| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit as usize));
    digit.unwrap_or('⁻')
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
