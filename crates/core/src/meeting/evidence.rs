//! What the model read, sentence by sentence, so that it can be compared and quoted.

use std::ops::Range;

use goalsum_base::Result;
use serde::Serialize;

use super::transcript::{Piece, Transcript};
use super::wording::{Speakers, Term, terms};
use crate::model::bart::Tokenizer;

/// Talk with no punctuation is cut at this many words.
const LINE_WORDS: usize = 60;
/// A window has at least this many, if the talk goes on so long.
const WINDOW_WORDS: usize = 30;

/// Words of one turn, as they were said.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Evidence {
    pub turn: usize,
    /// Empty if unknown.
    pub speaker: String,
    pub text: String,
}

/// A sentence of a turn.
pub struct Line {
    pub turn: usize,
    pub text: String,
    pub terms: Vec<Term>,
    /// Whether nothing was left out between it and the line before.
    pub follows: bool,
}

impl Line {
    pub fn new(turn: usize, text: String, follows: bool) -> Self {
        Self { turn, terms: terms(&text), text, follows }
    }

    pub fn words(&self) -> usize {
        self.text.split_whitespace().count()
    }
}

pub fn lines(
    transcript: &Transcript,
    pieces: &[Piece],
    tokenizer: &Tokenizer,
) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    for (turn, tokens, mut follows) in transcript.stretches(pieces) {
        // A turn may have been cut within a character.
        let text = tokenizer.decode(tokens)?;
        for sentence in goalsum_document::sentences(text.trim_matches(char::REPLACEMENT_CHARACTER))
        {
            for words in sentence.text.split_whitespace().collect::<Vec<_>>().chunks(LINE_WORDS) {
                lines.push(Line::new(turn, words.join(" "), follows));
                follows = true;
            }
        }
    }
    Ok(lines)
}

/// The places of the lines in which a turn says these words.
pub fn saying(lines: &[Line], turn: usize, words: &str) -> Option<Range<usize>> {
    let first = lines.iter().position(|line| line.turn == turn)?;
    let own = lines[first..].iter().take_while(|line| line.turn == turn);
    let texts: Vec<_> = own.map(|line| line.text.as_str()).collect();
    // A span may end within a character.
    let words = words.trim_matches(char::REPLACEMENT_CHARACTER);
    let start = texts.join(" ").rfind(words).filter(|_| !words.is_empty())?;
    let holder = |byte: usize| {
        let mut end = 0;
        let is_before = |text: &&&str| {
            end += text.len() + 1;
            end <= byte
        };
        first + texts.iter().take_while(is_before).count()
    };
    Some(holder(start)..holder(start + words.len() - 1) + 1)
}

/// Runs of neighbouring lines, each of which overlaps the next by about half.
pub fn windows(lines: &[Line]) -> Vec<Range<usize>> {
    let (mut windows, mut start) = (Vec::new(), 0);
    while start < lines.len() {
        let (mut end, mut words) = (start + 1, lines[start].words());
        let goes_on = |end: usize| lines.get(end).is_some_and(|line| line.follows);
        while words < WINDOW_WORDS && goes_on(end) {
            (end, words) = (end + 1, words + lines[end].words());
        }
        windows.push(start..end);
        start = if goes_on(end) { (start + end).div_ceil(2) } else { end };
    }
    windows
}

/// The lines at these places, in the meeting's order. Neighbours within a turn are joined.
pub fn gather(
    lines: &[Line],
    places: impl IntoIterator<Item = usize>,
    speakers: &Speakers,
) -> Vec<Evidence> {
    let mut places: Vec<_> = places.into_iter().collect();
    places.sort_unstable();
    places.dedup();
    let joins =
        |&a: &usize, &b: &usize| a + 1 == b && lines[b].follows && lines[a].turn == lines[b].turn;
    let evidence = |run: &[usize]| {
        let (turn, texts) = (lines[run[0]].turn, run.iter().map(|&at| lines[at].text.as_str()));
        let speaker = speakers.name(speakers.of(turn)).into();
        Evidence { turn, speaker, text: texts.collect::<Vec<_>>().join(" ") }
    };
    places.chunk_by(joins).map(evidence).collect()
}

/// On one line, each after its speaker and between `marks`.
pub fn spoken(evidence: &[Evidence], [open, close]: [&str; 2]) -> String {
    let said = evidence.iter().map(|Evidence { speaker, text, .. }| match speaker.is_empty() {
        true => format!("{open}{text}{close}"),
        false => format!("{speaker}: {open}{text}{close}"),
    });
    said.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_cover_every_line_and_span_no_gap() {
        let mut random = fastrand::Rng::with_seed(4);
        for count in (0..300).map(|case| case % 40) {
            let line =
                |turn| Line::new(turn, "word ".repeat(random.usize(1..50)), random.u8(..5) > 0);
            let lines: Vec<_> = (0..count).map(line).collect();
            let windows = windows(&lines);
            assert!((0..count).all(|at| windows.iter().any(|window| window.contains(&at))));
            assert!(
                windows.iter().all(|it| lines[it.start + 1..it.end].iter().all(|it| it.follows))
            );
        }
    }

    #[test]
    fn marked_words_are_found_in_the_lines_of_their_own_turn() {
        let said = [(0, "Rubber."), (1, "No steel."), (1, "Rubber."), (1, "In red."), (2, "Fine.")];
        let lines = said.map(|(turn, text)| Line::new(turn, text.into(), true));
        for (words, places) in [("Rubber.", Some(2..3)), ("steel. R", Some(1..3)), ("Fine", None)] {
            assert_eq!(saying(&lines, 1, words), places, "{words}");
        }
    }

    #[test]
    fn only_words_that_were_said_in_a_row_are_quoted_together() {
        let mut speakers = Speakers::default();
        ["Ana", ""].into_iter().for_each(|name| speakers.add_turn(name));
        let said = [(0, "One.", false), (0, "Two.", true), (0, "Four.", false), (1, "Five.", true)];
        let lines = said.map(|(turn, text, follows)| Line::new(turn, text.into(), follows));
        let quoted = spoken(&gather(&lines, [3, 1, 0, 2, 1], &speakers), ["<", ">"]);
        assert_eq!(quoted, "Ana: <One. Two.> Ana: <Four.> <Five.>");
    }
}
