//! `span`: start and end logits become 1 for the sentences in a label's span, and 0 for the rest.

use std::collections::VecDeque;
use std::ops::Range;

use goalsum_backend::{Batch, DeviceInfo};
use goalsum_base::Result;

use super::{Scorer, windows};

pub struct Spans {
    /// Gives `[sentence][label][start, end]`.
    network: Box<dyn Scorer>,
    /// For each batch under way, its windows' numbers of sentences.
    awaited: VecDeque<Vec<usize>>,
    scores: Vec<f32>,
}

impl Spans {
    pub fn new(network: Box<dyn Scorer>) -> Self {
        Self { network, awaited: VecDeque::new(), scores: Vec::new() }
    }
}

impl Scorer for Spans {
    fn info(&self) -> &DeviceInfo {
        self.network.info()
    }

    fn submit(&mut self, batch: &Batch) -> Result<()> {
        self.awaited.push_back(windows(batch).map(|window| window.len()).collect());
        self.network.submit(batch)
    }

    fn collect(&mut self) -> Result<&[f32]> {
        let mut logits = self.network.collect()?;
        let windows = self.awaited.pop_front().expect("a batch is under way");
        let columns = logits.len() / windows.iter().sum::<usize>();
        self.scores.clear();
        for sentences in windows {
            let (window, rest) = logits.split_at(sentences * columns);
            let spans: Vec<_> = (0..columns / 2).map(|at| span(window, columns, at)).collect();
            for (sentence, row) in window.chunks_exact(columns).enumerate() {
                // A logit that is not a number must reach the check for that, not read as "no".
                self.scores.extend(spans.iter().zip(row.chunks_exact(2)).map(|(span, pair)| {
                    let is_finite = pair.iter().all(|logit| logit.is_finite());
                    if is_finite { f32::from(span.contains(&sentence)) } else { f32::NAN }
                }));
            }
            logits = rest;
        }
        Ok(&self.scores)
    }
}

/// From the likeliest start to the likeliest end, ties going to the earlier sentence. As in the
/// thesis, an end at or before the start means no span.
fn span(window: &[f32], columns: usize, label: usize) -> Range<usize> {
    let [start, end] = [2 * label, 2 * label + 1].map(|column| {
        let logits = window.iter().skip(column).step_by(columns).enumerate();
        logits.min_by(|(_, a), (_, b)| b.total_cmp(a)).map_or(0, |(sentence, _)| sentence)
    });
    if start < end { start..end + 1 } else { 0..0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_end_at_or_before_the_start_is_no_span() {
        let window = [
            [0.0, 0.0, 0.0, 9.0, 0.0, 0.0, 5.0, 0.0],
            [3.0, 0.0, 0.0, 0.0, 2.0, 2.0, 5.0, 4.0],
            [0.0, 1.0, 9.0, 0.0, 0.0, 0.0, 0.0, 4.0],
        ];
        let spans = [0, 1, 2, 3].map(|label| span(window.as_flattened(), 8, label));
        assert_eq!(spans, [1..3, 0..0, 0..0, 0..2]);
    }
}
