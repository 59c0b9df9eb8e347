//! The flags of a classifier's recipe, which `train` and `compare` share.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;

use goalsum_backend::Pooling;
use goalsum_core::model::tensors::Storage;
use goalsum_core::model::{Manifest, Method};
use goalsum_core::window::Stride;
use goalsum_train::training::{Adaptive, Pairs, Recipe, Schedule, Setup, Tuning, Validate};

use crate::cli::choice::choice;

/// The flags that pick a preset and tell its runs apart. `compare` has its own for these.
#[derive(clap::Args)]
#[command(next_help_heading = "Recipe")]
pub struct RecipeArgs {
    /// The defaults of the flags below; any flag that is given wins
    #[arg(long = "recipe", value_name = "RECIPE", default_value = "default")]
    #[arg(value_parser = choice::<Setup>())]
    setup: Setup,
    /// How the encoder's output becomes scores
    #[arg(long, default_value = "simple", value_parser = choice::<Method>())]
    method: Method,
    /// Train an encoder for each goal, one after another (simple, transformer and span)
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_name = "BOOL", hide_possible_values = true)]
    one_vs_rest: Option<bool>,
    /// Decides the first weights, the order of the data and the dropout masks
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    overrides: Overrides,
}

impl RecipeArgs {
    pub fn recipe(&self) -> Recipe {
        let recipe = self.overrides.over(Recipe::preset(self.setup, self.method));
        let one_vs_rest = self.one_vs_rest.unwrap_or(recipe.one_vs_rest);
        Recipe { one_vs_rest, seed: self.seed, ..recipe }
    }
}

// What replaces parts of a preset.
#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Recipe")]
pub struct Overrides {
    /// What is trained [default: adapters]
    #[arg(long, value_parser = choice::<Tuning>())]
    tune: Option<Tuning>,
    /// The adapters' rank [default: 16]
    #[arg(long, value_parser = within(1..=256_usize))]
    rank: Option<usize>,
    /// Keep only the encoder's first layers, for a faster model [default: all]
    #[arg(long, value_name = "N")]
    layers: Option<NonZeroUsize>,
    /// How a sentence's tokens become one vector [default: the encoder's own, or else mean]
    #[arg(long, value_parser = choice::<Pooling>())]
    pooling: Option<Pooling>,
    /// Read each sentence among its neighbours [default: true, but not for under 2,000 sentences]
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_name = "BOOL", hide_possible_values = true)]
    context: Option<bool>,
    /// The longest window, in tokens [default: 256, or 96 for query-bert]
    #[arg(long, value_parser = within(Manifest::WINDOW_TOKENS))]
    max_tokens: Option<usize>,
    /// The step between windows when the model scores [default: 50%]
    #[arg(long, value_name = "N|P%")]
    stride: Option<Stride>,
    /// The step between training windows [default: no overlap, and new cuts in each epoch]
    #[arg(long, value_name = "N|P%")]
    train_stride: Option<Stride>,
    /// Train each encoder until it has read this many tokens, in place of --epochs
    #[arg(long, value_name = "N", value_parser = within(1..=usize::MAX))]
    #[arg(conflicts_with_all = ["steps", "epochs"])]
    pub tokens: Option<usize>,
    /// Train each encoder for this many steps, in place of --epochs
    #[arg(long, value_name = "N", value_parser = within(1..=usize::MAX), conflicts_with = "epochs")]
    pub steps: Option<usize>,
    /// Passes over the corpus [default: 3, or more for a small one]
    #[arg(long, value_parser = epochs)]
    pub epochs: Option<usize>,
    /// When the validation tables are scored [default: epochs, or end with --tokens or --steps]
    #[arg(long, value_parser = choice::<Validate>())]
    pub validate: Option<Validate>,
    /// The most tokens on the device at once [default: 2048, 1024 for span, 768 for query-bert;
    /// fewer for a small corpus]
    #[arg(long, value_parser = within(8..=1_usize << 18))]
    batch_tokens: Option<usize>,
    /// Batches whose gradients add up to one step [default: 1]
    #[arg(long, value_name = "BATCHES")]
    accumulate: Option<NonZeroUsize>,
    /// The encoder's peak learning rate [default: 1e-3, or 1e-4 with --tune full; less for rare
    /// labels]
    #[arg(long, value_parser = within(0.0..=f32::MAX))]
    rate: Option<f32>,
    /// The heads' peak learning rate [default: 0.005, or 0.02 for span]
    #[arg(long, value_parser = within(0.0..=f32::MAX))]
    head_rate: Option<f32>,
    /// The peak learning rate of the Transformer over the sentences [default: 3e-4]
    #[arg(long, value_parser = within(0.0..=f32::MAX))]
    transformer_rate: Option<f32>,
    /// How the rates fall after the warm-up [default: linear]
    #[arg(long, value_parser = choice::<Schedule>())]
    schedule: Option<Schedule>,
    /// The steps over which the rates rise to their peaks, in place of --warmup
    #[arg(long, value_name = "N", value_parser = within(1..=usize::MAX), conflicts_with = "warmup")]
    warmup_steps: Option<usize>,
    /// The share of the steps over which the rates rise to their peaks [default: 0.06]
    #[arg(long, value_name = "SHARE", value_parser = within(0.0..=1_f32))]
    warmup: Option<f32>,
    /// AdamW's epsilon [default: 1e-8]
    #[arg(long, value_parser = within(1e-20..=1_f32))]
    epsilon: Option<f32>,
    /// AdamW's decay of matrices and tables [default: 0.01]
    #[arg(long, value_parser = within(0.0..=1_f32))]
    weight_decay: Option<f32>,
    /// The norm that gradients are clipped to [default: 1]
    #[arg(long, value_parser = within(1e-6..=f32::MAX))]
    clip: Option<f32>,
    /// The dropout rate, wherever BERT has dropout [default: 0]
    #[arg(long, value_parser = within(0.0..=0.9_f32))]
    dropout: Option<f32>,
    /// span: the weight in the loss of a window that has no span for a goal [default: 0.1]
    #[arg(long, value_name = "WEIGHT", value_parser = within(0.0..=1_f32))]
    no_span_weight: Option<f32>,
    /// query-bert: which queries an epoch joins to each window [default: drawn]
    #[arg(long, value_parser = choice::<Pairs>())]
    pairs: Option<Pairs>,
    /// The number format of the saved model [default: f32]
    #[arg(long, value_parser = choice::<Storage>())]
    save_as: Option<Storage>,
}

impl Overrides {
    pub fn over(&self, preset: Recipe) -> Recipe {
        let has_budget = self.tokens.or(self.steps).or(self.epochs).is_some();
        let steps = if has_budget { self.steps } else { preset.steps };
        let validate = self.tokens.or(steps).map_or(Validate::Epochs, |_| Validate::End);
        // Whoever shapes the windows wants windows.
        let has_windows = self.max_tokens.is_some() || self.stride.or(self.train_stride).is_some();
        let left = preset.adaptive;
        Recipe {
            adaptive: Adaptive {
                pooling: left.pooling && self.pooling.is_none(),
                context: left.context && self.context.is_none() && !has_windows,
                batch_tokens: left.batch_tokens && self.batch_tokens.is_none(),
                epochs: left.epochs && !has_budget,
                rate: left.rate && self.rate.is_none(),
                ..left
            },
            tune: self.tune.unwrap_or(preset.tune),
            layers: self.layers,
            rank: self.rank.unwrap_or(preset.rank),
            pooling: self.pooling.unwrap_or(preset.pooling),
            no_context: self.context == Some(false),
            max_tokens: self.max_tokens.unwrap_or(preset.max_tokens),
            stride: self.stride.unwrap_or(preset.stride),
            train_stride: self.train_stride.or(preset.train_stride),
            tokens: self.tokens,
            steps,
            epochs: self.epochs.unwrap_or(preset.epochs),
            validate: self.validate.unwrap_or(validate),
            batch_tokens: self.batch_tokens.unwrap_or(preset.batch_tokens),
            accumulate: self.accumulate.unwrap_or(preset.accumulate),
            rate: self.rate.or(preset.rate),
            head_rate: self.head_rate.unwrap_or(preset.head_rate),
            transformer_rate: self.transformer_rate.or(preset.transformer_rate),
            schedule: self.schedule.unwrap_or(preset.schedule),
            warmup_steps: self
                .warmup_steps
                .or(preset.warmup_steps)
                .filter(|_| self.warmup.is_none()),
            warmup: self.warmup.unwrap_or(preset.warmup),
            epsilon: self.epsilon.or(preset.epsilon),
            weight_decay: self.weight_decay.unwrap_or(preset.weight_decay),
            clip: self.clip.unwrap_or(preset.clip),
            dropout: self.dropout.unwrap_or(preset.dropout),
            no_span_weight: self.no_span_weight.or(preset.no_span_weight),
            pairs: self.pairs.unwrap_or(preset.pairs),
            save_as: self.save_as.unwrap_or(preset.save_as),
            ..preset
        }
    }
}

pub fn epochs(text: &str) -> Result<usize, String> {
    within(1..=10_000)(text)
}

pub fn within<T>(range: RangeInclusive<T>) -> impl Fn(&str) -> Result<T, String> + Clone
where
    T: std::str::FromStr + PartialOrd + Clone + std::fmt::Debug,
{
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("not a number from {:?} to {:?}", range.start(), range.end()))
    }
}
