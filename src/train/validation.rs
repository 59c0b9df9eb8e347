//! The weights so far as a finished model: scored through the pipeline, with fitted thresholds.

use serde_json::json;

use super::Job;
use crate::backend::{DeviceOptions, Precision};
use crate::error::Result;
use crate::metrics::{Search, Tally, fit_thresholds};
use crate::model::Model;
use crate::model::tensors::Tensors;
use crate::pipeline::Pipeline;

pub struct Validated {
    pub model: Model,
    pub micro_f1: f64,
    pub macro_f1: f64,
}

/// `device` is where the weights were trained, with the precision that they were trained in.
pub fn validate(
    job: &Job,
    mut tuned: Tensors,
    step: usize,
    device: DeviceOptions,
) -> Result<Validated> {
    for value in tuned.values_mut().flat_map(|tensor| &mut tensor.values) {
        *value = job.recipe.save_as.round(*value);
        if !value.is_finite() {
            return Err(super::diverged(step));
        }
    }
    let precision = device.precision.filter(|&precision| precision != Precision::Bf16);
    let pipeline =
        Pipeline::start(job.model(tuned.clone())?, None, DeviceOptions { precision, ..device })?;
    let documents = job.validation.documents.iter();
    let scores = documents.map(|document| pipeline.score_sentences(&document.sentences));
    let (scores, targets) =
        (scores.collect::<Result<Vec<_>>>()?.concat(), job.validation.targets());

    let mut manifest = job.manifest.clone();
    manifest.thresholds =
        fit_thresholds(&scores, &targets, manifest.labels.count(), Search::Shrunk);
    let tally = Tally::new(&scores, &targets, &manifest.thresholds);
    let (micro_f1, macro_f1) = (tally.micro_f1(), tally.macro_f1());
    manifest.training["steps"] = step.into();
    manifest.training["validation"] = json!({"micro_f1": micro_f1, "macro_f1": macro_f1});
    Ok(Validated { model: Model::new(manifest, &job.encoder, tuned)?, micro_f1, macro_f1 })
}
