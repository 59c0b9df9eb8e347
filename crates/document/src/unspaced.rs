//! Chinese and Japanese, which put no space between words or after a sentence.

/// The sentence library would read on past these before a digit, as it does past the "." of "3.5".
pub const STOPS: [char; 5] = ['。', '！', '？', '．', '｡'];
/// A quotation of fewer characters stays whole, as its halves would be unfit to quote.
const LONGEST_SLOGAN: usize = 24;
const QUOTE_OPENERS: [char; 4] = ['「', '『', '“', '‘'];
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
#[cfg(feature = "formats")]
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
            _ if is_in_slogan(sentence, after) => continue,
            _ => unquoted,
        };
        let is_number = stop == "．" && sentence.ends_with(char::is_numeric);
        let goes_on = is_number || (rest.len() < after.len() && is_tied(rest));
        if !goes_on {
            start = text.len() - rest.len();
            ends.push(start);
        }
    }
    ends
}

/// Whether a stop between these is in the middle of a short quotation.
fn is_in_slogan(before: &str, after: &str) -> bool {
    let is_mark = |c: &char| QUOTE_OPENERS.contains(c) || QUOTE_CLOSERS.contains(c);
    let nearest = |characters: &mut dyn Iterator<Item = char>| {
        characters.take(LONGEST_SLOGAN).enumerate().find(|(_, c)| is_mark(c))
    };
    match (nearest(&mut before.chars().rev()), nearest(&mut after.chars())) {
        (Some((back, opener)), Some((on @ 1.., closer))) => {
            QUOTE_OPENERS.contains(&opener)
                && QUOTE_CLOSERS.contains(&closer)
                && back + on < LONGEST_SLOGAN
        }
        _ => false,
    }
}

/// What follows the number of a list's item: "1、", "三、" or "（2）".
pub fn after_number(text: &str) -> Option<&str> {
    let inner = text.strip_prefix('（');
    let label = inner.unwrap_or(text);
    let rest =
        label.trim_start_matches(|c: char| c.is_numeric() || "一二三四五六七八九十".contains(c));
    let is_short = (1..=2).contains(&label[..label.len() - rest.len()].chars().count());
    rest.strip_prefix(if inner.is_some() { '）' } else { '、' }).filter(|_| is_short)
}

fn is_closed_in(text: &str) -> bool {
    text.find(CLOSERS).is_some_and(|closer| !text[..closer].contains(OPENERS))
}

fn is_tied(rest: &str) -> bool {
    rest.starts_with(|c| PARTICLES.contains(c) || STOPS.contains(&c))
}
