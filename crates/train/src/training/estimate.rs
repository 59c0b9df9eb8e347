//! What a run will take, before it starts.

use std::time::{Duration, Instant};

use goalsum_backend::DeviceOptions;
use goalsum_base::Result;
use goalsum_core::model::tensors::Storage;

use super::Job;
use super::learner;
use super::optimizer::Buffer;

/// A step that takes longer is timed once, cold.
const BRIEF: Duration = Duration::from_secs(1);

/// Over all of a run's encoders.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub tokens: usize,
    /// Without validation.
    pub training: Duration,
    pub model_bytes: u64,
    /// Of the encoder under way, which has two while one replaces the other.
    pub checkpoint_bytes: u64,
}

/// Times a real step of one batch, and scales it by the run's tokens.
pub fn estimate(job: &Job, device: DeviceOptions) -> Result<Estimate> {
    let (encoders, (_, tokens)) = (job.encoders(), job.size());
    let member = (encoders > 1).then(|| job.member(0)).transpose()?;
    let job = member.as_ref().unwrap_or(job);
    let mut learner = learner::open(&job.model(job.initial())?, &job.recipe, device)?;
    let batch = job.data.epoch(&job.recipe, 0)[0].batches().swap_remove(0);
    let mut time = || -> Result<Duration> {
        let started = Instant::now();
        learner.accumulate(&batch, 0)?;
        learner.step(1, 0.0).map(|_| started.elapsed())
    };
    let cold = time()?;
    let step = if cold < BRIEF { time()? } else { cold };
    let training = step.mul_f64(tokens as f64 / batch.batch.tokens() as f64);

    let numbers: usize = learner.read(Buffer::Values)?.values().map(|it| it.values.len()).sum();
    let saved = if job.recipe.save_as == Storage::F16 { 2 } else { 4 };
    let model_bytes = (numbers * encoders * saved) as u64;
    let checkpoint_bytes = (2 * 3 * numbers * size_of::<f32>()) as u64;
    Ok(Estimate { tokens, training, model_bytes, checkpoint_bytes })
}
