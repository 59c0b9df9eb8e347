//! Training: from labelled text to a model's folder. May import `pipeline`, `model`, `corpus`,
//! `metrics` and all that they do.

mod checkpoint;
mod epochs;
mod examples;
mod initial;
mod job;
mod learner;
mod progress;
mod recipe;
mod run;
#[cfg(test)]
mod tests;
mod trace;
mod validation;

use std::time::{Duration, Instant};

pub use job::{Job, Passages};
pub use recipe::{Recipe, Tuning};
pub use run::{Control, train};

use crate::backend::{Batch, DeviceOptions};
use crate::error::{Error, Result};
use crate::model::Model;
use epochs::LabelledBatch;

/// How long `steps` whole steps on one batch take, after one to warm up.
pub fn time_steps(
    model: &Model,
    options: DeviceOptions,
    tuning: Tuning,
    batch: &Batch,
    steps: usize,
) -> Result<Duration> {
    let recipe = Recipe { batch_tokens: batch.tokens(), ..Recipe::of(tuning) };
    let labels = model.manifest().labels.count();
    let model = model.retuned(initial::tensors(&model.weights().config, labels, &recipe))?;
    let mut learner = learner::open(&model, &recipe, options)?;
    let cells = batch.sentences() * labels;
    let targets = (0..cells).map(|cell| f32::from(cell % 23 == 0)).collect();
    let batch =
        LabelledBatch { batch: batch.clone(), targets, weights: vec![1.0 / cells as f32; cells] };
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
