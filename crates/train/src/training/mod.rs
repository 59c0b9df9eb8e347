//! Training: from labelled text to a model's folder. May import `corpus`, `metrics`, `eval` and
//! the core.
//!
//! One loop, in `run`, trains any [`task::Task`]: a sentence classifier by each of the thesis's
//! methods (`classifier`), BART (`answers`), or the `reader` beside it.

pub mod answers;
mod checkpoint;
mod classifier;
mod folder;
mod learner;
mod optimization;
mod plan;
mod progress;
pub mod reader;
mod record;
mod released;
mod run;
mod task;
mod trace;

pub use classifier::{
    Adaptive, Inputs, Job, Pairs, Passages, Recipe, Setup, Supervision, Teachers, Tuning, Validate,
    estimate, time_steps, train,
};
pub use optimization::Schedule;
pub use run::Control;

use fastrand::Rng;
use goalsum_base::Error;

/// One of a seed's independent random streams.
fn stream(seed: u64, number: u64) -> Rng {
    Rng::with_seed(Rng::with_seed(seed).u64(..) ^ number).fork()
}

/// An epoch's order of `count` examples.
fn shuffled(seed: u64, epoch: usize, count: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..count).collect();
    stream(seed, epoch as u64).shuffle(&mut order);
    order
}

fn diverged(step: usize) -> Error {
    Error::model(format_args!(
        "training diverged at step {step}: its numbers are no longer finite. \
         Any checkpoint is intact; try a lower --rate"
    ))
}
