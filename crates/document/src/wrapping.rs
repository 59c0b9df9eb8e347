//! Joins a sentence's wrapped lines, and the words that were hyphenated to wrap them.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use super::boundaries::{PAGE_BREAK, is_blank, lines};
use super::lists::is_symbol_font;
use super::unspaced::is_unspaced;

/// Words that start a compound far more often than they are a longer word's first syllable.
const COMPOUND_STARTS: [&str; 12] = [
    "anti", "cross", "full", "high", "large", "long", "low", "non", "self", "short", "third",
    "zero",
];
/// Anything shorter after such a word is an ending, as in "low-er".
const SHORTEST_SECOND_WORD: usize = 4;
/// More words that are left hanging, as in "up- and downstream".
const HANGING: [&str; 20] = [
    "air", "cost", "down", "energy", "fresh", "in", "inter", "intra", "macro", "medium", "micro",
    "mid", "off", "on", "out", "over", "pre", "small", "under", "up",
];
/// Words that no sentence or heading ends on: English, German, French, Spanish and Italian ones.
const LEADING_ON: &str = "a an and are as at be between by for from has have in including into is \
    its of on or our per than that the their through to under was were which with \
    das dem den der des die eine einer für im oder sowie und unsere unserer von zum zur \
    au aux dans de du et la le les nos notre par pour sur une \
    con del el las los para por que una y \
    dei della delle di e il nel";

/// Whether something has to follow.
pub fn leads_on(text: &str) -> bool {
    static WORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| LEADING_ON.split(' ').collect());
    text.ends_with([',', '-', '&', '/', '–', '—', '，', '、'])
        || text.split_whitespace().next_back().is_some_and(|word| WORDS.contains(word))
}

pub fn unwrap_lines(sentence: &str) -> String {
    let mut joined = String::with_capacity(sentence.len());
    let lines = lines(sentence)
        .flat_map(|line| line.split(PAGE_BREAK))
        .map(|line| line.trim_matches(is_blank));
    let mut previous = "";
    for line in lines.filter(|line| !line.is_empty()) {
        let stem = previous.strip_suffix(['-', '\u{ad}', '\u{2010}']).unwrap_or_default();
        let before = stem.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
        let after = line.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
        if before.is_empty() || is_suspended(before, line) {
            joined.extend((!joined.is_empty() && !is_tight(previous, line)).then_some(' '));
        } else if is_one_word(before, after) {
            joined.pop();
        }
        joined.push_str(line);
        previous = line;
    }
    // Only the font that a word processor had draws its bullet.
    if joined.starts_with(is_symbol_font) {
        joined.replace_range(..'\u{f000}'.len_utf8(), "•");
    }
    joined
}

/// Whether two lines join with no space: those of Chinese or Japanese do, also at a figure.
pub fn is_tight(line: &str, next: &str) -> bool {
    (line.ends_with(is_unspaced) && next.contains(is_unspaced))
        || (next.starts_with(is_unspaced) && line.contains(is_unspaced))
}

/// Whether a hyphen between `before` and the next line waits for a later word: that of
/// "pre- and post-harvest" does, and that of "thous-and" does not.
pub fn is_suspended(before: &str, line: &str) -> bool {
    let (conjunction, rest) = line.split_once([' ', '/']).unwrap_or((line, ""));
    let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(before));
    let mut next = rest.split(' ').skip_while(|word| *word == "or");
    let is_compound_next = next.next().is_some_and(|word| word.contains('-'));
    match conjunction {
        "und" | "oder" | "bzw." | "sowie" | "och" | "og" | "eller" => true,
        "and" if is_among(&["dem", "exp", "isl", "thous"]) => false,
        "and" | "or" => {
            is_compound_next
                || is_among(&HANGING)
                || is_among(&COMPOUND_STARTS)
                || !before.ends_with(char::is_lowercase)
        }
        _ => false,
    }
}

/// "emis-sions" is; "COVID-19", "non-EU" and "anti-corruption" are not.
fn is_one_word(before: &str, after: &str) -> bool {
    let is_compound = after.len() >= SHORTEST_SECOND_WORD
        && COMPOUND_STARTS.iter().any(|start| start.eq_ignore_ascii_case(before));
    before.ends_with(char::is_lowercase) && after.starts_with(char::is_lowercase) && !is_compound
}
