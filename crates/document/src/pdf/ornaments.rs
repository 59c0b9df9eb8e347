//! Type of very different sizes that reads as one: drop caps, and key figures with their units.

use super::lines::{Line, between};
use super::wording::{is_unit, word_count};

/// What the syllables of English start with, where that is more than one consonant.
const ONSETS: [&str; 31] = [
    "bl", "br", "ch", "chr", "cl", "cr", "dr", "dw", "fl", "fr", "gl", "gr", "kn", "ph", "pl",
    "pr", "sc", "sch", "scr", "sh", "sk", "sl", "sm", "sp", "spr", "st", "str", "sw", "th", "thr",
    "tr",
];
/// How the words start that would otherwise pass for "A" and another word.
const A_WORDS: [&str; 36] = [
    "bility", "board", "bout", "bove", "broad", "cademi", "chiev", "cross", "dapt", "dequa",
    "dopt", "dult", "frica", "gain", "genda", "gree", "gri", "head", "lign", "long", "meric",
    "mid", "mong", "naly", "nima", "nother", "ny", "part", "round", "sia", "side", "spir", "vail",
    "verage", "void", "war",
];
/// The same for the words that are no more than this.
const A_ENDINGS: [&str; 7] = ["ge", "like", "lone", "re", "rea", "reas", "way"];

/// What stands before a key figure in smaller type.
const QUALIFIERS: [&str; 8] =
    ["about", "almost", "approx.", "around", "more than", "nearly", "over", "up to"];

/// Moves each large initial to the start of the first of the lines that are set beside it.
pub fn attach_drop_caps(pieces: &mut Vec<Line>) {
    for at in 0..pieces.len() {
        let Line { ref text, area, size, .. } = pieces[at];
        let letter = text.trim_start_matches(['“', '‘', '"']);
        if letter.chars().count() > 1 || !letter.starts_with(char::is_uppercase) {
            continue;
        }
        let mut beside = between(pieces, area.top, area.bottom).filter(|(_, line)| {
            let gap = (line.area.left - area.right) / line.size;
            size > 1.8 * line.size && (-0.5..1.5).contains(&gap)
        });
        let first = beside
            .next()
            .filter(|(_, line)| letter == "A" || !line.text.starts_with(char::is_numeric));
        let first = first.map(|(first, line)| (first, is_whole_word(letter, &line.text)));
        drop(beside);
        if let Some((first, is_word)) = first {
            let initial = std::mem::take(&mut pieces[at].text) + if is_word { " " } else { "" };
            pieces[first].text.insert_str(0, &initial);
        }
    }
    pieces.retain(|piece| !piece.text.is_empty());
}

/// Whether an initial is a word by itself. The gap beside it is the same either way, so the test
/// is whether what follows can be a word: "new" can, and "fter" cannot.
fn is_whole_word(initial: &str, line: &str) -> bool {
    const VOWELS: [char; 6] = ['a', 'e', 'i', 'o', 'u', 'y'];
    let rest = line.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default().to_lowercase();
    let onset = rest.find(VOWELS).map(|vowel| &rest[..vowel]);
    let can_start = onset.is_some_and(|it| {
        it.len() == 1 || ONSETS.contains(&it) || ["tw", "wh", "wr"].contains(&it)
    });
    let starts_with = |starts: &[&str]| starts.iter().any(|start| rest.starts_with(start));
    match initial {
        "A" if starts_with(&["eu", "one", "uni", "us", "ut", "ye", "yo"]) => {
            !starts_with(&["ust", "uto", "uth", "utu"])
        }
        "A" if starts_with(&["partner", "longer", "longs", "grid", "green", "warm"]) => true,
        // "A long way" and "Along the way" differ only in what follows.
        "A" if rest == "long" => {
            !["long the", "long with", "long our"].iter().any(|it| line.starts_with(it))
        }
        "A" if rest.starts_with(char::is_numeric) => true,
        "A" => can_start && !starts_with(&A_WORDS) && !A_ENDINGS.contains(&&*rest),
        "I" => {
            (can_start || onset == Some(""))
                && !starts_with(&[
                    "celand", "cy", "dea", "denti", "magin", "nade", "ni", "ra", "reland", "ro",
                    "sol", "tal", "te",
                ])
        }
        _ => false,
    }
}

/// Joins a large figure with the currency before it and the unit after it, in smaller type.
pub fn attach_units(pieces: &mut Vec<Line>) {
    for at in 0..pieces.len() {
        let Line { ref text, area, size, .. } = pieces[at];
        if !text.contains(|c: char| c.is_ascii_digit()) || word_count(text) > 3 {
            continue;
        }
        let is_attached = |(_, unit): &(usize, &Line)| {
            size > 1.4 * unit.size
                && (-0.5 * size..0.2 * size).contains(&unit.area.shared_width(area))
                && match unit.area.left < area.left {
                    true => is_unit(&unit.text) || QUALIFIERS.contains(&&*unit.text.to_lowercase()),
                    false => {
                        word_count(&unit.text) <= 2
                            && unit.text.split(' ').next().is_some_and(is_unit)
                    }
                }
        };
        let units = between(pieces, area.top, area.bottom).filter(is_attached);
        for unit in units.map(|(unit, _)| unit).collect::<Vec<_>>() {
            let (text, place) = (std::mem::take(&mut pieces[unit].text), pieces[unit].area);
            let space =
                if text.chars().filter(|c| c.is_alphabetic()).count() > 2 { " " } else { "" };
            let drawn = pieces[unit].drawn;
            let figure = &mut pieces[at];
            match place.left < area.left {
                true => figure.text.insert_str(0, &(text + space)),
                false => figure.text.extend([space, &text]),
            }
            (figure.area, figure.drawn) = (figure.area.union(place), figure.drawn.min(drawn));
        }
    }
    pieces.retain(|piece| !piece.text.is_empty());
}
