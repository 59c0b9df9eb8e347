//! Everything that decides a run's result, apart from its data and its encoder.

use std::num::NonZeroUsize;

use serde::Serialize;

use crate::backend::Pooling;
use crate::model::tensors::Storage;
use crate::model::{Manifest, names};
use crate::window::Stride;

/// Which parameters are trained.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Tuning {
    /// The heads alone, over a frozen encoder
    Heads,
    /// Also a low-rank adapter on every linear, and the biases, norms and segment embeddings
    Adapters,
    /// Everything
    Full,
}

impl Tuning {
    pub fn trains(self, name: &str) -> bool {
        let is_small = || {
            let kinds = [".bias", "LayerNorm.weight", ".lora_A", ".lora_B", names::SEGMENT_TABLE];
            kinds.iter().any(|kind| name.ends_with(kind))
        };
        name.starts_with(names::HEADS) || self == Self::Full || self == Self::Adapters && is_small()
    }
}

/// How the learning rate falls once it has warmed up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Schedule {
    /// In a straight line, to nothing
    Linear,
    /// With the inverse square root of the step, as in BERTSum
    Noam,
}

#[derive(Clone, Debug, Serialize, clap::Parser)]
#[command(next_help_heading = "Recipe")]
pub struct Recipe {
    /// What is trained
    #[arg(long, default_value = "adapters")]
    pub tune: Tuning,
    /// The adapters' rank
    #[arg(long, default_value_t = 16, value_parser = within(1..=256_usize))]
    pub rank: usize,
    /// How a sentence's tokens become one vector
    #[arg(long, default_value = "mean")]
    pub pooling: Pooling,
    /// The longest window, in tokens
    #[arg(long, default_value_t = 256, value_parser = within(Manifest::WINDOW_TOKENS))]
    pub max_tokens: usize,
    /// The step between windows when the model scores; training windows never overlap
    #[arg(long, default_value = "50%", value_name = "N|P%")]
    pub stride: Stride,
    /// Passes over the corpus
    #[arg(long, default_value_t = 3, value_parser = within(1..=10_000_usize))]
    pub epochs: usize,
    /// The most tokens on the device at once
    #[arg(long, default_value_t = 2048, value_parser = within(8..=1_usize << 18))]
    pub batch_tokens: usize,
    /// Batches whose gradients add up to one step
    #[arg(long, default_value = "1", value_name = "BATCHES")]
    pub accumulate: NonZeroUsize,
    /// The encoder's peak learning rate [default: 1e-3, or 1e-4 with --tune full]
    #[arg(long, value_parser = within(0.0..=f32::MAX))]
    pub rate: Option<f32>,
    /// The heads' peak learning rate
    #[arg(long, default_value_t = 5e-3, value_parser = within(0.0..=f32::MAX))]
    pub head_rate: f32,
    /// How the rates fall after the warm-up
    #[arg(long, default_value = "linear")]
    pub schedule: Schedule,
    /// The share of the steps over which the rates rise to their peaks
    #[arg(long, default_value_t = 0.06, value_name = "SHARE", value_parser = within(0.0..=1_f32))]
    pub warmup: f32,
    /// AdamW's decay of matrices and tables
    #[arg(long, default_value_t = 0.01, value_parser = within(0.0..=1_f32))]
    pub weight_decay: f32,
    /// The norm that gradients are clipped to
    #[arg(long, default_value_t = 1.0, value_parser = within(1e-6..=f32::MAX))]
    pub clip: f32,
    /// The dropout rate, wherever BERT has dropout
    #[arg(long, default_value_t = 0.0, value_parser = within(0.0..=0.9_f32))]
    pub dropout: f32,
    /// Decides the first weights, the order of the data and the dropout masks
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// The number format of the saved model
    #[arg(long, default_value = "f32")]
    pub save_as: Storage,
}

/// How the optimiser treats one parameter.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Treatment {
    /// Its peak rate, which the schedule scales.
    pub rate_factor: f32,
    pub decay: f32,
}

impl Recipe {
    pub const BETAS: [f32; 2] = [0.9, 0.999];
    pub const EPSILON: f32 = 1e-8;

    /// The defaults, for this kind of tuning.
    pub fn of(tune: Tuning) -> Self {
        Self { tune, ..clap::Parser::parse_from(["train"]) }
    }

    pub fn treatment(&self, name: &str, shape: &[usize]) -> Treatment {
        let rate = self.rate.unwrap_or(if self.tune == Tuning::Full { 1e-4 } else { 1e-3 });
        let rate_factor = if name.starts_with(names::HEADS) {
            self.head_rate
        } else if name.ends_with(".lora_B") {
            // Stands in for LoRA's scale, so that an adapter is a bare product. With the square
            // root, one rate suits every rank.
            rate * 8.0 / (shape[1] as f32).sqrt()
        } else {
            rate
        };
        Treatment { rate_factor, decay: if shape.len() > 1 { self.weight_decay } else { 0.0 } }
    }

    /// The share of the peak rates that `step` of `steps` takes. Steps count from 1.
    pub fn rate_at(&self, step: usize, steps: usize) -> f32 {
        let (step, steps) = (step as f32, steps as f32);
        let peak = (self.warmup * steps).round().max(1.0);
        let falling = match self.schedule {
            Schedule::Linear => (steps + 1.0 - step) / (steps + 1.0 - peak),
            Schedule::Noam => (peak / step).sqrt(),
        };
        falling.min(step / peak)
    }
}

fn within<T>(range: std::ops::RangeInclusive<T>) -> impl Fn(&str) -> Result<T, String> + Clone
where
    T: std::str::FromStr + PartialOrd + Clone + std::fmt::Debug,
{
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("not a number from {:?} to {:?}", range.start(), range.end()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_schedules_peak_after_the_warm_up() {
        let rates = |schedule| {
            let recipe = Recipe { schedule, warmup: 0.25, ..Recipe::of(Tuning::Full) };
            [1, 25, 63, 100].map(|step| recipe.rate_at(step, 100))
        };
        assert_eq!(rates(Schedule::Linear), [0.04, 1.0, 0.5, 1.0 / 76.0]);
        assert_eq!(rates(Schedule::Noam), [0.04, 1.0, (25_f32 / 63.0).sqrt(), 0.5]);
    }
}
