//! A meeting in BART's tokens, and the excerpts of it that fit an input.

use std::ops::Range;

use goalsum_document::meeting::TurnRanges;

use super::wording::Speakers;

#[derive(Default)]
pub struct Transcript {
    pub speakers: Speakers,
    /// ` Speaker:` and ` text` for each turn, end to end. A turn with no words has neither.
    pub tokens: Vec<u32>,
    /// Where each of those starts, and the total.
    pub offsets: Vec<usize>,
    /// The tokens after which a long turn is best cut.
    pub sentence_ends: Vec<u32>,
}

/// Some or all of a turn's words.
#[derive(Clone)]
pub struct Piece {
    pub turn: usize,
    /// Among the transcript's tokens.
    words: Range<usize>,
}

/// A passage is a run of neighbours, so its two ends tell it from any other.
pub type PassageKey = [usize; 4];

pub fn key(passage: &[Piece]) -> PassageKey {
    let (first, last) = (&passage[0], &passage[passage.len() - 1]);
    [first.turn, first.words.start, last.turn, last.words.end]
}

impl Piece {
    pub fn overlaps(&self, tokens: &Range<usize>) -> bool {
        self.words.start < tokens.end && tokens.start < self.words.end
    }
}

/// Each unbroken run of one turn's words.
fn runs(pieces: &[Piece]) -> impl Iterator<Item = (usize, Range<usize>)> {
    let runs = pieces.chunk_by(|a, b| a.words.end == b.words.start && a.turn == b.turn);
    runs.map(|run| (run[0].turn, run[0].words.start..run[run.len() - 1].words.end))
}

impl Transcript {
    fn speaker(&self, turn: usize) -> Range<usize> {
        self.offsets[2 * turn]..self.offsets[2 * turn + 1]
    }

    pub fn words(&self, turn: usize) -> Range<usize> {
        self.offsets[2 * turn + 1]..self.offsets[2 * turn + 2]
    }

    /// These turns, or else all.
    pub fn whole(&self, turns: Option<&TurnRanges>) -> Vec<Piece> {
        let piece = |turn: usize| Piece { turn, words: self.words(turn) };
        match turns {
            Some(turns) => turns.iter().map(piece).collect(),
            None => (0..self.offsets.len() / 2).map(piece).collect(),
        }
    }

    /// The tokens of pieces in order. Each names its speaker, unless it continues the one before.
    pub fn tokens(&self, pieces: &[Piece]) -> Vec<u32> {
        self.ranges(pieces).flat_map(|range| &self.tokens[range]).copied().collect()
    }

    /// How many [`Self::tokens`] there are.
    pub fn length(&self, pieces: &[Piece]) -> usize {
        self.ranges(pieces).map(|range| range.len()).sum()
    }

    fn ranges(&self, pieces: &[Piece]) -> impl Iterator<Item = Range<usize>> {
        let mut end = None;
        pieces.iter().flat_map(move |Piece { turn, words }| {
            let continues = end.replace((turn, words.end)) == Some((turn, words.start));
            [if continues { 0..0 } else { self.speaker(*turn) }, words.clone()]
        })
    }

    /// Where each of [`Self::tokens`] is in the transcript, and which of them are each turn's words.
    pub fn layout(&self, pieces: &[Piece]) -> (Vec<usize>, Vec<Range<usize>>) {
        let (mut places, mut stretches) = (Vec::new(), Vec::new());
        for (turn, words) in runs(pieces) {
            places.extend(self.speaker(turn).chain(words.clone()));
            stretches.push(places.len() - words.len()..places.len());
        }
        (places, stretches)
    }

    /// The turn that says a token.
    pub fn turn_of(&self, token: usize) -> usize {
        (self.offsets.partition_point(|&start| start <= token) - 1) / 2
    }

    /// What the pieces hold of a turn's words, up to a token.
    pub fn opening(&self, pieces: &[Piece], turn: usize, end: usize) -> Vec<u32> {
        let own = pieces.iter().filter(|it| it.turn == turn).flat_map(|it| it.words.clone());
        own.take_while(|&at| at < end).map(|at| self.tokens[at]).collect()
    }

    /// The tokens that these speakers say in the pieces.
    pub fn spoken_by(&self, pieces: &[Piece], speakers: &[usize]) -> usize {
        let own = pieces.iter().filter(|piece| speakers.contains(&self.speakers.of(piece.turn)));
        own.map(|piece| piece.words.len()).sum()
    }

    /// The pieces' unbroken runs of words: the turn, the tokens, and whether they go on from the
    /// run before with nothing left out.
    pub fn stretches(&self, pieces: &[Piece]) -> Vec<(usize, &[u32], bool)> {
        let mut last_end = None;
        let stretch = |(turn, words): (usize, Range<usize>)| {
            let is_opening = words.start == self.words(turn).start;
            let follows = last_end.replace(words.end) == Some(self.speaker(turn).start);
            (turn, &self.tokens[words], is_opening && follows)
        };
        runs(pieces).filter(|(_, words)| !words.is_empty()).map(stretch).collect()
    }

    /// The turns that the pieces touch, and those of them that they do not cover.
    pub fn coverage(&self, pieces: &[Piece]) -> (Vec<usize>, Vec<usize>) {
        let turns = || pieces.chunk_by(|a, b| a.turn == b.turn);
        let is_partial = |own: &&[Piece]| {
            own.iter().map(|it| it.words.len()).sum::<usize>() < self.words(own[0].turn).len()
        };
        (
            turns().map(|own| own[0].turn).collect(),
            turns().filter(is_partial).map(|own| own[0].turn).collect(),
        )
    }

    /// As much of the pieces' start as has at most `room` tokens.
    pub fn beginning(&self, pieces: Vec<Piece>, mut room: usize) -> Vec<Piece> {
        let fitting = pieces.into_iter().map_while(|Piece { turn, words }| {
            room = room.checked_sub(self.speaker(turn).len()).filter(|&room| room > 0)?;
            let kept = words.len().min(room);
            room -= kept;
            Some(Piece { turn, words: words.start..words.start + kept })
        });
        fitting.collect()
    }

    /// Cuts each turn of over `size` tokens, between sentences if it can be.
    pub fn cut(&self, pieces: Vec<Piece>, size: usize) -> Vec<Piece> {
        let mut cut = Vec::new();
        for Piece { turn, mut words } in pieces {
            let most = size.saturating_sub(self.speaker(turn).len()).max(size.div_ceil(2));
            while words.len() > most {
                let fitting = &self.tokens[words.start..][..most];
                let last = fitting.iter().rposition(|token| self.sentence_ends.contains(token));
                let end = words.start + last.map_or(most, |last| last + 1);
                cut.push(Piece { turn, words: words.start..end });
                words.start = end;
            }
            cut.push(Piece { turn, words });
        }
        cut
    }

    /// Groups the pieces into runs of neighbours with about `size` tokens.
    pub fn passages<'a>(&self, pieces: &'a [Piece], size: usize) -> Vec<&'a [Piece]> {
        let length = |piece: &Piece| self.speaker(piece.turn).len() + piece.words.len();
        let mut filled = pieces.first().map_or(0, length);
        let passages = pieces.chunk_by(|last, next| {
            let joins = filled + length(next) <= size && next.turn <= last.turn + 1;
            filled = length(next) + if joins { filled } else { 0 };
            joins
        });
        passages.collect()
    }
}
