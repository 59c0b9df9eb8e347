//! The part of every recipe that the optimiser follows: AdamW, its rates and their schedule.

use goalsum_backend::AdamW;
use goalsum_core::model::names;
use serde::Serialize;

/// How the learning rate falls once it has warmed up.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Schedule {
    /// In a straight line, to nothing
    Linear,
    /// With the inverse square root of the step, as in BERTSum
    Noam,
}

/// How long the rates take to rise to their peaks.
#[derive(Clone, Copy, Debug)]
pub enum Warmup {
    Steps(usize),
    Share(f32),
}

/// The peak learning rates.
#[derive(Clone, Copy, Debug)]
pub struct Rates {
    /// Of the pretrained network and its adapters.
    pub body: f32,
    pub head: f32,
    /// Of the Transformer between the two, if there is one.
    pub transformer: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct Optimization {
    pub rates: Rates,
    pub schedule: Schedule,
    pub warmup: Warmup,
    pub epsilon: f32,
    /// The norm that gradients are clipped to.
    pub clip: f32,
    pub weight_decay: f32,
    pub dropout: f32,
    /// Of the dropout masks.
    pub seed: u64,
}

/// One parameter's own settings, as in a parameter group of PyTorch.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ParameterGroup {
    /// Its peak rate, which the schedule scales.
    pub rate_factor: f32,
    pub decay: f32,
}

impl Optimization {
    pub const EPSILON: f32 = 1e-8;

    /// Steps count from 1.
    pub fn adamw(&self, step: usize) -> AdamW {
        let Self { epsilon, clip, .. } = *self;
        AdamW { beta1: 0.9, beta2: 0.999, epsilon, max_norm: clip, step: step as u32 }
    }

    pub fn group(&self, name: &str, shape: &[usize]) -> ParameterGroup {
        let rate_factor = if names::weight_and_bias(names::HEADS).iter().any(|it| it == name) {
            self.rates.head
        } else if name.starts_with(names::HEADS) {
            self.rates.transformer
        } else if name.ends_with(".lora_B") {
            // Stands in for LoRA's scale, so that an adapter is a bare GEMM. With the square root,
            // one rate suits every rank.
            self.rates.body * 8.0 / (shape[1] as f32).sqrt()
        } else {
            self.rates.body
        };
        ParameterGroup { rate_factor, decay: if shape.len() > 1 { self.weight_decay } else { 0.0 } }
    }

    /// The share of the peak rates that `step` of `steps` takes.
    pub fn rate_at(&self, step: usize, steps: usize) -> f32 {
        let (step, steps) = (step as f32, steps as f32);
        let peak = match self.warmup {
            Warmup::Steps(steps) => steps as f32,
            Warmup::Share(share) => (share * steps).round().max(1.0),
        };
        match self.schedule {
            _ if step <= peak => step / peak,
            Schedule::Linear => (steps + 1.0 - step) / (steps + 1.0 - peak),
            Schedule::Noam => (peak / step).sqrt(),
        }
    }
}

#[cfg(test)]
mod tests {
    use goalsum_core::model::Method;

    use super::super::{Recipe, Setup, Tuning};
    use super::*;

    #[test]
    fn both_schedules_peak_after_the_warm_up() {
        let rates = |schedule| {
            let recipe = Recipe { schedule, warmup: 0.25, ..Recipe::of(Tuning::Full) };
            [1, 25, 63, 100].map(|step| recipe.optimization().rate_at(step, 100))
        };
        assert_eq!(rates(Schedule::Linear), [0.04, 1.0, 0.5, 1.0 / 76.0]);
        assert_eq!(rates(Schedule::Noam), [0.04, 1.0, (25_f32 / 63.0).sqrt(), 0.5]);
    }

    #[test]
    fn the_thesis_recipe_follows_bertsums_schedule() {
        let thesis = Recipe::preset(Setup::Thesis, Method::Transformer).optimization();
        for step in [1, 500, 10_000, 50_000] {
            let at = step as f32;
            let noam = 0.002 * at.powf(-0.5).min(at * 10_000_f32.powf(-1.5));
            for name in ["heads.weight", "heads.layer.0.qkv.weight", names::SEGMENT_TABLE] {
                let rate = thesis.group(name, &[2, 8]).rate_factor * thesis.rate_at(step, 50_000);
                assert!((rate / noam - 1.0).abs() < 1e-5, "{name} at {step}: {rate}, not {noam}");
            }
        }
    }
}
