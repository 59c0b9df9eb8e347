//! WebVTT captions, as meeting software exports them. SubRip's cues are the same but for a comma.

use goalsum_base::{Error, Result};

use super::lines::speaker_and_words;
use crate::meeting::MAX_TURNS;
use crate::meeting::turn::{Turn, one_line};

const DIRECTION_MARKS: [char; 2] = ['\u{200e}', '\u{200f}'];

pub fn is_captions(text: &str) -> bool {
    let mut head = text.lines().map(str::trim).filter(|line| !line.is_empty()).take(5);
    head.any(|line| line.eq_ignore_ascii_case("WEBVTT") || is_timing(line))
        || text.trim_start().starts_with("WEBVTT")
}

fn is_timing(line: &str) -> bool {
    line.split_once("-->").is_some_and(|(start, _)| {
        start.contains(':') && start.trim().chars().all(|c| c.is_ascii_digit() || ":.,".contains(c))
    })
}

/// A turn for each voice of each cue, so that its number finds its cue.
pub fn turns(text: &str) -> Result<Vec<Turn>> {
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let (mut turns, mut is_waiting) = (Vec::new(), false);
    for block in lines.split(|line| line.is_empty()).filter(|block| !block.is_empty()) {
        // What stands above a block's first timing is a header, a note, a style or a cue's name.
        let mut parts = block.split(|line| is_timing(line));
        let above = parts.next().unwrap_or_default();
        let cues: Vec<_> = parts.collect();
        match cues.last() {
            Some(last) => is_waiting = last.is_empty(),
            None if is_aside(above[0]) => {}
            // An empty line has come between a timing and its words.
            None if std::mem::take(&mut is_waiting) => turns.extend(voices(above)),
            None if turns.is_empty() || above.len() == 1 && !above[0].contains(' ') => {}
            None => {
                let line = lines.element_offset(&above[0]).unwrap_or_default() + 1;
                let cause = format_args!("the caption at line {line} has no times above it");
                return Err(Error::input(cause));
            }
        }
        turns.extend(cues.into_iter().flat_map(voices));
    }
    Ok(turns)
}

fn is_aside(line: &str) -> bool {
    matches!(line.split_whitespace().next(), Some("WEBVTT" | "NOTE" | "STYLE" | "REGION"))
}

/// Speakers come as `<v Name>` or as `Name:`.
fn voices(cue: &[&str]) -> Vec<Turn> {
    let cue = one_line(&cue.join(" "));
    let mut pieces = cue.split('<');
    let mut voices = vec![("", pieces.next().unwrap_or_default().to_owned())];
    for piece in pieces {
        let tagged = piece.split_once('>').filter(|_| !piece.starts_with(' '));
        let (_, said) = voices.last_mut().expect("there is a first voice");
        match tagged {
            Some((tag, words)) if tag.starts_with("v ") || tag.starts_with("v.") => {
                voices.push((tag.split_once(' ').unwrap_or_default().1, words.into()));
            }
            Some((_, words)) => said.push_str(words),
            None => said.extend(["<", piece]),
        }
    }
    let spoken = voices.into_iter().filter(|(_, words)| !words.trim().is_empty());
    let turns = spoken.map(|(speaker, words)| {
        let (speaker, words) = (unescape(speaker), unescape(&words));
        let named = speaker_and_words(&words)
            .filter(|(_, said)| speaker.is_empty() && !said.trim().is_empty());
        let (speaker, words) = named.unwrap_or((&speaker, &words));
        Turn::new(speaker, words)
    });
    // One over the limit is enough for the meeting to be refused.
    turns.take(MAX_TURNS + 1).collect()
}

fn unescape(text: &str) -> String {
    html_escape::decode_html_entities(text).replace(DIRECTION_MARKS, "")
}
