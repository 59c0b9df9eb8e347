//! Runs of the learned methods, through the same steps as `train`, `tune` and `evaluate`.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use clap::{CommandFactory, FromArgMatches, ValueEnum};
use goalsum_backend::{DeviceOptions, Precision};
use goalsum_base::files;
use goalsum_base::{Error, Result};
use goalsum_core::model::{self, Encoder, Model, Place};
use goalsum_core::pipeline::Pipeline;
use goalsum_core::window::Alignment;
use serde::Serialize;
use serde_json::{Value, json};

use super::clock::{time, time_across_starts};
use super::outcome::{Cost, Outcome, Prediction, Setting};
use super::run::Run;
use super::{Method, Plan, Split};
use crate::eval::ScoredCorpus;
use crate::metrics::Search;
use crate::training::{Control, Job, Recipe, Setup, train};

const CHECKPOINT_EVERY: Duration = Duration::from_secs(120);
/// The flags of `train` that a comparison sets for each run, with the flag that it goes by.
const OWN_FLAGS: [(&str, &str); 4] = [
    ("--method", "--methods"),
    ("--one-vs-rest", "--methods"),
    ("--seed", "--seeds"),
    ("--recipe", "--recipe"),
];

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
pub fn runs(
    method: Method,
    learned: model::Method,
    plan: &Plan,
    split: &Split,
    columns: &[usize],
) -> Result<Vec<Vec<Run>>> {
    let trainer = Trainer::new(learned, plan)?;
    let one_vs_rest = method.is_one_vs_rest() || trainer.recipe.one_vs_rest;
    let trial = |&seed: &u64| {
        // With one label to a run, a goal is trained once, whichever others are asked for with it.
        let recipe = Recipe { seed, one_vs_rest: false, ..trainer.recipe.clone() };
        let trainer = Trainer { recipe, ..trainer.clone() };
        let run = |column| Run::new(method, Some(trainer.clone()), column, split, &plan.out);
        match one_vs_rest {
            true => columns.iter().copied().map(Some).map(run).collect(),
            false => Ok(vec![run(None)?]),
        }
    };
    plan.seeds.iter().map(trial).collect()
}

impl Trainer {
    fn new(method: model::Method, plan: &Plan) -> Result<Self> {
        let setup = plan.setup.to_possible_value().expect("no set-up is hidden");
        let mut flags = vec!["--recipe", setup.get_name()];
        flags.extend(plan.flags.iter().map(String::as_str));
        let recipe = parse_recipe(method, &flags)?;
        recipe.check()?;
        let encoder = Place::named(plan.encoder.as_deref().unwrap_or(recipe.encoder()))?;
        let digest = Encoder::open(&encoder.locate(Path::new("."))?)?.digest;
        let search = if plan.setup == Setup::Thesis { Search::PerGoal } else { Search::Shrunk };
        let (device, flags, encoder_digest) = (plan.device, flags.join(" "), files::hex(&digest));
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
        Job::new(recipe, corpus, validation, &[], self.encoder.clone(), None)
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
        let model = Model::load(
            goalsum_core::model::Location::Folder(&out),
            Some(&self.encoder.locate(Path::new("."))?),
        )?;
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
        let (tokens_trained, tokens_encoded) = (job.size().1, test.tokens());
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

/// `flags` are `--recipe`, its value, and then the user's own.
fn parse_recipe(method: model::Method, flags: &[&str]) -> Result<Recipe> {
    let is_given = |name| flags[2..].iter().any(|flag| flag.split('=').next() == Some(name));
    if let Some((name, instead)) = OWN_FLAGS.into_iter().find(|&(name, _)| is_given(name)) {
        return Err(Error::usage(format_args!(
            "{name} cannot follow --; give {instead} before it"
        )));
    }
    // Validating each epoch would cost the methods unequally, and tuning follows anyway.
    let own = ["train", "--method", method.name(), "--validate", "never"];
    let matches =
        Recipe::command().args_override_self(true).try_get_matches_from([&own, flags].concat());
    matches.and_then(|matches| Recipe::from_arg_matches(&matches)).map_err(|error| {
        let message = error.to_string();
        let cause = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
        Error::usage(format_args!("{cause}; `goalsum train --help` lists the recipe's flags"))
    })
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each = if self.one_vs_rest { " for each goal" } else { "" };
        write!(f, "{}{each}, {}", self.encoder, self.flags)
    }
}
