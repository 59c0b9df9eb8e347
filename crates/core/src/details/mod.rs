//! What a model may say of a sentence beside its labels' scores: its kind of statement, and its
//! targets. May import `labels`.
//!
//! Both are further rows of the head matrix, so they come from the same pass. A sentence's outputs
//! are its labels', then the four kinds', then the 169 targets'. A target's head is trained only on
//! sentences of its goal: it says which of the goal's targets, never whether the goal is there.

mod statement;
mod target;
mod titles;

use std::ops::Range;

use serde::{Deserialize, Serialize};
pub use statement::Statement;
pub use target::Target;

use crate::labels::Labels;

/// A goal that scores less has no targets. Callers may select below the model's own thresholds.
const LEAST_GOAL_SCORE: f32 = 0.02;
/// A goal has a second target if that scores this share of the first's.
const RUNNER_UP_SHARE: f32 = 0.4;

/// Which further heads a model has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Details {
    pub statements: bool,
    pub targets: bool,
}

impl Details {
    /// How many heads they add.
    pub fn count(self) -> usize {
        self.target_columns(0).end
    }

    /// Among the outputs of a model with this many labels. Empty if it has no such heads.
    pub fn statement_columns(self, labels: usize) -> Range<usize> {
        labels..labels + if self.statements { Statement::ALL.len() } else { 0 }
    }

    /// As [`Self::statement_columns`].
    pub fn target_columns(self, labels: usize) -> Range<usize> {
        let start = self.statement_columns(labels).end;
        start..start + if self.targets { Target::COUNT } else { 0 }
    }

    /// The kinds' scores among a sentence's outputs, and the likeliest.
    pub(crate) fn statement(
        self,
        labels: &Labels,
        outputs: &[f32],
    ) -> (Option<[f32; 4]>, Option<Statement>) {
        let scores = outputs[self.statement_columns(labels.count())].try_into().ok();
        (scores, scores.and_then(Statement::likeliest))
    }

    /// The best target of each goal that a sentence may have, the likeliest goal's first; and then,
    /// in the same order, the runners-up that come close.
    pub(crate) fn targets(self, labels: &Labels, outputs: &[f32]) -> Vec<Target> {
        if !self.targets {
            return Vec::new();
        }
        let scores = &outputs[self.target_columns(labels.count())];
        let mut ranked = Vec::new();
        for label in (0..labels.count()).filter(|&label| outputs[label] >= LEAST_GOAL_SCORE) {
            let best_but = |taken| {
                let own = Target::columns_of(labels.goal(label)).filter(|&at| Some(at) != taken);
                own.max_by(|&a, &b| scores[a].total_cmp(&scores[b])).expect("a goal has targets")
            };
            let first = best_but(None);
            let second = best_but(Some(first));
            ranked.push((false, outputs[label], first));
            if scores[second] >= RUNNER_UP_SHARE * scores[first] {
                ranked.push((true, outputs[label], second));
            }
        }
        ranked.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        ranked.iter().map(|&(_, _, column)| Target::at(column)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::labels::Goal;

    const BOTH: Details = Details { statements: true, targets: true };

    #[test]
    fn every_target_has_its_goal_and_reads_back() {
        let mut columns = Vec::new();
        for goal in (1..=17).map(Goal) {
            for target in Target::columns_of(goal).map(Target::at) {
                assert_eq!(target.code().split('.').next().unwrap(), target.goal().to_string());
                assert_eq!((target.goal(), target.code().parse().ok()), (goal, Some(target)));
                columns.push(target.column());
            }
        }
        assert_eq!(columns, Vec::from_iter(0..Target::COUNT));
        assert!("6.7".parse::<Target>().is_err());
    }

    #[test]
    fn a_kind_must_be_likelier_than_none() {
        assert_eq!(Statement::likeliest([0.1, 0.35, 0.3, 0.0]), Some(Statement::Result));
        assert_eq!(Statement::likeliest([0.0, 0.45, 0.0, 0.0]), None);
    }

    #[test]
    fn each_goals_best_target_comes_before_any_runner_up() {
        let labels = Labels::new(["6", "7", "13"].map(String::from).into()).unwrap();
        let mut outputs = vec![0.0; 3 + BOTH.count()];
        outputs[..3].copy_from_slice(&[0.6, 0.001, 0.9]);
        let scores = [("6.b", 0.9), ("6.1", 0.1), ("7.2", 1.0), ("13.1", 0.4), ("13.2", 0.5)];
        for (code, score) in scores {
            outputs[BOTH.target_columns(3)][code.parse::<Target>().unwrap().column()] = score;
        }
        let codes = Vec::from_iter(BOTH.targets(&labels, &outputs).into_iter().map(Target::code));
        assert_eq!(codes, ["13.2", "6.b", "13.1"]);
    }
}
