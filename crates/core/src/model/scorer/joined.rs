//! `query-bert`: each window is encoded once for each query, which is joined to its front.

use std::collections::VecDeque;

use goalsum_backend::{Batch, DeviceInfo};
use goalsum_base::{Error, Result};

use super::{Scorer, windows};
use crate::model::push_joined;

/// One batch becomes as many as there are queries, or more, which keep the device full by
/// themselves. So only one is taken at a time.
pub struct Joined {
    /// Gives one score for each sentence, and one of no use for the query.
    network: Box<dyn Scorer>,
    info: DeviceInfo,
    queries: Vec<Vec<u32>>,
    max_tokens: usize,
    joined: Batch,
    /// For each of the network's batches under way, where in `scores` each of its rows belongs.
    awaited: VecDeque<Vec<Option<usize>>>,
    scores: Vec<f32>,
}

impl Joined {
    pub fn new(network: Box<dyn Scorer>, queries: &[Vec<u32>], max_tokens: usize) -> Self {
        Self {
            info: DeviceInfo { batches_in_flight: 1, ..network.info().clone() },
            network,
            queries: queries.to_vec(),
            max_tokens,
            joined: Batch::default(),
            awaited: VecDeque::new(),
            scores: Vec::new(),
        }
    }

    fn send(&mut self, cells: Vec<Option<usize>>) -> Result<()> {
        if self.awaited.len() == self.network.info().batches_in_flight {
            self.receive()?;
        }
        self.network.submit(&self.joined)?;
        self.joined.clear();
        self.awaited.push_back(cells);
        Ok(())
    }

    fn receive(&mut self) -> Result<()> {
        let cells = self.awaited.pop_front().expect("a batch is under way");
        for (cell, &score) in cells.into_iter().zip(self.network.collect()?) {
            cell.into_iter().for_each(|cell| self.scores[cell] = score);
        }
        Ok(())
    }
}

impl Scorer for Joined {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn submit(&mut self, batch: &Batch) -> Result<()> {
        let (labels, mut first, mut cells) = (self.queries.len(), 0, Vec::new());
        self.scores.resize(batch.sentences() * labels, 0.0);
        for window in windows(batch) {
            let own: usize = window.iter().map(|sentence| sentence.len()).sum();
            for label in 0..labels {
                let (tokens, most) = (self.queries[label].len() + own, self.max_tokens);
                if tokens > most {
                    return Err(Error::usage(format_args!(
                        "a window with its query has {tokens} tokens, and the model takes {most}"
                    )));
                }
                if self.joined.tokens() + tokens > self.info.batch_tokens {
                    self.send(std::mem::take(&mut cells))?;
                }
                push_joined(&mut self.joined, &self.queries[label], window.iter().copied());
                cells.push(None);
                cells.extend((first..first + window.len()).map(|row| Some(row * labels + label)));
            }
            first += window.len();
        }
        self.send(cells)
    }

    fn collect(&mut self) -> Result<&[f32]> {
        while !self.awaited.is_empty() {
            self.receive()?;
        }
        Ok(&self.scores)
    }
}
