//! What the model read, sentence by sentence, so that it can be compared and quoted.

use std::ops::Range;

use goalsum_base::Result;
use serde::Serialize;

use super::transcript::{Piece, Transcript};
use super::wording::{Speakers, Term, is_backchannel, terms};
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

/// Whether a line is not worth quoting. After a question, "Yeah." is.
pub fn is_noise(lines: &[Line], at: usize) -> bool {
    is_backchannel(&lines[at].text) && !lines[..at].last().is_some_and(|it| it.text.ends_with('?'))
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

/// The places of the lines in which a turn says what follows `before` in `through`. Both are
/// openings of what was read of it.
pub fn saying(lines: &[Line], turn: usize, [before, through]: [&str; 2]) -> Option<Range<usize>> {
    // Tokens may end within a character.
    let is_kept = |c: &char| !c.is_whitespace() && *c != char::REPLACEMENT_CHARACTER;
    let length = |text: &str| text.chars().filter(is_kept).count();
    let (marked, mut end) = (length(before)..length(through), 0);
    let mut places = (0..lines.len()).filter(|&at| lines[at].turn == turn).filter(|&at| {
        let start = end;
        end += length(&lines[at].text);
        start < marked.end && marked.start < end
    });
    let first = places.next()?;
    Some(first..places.last().unwrap_or(first) + 1)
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
    fn a_yeah_is_noise_unless_it_answers() {
        let lines = ["Yeah.", "Rubber?", "Yeah.", "Mm."].map(|it| Line::new(0, it.into(), true));
        assert_eq!([0, 1, 2, 3].map(|at| is_noise(&lines, at)), [true, false, false, true]);
    }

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
    fn marked_words_are_found_by_their_place_and_not_by_their_look() {
        let said = [(0, "May?"), (1, "In May."), (1, "Maybe."), (1, "Or not."), (2, "Fine.")];
        let lines = said.map(|(turn, text)| Line::new(turn, text.into(), true));
        for (openings, places) in [
            (["In", "In May"], Some(1..2)),
            (["In May.", "In May. Maybe. Or"], Some(2..4)),
            (["", ""], None),
        ] {
            assert_eq!(saying(&lines, 1, openings), places, "{openings:?}");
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
