//! Whole training steps (forward, backward and AdamW), on batches of chosen shapes.

use std::fmt;
use std::time::Duration;

use goalsum_backend::{Backend, DeviceOptions, on_backend};
use goalsum_base::Result;
use goalsum_core::model::Model;
use goalsum_train::training::{Tuning, time_steps};
use serde::Serialize;

use super::model::{BatchShape, ShapeTimings};

#[derive(Serialize)]
pub struct Row {
    #[serde(flatten)]
    shape: BatchShape,
    tuning: Tuning,
    steps: usize,
    /// The mean step.
    seconds: f64,
    tokens_per_second: f64,
}

/// Times one step on a batch of each shape, and then as many as should fill `budget`.
pub fn run(
    model: &Model,
    options: DeviceOptions,
    tuning: Tuning,
    shapes: &[BatchShape],
    budget: Duration,
) -> Result<ShapeTimings<Row>> {
    let device = on_backend!(model.open_for_training(options)?, |backend| backend.info());
    let measure = |&shape: &BatchShape| {
        let batch = shape.batch(model)?;
        let time = |steps| time_steps(model, options, tuning, &batch, steps);
        let one = time(1)?;
        let steps = (budget.div_duration_f64(one) as usize).max(1);
        let seconds = if steps == 1 { one } else { time(steps)? }.as_secs_f64() / steps as f64;
        let tokens_per_second = batch.tokens() as f64 / seconds;
        Ok(Row { shape, tuning, steps, seconds, tokens_per_second })
    };
    let shapes = shapes.iter().map(measure).collect::<Result<_>>()?;
    Ok(ShapeTimings { model: model.describe(), device, shapes })
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { shape, steps, seconds, tokens_per_second, .. } = self;
        write!(f, "{shape}: {tokens_per_second:.0} tokens/s, {:.1} ms a step, ", 1e3 * seconds)?;
        write!(f, "the mean of {steps}")
    }
}
