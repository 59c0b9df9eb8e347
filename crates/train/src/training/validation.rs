//! The weights so far as a finished model: scored through the pipeline, with fitted thresholds.

use goalsum_backend::{DeviceOptions, Precision};
use goalsum_base::Result;
use goalsum_core::model::tensors::Tensors;
use goalsum_core::model::{Model, names};
use goalsum_core::pipeline::Pipeline;
use serde_json::json;

use super::Job;
use crate::corpus::Corpus;
use crate::metrics::{Search, Tally, fit_thresholds};

/// The model that `tuned` will be once it has been saved and loaded.
pub fn finished(job: &Job, mut tuned: Tensors, step: usize) -> Result<Model> {
    // Left in, it would push the best thresholds past the end of the range that is searched.
    let excess = job.data.drawn_log_odds(&job.recipe);
    let [_, bias] = names::weight_and_bias(names::HEADS);
    tuned.get_mut(&bias).into_iter().flat_map(|it| &mut it.values).for_each(|bias| *bias -= excess);
    for value in tuned.values_mut().flat_map(|tensor| &mut tensor.values) {
        *value = job.recipe.save_as.round(*value);
        if !value.is_finite() {
            return Err(super::diverged(step));
        }
    }
    let mut manifest = job.manifest.clone();
    manifest.training["steps"] = step.into();
    Model::new(manifest, &job.encoder, tuned)
}

/// The model with its thresholds fitted, and its micro and macro F1. `device` is where it was
/// trained, with the precision that it was trained in.
pub fn validate(
    model: Model,
    corpus: &Corpus,
    device: DeviceOptions,
) -> Result<(Model, (f64, f64))> {
    let precision = device.precision.filter(|&precision| precision != Precision::Bf16);
    let pipeline = Pipeline::start(model.clone(), None, DeviceOptions { precision, ..device })?;
    let scores = corpus.documents.iter().map(|it| pipeline.score_sentences(&it.sentences));
    let (scores, targets) = (scores.collect::<Result<Vec<_>>>()?.concat(), corpus.targets());

    let mut manifest = model.manifest().clone();
    if manifest.method.has_threshold() {
        manifest.thresholds =
            fit_thresholds(&scores, &targets, manifest.labels.count(), Search::Shrunk);
    }
    let tally = Tally::new(&scores, &targets, &manifest.thresholds);
    let (micro_f1, macro_f1) = (tally.micro_f1(), tally.macro_f1());
    manifest.training["validation"] = json!({"micro_f1": micro_f1, "macro_f1": macro_f1});
    let tuned = model.weights().tuned().clone();
    Ok((Model::new(manifest, model.encoder(), tuned)?, (micro_f1, macro_f1)))
}
