//! How many steps a recipe's budget comes to on its data, so that the schedule can be fitted.

use goalsum_base::{Error, Result};

use super::Recipe;
use super::epochs::Data;

/// More is a slip of the keyboard, and would take long even to count.
const MOST_EPOCHS: usize = 100_000;

/// One encoder's training.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The step at which each epoch ends. A budget may cut the last one short.
    pub epoch_ends: Vec<usize>,
    pub steps: usize,
    pub tokens: usize,
}

impl Plan {
    /// The step that reaches the budget is the last.
    pub fn new(data: &Data, recipe: &Recipe) -> Result<Self> {
        let spent_of_budget = |plan: &Self| match (recipe.tokens, recipe.steps) {
            (Some(tokens), _) => (plan.tokens, tokens),
            (None, Some(steps)) => (plan.steps, steps),
            (None, None) => (plan.epoch_ends.len(), recipe.epochs),
        };
        let is_done = |plan: &Self| matches!(spent_of_budget(plan), (spent, all) if spent >= all);
        let mut plan = Self::default();
        while !is_done(&plan) {
            for step in data.epoch(recipe, plan.epoch_ends.len()) {
                if !is_done(&plan) {
                    plan.steps += 1;
                    plan.tokens += step.tokens();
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
}
