//! Counts, F1 and its kin, their intervals, and the search for thresholds.
//!
//! Scores and targets are flat `[sentence][column]` slices. A ratio of nothing is 0, never NaN.

mod bootstrap;
mod chance;
pub mod rouge;
mod thresholds;
mod trained;

use std::iter::Sum;

use serde::Serialize;

pub use bootstrap::{Interval, Resampled};
pub use chance::is_at_chance;
pub use thresholds::{Search, choose, fit_thresholds};
pub use trained::TrainedColumns;

use goalsum_core::labels::is_selected;

/// How the decisions on one label, or on several together, came out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub true_positives: u64,
    pub false_positives: u64,
    pub false_negatives: u64,
    pub true_negatives: u64,
}

impl Counts {
    /// Counts pairs of a decision and its target.
    pub fn of(decisions: impl IntoIterator<Item = (bool, bool)>) -> Self {
        let mut counts = Self::default();
        decisions.into_iter().for_each(|(selected, target)| counts.record(selected, target));
        counts
    }

    pub fn record(&mut self, selected: bool, target: bool) {
        *match (selected, target) {
            (true, true) => &mut self.true_positives,
            (true, false) => &mut self.false_positives,
            (false, true) => &mut self.false_negatives,
            (false, false) => &mut self.true_negatives,
        } += 1;
    }

    /// Selects a sentence that was recorded as passed over.
    pub fn select(&mut self, target: bool) {
        *if target { &mut self.false_negatives } else { &mut self.true_negatives } -= 1;
        self.record(true, target);
    }

    pub fn positives(self) -> u64 {
        self.true_positives + self.false_negatives
    }

    pub fn negatives(self) -> u64 {
        self.false_positives + self.true_negatives
    }

    pub fn selected(self) -> u64 {
        self.true_positives + self.false_positives
    }

    pub fn total(self) -> u64 {
        self.positives() + self.negatives()
    }

    pub fn precision(self) -> f64 {
        ratio(self.true_positives as f64, self.selected() as f64)
    }

    pub fn recall(self) -> f64 {
        ratio(self.true_positives as f64, self.positives() as f64)
    }

    pub fn f1(self) -> f64 {
        ratio(2.0 * self.true_positives as f64, (self.positives() + self.selected()) as f64)
    }

    pub fn accuracy(self) -> f64 {
        ratio((self.true_positives + self.true_negatives) as f64, self.total() as f64)
    }

    pub fn false_positive_rate(self) -> f64 {
        ratio(self.false_positives as f64, self.negatives() as f64)
    }
}

impl Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |a, b| Self {
            true_positives: a.true_positives + b.true_positives,
            false_positives: a.false_positives + b.false_positives,
            false_negatives: a.false_negatives + b.false_negatives,
            true_negatives: a.true_negatives + b.true_negatives,
        })
    }
}

/// The counts of every label, by column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tally(pub Vec<Counts>);

impl Tally {
    /// Counts what is selected by scores at or above their column's threshold.
    pub fn new(scores: &[f32], targets: &[bool], thresholds: &[f32]) -> Self {
        assert_eq!(scores.len(), targets.len(), "every score has its target");
        let mut counts = vec![Counts::default(); thresholds.len()];
        let columns = (0..thresholds.len()).cycle();
        for ((&score, &target), column) in scores.iter().zip(targets).zip(columns) {
            counts[column].record(is_selected(score, thresholds[column]), target);
        }
        Self(counts)
    }

    /// All labels' decisions together, from which the micro figures come.
    pub fn pooled(&self) -> Counts {
        self.0.iter().copied().sum()
    }

    pub fn micro_f1(&self) -> f64 {
        self.pooled().f1()
    }

    pub fn macro_f1(&self) -> f64 {
        self.macro_average(Counts::f1)
    }

    /// Over the labels that occur, so that rival methods are judged on the same ones.
    pub fn macro_f1_of_present(&self) -> f64 {
        self.mean(Counts::f1, |counts| counts.positives() > 0)
    }

    /// A figure's mean over the labels that occur or were selected. The others have no F1: calling
    /// it 0 would punish a model for rightly selecting nothing.
    pub fn macro_average(&self, figure: fn(Counts) -> f64) -> f64 {
        self.mean(figure, |counts| counts.positives() + counts.selected() > 0)
    }

    /// The mean accuracy of the labels that were judged at all.
    pub fn macro_accuracy(&self) -> f64 {
        self.mean(Counts::accuracy, |counts| counts.total() > 0)
    }

    fn mean(&self, figure: fn(Counts) -> f64, has_figure: fn(&Counts) -> bool) -> f64 {
        let figures = || self.0.iter().copied().filter(has_figure).map(figure);
        ratio(figures().sum(), figures().count() as f64)
    }
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_match_a_worked_example() {
        let scores = [[0.9, 0.2, 0.0], [0.5, 0.3, 0.0], [0.6, 0.0, 0.0], [0.4, 0.1, 0.0]];
        let targets = [[1, 1, 0], [1, 0, 0], [0, 0, 0], [1, 0, 0]].map(|row| row.map(|t| t == 1));
        let tally = Tally::new(scores.as_flattened(), targets.as_flattened(), &[0.5, 0.1, 0.5]);
        let second = tally.0[1];
        assert_eq!(tally.0[0].f1(), 2.0 / 3.0);
        assert_eq!((second.precision(), second.recall(), second.f1()), (1.0 / 3.0, 1.0, 0.5));
        assert_eq!(second.false_positive_rate(), 2.0 / 3.0);
        assert_eq!((tally.micro_f1(), tally.macro_f1()), (0.6, (2.0 / 3.0 + 0.5) / 2.0));
        assert_eq!((tally.pooled().accuracy(), tally.macro_accuracy()), (8.0 / 12.0, 2.0 / 3.0));
    }

    #[test]
    fn nothing_to_count_gives_zeros() {
        let tally = Tally::new(&[], &[], &[0.5]);
        let counts = tally.pooled();
        assert_eq!([counts.precision(), counts.recall(), counts.f1(), counts.accuracy()], [0.0; 4]);
        assert_eq!([tally.macro_f1(), tally.macro_accuracy()], [0.0; 2]);
    }
}
