//! Runs of the learned methods, through the same steps as `train`, `tune` and `evaluate`.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use goalsum_backend::{DeviceOptions, Precision};
use goalsum_base::files;
use goalsum_base::{Result, printable};
use goalsum_core::model::{Encoder, Location, Model, Place};
use goalsum_core::pipeline::Pipeline;
use goalsum_core::window::Alignment;
use serde::Serialize;
use serde_json::{Value, json};

use super::clock::{time, time_across_starts};
use super::experiment::Experiment;
use super::outcome::{Cost, Outcome, Prediction, Setting};
use super::{Method, Plan, Split};
use crate::eval::ScoredCorpus;
use crate::metrics::Search;
use crate::training::{Adaptive, Control, Inputs, Job, Recipe, Setup, train};

const CHECKPOINT_EVERY: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Trainer {
    pub recipe: Recipe,
    pub device: DeviceOptions,
    search: Search,
    encoder: Place,
    encoder_digest: String,
    /// The recipe as it was asked for.
    flags: String,
}

/// How a method was trained.
#[derive(Serialize)]
pub struct Statement {
    encoder: String,
    flags: String,
    one_vs_rest: bool,
    /// The whole recipe, with the first seed.
    train: Recipe,
}

/// For each seed, the runs that cover the labels in `columns`.
///
/// A shared encoder learns all the corpus's labels, so that any choice of goals can reuse it.
pub fn experiments(
    method: Method,
    recipe: &Recipe,
    plan: &Plan,
    split: &Split,
    columns: &[usize],
) -> Result<Vec<Vec<Experiment>>> {
    let trainer = Trainer::new(recipe.clone(), plan)?;
    let one_vs_rest = method.is_one_vs_rest() || trainer.recipe.one_vs_rest;
    let trial = |&seed: &u64| {
        // With one label to a run, a goal is trained once, whichever others are asked for with it.
        let recipe = Recipe { seed, one_vs_rest: false, ..trainer.recipe.clone() };
        let trainer = Trainer { recipe, ..trainer.clone() };
        let run = |column| Experiment::new(method, Some(trainer.clone()), column, split, &plan.out);
        match one_vs_rest {
            true => columns.iter().copied().map(Some).map(run).collect(),
            false => Ok(vec![run(None)?]),
        }
    };
    plan.seeds.iter().map(trial).collect()
}

impl Trainer {
    fn new(recipe: Recipe, plan: &Plan) -> Result<Self> {
        recipe.check()?;
        let encoder = Place::named(plan.encoder.as_deref().unwrap_or(recipe.encoder()))?;
        let digest = Encoder::open(&encoder.locate(Path::new("."))?)?.digest;
        let search = if recipe.setup == Setup::Thesis { Search::PerGoal } else { Search::Shrunk };
        let (device, flags, encoder_digest) =
            (plan.device, plan.stated.clone(), files::hex(&digest));
        Ok(Self { recipe, device, search, encoder, encoder_digest, flags })
    }

    /// All of it that decides a result, beyond a device's rounding.
    pub fn key(&self) -> Value {
        json!([self.recipe, self.encoder_digest, self.search == Search::PerGoal])
    }

    pub fn statement(&self, one_vs_rest: bool) -> Statement {
        let (encoder, flags) = (self.encoder.to_string(), self.flags.clone());
        Statement { encoder, flags, one_vs_rest, train: self.recipe.clone() }
    }

    pub fn job(&self, split: &Split) -> Result<Job> {
        let corpus = split.train.as_ref().expect("a learned method is among those compared");
        let (recipe, validation) = (self.recipe.clone(), split.validation.clone());
        let encoder = self.encoder.clone();
        let inputs = Inputs {
            corpus,
            validation,
            passages: &[],
            encoder,
            from: None,
            out: None,
            teachers: None,
            languages: &[],
        };
        let mut job = Job::new(recipe, inputs)?;
        // That a method learns nothing is one of the things that a comparison finds out.
        job.must_learn = false;
        Ok(job)
    }

    /// With the settings that were left to the data settled, so that the key holds them.
    pub fn fitted(self, split: &Split) -> Result<Self> {
        if self.recipe.adaptive == Adaptive::NONE {
            return Ok(self);
        }
        Ok(Self { recipe: Recipe { adaptive: Adaptive::NONE, ..self.job(split)?.recipe }, ..self })
    }

    /// Trains or goes on training, and leaves the tuned model in `folder/model`.
    pub fn outcome(&self, split: &Split, folder: &Path) -> Result<Outcome> {
        let (job, out) = (self.job(split)?, folder.join("model"));
        let control = Control {
            out: out.clone(),
            device: self.device,
            max_steps: None,
            checkpoint_every: CHECKPOINT_EVERY,
            trace: None,
        };
        let clock = folder.join("train-seconds.json");
        let train_seconds = time_across_starts(&clock, || train(&job, &control))?;

        // The same encoder may have been elsewhere when the model was saved.
        let model =
            Model::load(Location::Folder(&out), Some(&self.encoder.locate(Path::new("."))?))?;
        let mut manifest = model.manifest().clone();
        // A precision for training only.
        let precision = self.device.precision.filter(|&precision| precision != Precision::Bf16);
        let pipeline = Pipeline::start(model, None, DeviceOptions { precision, ..self.device })?;
        let (tuned, tune_seconds) = time(|| {
            let validation = ScoredCorpus::new(&pipeline, split.validation.clone())?;
            validation.tune(&Alignment::ALL, self.search, &mut manifest);
            manifest.save(&out)
        });
        tuned?;
        let (test, test_seconds) = time(|| ScoredCorpus::new(&pipeline, split.test.clone()));
        let test = test?;

        let (method, selections) = (manifest.method, test.selections(&manifest));
        let labels = &manifest.labels;
        let prediction = |column: usize| Prediction {
            label: labels.names()[column].clone(),
            setting: Setting {
                threshold: method.has_threshold().then_some(manifest.thresholds[column]),
                alignment: (method.alignments().len() > 1).then_some(manifest.alignments[column]),
                ..Setting::default()
            },
            selected: selections.chunks(labels.count()).map(|row| row[column]).collect(),
        };
        let (tokens_trained, tokens_encoded) = (job.tokens(), test.tokens());
        Ok(Outcome {
            cost: Cost {
                train_seconds,
                tune_seconds,
                test_seconds,
                tokens_trained,
                tokens_encoded,
            },
            predictions: (0..labels.count()).map(prediction).collect(),
        })
    }
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each = if self.one_vs_rest { " for each goal" } else { "" };
        write!(f, "{}{each}, {}", printable(&self.encoder), printable(&self.flags))
    }
}
