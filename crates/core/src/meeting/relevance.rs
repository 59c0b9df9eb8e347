//! The signs that a passage speaks on a query.
//!
//! A topic is discussed for minutes but named only now and then, so each sign is also taken from
//! the passages around.

use std::ops::RangeInclusive;

use super::locate::Passage;
use super::transcript::Transcript;
use super::wording::Wording;
use crate::model::bart::Calibration;

/// BM25's k1. Passages are of like lengths, so it has no b.
const SATURATION: f32 = 1.2;
/// The passage itself, those just before, those just after, and the stretch of talk around it.
const REACHES: [RangeInclusive<isize>; 4] = [0..=0, -2..=-1, 1..=2, -8..=8];

/// What looking for a query found in the whole meeting.
pub struct Findings {
    pub is_long: bool,
    /// The reader's, in the words that it marked.
    pub confidence: f32,
    pub best_cosine: f32,
    pub unsaid_share: f32,
}

/// Passages beside a query, each with its signs of relevance.
pub struct Survey {
    pub is_long: bool,
    pub passages: Vec<Passage>,
    /// Empty without a calibration, which alone reads them.
    pub signals: Vec<[f32; 12]>,
}

impl Survey {
    pub fn relevance(&self, calibration: Option<Calibration>) -> Vec<f32> {
        match calibration {
            Some(it) => {
                self.signals.iter().map(|own| it.of(self.is_long).relevance_of(own)).collect()
            }
            None => nearby_means(&self.passages.iter().map(|it| it.cosine).collect::<Vec<_>>()),
        }
    }

    pub fn findings(&self, query: &Wording, confidence: f32) -> Findings {
        Findings {
            is_long: self.is_long,
            confidence,
            best_cosine: self.passages.iter().map(|it| it.cosine).fold(-1.0, f32::max),
            unsaid_share: unsaid_share(query, &self.passages),
        }
    }
}

/// In the order of `Coefficients::relevance`.
pub fn signals(transcript: &Transcript, query: &Wording, passages: &[Passage]) -> Vec<[f32; 12]> {
    let cosines = standardized(passages.iter().map(|it| it.cosine).collect());
    let named = |passage: &Passage| {
        transcript.spoken_by(&passage.pieces, &query.speakers) as f32 / passage.tokens.max(1) as f32
    };
    let kinds = [
        cosines,
        standardized(bm25(query, passages)),
        centered(passages.iter().map(named).collect()),
    ];
    let signal = |at, nth: usize| {
        let reach = REACHES[nth / kinds.len()].clone();
        mean_around(&kinds[nth % kinds.len()], at, reach, 3.0)
    };
    (0..passages.len()).map(|at| std::array::from_fn(|nth| signal(at, nth))).collect()
}

/// The share of the query's terms that no passage holds.
fn unsaid_share(query: &Wording, passages: &[Passage]) -> f32 {
    let unsaid = holders(query, passages).into_iter().filter(|&count| count == 0).count();
    unsaid as f32 / query.terms.len().max(1) as f32
}

/// The relevance of a model that has no coefficients, from cosines alone.
pub fn nearby_means(cosines: &[f32]) -> Vec<f32> {
    (0..cosines.len()).map(|at| mean_around(cosines, at, -3..=3, 1.0)).collect()
}

/// A value `half_way` passages off has half the weight. With none in reach, the mean is 0.
fn mean_around(values: &[f32], at: usize, reach: RangeInclusive<isize>, half_way: f32) -> f32 {
    let (mut sum, mut weights) = (0.0, 0.0);
    for offset in reach {
        if let Some(value) = at.checked_add_signed(offset).and_then(|other| values.get(other)) {
            let weight = 1.0 / (1.0 + offset.abs() as f32 / half_way);
            (sum, weights) = (sum + weight * value, weights + weight);
        }
    }
    sum / f32::max(weights, f32::MIN_POSITIVE)
}

fn holders(query: &Wording, passages: &[Passage]) -> Vec<usize> {
    let mut holders = vec![0; query.terms.len()];
    passages.iter().flat_map(|it| &it.frequencies).for_each(|&(term, _)| holders[term] += 1);
    holders
}

fn bm25(query: &Wording, passages: &[Passage]) -> Vec<f32> {
    let idf = |holders: usize| ((passages.len() + 1) as f32 / (holders as f32 + 0.5)).ln();
    let idfs: Vec<_> = holders(query, passages).into_iter().map(idf).collect();
    let part = |&(term, times): &(usize, usize)| idfs[term] / (1.0 + SATURATION / times as f32);
    passages.iter().map(|passage| passage.frequencies.iter().map(part).sum()).collect()
}

fn centered(values: Vec<f32>) -> Vec<f32> {
    let mean = values.iter().sum::<f32>() / values.len() as f32;
    values.into_iter().map(|value| value - mean).collect()
}

fn standardized(values: Vec<f32>) -> Vec<f32> {
    let values = centered(values);
    let deviation = (values.iter().map(|it| it * it).sum::<f32>() / values.len() as f32).sqrt();
    values.into_iter().map(|value| value / (deviation + 1e-6)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rare_term_outweighs_a_common_one_and_an_absent_one_is_counted() {
        let query = Wording { terms: vec![1, 2, 3, 4], ..Wording::default() };
        let passages = [vec![(0, 1)], vec![(0, 3)], vec![(0, 1)], vec![(1, 1)], vec![]]
            .map(|frequencies| Passage { pieces: Vec::new(), tokens: 9, cosine: 0.0, frequencies });
        // ln(1 + (N - n + 0.5) / (n + 0.5)) f / (f + k1)
        let expected = [0.2450, 0.3850, 0.2450, 0.6301, 0.0];
        for (score, expected) in bm25(&query, &passages).into_iter().zip(expected) {
            assert!((score - expected).abs() < 1e-4, "{score}");
        }
        assert_eq!(unsaid_share(&query, &passages), 0.5);
    }
}
