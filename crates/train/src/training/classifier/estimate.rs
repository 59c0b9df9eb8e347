//! How long steps take: for a benchmark, and to say what a run will take before it starts.

use std::ops::Range;
use std::time::{Duration, Instant};

use goalsum_backend::{Batch, DeviceOptions};
use goalsum_base::Result;
use goalsum_core::model::tensors::Storage;
use goalsum_core::model::{Manifest, Model};

use super::targets::LabelledBatch;
use super::{Job, Recipe, Tuning, initial, network};
use crate::training::learner::{Buffer, Learner};
use crate::training::task::Task;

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
    let (encoders, tokens) = (job.encoders(), job.tokens());
    let member = (encoders > 1).then(|| job.member(0)).transpose()?;
    let job = member.as_ref().unwrap_or(job);
    let mut learner = job.learner(job.initial()?, device)?;
    let batch = job.data.epoch(&job.recipe, 0)[0].batches().swap_remove(0);
    let mut time = || time_on(&mut learner, &batch, 1..2);
    let cold = time()?;
    let step = if cold < BRIEF { time()? } else { cold };
    let training = step.mul_f64(tokens as f64 / batch.batch.tokens() as f64);

    let numbers: usize = learner.read(Buffer::Values)?.values().map(|it| it.values.len()).sum();
    let saved = if job.recipe.save_as == Storage::F16 { 2 } else { 4 };
    let model_bytes = (numbers * encoders * saved) as u64;
    let checkpoint_bytes = (2 * 3 * numbers * size_of::<f32>()) as u64;
    Ok(Estimate { tokens, training, model_bytes, checkpoint_bytes })
}

/// How long `steps` whole steps on one batch take, after one to warm up.
pub fn time_steps(
    model: &Model,
    options: DeviceOptions,
    tuning: Tuning,
    batch: &Batch,
    steps: usize,
) -> Result<Duration> {
    let recipe = Recipe { batch_tokens: batch.tokens(), ..Recipe::of(tuning) };
    let Manifest { labels, pooling, max_tokens, stride, .. } = model.manifest().clone();
    let (labels, manifest) = (labels.count(), Manifest::new(labels, pooling, max_tokens, stride));
    let initial = initial::tensors(&model.weights().config, labels, &recipe);
    let model = Model::new(manifest, model.encoder(), initial)?;
    let mut learner = network::open(&model, &recipe, options)?;
    let cells = batch.sentences() * labels;
    let targets = (0..cells).map(|cell| f32::from(cell % 23 == 0)).collect();
    let weights = vec![1.0 / cells as f32; cells];
    let batch = LabelledBatch { batch: batch.clone(), targets, weights, terms: cells };
    time_on(&mut learner, &batch, 1..2)?;
    time_on(&mut learner, &batch, 2..steps + 2)
}

fn time_on(
    learner: &mut Learner<LabelledBatch>,
    batch: &LabelledBatch,
    steps: Range<usize>,
) -> Result<Duration> {
    let started = Instant::now();
    for step in steps {
        learner.accumulate(batch, Some(0))?;
        learner.step(step, 0.1)?;
        learner.take_loss()?;
    }
    Ok(started.elapsed())
}
