//! A device that takes no time, for timing all that the host does around one.

use std::collections::VecDeque;

use goalsum_backend::{Batch, DeviceInfo, Precision};
use goalsum_base::Result;

use crate::model::Scorer;

/// About as many as an H100 takes.
const BATCH_TOKENS: usize = 32 << 10;

pub struct Idle {
    info: DeviceInfo,
    labels: usize,
    /// The sentences of each batch in flight.
    in_flight: VecDeque<usize>,
    scores: Vec<f32>,
}

impl Idle {
    pub fn new(labels: usize) -> Self {
        let info = DeviceInfo {
            device: "none".into(),
            description: "fixed scores".into(),
            precision: Precision::F32,
            fallback: None,
            batch_tokens: BATCH_TOKENS,
            batches_in_flight: 2,
        };
        // One score in 23 is selected, as in a real report.
        let cells = 0..BATCH_TOKENS / Batch::MIN_SENTENCE_TOKENS * labels;
        let scores = cells.map(|cell| if cell % 23 == 0 { 0.99 } else { 0.01 }).collect();
        Self { info, labels, in_flight: VecDeque::new(), scores }
    }
}

impl Scorer for Idle {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn submit(&mut self, batch: &Batch) -> Result<()> {
        self.in_flight.push_back(batch.sentences());
        Ok(())
    }

    fn collect(&mut self) -> Result<&[f32]> {
        let sentences = self.in_flight.pop_front().expect("a batch is in flight");
        Ok(&self.scores[..sentences * self.labels])
    }
}
