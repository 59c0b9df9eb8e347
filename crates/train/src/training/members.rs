//! One-vs-rest: a run for each label, each in a folder of its own within the model's.

use goalsum_base::Result;
use goalsum_core::model::Manifest;
use serde_json::json;

use super::{Control, Job, run};

/// Trains the members that are not finished, and then lists them all in `control.out`.
pub fn train(job: &Job, control: &Control) -> Result<()> {
    let (mut manifest, count) = (job.manifest.clone(), job.manifest.labels.count());
    let (mut members, mut training) = (Vec::new(), Vec::new());
    for column in 0..count {
        let folder = job.manifest.member_folder(column);
        tracing::info!("{folder}, encoder {} of {count}", column + 1);
        let out = control.out.join(&folder);
        let trace = control.trace.as_ref().map(|trace| trace.join(&folder));
        let control = Control { out, trace, ..*control };
        run::train(&job.member(column)?, &control)?;

        let own = Manifest::load(&control.out)?;
        manifest.thresholds[column] = own.thresholds[0];
        manifest.alignments[column] = own.alignments[0];
        members.push(own.members()[0].clone().within(&folder));
        training.push(
            json!({"steps": own.training["steps"], "validation": own.training["validation"]}),
        );
    }
    manifest.training["members"] = training.into();
    // Where no member has changed, what `tune` fitted since stays.
    if !Manifest::load(&control.out).is_ok_and(|found| found.training == manifest.training) {
        manifest.with_members(members).save(&control.out)?;
    }
    tracing::info!("the model is in {}", control.out.display());
    Ok(())
}
