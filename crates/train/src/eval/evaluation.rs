//! The figures of one evaluation, as JSON and as a table.

use std::fmt;

use goalsum_core::labels::{Goal, is_selected};
use goalsum_core::model::Manifest;
use goalsum_core::window::Alignment;
use serde::Serialize;

use super::details::DetailFigures;
use crate::metrics::{Counts, Tally};

/// How a model's selections agree with the labels of some sentences or passages.
#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    /// `sentences`, `texts` or `passages`.
    unit: &'static str,
    /// How many of them were judged for any goal.
    count: usize,
    goals: Vec<GoalEvaluation>,
    /// Over all decisions pooled.
    pub micro: Figures,
    /// The mean over the goals.
    #[serde(rename = "macro")]
    pub macro_: Figures,
    /// The share of all true negatives and false positives that are false positives.
    false_selection_rate: f64,
    /// The share of the sentences or passages selected for some goal that they do not have.
    any_false_selection_rate: f64,
    /// Of those that have a goal, the share selected for one that they have.
    found_rate: f64,
    /// Of those that are known to have no goal at all, the share selected for any.
    false_alarm_rate: f64,
    #[serde(flatten)]
    details: DetailFigures,
}

#[derive(Clone, Debug, Serialize)]
struct GoalEvaluation {
    goal: Goal,
    title: String,
    threshold: f32,
    alignment: Alignment,
    /// Then it is never selected, whatever its threshold.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    untrained: bool,
    #[serde(flatten)]
    counts: Counts,
    #[serde(flatten)]
    figures: Figures,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Figures {
    precision: f64,
    recall: f64,
    pub f1: f64,
    accuracy: f64,
}

impl Figures {
    fn of(counts: Counts) -> Self {
        Self {
            precision: counts.precision(),
            recall: counts.recall(),
            f1: counts.f1(),
            accuracy: counts.accuracy(),
        }
    }

    fn mean(tally: &Tally) -> Self {
        Self {
            precision: tally.macro_average(Counts::precision),
            recall: tally.macro_average(Counts::recall),
            f1: tally.macro_f1(),
            accuracy: tally.macro_accuracy(),
        }
    }
}

impl Evaluation {
    /// Scores and targets are `[row][column]`. An unknown target counts for nothing.
    pub(super) fn new(
        unit: &'static str,
        scores: &[f32],
        targets: &[Option<bool>],
        manifest: &Manifest,
        details: DetailFigures,
    ) -> Self {
        let Manifest { labels, thresholds, alignments, .. } = manifest;
        let (columns, reached) = (labels.count(), manifest.selection_thresholds());
        let mut tally = Tally(vec![Counts::default(); columns]);
        let (mut count, mut falsely_selected) = (0, 0);
        let mut rows = Counts::default();
        for (scores, targets) in scores.chunks(columns).zip(targets.chunks(columns)) {
            let mut row = Counts::default();
            for (column, target) in targets.iter().enumerate() {
                let Some(target) = *target else { continue };
                let selected = is_selected(scores[column], reached[column]);
                tally.0[column].record(selected, target);
                row.record(selected, target);
            }
            count += usize::from(row.total() > 0);
            falsely_selected += usize::from(row.false_positives > 0);
            if row.positives() > 0 {
                rows.record(row.true_positives > 0, true);
            } else if row.total() == columns as u64 {
                rows.record(row.selected() > 0, false);
            }
        }
        let goal = |(column, &counts)| GoalEvaluation {
            goal: labels.goal(column),
            title: labels.title(column).to_owned(),
            threshold: thresholds[column],
            alignment: alignments[column],
            untrained: manifest.untrained().contains(&column),
            counts,
            figures: Figures::of(counts),
        };
        Self {
            unit,
            count,
            goals: tally.0.iter().enumerate().map(goal).collect(),
            micro: Figures::of(tally.pooled()),
            macro_: Figures::mean(&tally),
            false_selection_rate: tally.pooled().false_positive_rate(),
            any_false_selection_rate: falsely_selected as f64 / count.max(1) as f64,
            found_rate: rows.recall(),
            false_alarm_rate: rows.false_positive_rate(),
            details,
        }
    }

    /// Without the rows of the goals for which nothing was judged.
    pub(super) fn of_judged_goals(mut self) -> Self {
        self.goals.retain(|row| row.counts.total() > 0);
        self
    }

    /// The goals of which there was no example, so that their recall and F1 say nothing.
    pub fn absent_goals(&self) -> Vec<Goal> {
        self.goals.iter().filter(|row| row.counts.positives() == 0).map(|row| row.goal).collect()
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { precision, recall, f1, accuracy } = self;
        write!(f, "{precision:9.3}  {recall:6.3}  {f1:5.3}  {accuracy:8.3}")
    }
}

impl fmt::Display for Evaluation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SETTINGS: &str = "goal  threshold  alignment  positives  selected";
        writeln!(f, "{SETTINGS}  precision  recall     F1  accuracy")?;
        for GoalEvaluation { goal, title, threshold, alignment, untrained, counts, figures } in
            &self.goals
        {
            let (positives, selected) = (counts.positives(), counts.selected());
            let threshold = if *untrained { "untrained".into() } else { format!("{threshold:.2}") };
            write!(f, "{goal:4}  {threshold:>9}  {:>9}", alignment.name())?;
            writeln!(f, "  {positives:9}  {selected:8}  {figures}  {}", title.escape_debug())?;
        }
        let width = SETTINGS.len();
        writeln!(f, "{:width$}  {}", "micro (all decisions pooled)", self.micro)?;
        writeln!(f, "{:width$}  {}", "macro (mean of the goals)", self.macro_)?;
        write!(
            f,
            "\n{} {}. Falsely selected: {:.2}% of the negatives; {:.2}% of the {1}, for some goal.",
            self.count,
            self.unit,
            100.0 * self.false_selection_rate,
            100.0 * self.any_false_selection_rate,
        )?;
        write!(
            f,
            "\nFound: {:.1}% of those with a goal. False alarms: {:.1}% of those with none.{}",
            100.0 * self.found_rate,
            100.0 * self.false_alarm_rate,
            self.details,
        )
    }
}
