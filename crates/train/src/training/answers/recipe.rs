//! Everything that decides a fine-tune of BART, apart from its data and its checkpoint.

use goalsum_core::model::bart::{Config, MAX_SOURCE_TOKENS, Side};
use goalsum_core::model::tensors::{Storage, Tensors};
use serde::Serialize;

use crate::training::choice::choice;
use crate::training::optimizer::Treatment;
use crate::training::recipe::within;
use crate::training::{epochs, initial};

/// Which parameters are trained.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Tuning {
    /// Adapters, biases and norms of the decoder. The encoder runs as at inference, which makes
    /// this several times as fast as the others
    Decoder,
    /// Those of the encoder too
    Adapters,
    /// Everything
    Full,
}

/// Which examples are shown the most similar other query of their meeting, with its true answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Shown {
    /// None
    Off,
    /// All, as in the poster
    Gold,
    /// Every other one, so that one model serves with and without history
    Mixed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Preset {
    /// Rank-8 adapters, 3 epochs at 4e-4, mixed history
    Default,
    /// The poster's: everything, 80 epochs at 1e-5, decay 1e-4, dropout 0.1, history, truncation
    Poster,
    /// Its second setting: no general queries, 40 epochs, decay 5e-3
    PosterSpecific,
}

/// A preset, and what replaces parts of it.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Recipe")]
pub struct RecipeArgs {
    /// The settings that the other flags change
    #[arg(long, default_value = "default")]
    recipe: Preset,
    /// What is trained
    #[arg(long)]
    tune: Option<Tuning>,
    /// The adapters' rank; a GPU trains multiples of 8
    #[arg(long, value_parser = within(1..=256_usize))]
    rank: Option<usize>,
    /// Which examples are shown a related query
    #[arg(long)]
    history: Option<Shown>,
    /// Leave out the queries about whole meetings
    #[arg(long)]
    no_general: bool,
    /// The longest input, in tokens; it becomes the tuned model's default
    #[arg(long, value_name = "TOKENS")]
    max_tokens: Option<usize>,
    /// Cut off the end of what is too long, instead of picking the relevant turns
    #[arg(long)]
    truncate: bool,
    /// Passes over the examples
    #[arg(long, value_parser = within(1..=10_000_usize))]
    epochs: Option<usize>,
    /// Take only this many examples an epoch, at random
    #[arg(long, value_name = "N", value_parser = within(1..=usize::MAX))]
    examples: Option<usize>,
    /// The examples of one step
    #[arg(long, default_value_t = 2, value_name = "N", value_parser = within(1..=4096_usize))]
    batch: usize,
    /// The peak learning rate, which then falls in a straight line
    #[arg(long, value_parser = within(0.0..=f32::MAX))]
    rate: Option<f32>,
    /// The share of the steps over which the rate rises to its peak
    #[arg(long, value_name = "SHARE", value_parser = within(0.0..=1_f32))]
    warmup: Option<f32>,
    /// AdamW's decay of matrices and tables
    #[arg(long, value_parser = within(0.0..=1_f32))]
    weight_decay: Option<f32>,
    /// The dropout rate on embeddings and on each block's output
    #[arg(long, value_parser = within(0.0..=0.9_f32))]
    dropout: Option<f32>,
    /// Decides the first adapters, the order of the examples and the dropout masks
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The number format of the saved model
    #[arg(long, default_value = "f32")]
    #[arg(value_parser = choice::<Storage>())]
    save_as: Storage,
}

#[derive(Clone, Debug, Serialize)]
pub struct Recipe {
    pub tune: Tuning,
    pub rank: usize,
    pub history: Shown,
    pub general_queries: bool,
    pub max_tokens: usize,
    pub truncate: bool,
    pub epochs: usize,
    pub examples: Option<usize>,
    pub batch: usize,
    pub rate: f32,
    pub warmup: f32,
    pub weight_decay: f32,
    pub dropout: f32,
    pub seed: u64,
    pub save_as: Storage,
}

impl From<RecipeArgs> for Recipe {
    fn from(args: RecipeArgs) -> Self {
        let (tune, history, epochs, warmup, weight_decay, dropout) = match args.recipe {
            Preset::Default => (Tuning::Adapters, Shown::Mixed, 3, 0.06, 0.01, 0.0),
            Preset::Poster => (Tuning::Full, Shown::Gold, 80, 0.0, 1e-4, 0.1),
            Preset::PosterSpecific => (Tuning::Full, Shown::Gold, 40, 0.0, 5e-3, 0.1),
        };
        let tune = args.tune.unwrap_or(tune);
        Self {
            tune,
            rank: args.rank.unwrap_or(8),
            history: args.history.unwrap_or(history),
            general_queries: !args.no_general && args.recipe != Preset::PosterSpecific,
            max_tokens: args.max_tokens.unwrap_or(MAX_SOURCE_TOKENS),
            truncate: args.truncate || args.recipe != Preset::Default,
            epochs: args.epochs.unwrap_or(epochs),
            examples: args.examples,
            batch: args.batch,
            rate: args.rate.unwrap_or(if tune == Tuning::Full { 1e-5 } else { 4e-4 }),
            warmup: args.warmup.unwrap_or(warmup),
            weight_decay: args.weight_decay.unwrap_or(weight_decay),
            dropout: args.dropout.unwrap_or(dropout),
            seed: args.seed,
            save_as: args.save_as,
        }
    }
}

impl Recipe {
    fn adapted(&self) -> &'static [Side] {
        match self.tune {
            Tuning::Decoder => &[Side::Decoder],
            Tuning::Adapters => &[Side::Encoder, Side::Decoder],
            Tuning::Full => &[],
        }
    }

    pub fn trains(&self, name: &str) -> bool {
        let is_small = name.contains("norm") || !name.ends_with(".weight");
        self.tune == Tuning::Full
            || is_small && self.adapted().iter().any(|it| name.starts_with(it.name()))
    }

    pub fn treatment(&self, name: &str, shape: &[usize]) -> Treatment {
        Treatment::of(name, shape, self.rate, self.weight_decay)
    }

    /// The adapters before the first step.
    pub fn initial(&self, config: &Config) -> Tensors {
        let mut random = epochs::stream(self.seed, u64::MAX / 2);
        let linears = self.adapted().iter().flat_map(|side| side.all_linears(config));
        linears
            .flat_map(|(name, shape)| initial::adapter(&name, shape, self.rank, &mut random))
            .collect()
    }

    /// An epoch's examples, out of `count`.
    pub fn order(&self, epoch: usize, count: usize) -> Vec<usize> {
        let mut order: Vec<_> = (0..count).collect();
        epochs::stream(self.seed, epoch as u64).shuffle(&mut order);
        order.truncate(self.examples.unwrap_or(count));
        order
    }
}
