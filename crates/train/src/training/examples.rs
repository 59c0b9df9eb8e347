//! Labelled sentences and passages as tokens with targets.

use goalsum_base::Result;
use goalsum_core::model::Tokenizer;
use goalsum_document as document;
use rayon::prelude::*;

use crate::corpus::Document;
use crate::corpus::passages::Passage;

/// A passage that was judged for one label seldom speaks on a given other one, but it may.
const UNJUDGED_WEIGHT: f32 = 0.15;

/// A sentence, or a part of a long one, with a target and a weight for each label.
#[derive(Clone, Debug)]
pub struct Example {
    pub ids: Vec<u32>,
    pub targets: Vec<f32>,
    pub weights: Vec<f32>,
}

/// Examples that follow one another in their text.
pub type Run = Vec<Example>;

/// Makes examples for one model.
pub struct Reader<'a> {
    pub tokenizer: &'a Tokenizer,
    pub max_tokens: usize,
    pub labels: usize,
}

impl Reader<'_> {
    pub fn document(&self, Document { sentences, targets, .. }: &Document) -> Result<Run> {
        let rows = sentences.par_iter().zip(targets.par_chunks(self.labels));
        let runs = rows.map(|(sentence, row)| {
            let targets: Vec<_> = row.iter().copied().map(f32::from).collect();
            self.sentence(sentence, &targets, &vec![1.0; self.labels])
        });
        Ok(runs.collect::<Result<Vec<_>>>()?.concat())
    }

    /// A passage is split into sentences, and each takes its labels.
    pub fn passage(&self, passage: &Passage) -> Result<Run> {
        let sentences = document::sentences(&passage.text);
        // One judgement of many sentences is worth more than one sentence's, and less than many.
        let weight = (sentences.len() as f32).sqrt().recip();
        let unjudged = if passage.exhaustive { weight } else { weight * UNJUDGED_WEIGHT };
        let (mut targets, mut weights) = (vec![0.0; self.labels], vec![unjudged; self.labels]);
        for judgement in &passage.judgements {
            // Squared, since one selected sentence is enough to give a disputed passage its label.
            targets[judgement.column] = judgement.share.powi(2);
            weights[judgement.column] = weight;
        }
        let runs = sentences.iter().map(|it| self.sentence(&it.text, &targets, &weights));
        Ok(runs.collect::<Result<Vec<_>>>()?.concat())
    }

    fn sentence(&self, text: &str, targets: &[f32], weights: &[f32]) -> Result<Run> {
        let example = |ids| Example { ids, targets: targets.to_vec(), weights: weights.to_vec() };
        Ok(self.tokenizer.parts(text, self.max_tokens)?.into_iter().map(example).collect())
    }
}
