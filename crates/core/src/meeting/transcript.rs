//! A meeting in BART's tokens, and the excerpts of it that fit an input.

use std::ops::Range;

use goalsum_base::{Error, Result};

use super::Turn;
use crate::model::bart::Tokenizer;

/// About 40 hours of talk. Locating a query's turns encodes them all.
const MAX_TOKENS: usize = 500_000;

pub struct Transcript {
    turns: Vec<Spoken>,
    /// The tokens after which a long turn is best cut.
    sentence_ends: Vec<u32>,
}

/// ` Speaker:` and ` text`. A turn with no words has no tokens at all.
#[derive(Default)]
struct Spoken {
    speaker: Vec<u32>,
    words: Vec<u32>,
}

/// Some or all of a turn's words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    pub turn: usize,
    words: Range<usize>,
}

impl Transcript {
    pub fn new(turns: &[Turn], tokenizer: &Tokenizer) -> Result<Self> {
        let mut total = 0;
        let turns = turns.iter().map(|Turn { speaker, text }| {
            if text.is_empty() {
                return Ok(Spoken::default());
            }
            let speaker = if speaker.is_empty() { String::new() } else { format!(" {speaker}:") };
            let (speaker, words) =
                (tokenizer.encode(&speaker)?, tokenizer.encode(&format!(" {text}"))?);
            total += speaker.len() + words.len();
            match total {
                ..=MAX_TOKENS => Ok(Spoken { speaker, words }),
                _ => Err(Error::limit(format_args!(
                    "the meeting is over the limit of {MAX_TOKENS} tokens"
                ))),
            }
        });
        let ends = [".", "?", "!"].into_iter().map(|end| tokenizer.encode(end));
        Ok(Self {
            turns: turns.collect::<Result<_>>()?,
            sentence_ends: ends.collect::<Result<Vec<_>>>()?.concat(),
        })
    }

    /// These turns, or else all.
    pub fn whole(&self, turns: Option<&[usize]>) -> Vec<Piece> {
        let piece = |turn: usize| Piece { turn, words: 0..self.turns[turn].words.len() };
        match turns {
            Some(turns) => turns.iter().copied().map(piece).collect(),
            None => (0..self.turns.len()).map(piece).collect(),
        }
    }

    /// The tokens of pieces in order. Each names its speaker, unless it continues the one before.
    pub fn tokens(&self, pieces: &[Piece]) -> Vec<u32> {
        let (mut tokens, mut end) = (Vec::new(), None);
        for Piece { turn, words } in pieces {
            if end.replace((turn, words.end)) != Some((turn, words.start)) {
                tokens.extend(&self.turns[*turn].speaker);
            }
            tokens.extend(&self.turns[*turn].words[words.clone()]);
        }
        tokens
    }

    /// The turns that the pieces touch, and those of them that they do not cover.
    pub fn coverage(&self, pieces: &[Piece]) -> (Vec<usize>, Vec<usize>) {
        let turns = || pieces.chunk_by(|a, b| a.turn == b.turn);
        let is_partial = |own: &&[Piece]| {
            own.iter().map(|it| it.words.len()).sum::<usize>() < self.turns[own[0].turn].words.len()
        };
        (
            turns().map(|own| own[0].turn).collect(),
            turns().filter(is_partial).map(|own| own[0].turn).collect(),
        )
    }

    /// As much of the pieces' start as has at most `room` tokens.
    pub fn beginning(&self, pieces: Vec<Piece>, mut room: usize) -> Vec<Piece> {
        let fitting = pieces.into_iter().map_while(|Piece { turn, words }| {
            room = room.checked_sub(self.turns[turn].speaker.len()).filter(|&room| room > 0)?;
            let kept = words.len().min(room);
            room -= kept;
            Some(Piece { turn, words: words.start..words.start + kept })
        });
        fitting.collect()
    }

    /// Groups the pieces into runs of neighbours with about `size` tokens. A longer turn is cut
    /// between sentences if it can be.
    pub fn passages(&self, pieces: Vec<Piece>, size: usize) -> Vec<Vec<Piece>> {
        let (mut passages, mut filled) = (Vec::<Vec<Piece>>::new(), 0);
        for piece in pieces.into_iter().flat_map(|piece| self.cut(piece, size)) {
            let length = self.turns[piece.turn].speaker.len() + piece.words.len();
            match passages.last_mut() {
                Some(last)
                    if filled + length <= size && piece.turn <= last[last.len() - 1].turn + 1 =>
                {
                    last.push(piece);
                    filled += length;
                }
                _ => {
                    passages.push(vec![piece]);
                    filled = length;
                }
            }
        }
        passages
    }

    fn cut(&self, Piece { turn, mut words }: Piece, size: usize) -> Vec<Piece> {
        let Spoken { speaker, words: tokens } = &self.turns[turn];
        let (most, mut pieces) =
            (size.saturating_sub(speaker.len()).max(size.div_ceil(2)), Vec::new());
        while words.len() > most {
            let fitting = &tokens[words.start..][..most];
            let last = fitting.iter().rposition(|token| self.sentence_ends.contains(token));
            let end = words.start + last.map_or(most, |last| last + 1);
            pieces.push(Piece { turn, words: words.start..end });
            words.start = end;
        }
        pieces.push(Piece { turn, words });
        pieces
    }
}
