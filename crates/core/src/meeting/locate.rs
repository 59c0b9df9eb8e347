//! Picks the passages of a meeting that speak on a query, by the cosines of their sentence vectors.

use std::collections::HashMap;

use goalsum_base::{Error, Result};

use super::transcript::{PassageKey, Piece, Transcript, key};

const PASSAGE_TOKENS: usize = 128;
/// How many passages on either side count toward a passage's relevance.
const NEIGHBOURS: usize = 3;
/// What is encoded at a time, and so the most that another meeting waits for.
const CHORE_TOKENS: usize = 2048;
/// Enough for the longest meeting in ordinary passages. Long queries leave room only for short
/// ones, of which there may be twenty times as many.
const MOST_CACHED: usize = 8192;

/// What the encoder is asked for.
pub enum Texts {
    Query(String),
    /// In BART's tokens.
    Passages(Vec<Vec<u32>>),
}

/// Caches a meeting's vectors, so that its queries share the work of encoding them.
#[derive(Default)]
pub struct Locator(HashMap<PassageKey, Vec<f32>>);

impl Locator {
    /// The best of the pieces that fit `room`. `embed` gives each text's vector, of unit length.
    pub async fn locate<F: Future<Output = Result<Vec<Vec<f32>>>>>(
        &mut self,
        transcript: &Transcript,
        query: &str,
        among: Vec<Piece>,
        room: usize,
        embed: impl Fn(Texts) -> F,
    ) -> Result<Vec<Piece>> {
        let size = PASSAGE_TOKENS.min(room / 2);
        let pieces = transcript.cut(among, size);
        let passages = transcript.passages(&pieces, size);
        let lengths: Vec<_> = passages.iter().map(|it| transcript.length(it)).collect();

        tracing::debug!(passages = passages.len(), "picking turns");
        let query = embed(Texts::Query(query.into())).await?.concat();
        let cosine = |vector: &[f32]| vector.iter().zip(&query).map(|(a, b)| a * b).sum();
        let (mut cosines, mut unknown) = (vec![0.0; passages.len()], Vec::new());
        // Only a speaker's name can make a passage too long, and it has no bound of its own.
        for at in (0..passages.len()).filter(|&at| lengths[at] <= room) {
            match self.0.get(&key(passages[at])) {
                Some(vector) => cosines[at] = cosine(vector),
                None => unknown.push(at),
            }
        }
        let mut unknown = &unknown[..];
        while !unknown.is_empty() {
            let mut tokens = 0;
            let is_over = |&at: &usize| {
                tokens += lengths[at].max(1);
                tokens > CHORE_TOKENS
            };
            let count = unknown.iter().position(is_over).unwrap_or(unknown.len()).max(1);
            let (chore, rest) = unknown.split_at(count);
            let texts = chore.iter().map(|&at| transcript.tokens(passages[at])).collect();
            for (&at, vector) in chore.iter().zip(embed(Texts::Passages(texts)).await?) {
                cosines[at] = cosine(&vector);
                if self.0.len() < MOST_CACHED {
                    self.0.insert(key(passages[at]), vector);
                }
            }
            unknown = rest;
        }

        let picked = pick(&cosines, &lengths, room);
        if picked.is_empty() {
            return Err(Error::limit(
                "no turn fits the input, as the speakers' names are too long",
            ));
        }
        Ok(picked.into_iter().flat_map(|at| passages[at]).cloned().collect())
    }
}

/// The most relevant passages that fit `room` together, in the meeting's order.
///
/// A topic is discussed for minutes but named only now and then, so a passage's relevance is a
/// mean of the cosines around it, weighted by nearness.
fn pick(cosines: &[f32], lengths: &[usize], mut room: usize) -> Vec<usize> {
    let relevance = |at: usize| {
        let around = at.saturating_sub(NEIGHBOURS)..cosines.len().min(at + NEIGHBOURS + 1);
        let weight = |other: usize| 1.0 / (1 + other.abs_diff(at)) as f32;
        let sum: f32 = around.clone().map(|other| weight(other) * cosines[other]).sum();
        sum / around.map(weight).sum::<f32>()
    };
    let relevance: Vec<_> = (0..cosines.len()).map(relevance).collect();
    let mut picked: Vec<_> = (0..cosines.len()).collect();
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

    #[tokio::test]
    async fn chores_and_the_cache_are_bounded_and_a_second_query_reuses_the_vectors() {
        // One turn with no speaker, which a room of 16 cuts into 10,000 passages.
        let (tokens, offsets) = ((0..80_000).collect(), vec![0, 0, 80_000]);
        let transcript = Transcript { tokens, offsets, sentence_ends: Vec::new() };
        let (mut locator, encoded) = (Locator::default(), Cell::new(0));
        let embed = |texts| {
            let Texts::Passages(passages) = texts else { return ready(Ok(vec![vec![1.0]])) };
            assert!(passages.concat().len() <= CHORE_TOKENS);
            encoded.set(encoded.get() + passages.len());
            ready(Ok(passages.iter().map(|tokens| vec![tokens[0] as f32]).collect()))
        };
        for expected in [10_000, 10_000 - MOST_CACHED] {
            let picked = locator.locate(&transcript, "", transcript.whole(None), 16, embed).await;
            assert!(transcript.tokens(&picked.unwrap()).into_iter().eq(79_984..80_000));
            assert_eq!((encoded.take(), locator.0.len()), (expected, MOST_CACHED));
        }
    }

    #[test]
    fn a_discussion_wins_over_a_passing_mention_and_what_is_too_long_is_passed_over() {
        let cosines = [0.0, 0.0, 0.0, 0.7, 0.0, 0.0, 0.0, 0.0, 0.6, 0.4, 0.6, 0.0, 0.0, 0.0];
        let mut lengths = [10; 14];
        assert_eq!(pick(&cosines, &lengths, 39), [8, 9, 10]);
        lengths[9] = 25;
        assert_eq!(pick(&cosines, &lengths, 24), [8, 10]);
    }
}
