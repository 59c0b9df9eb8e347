//! Labelled sentences and passages as tokens with targets.

use goalsum_base::{Error, Result};
use goalsum_core::details::{Statement, Target};
use goalsum_core::model::{Encoder, Manifest, Queries, Tokenizer};
use rayon::prelude::*;

use super::targets::preamble_tokens;
use super::{Recipe, Supervision};
use crate::corpus::passages::Passage;
use crate::corpus::{Annotation, Document, sentences_of};

/// A target and a weight for each output.
type Cells = Vec<(f32, f32)>;

/// A sentence, or a part of a long one, with a target and a weight for each label and detail.
#[derive(Clone, Debug, Default)]
pub struct Example {
    pub ids: Vec<u32>,
    /// Which of its text's sentences it is, or is a part of.
    pub sentence: usize,
    pub targets: Vec<f32>,
    pub weights: Vec<f32>,
}

/// Examples that follow one another in a document or a passage.
pub type Text = Vec<Example>;

/// Makes examples for one model.
pub struct ExampleMaker<'a> {
    tokenizer: &'a Tokenizer,
    labels: usize,
    supervision: Supervision,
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
        Ok(Self {
            tokenizer: &encoder.tokenizer,
            labels: manifest.labels.count(),
            supervision: recipe.supervision,
            queries,
        })
    }

    pub fn document(&self, document: &Document) -> Result<Text> {
        let rows = document.targets.par_chunks(self.labels).enumerate().map(|(nth, row)| {
            let labels = row.iter().map(|&target| (f32::from(target), 1.0)).collect();
            let text = &document.sentences[nth];
            match document.is_one_text {
                true => self.whole(text, labels, &document.annotation(nth)),
                false => self.sentence(text, nth, &self.cells(labels, &document.annotation(nth))),
            }
        });
        Ok(rows.collect::<Result<Vec<_>>>()?.concat())
    }

    pub fn passage(&self, passage: &Passage) -> Result<Text> {
        let unjudged = if passage.exhaustive { 1.0 } else { self.supervision.unjudged_weight() };
        let mut labels = vec![(0.0, unjudged); self.labels];
        for judgement in &passage.judgements {
            // Squared, since one selected sentence is enough to give a disputed passage its label.
            labels[judgement.column] = (judgement.share.powi(2), 1.0);
        }
        self.whole(&passage.text, labels, &passage.annotation)
    }

    /// A text that was judged as a whole is split into sentences, and each takes its labels.
    fn whole(&self, text: &str, labels: Cells, annotation: &Annotation) -> Result<Text> {
        let (sentences, mut cells) = (sentences_of(text), self.cells(labels, annotation));
        // One judgement of many sentences is worth more than one sentence's, and less than many.
        let share = (sentences.len() as f32).sqrt().recip();
        cells.iter_mut().for_each(|(_, weight)| *weight *= share);
        let parts = sentences.iter().enumerate().map(|(nth, it)| self.sentence(it, nth, &cells));
        Ok(parts.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The labels' cells, followed by the details'. What is not known of those has no weight.
    fn cells(&self, mut cells: Cells, Annotation { statement, targets }: &Annotation) -> Cells {
        let (labels, details) = (cells.len(), self.supervision.details);
        let cell = |is_so| (f32::from(is_so), self.supervision.detail_weight());
        cells.resize(labels + details.count(), (0.0, 0.0));
        if let Some(due) = *statement {
            for (column, kind) in details.statement_columns(labels).zip(Statement::ALL) {
                cells[column] = cell(due == Some(kind));
            }
        }
        for (column, target) in details.target_columns(labels).zip(Target::all()) {
            if targets.iter().any(|listed| listed.goal() == target.goal()) {
                cells[column] = cell(targets.contains(&target));
            }
        }
        cells
    }

    fn sentence(&self, text: &str, sentence: usize, cells: &Cells) -> Result<Text> {
        let example = |ids| {
            let (targets, weights) = cells.iter().copied().unzip();
            Example { ids, sentence, targets, weights }
        };
        let parts = self.tokenizer.parts(text, self.queries.window_tokens)?;
        Ok(parts.into_iter().map(example).collect())
    }
}
