//! Transcripts typed as lines of `Speaker: text`.

use crate::meeting::{MAX_TURNS, Turn};

const MAX_NAME_WORDS: usize = 12;

/// A line with no speaker goes on with the turn before it. Above the first speaker, as in notes
/// that have none, it is a turn by itself.
pub fn turns(text: &str) -> Vec<Turn> {
    let mut turns: Vec<(&str, String)> = Vec::new();
    for line in text.lines().map(without_time).filter(|line| !line.is_empty()) {
        match (speaker_and_words(line), turns.last_mut()) {
            (Some((speaker, words)), _) => turns.push((speaker, words.into())),
            (None, Some((speaker, words))) if !speaker.is_empty() => words.extend([" ", line]),
            (None, _) => turns.push(("", line.into())),
        }
        // Enough for the meeting to be refused.
        if turns.len() > MAX_TURNS {
            break;
        }
    }
    // With nothing after its colon, what looked like a name may be all that was said.
    let turns = turns.iter().map(|(speaker, words)| match words.trim().is_empty() {
        true => Turn::new("", &format!("{speaker}:")),
        false => Turn::new(speaker, words),
    });
    turns.collect()
}

pub fn speaker_and_words(line: &str) -> Option<(&str, &str)> {
    let mut colons = line.match_indices([':', '：']).map(|(at, colon)| (at, at + colon.len()));
    // Those of "10:30" and "https://" end no name.
    let (end, start) = colons.find(|&(end, start)| {
        let is_digit = |c: char| c.is_ascii_digit();
        let is_time = line[..end].ends_with(is_digit) && line[start..].starts_with(is_digit);
        !is_time && !line[start..].starts_with("//")
    })?;
    let name = line[..end].trim();
    let name = name.rsplit_once(' ').filter(|(_, last)| is_time(last)).map_or(name, |it| it.0);
    let is_name = (1..=MAX_NAME_WORDS).contains(&name.split_whitespace().count())
        && !name.contains(['?', '!']);
    is_name.then_some((name, &line[start..]))
}

/// Drops a leading time, such as `[00:12:03]`.
fn without_time(line: &str) -> &str {
    let line = line.trim();
    let (first, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let is_stamp = is_time(first) && (rest.is_empty() || speaker_and_words(rest).is_some());
    if is_stamp { rest.trim_start() } else { line }
}

fn is_time(word: &str) -> bool {
    let digits = word.trim_matches(['[', ']', '(', ')']);
    digits.contains(':')
        && digits.ends_with(|c: char| c.is_ascii_digit())
        && digits.chars().all(|c| c.is_ascii_digit() || ":.,".contains(c))
}
