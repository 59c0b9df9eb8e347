//! The loop of the thread that owns the device.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use goalsum_backend::{Batch, DeviceInfo};
use goalsum_base::{Error, Result};

use super::queue::{Job, Queue};
use super::{BatchReport, Step};
use crate::model::Scorer;

/// A batch on the device, and when it was submitted.
type Flight = (Vec<Job>, Instant);

/// Scores batches until the queue closes, or closes it when the device fails.
pub fn run(mut scorer: Box<dyn Scorer>, queue: &Queue) {
    // Dropped only after the queue is closed, so that these jobs' lanes find the reason.
    let mut in_flight = VecDeque::new();
    match catch_unwind(AssertUnwindSafe(|| score(&mut *scorer, queue, &mut in_flight))) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => queue.close(Error::device(error).within("the device has failed")),
        Err(_) => queue.close(Error::device("the device has crashed")),
    }
}

/// Nothing waits for a batch to fill: work piles up only while the device is busy.
fn score(scorer: &mut dyn Scorer, queue: &Queue, in_flight: &mut VecDeque<Flight>) -> Result<()> {
    let DeviceInfo { batch_tokens, batches_in_flight, .. } = *scorer.info();
    let mut batch = Batch::default();
    while !in_flight.is_empty() || queue.wait() {
        while in_flight.len() < batches_in_flight {
            let jobs = queue.take(batch_tokens);
            if jobs.is_empty() {
                break;
            }
            batch.clear();
            for job in &jobs {
                job.caller.tell(Step::Queue, job.queued);
                batch.push_window(&job.sentences);
            }
            in_flight.push_back((jobs, Instant::now()));
            let (windows, tokens) = (batch.windows(), batch.tokens());
            tracing::trace!(windows, tokens, "submitting a batch");
            tracing::trace_span!("submit", windows, tokens).in_scope(|| scorer.submit(&batch))?;
        }
        if let Some(oldest) = in_flight.front() {
            let scores = tracing::trace_span!("collect").in_scope(|| scorer.collect())?;
            report(queue, oldest);
            reply(in_flight.pop_front().map_or_else(Vec::new, |(jobs, _)| jobs), scores);
        }
    }
    Ok(())
}

fn report(queue: &Queue, (jobs, submitted): &Flight) {
    jobs.iter().for_each(|job| job.caller.tell(Step::Device { tokens: job.tokens }, *submitted));
    if let Some(on_batch) = queue.on_batch.get() {
        let tokens = jobs.iter().map(|job| job.tokens).sum();
        on_batch(BatchReport { windows: jobs.len(), tokens, time: submitted.elapsed() });
    }
}

fn reply(jobs: Vec<Job>, mut scores: &[f32]) {
    let labels = scores.len() / jobs.iter().map(|job| job.sentences.len()).sum::<usize>();
    for job in jobs {
        let (own, rest) = scores.split_at(job.sentences.len() * labels);
        // Its lane may have been dropped meanwhile.
        let _ = job.reply.send(own.to_vec());
        scores = rest;
    }
}
