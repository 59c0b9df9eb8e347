//! One-vs-rest: a run for each label, each in a folder of its own within the model's.

use goalsum_base::Result;
use goalsum_core::model::Manifest;
use serde_json::json;

use super::Job;
use crate::training::run::{self, Ending};
use crate::training::{Control, folder};

/// Trains the members that are not finished, and then lists them all in `control.out`. Returns the
/// labels of those that learned nothing, which the model marks as untrained.
pub fn train(job: &Job, control: &Control) -> Result<Vec<String>> {
    let _lock = folder::claim(job, &control.out)?;
    let (mut manifest, count) = (job.manifest.clone(), job.manifest.labels.count());
    let (mut members, mut training, mut failed) = (Vec::new(), Vec::new(), Vec::new());
    for column in 0..count {
        let folder = job.manifest.member_folder(column);
        tracing::info!("{folder}, encoder {} of {count}", column + 1);
        let out = control.out.join(&folder);
        let trace = control.trace.as_ref().map(|trace| trace.join(&folder));
        let control = Control { out, trace, ..*control };
        if run::train(&job.member(column)?, &control)? == Ending::LearnedNothing {
            failed.push(column);
        }

        let own = Manifest::load(&control.out)?;
        manifest.thresholds[column] = own.thresholds[0];
        manifest.alignments[column] = own.alignments[0];
        members.push(own.members()[0].clone().within(&folder));
        training.push(
            json!({"steps": own.training["steps"], "validation": own.training["validation"]}),
        );
    }
    manifest.training["members"] = training.into();
    manifest.set_untrained(&[manifest.untrained(), failed.clone()].concat());
    // Where no member has changed, what `tune` fitted since stays.
    let is_listed = |found: Manifest| {
        found.training["members"] == manifest.training["members"]
            && failed.iter().all(|column| found.untrained().contains(column))
    };
    if !Manifest::load(&control.out).is_ok_and(is_listed) {
        manifest.with_members(members).save(&control.out)?;
    }
    tracing::info!("the model is in {}", control.out.display());
    Ok(failed.into_iter().map(|column| job.manifest.labels.names()[column].clone()).collect())
}
