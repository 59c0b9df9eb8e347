//! How many steps a budget comes to on some data, so that the schedule can be fitted.

use std::ops::Range;

use goalsum_base::{Error, Result};

/// More is a slip of the keyboard, and would take long even to count.
const MOST_EPOCHS: usize = 100_000;

/// How long a network is trained.
#[derive(Clone, Copy, Debug)]
pub enum Budget {
    Epochs(usize),
    Steps(usize),
    Tokens(usize),
}

/// One network's training.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The step at which each epoch ends. A budget may cut the last one short.
    epoch_ends: Vec<usize>,
    pub steps: usize,
    /// 0 where examples are made only when they are wanted.
    pub tokens: usize,
}

impl Plan {
    /// `epoch` gives the tokens of each of an epoch's steps. The step that reaches the budget is
    /// the last.
    pub fn new(budget: Budget, epoch: impl Fn(usize) -> Vec<usize>) -> Result<Self> {
        let spent_of_budget = |plan: &Self| match budget {
            Budget::Tokens(tokens) => (plan.tokens, tokens),
            Budget::Steps(steps) => (plan.steps, steps),
            Budget::Epochs(epochs) => (plan.epoch_ends.len(), epochs),
        };
        let is_done = |plan: &Self| matches!(spent_of_budget(plan), (spent, all) if spent >= all);
        let mut plan = Self::default();
        while !is_done(&plan) {
            for tokens in epoch(plan.epoch_ends.len()) {
                if !is_done(&plan) {
                    plan.steps += 1;
                    plan.tokens += tokens;
                }
            }
            plan.epoch_ends.push(plan.steps);
            let (spent, budget) = spent_of_budget(&plan);
            if budget / MOST_EPOCHS > spent {
                return Err(Error::usage(format_args!(
                    "the budget comes to more than {MOST_EPOCHS} epochs of this corpus"
                )));
            }
        }
        Ok(plan)
    }

    /// No step at all, which leaves the first weights as the model.
    pub fn empty() -> Self {
        Self { epoch_ends: vec![0], ..Self::default() }
    }

    /// Each epoch's number with its steps that follow `done` steps. An epoch that has just ended
    /// is among them, with none, since it may not have been validated yet.
    pub fn left_after(&self, done: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
        let done = done.min(self.steps);
        let first = self.epoch_ends.partition_point(|&end| end < done);
        self.epoch_ends.iter().enumerate().skip(first).map(move |(epoch, end)| {
            let start = *self.epoch_ends[..epoch].last().unwrap_or(&0);
            (epoch, done.saturating_sub(start)..end - start)
        })
    }

    pub fn ends_epoch(&self, step: usize) -> bool {
        self.epoch_ends.binary_search(&step).is_ok()
    }

    pub fn epochs(&self) -> usize {
        self.epoch_ends.len()
    }
}
