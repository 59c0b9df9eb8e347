//! Training a sentence classifier, by any of the thesis's learned methods.

mod adaptive;
mod epochs;
mod estimate;
mod examples;
mod initial;
mod job;
mod members;
pub(super) mod network;
mod recipe;
mod supervision;
pub(super) mod targets;
mod task;
mod teacher;
#[cfg(test)]
mod tests;
mod validation;

pub use adaptive::Adaptive;
pub use estimate::{estimate, time_steps};
pub(super) use initial::adapter;
pub use job::{Inputs, Job, Passages};
pub use recipe::{Pairs, Recipe, Setup, Tuning, Validate};
pub use supervision::Supervision;
pub use teacher::Teachers;

use goalsum_base::{Error, Result};
use goalsum_core::model::Manifest;

use super::run::{self, Control, Ending};

/// Trains, or goes on training, and leaves the best epoch's model in `control.out`.
pub fn train(job: &Job, control: &Control) -> Result<()> {
    if job.must_learn && job.plan.steps == 0 {
        return Err(Error::input("no training sentence has a label, so there is nothing to learn"));
    }
    let of_what = if job.encoders() > 1 {
        let labels = members::train(job, control)?;
        (!labels.is_empty()).then(|| format!(" of the labels {labels:?}, which are never selected"))
    } else if run::train(job, control)? == Ending::LearnedNothing {
        // So that nobody takes what it selects for a result.
        let mut manifest = Manifest::load(&control.out)?;
        manifest.set_untrained(&Vec::from_iter(0..manifest.labels.count()));
        manifest.save(&control.out)?;
        Some(String::new())
    } else {
        None
    };
    of_what.map_or(Ok(()), |of_what| {
        Err(Error::model(format_args!(
            "training learned nothing{of_what}: the model in {} does no better than chance. Check \
             that the labels belong to their sentences, or try another --rate in another --out",
            control.out.display()
        )))
    })
}
