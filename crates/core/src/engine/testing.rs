//! A device for tests, whose scores are plain arithmetic.

use std::collections::VecDeque;

use goalsum_backend::{Batch, DeviceInfo, Precision};
use goalsum_base::Result;

use super::Engine;
use crate::model::Scorer;

/// A score that depends on the sentence, its label, and every token of its window.
pub fn score(window: &[u32], sentence: &[u32], label: usize) -> f32 {
    let mix = |sum: u32, id: &u32| sum.wrapping_mul(31).wrapping_add(*id);
    (window.iter().chain(sentence).fold(label as u32, mix) % 1009) as f32 / 1009.0
}

/// An engine that shows `inspect` each batch, which may hold the device up or fail it.
pub fn engine(
    labels: usize,
    batch_tokens: usize,
    inspect: impl FnMut(&Batch) -> Result<()> + Send + 'static,
) -> Engine {
    engine_over(labels, batch_tokens, vec![inspect])
}

/// As [`engine`], with a device for each of `inspectors`.
pub fn engine_over(
    labels: usize,
    batch_tokens: usize,
    inspectors: Vec<impl FnMut(&Batch) -> Result<()> + Send + 'static>,
) -> Engine {
    let info = DeviceInfo {
        device: "test".into(),
        description: "arithmetic".into(),
        precision: Precision::F32,
        fallback: None,
        batch_tokens,
        batches_in_flight: 2,
    };
    let opener = |inspect| {
        let (in_flight, collected) = Default::default();
        let device = Arithmetic { info: info.clone(), labels, inspect, in_flight, collected };
        || Ok(Box::new(device) as Box<dyn Scorer>)
    };
    Engine::start_all(inspectors.into_iter().map(opener).collect()).unwrap()
}

struct Arithmetic<F> {
    info: DeviceInfo,
    labels: usize,
    inspect: F,
    in_flight: VecDeque<Vec<f32>>,
    collected: Vec<f32>,
}

impl<F: FnMut(&Batch) -> Result<()>> Scorer for Arithmetic<F> {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn submit(&mut self, batch: &Batch) -> Result<()> {
        assert!(batch.tokens() <= self.info.batch_tokens);
        assert!(self.in_flight.len() < self.info.batches_in_flight);
        (self.inspect)(batch)?;
        let ids = |bounds: &[u32]| &batch.ids[bounds[0] as usize..bounds[1] as usize];
        let rows = batch.sentence_offsets.windows(2).flat_map(|sentence| {
            let window = batch.window_offsets.windows(2).find(|window| window[1] > sentence[0]);
            let is_wanted = batch.wanted.iter().any(|tokens| tokens.contains(&sentence[0]));
            let score = move |label| score(ids(window.unwrap()), ids(sentence), label);
            (0..self.labels).map(move |label| if is_wanted { score(label) } else { f32::NAN })
        });
        self.in_flight.push_back(rows.collect());
        Ok(())
    }

    fn collect(&mut self) -> Result<&[f32]> {
        self.collected = self.in_flight.pop_front().unwrap();
        Ok(&self.collected)
    }
}
