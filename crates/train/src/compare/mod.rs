//! The thesis's comparison: each method trained, tuned on `validation/` and tested on `test/`.
//! May import `eval`, `training`, `baselines` and all that they do.
//!
//! A method is made of [`Experiment`]s: one for each seed, and under one-vs-rest for each goal too.
//! Each is kept in a folder named by all that decides its result, so any later call can use it.

mod clock;
mod estimate;
mod experiment;
mod figures;
mod learned;
mod method;
mod outcome;
mod tables;
mod unlearned;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use figures::Figures;
pub use method::Method;

use crate::corpus::{Corpus, Part};
use crate::training::Recipe;
use estimate::Estimate;
use experiment::Experiment;
use figures::Trials;
use goalsum_backend::DeviceOptions;
use goalsum_base::{Error, Result};
use goalsum_core::labels::{Goal, Labels};
use outcome::Outcome;

/// What to compare, and how.
pub struct Plan {
    /// Each with its recipe, if it is learned.
    pub methods: BTreeMap<Method, Option<Recipe>>,
    /// The goals to report on, and to train one-vs-rest encoders for; all if there are none.
    pub goals: Vec<Goal>,
    pub seeds: Vec<u64>,
    /// In place of the recipe's own.
    pub encoder: Option<String>,
    /// The recipes in the user's own words, to be printed with the figures.
    pub stated: String,
    pub device: DeviceOptions,
    /// Where runs are kept.
    pub out: PathBuf,
}

/// A corpus's parts, with the same labels.
struct Split {
    /// Read only if something is trained.
    train: Option<Corpus>,
    validation: Corpus,
    test: Corpus,
}

pub struct Comparison {
    split: Split,
    /// Of the labels that are reported on.
    columns: Vec<usize>,
    entries: Vec<Entry>,
}

struct Entry {
    method: Method,
    /// For each seed, the runs that together cover the labels.
    trials: Vec<Vec<Experiment>>,
}

impl Comparison {
    /// Reads the corpus and checks every recipe, so that a mistake shows before any training.
    pub fn new(corpus: &Path, plan: &Plan) -> Result<Self> {
        let split = Split::load(corpus, plan.methods.values().any(Option::is_some))?;
        let (labels, wanted) = (&split.test.labels, split.test.labels.subset(&plan.goals)?);
        let is_wanted = |&column: &usize| wanted.names().contains(&labels.names()[column]);
        let columns: Vec<_> = (0..labels.count()).filter(is_wanted).collect();
        let entry = |(&method, recipe): (&Method, &Option<Recipe>)| {
            let trials = match recipe {
                Some(recipe) => learned::experiments(method, recipe, plan, &split, &columns)?,
                None => vec![vec![Experiment::new(method, None, None, &split, &plan.out)?]],
            };
            Ok(Entry { method, trials })
        };
        let entries = plan.methods.iter().map(entry).collect::<Result<_>>()?;
        Ok(Self { split, columns, entries })
    }

    /// The time and disk that the runs not yet finished will take.
    pub fn estimate(&self) -> Result<Estimate> {
        Estimate::new(&self.entries, &self.split)
    }

    /// Does the runs that are not finished, and judges them all.
    pub fn run(&self) -> Result<Figures> {
        let names = self.split.test.labels.names();
        let names: Vec<_> = self.columns.iter().map(|&column| &names[column]).collect();
        let trials = |Entry { method, trials }: &Entry| {
            let outcome = |runs: &Vec<Experiment>| {
                let outcomes = runs.iter().map(|run| run.outcome(&self.split));
                Ok(Outcome::join(outcomes.collect::<Result<_>>()?, &names))
            };
            Ok(Trials {
                method: *method,
                recipe: trials[0][0].statement(),
                folders: trials.iter().flatten().map(|run| run.folder.clone()).collect(),
                seeds: trials.iter().map(|runs| runs[0].seed()).collect(),
                outcomes: trials.iter().map(outcome).collect::<Result<_>>()?,
            })
        };
        let all = self.entries.iter().map(trials).collect::<Result<_>>()?;
        Ok(Figures::new(all, &self.split.test, &self.columns))
    }
}

impl Split {
    fn load(corpus: &Path, with_train: bool) -> Result<Self> {
        corpus.metadata().map_err(Error::io(corpus))?;
        let folder = |part: Part| match corpus.join(part.name()) {
            folder if folder.is_dir() => Ok(folder),
            _ => Err(Error::input(format_args!(
                "{} has no {}/; a comparison needs train/, validation/ and test/",
                corpus.display(),
                part.name()
            ))),
        };
        let validation = Corpus::load(&folder(Part::Validation)?)?;
        if !validation.targets().contains(&true) {
            return Err(Error::input("no sentence has a goal, so there is no F1 to tune for")
                .within(folder(Part::Validation)?.display()));
        }
        let load = |part| {
            let (folder, labels) = (folder(part)?, &validation.labels);
            let corpus = Corpus::load(&folder)?;
            // Or a label would drop out of the comparison unnoticed.
            if corpus.labels.count() > labels.count() {
                return Err(
                    Error::input("it has labels that validation/ lacks").within(folder.display())
                );
            }
            corpus.select(labels).map_err(|error| error.within(folder.display()))
        };
        let train = with_train.then(|| load(Part::Train)).transpose()?;
        let test = load(Part::Test)?;
        let seen = || train.iter().chain([&validation]).flat_map(|part| &part.documents);
        for document in &test.documents {
            if seen().any(|other| other.sentences == document.sentences) {
                tracing::warn!("test document {:?} is also trained or tuned on", document.name);
            }
        }
        Ok(Self { train, test, validation })
    }

    fn select(&self, labels: &Labels) -> Result<Self> {
        let select = |corpus: &Corpus| corpus.clone().select(labels);
        let train = self.train.as_ref().map(select).transpose()?;
        Ok(Self { train, validation: select(&self.validation)?, test: select(&self.test)? })
    }
}
