//! A step's windows as each method's network takes them, with the targets and weights of its loss.

use goalsum_backend::Batch;
use goalsum_core::model::{Method, push_joined};
use serde_json::{Value, json};

use super::Recipe;
use super::examples::Example;
use crate::training::learner::MicroBatch;

/// Sentences that are encoded together.
#[derive(Clone)]
pub struct Window<'a> {
    pub examples: Vec<&'a Example>,
    /// For `query-bert`, the label whose query is joined to them.
    pub label: Option<usize>,
}

/// A batch with a target and a weight for each sentence and each of the network's outputs.
#[derive(Clone, Debug, Default)]
pub struct LabelledBatch {
    pub batch: Batch,
    pub targets: Vec<f32>,
    pub weights: Vec<f32>,
    /// The loss's terms, over which it is a mean.
    pub terms: usize,
}

impl MicroBatch for LabelledBatch {
    fn tokens(&self) -> usize {
        self.batch.tokens()
    }

    fn traced(&self) -> Value {
        let Self { batch, targets, weights, .. } = self;
        json!({
            "ids": batch.ids,
            "positions": batch.positions,
            "segments": batch.segments,
            "window_offsets": batch.window_offsets,
            "sentence_offsets": batch.sentence_offsets,
            "targets": targets,
            "weights": weights,
        })
    }
}

impl Window<'_> {
    pub fn tokens(&self, queries: &[Vec<u32>]) -> usize {
        let query = self.label.map_or(0, |label| queries[label].len());
        query + self.ids().map(<[u32]>::len).sum::<usize>()
    }

    fn ids(&self) -> impl Iterator<Item = &[u32]> {
        self.examples.iter().map(|example| &example.ids[..])
    }
}

/// The tokens that every batch starts with, ahead of its windows.
pub fn preamble_tokens(method: Method, queries: &[Vec<u32>]) -> usize {
    if method == Method::SentenceBert { queries.iter().map(Vec::len).sum() } else { 0 }
}

impl LabelledBatch {
    pub fn new(windows: &[Window<'_>], recipe: &Recipe, queries: &[Vec<u32>]) -> Self {
        let mut out = Self::default();
        if recipe.method == Method::SentenceBert {
            // So every sentence meets every query, for one pass over each.
            queries.iter().for_each(|query| out.batch.push_window([query]));
            out.pass_over(queries.len() * queries.len());
        }
        for window in windows {
            match (recipe.method, window.label) {
                (_, Some(label)) => out.push_query(window, label, &queries[label]),
                (Method::Span, _) => out.push_spans(window, recipe.no_span_weight.unwrap_or(1.0)),
                _ => out.push_sentences(window, recipe.supervision.details.count()),
            }
        }
        out
    }

    /// The loss is a mean over the labels, to which the details add.
    fn push_sentences(&mut self, window: &Window<'_>, details: usize) {
        self.batch.push_window(window.ids());
        for Example { targets, weights, .. } in &window.examples {
            self.targets.extend(targets);
            self.weights.extend(weights);
            self.terms += weights.len() - details;
        }
    }

    fn push_query(&mut self, window: &Window<'_>, label: usize, query: &[u32]) {
        push_joined(&mut self.batch, query, window.ids());
        self.pass_over(1);
        self.targets.extend(window.examples.iter().map(|example| example.targets[label]));
        self.weights.extend(window.examples.iter().map(|example| example.weights[label]));
        self.terms += window.examples.len();
    }

    /// A label's span runs from its first sentence in the window to its last. Where it has none,
    /// the thesis's code is a start at the window's last sentence and an end at its first.
    fn push_spans(&mut self, window: &Window<'_>, no_span_weight: f32) {
        self.batch.push_window(window.ids());
        let examples = &window.examples;
        let ends = (0..examples[0].targets.len()).flat_map(|label| {
            let has = |example: &&Example| example.targets[label] > 0.5;
            match examples.iter().position(has).zip(examples.iter().rposition(has)) {
                Some((start, end)) => [(start, 1.0), (end, 1.0)],
                None => [(examples.len() - 1, no_span_weight), (0, no_span_weight)],
            }
        });
        let ends: Vec<_> = ends.collect();
        for sentence in 0..examples.len() {
            self.targets.extend(ends.iter().map(|&(at, _)| f32::from(at == sentence)));
            self.weights.extend(ends.iter().map(|&(_, weight)| weight));
        }
        self.terms += ends.len();
    }

    /// Outputs that stand for a query, and count for nothing.
    fn pass_over(&mut self, cells: usize) {
        self.targets.resize(self.targets.len() + cells, 0.0);
        self.weights.resize(self.targets.len(), 0.0);
    }
}

#[cfg(test)]
mod tests {
    use super::super::Setup;
    use super::*;

    fn batch(method: Method, label: Option<usize>) -> LabelledBatch {
        let examples = [[0.0, 0.0], [1.0, 0.0], [0.0, 0.0], [1.0, 0.0]].map(|targets| Example {
            ids: vec![2, 3],
            sentence: 0,
            targets: targets.into(),
            weights: vec![1.0; 2],
        });
        let window = Window { examples: examples.iter().collect(), label };
        let queries = [vec![7, 8, 9], vec![7, 6]];
        LabelledBatch::new(&[window], &Recipe::preset(Setup::Default, method), &queries)
    }

    #[test]
    fn no_span_starts_at_the_last_sentence_and_ends_at_the_first() {
        let LabelledBatch { targets, weights, terms, .. } = batch(Method::Span, None);
        let due = [[0, 0, 0, 1], [1, 0, 0, 0], [0, 0, 0, 0], [0, 1, 1, 0]];
        assert_eq!(targets, due.map(|row| row.map(|it| it as f32)).as_flattened());
        assert_eq!((&weights[..4], terms), (&[1.0, 1.0, 0.1, 0.1][..], 4));
    }

    #[test]
    fn a_joined_query_has_its_own_segment_and_no_weight() {
        let LabelledBatch { batch, targets, weights, terms } = batch(Method::QueryBert, Some(0));
        assert_eq!(batch.ids, [7, 8, 9, 2, 3, 2, 3, 2, 3, 2, 3]);
        assert_eq!(batch.segments, [1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0]);
        assert_eq!(targets, [0.0, 0.0, 1.0, 0.0, 1.0]);
        assert_eq!((weights, terms), (vec![0.0, 1.0, 1.0, 1.0, 1.0], 4));
    }
}
