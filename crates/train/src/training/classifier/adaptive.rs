//! The defaults that follow the data. The preset's suit tens of thousands of sentences with many
//! positives; fewer of either need other settings to learn at all.

use goalsum_core::model::Method;

use super::Recipe;
use super::epochs::{Data, Step};
use super::targets::preamble_tokens;
use crate::training::plan::Budget;

/// With fewer sentences an encoder does not learn to tell one from its neighbours, and does better
/// reading each alone, as it was pretrained.
const FEW_SENTENCES: usize = 2000;
/// A shorter run ends before its adapters have learned.
pub const ENOUGH_STEPS: usize = 100;
/// Steps are made smaller down to here, and then the epochs more, up to there.
const LEAST_BATCH_TOKENS: usize = 512;
const MOST_EPOCHS: usize = 30;
/// With fewer positives in a step its gradient is mostly noise, and at the full rate the encoder
/// collapses to one vector. Adam's rate then scales with the square root, as for a smaller batch.
const ENOUGH_POSITIVES: f32 = 12.0;
const LEAST_RATE_SHARE: f32 = 0.1;

/// Which of a recipe's settings nobody has chosen, so that the data may.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Adaptive {
    /// Follows the encoder, or the model to start from.
    pub pooling: bool,
    pub context: bool,
    pub batch_tokens: bool,
    pub epochs: bool,
    pub rate: bool,
    /// How the heads start.
    pub start: bool,
}

impl Adaptive {
    pub const ALL: Self = Self::all(true);
    pub const NONE: Self = Self::all(false);

    const fn all(it: bool) -> Self {
        Self { pooling: it, context: it, batch_tokens: it, epochs: it, rate: it, start: it }
    }
}

impl Recipe {
    /// Gives a small corpus enough steps.
    pub(super) fn fit_to_size(&mut self, data: &Data) {
        let is_few = data.examples().count() < FEW_SENTENCES;
        self.no_context |= self.adaptive.context && is_few && self.method == Method::Simple;
        let steps = |recipe: &Self| {
            let epoch = data.epoch(recipe, 0);
            match recipe.budget() {
                Budget::Epochs(epochs) => epochs * epoch.len(),
                Budget::Steps(steps) => steps,
                Budget::Tokens(tokens) => {
                    let each = epoch.iter().map(Step::tokens).sum::<usize>() / epoch.len();
                    tokens.div_ceil(each)
                }
            }
        };
        let least = self.max_tokens + preamble_tokens(self.method, &data.queries.ids);
        let can_shrink = self.adaptive.batch_tokens && self.steps.is_none();
        while can_shrink
            && self.batch_tokens / 2 >= least.max(LEAST_BATCH_TOKENS)
            && steps(self) < ENOUGH_STEPS
        {
            self.batch_tokens /= 2;
        }
        if self.adaptive.epochs {
            let needed = ENOUGH_STEPS.div_ceil(data.epoch(self, 0).len());
            self.epochs = self.epochs.max(needed.min(MOST_EPOCHS));
        }
    }

    /// Lowers the rate for rare labels, and gives the heads a better start where data is scarce.
    pub(super) fn fit_to_labels(&mut self, data: &Data, labels: usize) {
        if self.method.reads_queries() {
            return;
        }
        let epoch = data.epoch(self, 0);
        let sentences: usize = epoch.iter().map(Step::sentences).sum();
        let all = data.examples().count();
        let positives: usize = (0..labels).map(|column| data.positives(column)).sum();
        let in_a_step = sentences as f32 / epoch.len() as f32 * positives as f32 / all as f32;
        let share = (in_a_step / ENOUGH_POSITIVES).sqrt().max(LEAST_RATE_SHARE);
        if self.adaptive.rate && share < 1.0 {
            // To one digit, as a person would choose it.
            self.rate = format!("{:.0e}", self.optimization().rates.body * share).parse().ok();
        }
        let is_scarce = share < 1.0 || all < FEW_SENTENCES;
        self.base_rate_start |= self.adaptive.start && is_scarce && self.method != Method::Span;
    }
}
