//! Labelled sentences and passages as tokens with targets.

use goalsum_base::{Error, Result};
use goalsum_core::model::{Encoder, Manifest, Queries, Tokenizer};
use goalsum_document as document;
use rayon::prelude::*;

use super::Recipe;
use super::targets::preamble_tokens;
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

/// Examples that follow one another in a document or a passage.
pub type Text = Vec<Example>;

/// Makes examples for one model.
pub struct ExampleMaker<'a> {
    tokenizer: &'a Tokenizer,
    labels: usize,
    pub queries: Queries,
}

impl<'a> ExampleMaker<'a> {
    pub fn new(recipe: &Recipe, manifest: &Manifest, encoder: &'a Encoder) -> Result<Self> {
        let queries = Queries::new(manifest, &encoder.tokenizer)?;
        let least = recipe.max_tokens + preamble_tokens(recipe.method, &queries.ids);
        if recipe.batch_tokens < least {
            return Err(Error::usage(format_args!(
                "--batch-tokens must be {least} or more, to hold all the queries beside a sentence"
            )));
        }
        Ok(Self { tokenizer: &encoder.tokenizer, labels: manifest.labels.count(), queries })
    }

    pub fn document(&self, Document { sentences, targets, .. }: &Document) -> Result<Text> {
        let rows = sentences.par_iter().zip(targets.par_chunks(self.labels));
        let parts = rows.map(|(sentence, row)| {
            let targets: Vec<_> = row.iter().copied().map(f32::from).collect();
            self.sentence(sentence, &targets, &vec![1.0; self.labels])
        });
        Ok(parts.collect::<Result<Vec<_>>>()?.concat())
    }

    /// A passage is split into sentences, and each takes its labels.
    pub fn passage(&self, passage: &Passage) -> Result<Text> {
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
        let parts = sentences.iter().map(|it| self.sentence(&it.text, &targets, &weights));
        Ok(parts.collect::<Result<Vec<_>>>()?.concat())
    }

    fn sentence(&self, text: &str, targets: &[f32], weights: &[f32]) -> Result<Text> {
        let example = |ids| Example { ids, targets: targets.to_vec(), weights: weights.to_vec() };
        Ok(self
            .tokenizer
            .parts(text, self.queries.window_tokens)?
            .into_iter()
            .map(example)
            .collect())
    }
}
