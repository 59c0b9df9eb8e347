//! The weights so far as a finished model: scored through the pipeline, with fitted thresholds.

use goalsum_backend::DeviceOptions;
use goalsum_base::Result;
use goalsum_core::model::tensors::Tensors;
use goalsum_core::model::{Model, names};
use goalsum_core::pipeline::Pipeline;
use serde_json::json;

use super::Job;
use crate::corpus::{Corpus, Document};
use crate::eval::Scores;
use crate::metrics::{self, Search, Tally, TrainedColumns, fit_thresholds};
use crate::training::diverged;
use crate::training::task::Validation;

/// The size of a [`sample`].
const STRETCHES: usize = 32;
const STRETCH_SENTENCES: usize = 16;

/// The model that `tuned` will be once it has been saved and loaded.
pub fn finished(job: &Job, mut tuned: Tensors, step: usize) -> Result<Model> {
    // Left in, it would push the best thresholds past the end of the range that is searched.
    let excess = job.data.drawn_log_odds(&job.recipe);
    let [_, bias] = names::weight_and_bias(names::HEADS);
    tuned.get_mut(&bias).into_iter().flat_map(|it| &mut it.values).for_each(|bias| *bias -= excess);
    for value in tuned.values_mut().flat_map(|tensor| &mut tensor.values) {
        *value = job.recipe.save_as.round(*value);
        if !value.is_finite() {
            return Err(diverged(step));
        }
    }
    let mut manifest = job.manifest.clone();
    manifest.training["steps"] = step.into();
    Model::new(manifest, &job.encoder, tuned)
}

/// Stretches of the corpus that have a label, spread over all of it. On these, a run without
/// validation tables still shows whether it has learned anything.
pub fn sample(corpus: &Corpus) -> Corpus {
    let (width, is_one_text) = (corpus.labels.count(), corpus.is_of_texts());
    let stretches = corpus.documents.iter().flat_map(|document| {
        let targets = document.targets.chunks(STRETCH_SENTENCES * width);
        document.sentences.chunks(STRETCH_SENTENCES).zip(targets)
    });
    let labelled: Vec<_> =
        stretches.filter(|(_, targets)| is_one_text || targets.contains(&true)).collect();
    let wanted = STRETCHES * if is_one_text { STRETCH_SENTENCES } else { 1 };
    let spread = labelled.iter().step_by(labelled.len().div_ceil(wanted).max(1));
    let documents = spread.map(|&(sentences, targets)| Document {
        sentences: sentences.into(),
        targets: targets.into(),
        is_one_text,
        ..Document::default()
    });
    Corpus { labels: corpus.labels.clone(), documents: documents.collect() }
}

/// A model, with its scores on some labelled sentences.
pub struct Scored {
    pub model: Model,
    scores: Vec<f32>,
    targets: Vec<bool>,
}

impl Scored {
    pub fn new(model: Model, corpus: &Corpus, device: DeviceOptions) -> Result<Self> {
        let pipeline = Pipeline::start(model.clone(), None, device)?;
        let scores = Scores::of_documents(&pipeline, &corpus.documents)?;
        let scores = scores.aligned(&model.manifest().alignments);
        Ok(Self { model, scores, targets: corpus.targets() })
    }

    /// The scores and targets of the trained labels, and how many those are.
    fn trained(&self) -> (Vec<f32>, Vec<bool>, usize) {
        let trained = TrainedColumns::of(self.model.manifest());
        (trained.pick(&self.scores), trained.pick(&self.targets), trained.count())
    }

    pub fn is_at_chance(&self) -> bool {
        let (scores, targets, labels) = self.trained();
        metrics::is_at_chance(&scores, &targets, labels)
    }

    /// The model with its thresholds fitted, and its F1 under them.
    pub fn fitted(self) -> Result<(Model, Validation)> {
        let mut manifest = self.model.manifest().clone();
        if manifest.method.has_threshold() {
            let (scores, targets, labels) = self.trained();
            let fitted = fit_thresholds(&scores, &targets, labels, Search::Shrunk);
            TrainedColumns::of(&manifest).put(fitted, &mut manifest.thresholds);
        }
        let tally = Tally::new(&self.scores, &self.targets, &manifest.selection_thresholds());
        let (micro_f1, macro_f1) = (tally.micro_f1(), tally.macro_f1());
        manifest.training["validation"] = json!({"micro_f1": micro_f1, "macro_f1": macro_f1});
        let summary = format!("micro F1 {micro_f1:.3}, macro F1 {macro_f1:.3}");
        let tuned = self.model.weights().tuned().clone();
        let model = Model::new(manifest, self.model.encoder(), tuned)?;
        Ok((model, Validation { figure: micro_f1, summary }))
    }
}
