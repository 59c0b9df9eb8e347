//! Joins a sentence's wrapped lines, and the words that were hyphenated to wrap them.

use super::boundaries::{is_blank, lines};

/// Words that start a compound far more often than they are a longer word's first syllable.
const COMPOUND_STARTS: [&str; 12] = [
    "anti", "cross", "full", "high", "large", "long", "low", "non", "self", "short", "third",
    "zero",
];
/// Anything shorter after such a word is an ending, as in "low-er".
const SHORTEST_SECOND_WORD: usize = 4;

pub fn unwrap_lines(sentence: &str) -> String {
    let mut joined = String::with_capacity(sentence.len());
    let lines = lines(sentence).map(|line| line.trim_matches(is_blank));
    let mut previous = "";
    for line in lines.filter(|line| !line.is_empty()) {
        let stem = previous.strip_suffix(['-', '\u{ad}', '\u{2010}']).unwrap_or_default();
        let before = stem.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
        let after = line.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
        // "pre- and post-harvest" is no one word.
        if before.is_empty() || after == "and" {
            joined.extend((!joined.is_empty()).then_some(' '));
        } else if is_one_word(before, after) {
            joined.pop();
        }
        joined.push_str(line);
        previous = line;
    }
    joined
}

/// "emis-sions" is; "COVID-19", "non-EU" and "anti-corruption" are not.
fn is_one_word(before: &str, after: &str) -> bool {
    let is_compound = after.len() >= SHORTEST_SECOND_WORD
        && COMPOUND_STARTS.iter().any(|start| start.eq_ignore_ascii_case(before));
    before.ends_with(char::is_lowercase) && after.starts_with(char::is_lowercase) && !is_compound
}
