//! Picks the passages of a meeting that speak on a query, by the cosines of their sentence vectors.

use std::collections::HashMap;

use goalsum_base::Result;

use crate::pipeline::Embedder;

/// How many passages on either side count toward a passage's relevance.
const NEIGHBOURS: usize = 3;

/// A meeting's passages by their text, so that its queries share the work of encoding them.
#[derive(Default)]
pub struct Vectors(HashMap<String, Vec<f32>>);

impl Vectors {
    pub fn cosines(
        &mut self,
        embedder: &Embedder,
        query: &str,
        passages: &[String],
    ) -> Result<Vec<f32>> {
        let texts = passages.iter().map(String::as_str).chain([query]);
        let unknown: Vec<_> = texts.filter(|text| !self.0.contains_key(*text)).collect();
        let vectors = embedder.embed(&unknown)?;
        let vectors = vectors.chunks(embedder.width()).map(Vec::from);
        self.0.extend(unknown.into_iter().map(String::from).zip(vectors));
        let cosine =
            |text: &String| self.0[text].iter().zip(&self.0[query]).map(|(a, b)| a * b).sum();
        Ok(passages.iter().map(cosine).collect())
    }
}

/// The most relevant passages that fit `room` together, in the meeting's order.
///
/// A topic is discussed for minutes but named only now and then, so a passage's relevance is a
/// mean of the cosines around it, weighted by nearness.
pub fn pick(cosines: &[f32], lengths: &[usize], mut room: usize) -> Vec<usize> {
    let relevance = |at: usize| {
        let around = at.saturating_sub(NEIGHBOURS)..cosines.len().min(at + NEIGHBOURS + 1);
        let weight = |other: usize| 1.0 / (1 + other.abs_diff(at)) as f32;
        let sum: f32 = around.clone().map(|other| weight(other) * cosines[other]).sum();
        sum / around.map(weight).sum::<f32>()
    };
    let mut picked: Vec<_> = (0..cosines.len()).collect();
    picked.sort_by(|&a, &b| relevance(b).total_cmp(&relevance(a)));
    picked.retain(|&at| room.checked_sub(lengths[at]).inspect(|&left| room = left).is_some());
    picked.sort();
    picked
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_discussion_wins_over_a_passing_mention_and_what_is_too_long_is_passed_over() {
        let cosines = [0.0, 0.0, 0.0, 0.7, 0.0, 0.0, 0.0, 0.0, 0.6, 0.4, 0.6, 0.0, 0.0, 0.0];
        let mut lengths = [10; 14];
        assert_eq!(pick(&cosines, &lengths, 39), [8, 9, 10]);
        lengths[9] = 25;
        assert_eq!(pick(&cosines, &lengths, 24), [8, 10]);
    }
}
