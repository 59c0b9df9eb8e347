//! What a model needs to pick a query's turns, to refuse, and to check what it wrote.

use serde::{Deserialize, Serialize};

/// A model that has none answers as the papers do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grounding {
    /// Cross-encoders, as folders or hub names: for a query and turns, and for turns and a claim.
    pub reranker: String,
    pub entailment: String,
    #[serde(flatten)]
    pub calibration: Calibration,
}

/// In a short meeting a few turns answer a query, and in a long one minutes of talk do.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Calibration {
    pub short: Coefficients,
    pub long: Coefficients,
    /// If no passage is this near a query, nobody raised its subject, whatever the reader marks.
    pub least_cosine: f32,
}

/// Of two logistic regressions.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Coefficients {
    /// Of a passage's cosine, BM25 and share of named speakers: its own, then those of the passages
    /// just before it, just after it, and far around it.
    pub relevance: [f32; 12],
    /// Of the reader's confidence, the reranker's best logit, the best cosine, and the share of the
    /// query's terms that nobody said.
    pub answerable: [f32; 4],
    /// Below this sum of those four, the meeting does not say.
    pub threshold: f32,
}

impl Calibration {
    pub fn of(&self, is_long: bool) -> &Coefficients {
        if is_long { &self.long } else { &self.short }
    }

    pub fn refuses(&self, is_long: bool, signals: &[f32; 4]) -> bool {
        let (own, [_, _, cosine, _]) = (self.of(is_long), *signals);
        cosine < self.least_cosine || own.answerability_of(signals) < own.threshold
    }
}

impl Coefficients {
    pub fn relevance_of(&self, signals: &[f32; 12]) -> f32 {
        dot(&self.relevance, signals)
    }

    pub fn answerability_of(&self, signals: &[f32; 4]) -> f32 {
        dot(&self.answerable, signals)
    }
}

fn dot(weights: &[f32], signals: &[f32]) -> f32 {
    weights.iter().zip(signals).map(|(weight, signal)| weight * signal).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_confident_reader_does_not_make_up_for_a_subject_that_nobody_raised() {
        let short = Coefficients { answerable: [1.0, 0.0, 1.0, 0.0], ..Coefficients::default() };
        let calibration = Calibration { short, least_cosine: 0.2, ..Calibration::default() };
        let refusals = [[9.0, 0.3], [9.0, 0.1], [-1.0, 0.3]].map(|[confidence, cosine]| {
            calibration.refuses(false, &[confidence, 0.0, cosine, 0.0])
        });
        assert_eq!(refusals, [false, true, true]);
    }
}
