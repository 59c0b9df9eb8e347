//! Continuous batching on one device.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use goalsum_backend::{Batch, DeviceInfo};
use goalsum_base::{Error, Result};

use super::{Scores, Step, Window};
use crate::model::Scorer;
use crate::scheduler::{Claims, Worker};

/// The name by which `--log` asks for each batch.
const LOG: &str = "goalsum::engine";

/// A batch that was scored.
pub struct BatchReport {
    pub windows: usize,
    pub tokens: usize,
    pub time: Duration,
}

pub type OnBatch = OnceLock<Box<dyn Fn(BatchReport) + Send + Sync>>;

pub struct Batcher {
    scorer: Box<dyn Scorer>,
    batch: Batch,
    /// The oldest first, as their windows are among the claims.
    in_flight: VecDeque<Flight>,
    on_batch: Arc<OnBatch>,
}

struct Flight {
    windows: usize,
    sentences: usize,
    tokens: usize,
    submitted: Instant,
}

impl Worker<Window, Scores> for Batcher {
    /// Nothing waits for a batch to fill: work piles up only while the device is busy.
    fn step(&mut self, claims: &mut Claims<Window, Scores>) -> Result<()> {
        self.submit(claims).and_then(|()| self.collect(claims)).map_err(|error| {
            let device = &self.scorer.info().device;
            Error::device(error).within(format_args!("the device has failed ({device})"))
        })
    }
}

impl Batcher {
    pub fn new(scorer: Box<dyn Scorer>, on_batch: Arc<OnBatch>) -> Self {
        Self { scorer, batch: Batch::default(), in_flight: VecDeque::new(), on_batch }
    }

    /// Submits batches while the device has a free slot and windows wait.
    fn submit(&mut self, claims: &mut Claims<Window, Scores>) -> Result<()> {
        let Self { scorer, batch, in_flight, .. } = self;
        let DeviceInfo { batch_tokens, batches_in_flight, .. } = *scorer.info();
        while in_flight.len() < batches_in_flight {
            let (first, mut taken) = (claims.jobs().len(), 0);
            let windows = claims.take_while(|job| {
                let fits = taken == 0 || taken + job.cost <= batch_tokens;
                taken += job.cost;
                fits
            });
            if windows == 0 {
                break;
            }
            batch.clear();
            for job in claims.jobs().range(first..) {
                job.caller().tell(Step::Queue, job.queued);
                batch.push_window(&job.work.sentences);
                batch.want_only(job.work.wanted.clone());
            }
            let (sentences, tokens) = (batch.sentences(), batch.tokens());
            in_flight.push_back(Flight { windows, sentences, tokens, submitted: Instant::now() });
            let device = scorer.info().device.as_str();
            tracing::trace!(target: LOG, device, windows, tokens, "submitting a batch");
            tracing::trace_span!(target: LOG, "submit", windows, tokens)
                .in_scope(|| scorer.submit(batch))?;
        }
        Ok(())
    }

    /// Waits for the oldest batch, and gives each of its windows its scores.
    fn collect(&mut self, claims: &mut Claims<Window, Scores>) -> Result<()> {
        let Some(Flight { windows, sentences, tokens, submitted }) = self.in_flight.pop_front()
        else {
            return Ok(());
        };
        let span = tracing::trace_span!(target: LOG, "collect");
        let mut scores = span.in_scope(|| self.scorer.collect())?;
        if let Some(on_batch) = self.on_batch.get() {
            on_batch(BatchReport { windows, tokens, time: submitted.elapsed() });
        }
        let labels = scores.len() / sentences;
        for _ in 0..windows {
            let job = &claims.jobs()[0];
            job.caller().tell(Step::Device { tokens: job.cost }, submitted);
            let (own, rest) = scores.split_at(job.work.sentences.len() * labels);
            scores = rest;
            // The other rows may hold what an earlier batch left behind.
            let wanted = job.work.wanted.start * labels..job.work.wanted.end * labels;
            let mut kept = vec![0.0; own.len()];
            kept[wanted.clone()].copy_from_slice(&own[wanted]);
            // Comparisons would quietly read these as "not selected".
            let result = match kept.iter().all(|score| score.is_finite()) {
                true => Ok(kept),
                false => Err(Error::model("the model gave a score that is not a number")),
            };
            claims.finish(0, result);
        }
        Ok(())
    }
}
