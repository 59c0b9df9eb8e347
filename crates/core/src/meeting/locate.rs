//! Compares the passages of a meeting with a query, and picks the most relevant that fit.

use std::collections::HashMap;
use std::ops::Range;

use goalsum_base::{Error, Result};

use super::transcript::{PassageKey, Piece, Transcript, key};
use super::wording::{Term, frequency};

/// What is encoded at a time, and so the most that another meeting waits for.
const CHORE_TOKENS: usize = 2048;
/// Enough for the longest meeting in ordinary passages. Long queries leave room only for short
/// ones, of which there may be twenty times as many.
const MOST_CACHED: usize = 8192;

/// How a meeting is divided into passages, in tokens.
#[derive(Clone, Copy)]
pub struct Grain {
    /// A longer turn is cut, and shorter ones are joined up to the second.
    cut: usize,
    joined: usize,
}

impl Grain {
    pub const COARSE: Self = Self { cut: 128, joined: 128 };
    /// About a turn.
    pub const FINE: Self = Self { cut: 64, joined: 16 };
}

/// What the encoder is asked for.
pub enum Texts {
    Query(String),
    /// In BART's tokens.
    Passages(Vec<Vec<u32>>),
}

pub struct Encoded {
    /// Of unit length.
    pub vector: Vec<f32>,
    pub terms: Vec<Term>,
}

/// A passage beside a query.
pub struct Passage {
    pub pieces: Vec<Piece>,
    pub tokens: usize,
    pub cosine: f32,
    /// The query's terms that it holds, by their places in the query, and how often.
    pub frequencies: Vec<(usize, usize)>,
}

/// Caches a meeting's vectors, so that its queries share the work of encoding them.
#[derive(Default)]
pub struct Locator(HashMap<PassageKey, Encoded>);

impl Locator {
    /// The pieces as passages, of which two fit `room`.
    pub async fn compare<F: Future<Output = Result<Vec<Encoded>>>>(
        &mut self,
        transcript: &Transcript,
        (query, terms): (&str, &[Term]),
        among: Vec<Piece>,
        (grain, room): (Grain, usize),
        encode: impl Fn(Texts) -> F,
    ) -> Result<Vec<Passage>> {
        let pieces = transcript.cut(among, grain.cut.min(room / 2));
        let passage = |pieces: &[Piece]| Passage {
            pieces: pieces.into(),
            tokens: transcript.length(pieces),
            cosine: 0.0,
            frequencies: Vec::new(),
        };
        let passages = transcript.passages(&pieces, grain.joined.min(room / 2));
        let mut passages: Vec<_> = passages.into_iter().map(passage).collect();

        tracing::debug!(passages = passages.len(), "picking turns");
        let query = encode(Texts::Query(query.into())).await?.remove(0).vector;
        let compare = |passage: &mut Passage, encoded: &Encoded| {
            passage.cosine = encoded.vector.iter().zip(&query).map(|(a, b)| a * b).sum();
            let frequencies = terms.iter().map(|&term| frequency(&encoded.terms, term));
            passage.frequencies = frequencies.enumerate().filter(|&(_, it)| it > 0).collect();
        };
        let mut unknown = Vec::new();
        // Only a speaker's name can make a passage too long, and it has no bound of its own.
        for passage in passages.iter_mut().filter(|passage| passage.tokens <= room) {
            match self.0.get(&key(&passage.pieces)) {
                Some(encoded) => compare(passage, encoded),
                None => unknown.push(passage),
            }
        }
        let mut unknown = &mut unknown[..];
        while !unknown.is_empty() {
            let mut tokens = 0;
            let is_over = |passage: &&mut Passage| {
                tokens += passage.tokens.max(1);
                tokens > CHORE_TOKENS
            };
            let count = unknown.iter().position(is_over).unwrap_or(unknown.len()).max(1);
            let (chore, rest) = unknown.split_at_mut(count);
            let texts = chore.iter().map(|passage| transcript.tokens(&passage.pieces)).collect();
            let all = encode(Texts::Passages(texts)).await?;
            for (passage, encoded) in chore.iter_mut().zip(all) {
                compare(passage, &encoded);
                if self.0.len() < MOST_CACHED {
                    self.0.insert(key(&passage.pieces), encoded);
                }
            }
            unknown = rest;
        }
        Ok(passages)
    }
}

/// Puts the passages with these tokens first, then the next, which may overturn them, and then the
/// one before, which may name their subject.
pub fn favour(passages: &[Passage], tokens: &Range<usize>, relevance: &mut [f32]) {
    let holds = |at: Option<usize>| {
        let passage = at.and_then(|at| passages.get(at));
        passage.is_some_and(|it| it.pieces.iter().any(|piece| piece.overlaps(tokens)))
    };
    for (at, relevance) in relevance.iter_mut().enumerate() {
        if let Some(rank) = [Some(at), at.checked_sub(1), Some(at + 1)].into_iter().position(holds)
        {
            *relevance = f32::MAX / (rank + 1) as f32;
        }
    }
}

/// The most relevant passages that fit `room` together, in the meeting's order.
pub fn pick(passages: &[Passage], relevance: &[f32], room: usize) -> Result<Vec<Piece>> {
    let lengths: Vec<_> = passages.iter().map(|passage| passage.tokens).collect();
    let picked = best_that_fit(relevance, &lengths, room);
    if picked.is_empty() {
        return Err(Error::limit("no turn fits the input, as the speakers' names are too long"));
    }
    Ok(picked.into_iter().flat_map(|at| passages[at].pieces.clone()).collect())
}

fn best_that_fit(relevance: &[f32], lengths: &[usize], mut room: usize) -> Vec<usize> {
    let mut picked: Vec<_> = (0..relevance.len()).collect();
    picked.sort_by(|&a, &b| relevance[b].total_cmp(&relevance[a]));
    picked.retain(|&at| room.checked_sub(lengths[at]).inspect(|&left| room = left).is_some());
    picked.sort();
    picked
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::future::ready;

    use super::*;
    use crate::meeting::relevance::nearby_means;

    #[tokio::test]
    async fn chores_and_the_cache_are_bounded_and_a_second_query_reuses_the_vectors() {
        // One turn with no speaker, which a room of 16 cuts into 10,000 passages.
        let (tokens, offsets) = ((0..80_000).collect(), vec![0, 0, 80_000]);
        let transcript = Transcript { tokens, offsets, ..Transcript::default() };
        let (mut locator, count) = (Locator::default(), Cell::new(0));
        let encoded = |value| Encoded { vector: vec![value], terms: Vec::new() };
        let encode = |texts| {
            let Texts::Passages(passages) = texts else { return ready(Ok(vec![encoded(1.0)])) };
            assert!(passages.concat().len() <= CHORE_TOKENS);
            count.set(count.get() + passages.len());
            ready(Ok(passages.iter().map(|tokens| encoded(tokens[0] as f32)).collect()))
        };
        for expected in [10_000, 10_000 - MOST_CACHED] {
            let (all, size) = (transcript.whole(None), (Grain::COARSE, 16));
            let passages =
                locator.compare(&transcript, ("", &[]), all, size, encode).await.unwrap();
            let cosines: Vec<_> = passages.iter().map(|it| it.cosine).collect();
            let picked = pick(&passages, &cosines, 16).unwrap();
            assert!(transcript.tokens(&picked).into_iter().eq(79_984..80_000));
            assert_eq!((count.take(), locator.0.len()), (expected, MOST_CACHED));
        }
    }

    #[test]
    fn a_discussion_wins_over_a_passing_mention_and_what_is_too_long_is_passed_over() {
        let cosines = [0.0, 0.0, 0.0, 0.7, 0.0, 0.0, 0.0, 0.0, 0.6, 0.4, 0.6, 0.0, 0.0, 0.0];
        let (relevance, mut lengths) = (nearby_means(&cosines), [10; 14]);
        assert_eq!(best_that_fit(&relevance, &lengths, 39), [8, 9, 10]);
        lengths[9] = 25;
        assert_eq!(best_that_fit(&relevance, &lengths, 24), [8, 10]);
    }
}
