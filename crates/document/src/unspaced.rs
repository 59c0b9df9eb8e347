//! Chinese and Japanese, which put no space between words or after a sentence.

/// The sentence library would read on past these before a digit, as it does past the "." of "3.5".
pub const STOPS: [char; 5] = ['。', '！', '？', '．', '｡'];
const QUOTE_CLOSERS: [char; 4] = ['」', '』', '”', '’'];
/// Brackets and the marks around a title, within which no sentence ends.
const OPENERS: [char; 4] = ['（', '(', '《', '【'];
const CLOSERS: [char; 4] = ['）', ')', '》', '】'];
/// What ties a quotation to the rest of its sentence.
const PARTICLES: &str = "とっをのがはにもでやな的，、；,";

/// Whether a character is of such a script.
pub fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{3001}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ff00}'..='\u{ff9f}')
}

/// Two such characters count as a word.
pub fn word_count(text: &str) -> usize {
    match text.is_ascii() {
        true => text.split_ascii_whitespace().count(),
        false => text.split_whitespace().count() + text.matches(is_unspaced).count() / 2,
    }
}

/// Where the sentences end that have one of [`STOPS`].
pub fn ends(text: &str) -> Vec<usize> {
    let (mut ends, mut start) = (Vec::new(), 0);
    for (at, stop) in text.match_indices(STOPS) {
        if at < start {
            continue;
        }
        let (sentence, after) = (&text[start..at], text[at..].trim_start_matches(STOPS));
        let unquoted = after.trim_start_matches(QUOTE_CLOSERS);
        let rest = match sentence.rfind(OPENERS) > sentence.rfind(CLOSERS) {
            // A sentence in brackets ends with them.
            true if sentence.trim_start().rfind(OPENERS) == Some(0) => {
                unquoted.strip_prefix(CLOSERS).unwrap_or(unquoted)
            }
            true if is_closed_in(after) => continue,
            _ => unquoted,
        };
        let is_number = stop == "．" && sentence.ends_with(char::is_numeric);
        if !is_number && !(rest.len() < after.len() && is_tied(rest)) {
            start = text.len() - rest.len();
            ends.push(start);
        }
    }
    ends
}

fn is_closed_in(text: &str) -> bool {
    text.find(CLOSERS).is_some_and(|closer| !text[..closer].contains(OPENERS))
}

fn is_tied(rest: &str) -> bool {
    rest.starts_with(|c| PARTICLES.contains(c) || STOPS.contains(&c))
}
