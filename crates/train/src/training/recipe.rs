//! Everything that decides a run's result, apart from its data and its encoder.

use std::num::NonZeroUsize;

use clap::builder::ArgPredicate::{Equals, IsPresent};
use clap::{Parser, ValueEnum};
use goalsum_backend::Pooling;
use goalsum_base::{Error, Result};
use goalsum_core::model::tensors::Storage;
use goalsum_core::model::{BERT_BASE, MINILM, Manifest, Method, names};
use goalsum_core::window::Stride;
use serde::Serialize;

use super::optimizer::Treatment;
use crate::training::choice::choice;

const MPNET: &str =
    "sentence-transformers/all-mpnet-base-v2@e8c3b32edf5434bc2275fc9bab85f82640a19130";

/// A set of defaults for the recipe's other flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Setup {
    /// Adapters over MiniLM, which a CPU trains in minutes
    #[default]
    Default,
    /// The thesis's: BERT-base tuned in full, one-vs-rest, [CLS], stride 5, BERTSum's optimiser
    Thesis,
}

/// Which parameters are trained.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Schedule {
    /// In a straight line, to nothing
    Linear,
    /// With the inverse square root of the step, as in BERTSum
    Noam,
}

/// When a run scores its validation tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Validate {
    /// After each epoch, to keep the best and fit its thresholds
    #[default]
    Epochs,
    /// After the last step, to fit the thresholds
    End,
    /// Never: the thresholds stay at 0.5 until `goalsum tune`
    Never,
}

// Its JSON names a run, so a field that is added must stay out of it at its default, or stored
// checkpoints would not resume. A default that depends on a flag's presence is declared before
// that flag, or it would take the flag's own default for its presence.
#[derive(Clone, Debug, Serialize, Parser)]
#[command(next_help_heading = "Recipe")]
pub struct Recipe {
    /// The defaults of the flags below; any flag that is given wins
    #[arg(long = "recipe", id = "recipe", default_value = "default")]
    #[serde(skip)]
    pub setup: Setup,
    /// How the encoder's output becomes scores
    #[arg(long, default_value = "simple")]
    #[arg(value_parser = choice::<Method>())]
    #[serde(skip_serializing_if = "is_default")]
    pub method: Method,
    /// Train an encoder for each goal, one after another (simple, transformer and span)
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(action = clap::ArgAction::Set, value_name = "BOOL", hide_possible_values = true)]
    #[arg(default_value = "false", hide_default_value = true, default_value_ifs = [
        ("method", "sentence-bert", "false"),
        ("method", "query-bert", "false"),
        ("recipe", "thesis", "true"),
    ])]
    #[serde(skip_serializing_if = "is_default")]
    pub one_vs_rest: bool,
    /// What is trained
    #[arg(long, default_value = "adapters", default_value_if("recipe", "thesis", "full"))]
    pub tune: Tuning,
    /// The adapters' rank
    #[arg(long, default_value_t = 16, value_parser = within(1..=256_usize))]
    pub rank: usize,
    /// How a sentence's tokens become one vector
    #[arg(long, default_value = "mean")]
    #[arg(default_value_ifs = [("method", "sentence-bert", "mean"), ("recipe", "thesis", "cls")])]
    #[arg(value_parser = choice::<Pooling>())]
    pub pooling: Pooling,
    /// The longest window, in tokens; 96 by default for query-bert
    #[arg(long, default_value_t = 256, value_parser = within(Manifest::WINDOW_TOKENS))]
    // In a short run on long windows, it never learns to heed the query.
    #[arg(default_value_ifs = [("recipe", "thesis", "512"), ("method", "query-bert", "96")])]
    pub max_tokens: usize,
    /// The step between windows when the model scores
    #[arg(long, default_value = "50%", value_name = "N|P%")]
    #[arg(default_value_ifs = [("method", "sentence-bert", "100%"), ("recipe", "thesis", "5")])]
    pub stride: Stride,
    /// The step between training windows [default: no overlap, and new cuts in each epoch]
    #[arg(long, value_name = "N|P%", default_value_if("recipe", "thesis", "5"))]
    #[serde(skip_serializing_if = "is_default")]
    pub train_stride: Option<Stride>,
    /// Train each encoder until it has read this many tokens, in place of --epochs
    #[arg(long, value_name = "N", value_parser = within(1..=usize::MAX))]
    #[arg(conflicts_with_all = ["steps", "epochs"])]
    #[serde(skip_serializing_if = "is_default")]
    pub tokens: Option<usize>,
    /// Train each encoder for this many steps, in place of --epochs
    #[arg(long, value_name = "N", value_parser = within(1..=usize::MAX), conflicts_with = "epochs")]
    #[arg(default_value_ifs = [
        ("tokens", IsPresent, None),
        ("epochs", IsPresent, None),
        ("recipe", Equals("thesis".into()), Some("50000")),
    ])]
    #[serde(skip_serializing_if = "is_default")]
    pub steps: Option<usize>,
    /// Passes over the corpus
    #[arg(long, default_value_t = 3, value_parser = within(1..=10_000_usize))]
    pub epochs: usize,
    /// When the validation tables are scored [default: epochs, or end with --tokens or --steps]
    #[arg(long, default_value = "epochs", hide_default_value = true)]
    #[arg(default_value_ifs = [("tokens", IsPresent, "end"), ("steps", IsPresent, "end")])]
    #[serde(skip_serializing_if = "is_default")]
    pub validate: Validate,
    /// The most tokens on the device at once; by default 1024 for span and 768 for query-bert
    #[arg(long, default_value_t = 2048, value_parser = within(8..=1_usize << 18))]
    #[arg(default_value_ifs = [
        ("recipe", "thesis", "3000"),
        ("method", "span", "1024"),
        ("method", "query-bert", "768"),
    ])]
    pub batch_tokens: usize,
    /// Batches whose gradients add up to one step
    #[arg(long, default_value = "1", value_name = "BATCHES")]
    #[arg(default_value_if("recipe", "thesis", "2"))]
    pub accumulate: NonZeroUsize,
    /// The encoder's peak learning rate [default: 1e-3, or 1e-4 with --tune full]
    #[arg(long, value_parser = within(0.0..=f32::MAX))]
    #[arg(default_value_if("recipe", "thesis", "2e-5"))]
    pub rate: Option<f32>,
    /// The heads' peak learning rate; 0.02 by default for span
    #[arg(long, default_value_t = 5e-3, value_parser = within(0.0..=f32::MAX))]
    #[arg(default_value_ifs = [("recipe", "thesis", "2e-5"), ("method", "span", "0.02")])]
    pub head_rate: f32,
    /// The peak learning rate of the Transformer over the sentences [default: 3e-4]
    #[arg(long, value_parser = within(0.0..=f32::MAX))]
    #[arg(default_value_if("recipe", "thesis", "2e-5"))]
    #[serde(skip_serializing_if = "is_default")]
    pub transformer_rate: Option<f32>,
    /// How the rates fall after the warm-up
    #[arg(long, default_value = "linear", default_value_if("recipe", "thesis", "noam"))]
    pub schedule: Schedule,
    /// The steps over which the rates rise to their peaks, in place of --warmup
    #[arg(long, value_name = "N", value_parser = within(1..=usize::MAX), conflicts_with = "warmup")]
    #[arg(default_value_ifs = [
        ("warmup", IsPresent, None),
        ("recipe", Equals("thesis".into()), Some("10000")),
    ])]
    #[serde(skip_serializing_if = "is_default")]
    pub warmup_steps: Option<usize>,
    /// The share of the steps over which the rates rise to their peaks
    #[arg(long, default_value_t = 0.06, value_name = "SHARE", value_parser = within(0.0..=1_f32))]
    pub warmup: f32,
    /// AdamW's epsilon [default: 1e-8]
    #[arg(long, value_parser = within(1e-20..=1_f32), default_value_if("recipe", "thesis", "1e-9"))]
    #[serde(skip_serializing_if = "is_default")]
    pub epsilon: Option<f32>,
    /// AdamW's decay of matrices and tables
    #[arg(long, default_value_t = 0.01, value_parser = within(0.0..=1_f32))]
    #[arg(default_value_if("recipe", "thesis", "0"))]
    pub weight_decay: f32,
    /// The norm that gradients are clipped to
    #[arg(long, default_value_t = 1.0, value_parser = within(1e-6..=f32::MAX))]
    // BERTSum does not clip.
    #[arg(default_value_if("recipe", "thesis", "1e30"))]
    pub clip: f32,
    /// The dropout rate, wherever BERT has dropout
    #[arg(long, default_value_t = 0.0, value_parser = within(0.0..=0.9_f32))]
    #[arg(default_value_if("recipe", "thesis", "0.1"))]
    pub dropout: f32,
    /// span: the weight in the loss of a window that has no span for a goal [default: 0.1]
    #[arg(long, value_name = "WEIGHT", value_parser = within(0.0..=1_f32))]
    #[arg(default_value_ifs = [("recipe", "thesis", "1"), ("method", "span", "0.1")])]
    #[serde(skip_serializing_if = "is_default")]
    pub no_span_weight: Option<f32>,
    /// query-bert: which queries an epoch joins to each window
    #[arg(long, default_value = "drawn", default_value_if("recipe", "thesis", "all"))]
    #[serde(skip_serializing_if = "is_default")]
    pub pairs: Pairs,
    /// Decides the first weights, the order of the data and the dropout masks
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// The number format of the saved model
    #[arg(long, default_value = "f32")]
    #[arg(value_parser = choice::<Storage>())]
    pub save_as: Storage,
}

/// Which queries an epoch of `query-bert` joins to each window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Pairs {
    /// One, which half the time is of a goal that the window has
    #[default]
    Drawn,
    /// Each of them, as in the thesis
    All,
}

impl Schedule {
    /// The share of the peak rates that `step` of `steps` takes. Steps count from 1.
    pub fn rate_at(self, peak: usize, step: usize, steps: usize) -> f32 {
        let [peak, step, steps] = [peak, step, steps].map(|count| count as f32);
        match self {
            _ if step <= peak => step / peak,
            Self::Linear => (steps + 1.0 - step) / (steps + 1.0 - peak),
            Self::Noam => (peak / step).sqrt(),
        }
    }
}

/// The step at which a warm-up over this share of `steps` ends.
pub fn peak_step(warmup: f32, steps: usize) -> usize {
    (warmup * steps as f32).round().max(1.0) as usize
}

impl Recipe {
    pub const BETAS: [f32; 2] = [0.9, 0.999];

    /// The defaults, for this kind of tuning.
    pub fn of(tune: Tuning) -> Self {
        Self { tune, ..Self::preset(Setup::Default, Method::Simple) }
    }

    /// What `--recipe` and `--method` give by themselves.
    pub fn preset(setup: Setup, method: Method) -> Self {
        let setup = setup.to_possible_value().expect("no set-up is hidden");
        Self::parse_from(["train", "--recipe", setup.get_name(), "--method", method.name()])
    }

    /// The encoder to train when the user names none.
    pub fn encoder(&self) -> &'static str {
        match (self.setup, self.method) {
            (Setup::Default, _) => MINILM,
            (Setup::Thesis, Method::SentenceBert) => MPNET,
            (Setup::Thesis, _) => BERT_BASE,
        }
    }

    /// Refuses flags that do not go together.
    pub fn check(&self) -> Result<()> {
        let method = self.method.name();
        Err(Error::usage(if self.batch_tokens < self.max_tokens {
            "--batch-tokens must be at least --max-tokens".into()
        } else if self.one_vs_rest && !self.method.has_one_vs_rest() {
            format!("{method} has one encoder for all its queries, so no --one-vs-rest")
        } else if self.method == Method::SentenceBert && self.tune == Tuning::Heads {
            format!("{method} has no heads; give --tune adapters or full")
        } else {
            return Ok(());
        }))
    }

    pub fn epsilon(&self) -> f32 {
        self.epsilon.unwrap_or(1e-8)
    }

    pub fn treatment(&self, name: &str, shape: &[usize]) -> Treatment {
        let rate = self.rate.unwrap_or(if self.tune == Tuning::Full { 1e-4 } else { 1e-3 });
        let rate = if names::weight_and_bias(names::HEADS).iter().any(|it| it == name) {
            self.head_rate
        } else if name.starts_with(names::HEADS) {
            self.transformer_rate.unwrap_or(3e-4)
        } else {
            rate
        };
        Treatment::of(name, shape, rate, self.weight_decay)
    }

    /// The share of the peak rates that `step` of `steps` takes. Steps count from 1.
    pub fn rate_at(&self, step: usize, steps: usize) -> f32 {
        let peak = self.warmup_steps.unwrap_or(peak_step(self.warmup, steps));
        self.schedule.rate_at(peak, step, steps)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub fn within<T>(range: std::ops::RangeInclusive<T>) -> impl Fn(&str) -> Result<T, String> + Clone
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

    #[test]
    fn the_thesis_recipe_follows_bertsums_schedule() {
        let recipe = Recipe::preset(Setup::Thesis, Method::Transformer);
        assert_eq!(
            (recipe.steps, recipe.epsilon(), recipe.one_vs_rest),
            (Some(50_000), 1e-9, true)
        );
        for step in [1, 500, 10_000, 50_000] {
            let at = step as f32;
            let noam = 0.002 * at.powf(-0.5).min(at * 10_000_f32.powf(-1.5));
            for name in ["heads.weight", "heads.layer.0.qkv.weight", names::SEGMENT_TABLE] {
                let rate =
                    recipe.treatment(name, &[2, 8]).rate_factor * recipe.rate_at(step, 50_000);
                assert!((rate / noam - 1.0).abs() < 1e-5, "{name} at {step}: {rate}, not {noam}");
            }
        }
    }

    #[test]
    fn a_flag_wins_over_the_thesis_recipe() {
        let thesis = |flags: &str| {
            Recipe::parse_from(format!("train --recipe thesis {flags}").split_whitespace())
        };
        let short = thesis("--epochs 2 --warmup 0.1 --one-vs-rest=false");
        assert_eq!((short.steps, short.warmup_steps, short.one_vs_rest), (None, None, false));
        assert_eq!((short.validate, thesis("").validate), (Validate::Epochs, Validate::End));
        let siamese = thesis("--method sentence-bert --tokens 9");
        assert_eq!((siamese.steps, siamese.pooling), (None, Pooling::Mean));
        assert!(siamese.check().is_ok() && siamese.encoder() == MPNET);
    }
}
