//! Training: from labelled text to a model's folder. May import `pipeline`, `model`, `corpus`,
//! `metrics` and all that they do.

pub mod answers;
mod checkpoint;
mod choice;
mod epochs;
mod estimate;
mod examples;
mod folder;
mod initial;
mod job;
mod learner;
mod members;
mod optimizer;
mod plan;
mod progress;
mod recipe;
mod run;
mod targets;
#[cfg(test)]
mod tests;
mod trace;
mod validation;

use std::time::{Duration, Instant};

pub use estimate::estimate;
pub use job::{Job, Passages};
pub use recipe::{Recipe, Setup, Tuning, Validate};
pub use run::{Control, train};

use goalsum_backend::{Batch, DeviceOptions};
use goalsum_base::{Error, Result};
use goalsum_core::model::{Manifest, Model};
use targets::LabelledBatch;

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
    let mut learner = learner::open(&model, &recipe, options)?;
    let cells = batch.sentences() * labels;
    let targets = (0..cells).map(|cell| f32::from(cell % 23 == 0)).collect();
    let weights = vec![1.0 / cells as f32; cells];
    let batch = LabelledBatch { batch: batch.clone(), targets, weights, terms: cells };
    let mut step =
        |step| learner.accumulate(&batch, 0).and_then(|()| learner.step(step, 0.1)).map(drop);
    step(1)?;
    let started = Instant::now();
    (2..steps + 2).try_for_each(step)?;
    Ok(started.elapsed())
}

fn diverged(step: usize) -> Error {
    Error::model(format_args!(
        "training diverged at step {step}: its numbers are no longer finite. \
         Any checkpoint is intact; try a lower --rate"
    ))
}
