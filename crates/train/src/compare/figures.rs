//! The comparison's figures, all computed from predictions. As JSON they are keyed by method.

use std::path::PathBuf;

use goalsum_core::labels::Goal;
use serde::{Serialize, Serializer};

use super::Method;
use super::learned::Statement;
use super::outcome::{Cost, Outcome, Setting};
use crate::corpus::Corpus;
use crate::metrics::{Counts, Interval, Resampled, Tally};

/// A method's outcome with each seed.
pub(super) struct Trials {
    pub method: Method,
    pub recipe: Option<Statement>,
    pub folders: Vec<PathBuf>,
    pub seeds: Vec<Option<u64>>,
    pub outcomes: Vec<Outcome>,
}

pub struct Figures {
    pub(super) methods: Vec<MethodFigures>,
    pub(super) documents: usize,
    pub(super) sentences: usize,
}

/// Scores and costs are means over the seeds.
#[derive(Serialize)]
pub(super) struct MethodFigures {
    #[serde(skip)]
    pub method: Method,
    pub micro_f1: f64,
    pub macro_f1: f64,
    pub accuracy: f64,
    /// A single test document gives no intervals.
    pub micro_f1_interval: Option<Interval>,
    pub macro_f1_interval: Option<Interval>,
    /// In micro F1, so never above zero.
    pub gap_to_best: f64,
    pub gap_to_best_interval: Option<Interval>,
    pub seconds: f64,
    #[serde(flatten)]
    pub cost: Cost,
    pub goals: Vec<GoalFigures>,
    pub seeds: Vec<SeedFigures>,
    pub recipe: Option<Statement>,
    folders: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct GoalFigures {
    pub goal: Goal,
    pub title: String,
    /// The first seed's.
    #[serde(flatten)]
    pub setting: Setting,
    pub positives: u64,
    precision: f64,
    recall: f64,
    pub f1: f64,
    pub accuracy: f64,
}

#[derive(Serialize)]
pub(super) struct SeedFigures {
    pub seed: u64,
    pub micro_f1: f64,
    macro_f1: f64,
}

impl Figures {
    /// Each outcome has a prediction for each of `columns`.
    pub(super) fn new(all: Vec<Trials>, test: &Corpus, columns: &[usize]) -> Self {
        let documents = test.documents.len();
        let everything = Vec::from_iter(0..documents);
        let counted: Vec<_> =
            all.iter().map(|trials| Counted::new(trials, test, columns)).collect();
        let micro_f1 = |counted: &Counted| counted.mean(&everything, Tally::micro_f1);
        let best = counted.iter().max_by(|a, b| micro_f1(a).total_cmp(&micro_f1(b)));
        let best = best.expect("a method to compare");
        let best_resampled = best.resampled(Tally::micro_f1);
        let interval = |resampled: &Resampled| (documents > 1).then(|| resampled.interval());

        let figures = |(trials, counted): (Trials, &Counted)| {
            let resampled = counted.resampled(Tally::micro_f1);
            let costs: Vec<_> = trials.outcomes.iter().map(|outcome| outcome.cost).collect();
            let cost = Cost::shared(&costs, costs.len());
            let goal = |(nth, &column): (usize, &usize)| {
                let mean = |of: fn(Counts) -> f64| counted.mean(&everything, |it| of(it.0[nth]));
                GoalFigures {
                    goal: test.labels.goal(column),
                    title: test.labels.title(column).into(),
                    setting: trials.outcomes[0].predictions[nth].setting,
                    positives: counted.tally(0, &everything).0[nth].positives(),
                    precision: mean(Counts::precision),
                    recall: mean(Counts::recall),
                    f1: mean(Counts::f1),
                    accuracy: mean(Counts::accuracy),
                }
            };
            let seeds = trials.seeds.iter().enumerate().filter_map(|(nth, &seed)| {
                let tally = counted.tally(nth, &everything);
                Some(SeedFigures {
                    seed: seed?,
                    micro_f1: tally.micro_f1(),
                    macro_f1: tally.macro_f1_of_present(),
                })
            });
            MethodFigures {
                method: trials.method,
                micro_f1: micro_f1(counted),
                macro_f1: counted.mean(&everything, Tally::macro_f1_of_present),
                accuracy: counted.mean(&everything, |tally| tally.pooled().accuracy()),
                micro_f1_interval: interval(&resampled),
                macro_f1_interval: interval(&counted.resampled(Tally::macro_f1_of_present)),
                gap_to_best: micro_f1(counted) - micro_f1(best),
                gap_to_best_interval: interval(&resampled.minus(&best_resampled)),
                seconds: cost.seconds(),
                cost,
                goals: columns.iter().enumerate().map(goal).collect(),
                seeds: seeds.collect(),
                folders: trials.folders.iter().map(|it| it.display().to_string()).collect(),
                recipe: trials.recipe,
            }
        };
        let methods = all.into_iter().zip(&counted).map(figures).collect();
        Self { methods, documents, sentences: test.sentences() }
    }

    /// The goals that no test sentence has, so that their F1 says nothing.
    pub fn absent_goals(&self) -> Vec<Goal> {
        self.methods[0].goals.iter().filter(|it| it.positives == 0).map(|it| it.goal).collect()
    }
}

impl Serialize for Figures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.methods.iter().map(|it| (it.method.name(), it)))
    }
}

/// One method's counts, by `[seed][goal][document]`.
struct Counted(Vec<Vec<Vec<Counts>>>);

impl Counted {
    fn new(trials: &Trials, test: &Corpus, columns: &[usize]) -> Self {
        let by_document = |column: usize, selected: &[bool]| {
            let mut selected = selected.iter().copied();
            let counts = test.documents.iter().map(|document| {
                let targets = document.targets.chunks(test.labels.count()).map(|row| row[column]);
                Counts::of(selected.by_ref().take(document.sentences.len()).zip(targets))
            });
            counts.collect()
        };
        let by_column = |outcome: &Outcome| {
            let predictions = columns.iter().zip(&outcome.predictions);
            predictions.map(|(&column, it)| by_document(column, &it.selected)).collect()
        };
        Self(trials.outcomes.iter().map(by_column).collect())
    }

    fn tally(&self, seed: usize, documents: &[usize]) -> Tally {
        let sum = |counts: &Vec<Counts>| documents.iter().map(|&at| counts[at]).sum();
        Tally(self.0[seed].iter().map(sum).collect())
    }

    /// A figure on these documents, averaged over the seeds.
    fn mean(&self, documents: &[usize], figure: impl Fn(&Tally) -> f64) -> f64 {
        let figures = (0..self.0.len()).map(|seed| figure(&self.tally(seed, documents)));
        figures.sum::<f64>() / self.0.len() as f64
    }

    fn resampled(&self, figure: fn(&Tally) -> f64) -> Resampled {
        Resampled::new(self.0[0][0].len(), |drawn| self.mean(drawn, figure))
    }
}
