//! Everything that decides a fine-tune of BART, apart from its data and its checkpoint.

use goalsum_core::meeting::{Showing, Spans};
use goalsum_core::model::bart::{Config, MAX_SOURCE_TOKENS, Side};
use goalsum_core::model::tensors::{Storage, Tensors};
use serde::Serialize;

use crate::training::optimization::{Optimization, Rates, Schedule, Warmup};
use crate::training::{classifier, shuffled, stream};

/// Which parameters are trained.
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
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum Tuning {
    /// Adapters, biases and norms of the decoder. The encoder runs as at inference, which makes
    /// this several times as fast as the others
    Decoder,
    /// Those of the encoder's upper third too
    Upper,
    /// Those of the whole encoder too
    Adapters,
    /// Everything
    Full,
}

/// Which examples are shown the most similar other query of their meeting, with an answer.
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
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum Shown {
    /// None
    Off,
    /// All, with its true answer, as in the poster
    Gold,
    /// Every other one, so that one model serves with and without history
    Mixed,
    /// Every fourth one, with what the model to start from writes, greedily and unchecked
    Generated,
}

impl Shown {
    pub(super) fn showing(self) -> Option<Showing> {
        let one_in = match self {
            Self::Off => return None,
            Self::Gold => 1,
            Self::Mixed => 2,
            Self::Generated => 4,
        };
        Some(Showing { one_in, is_generated: self == Self::Generated })
    }
}

/// A set of defaults for the recipe.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::EnumMessage, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Preset {
    /// Rank-8 adapters, 3 epochs at 4e-4, mixed history
    Default,
    /// The poster's: everything, 80 epochs at 1e-5, decay 1e-4, dropout 0.1, history, truncation
    Poster,
    /// Its second setting: no general queries, 40 epochs, decay 5e-3
    PosterSpecific,
}

#[derive(Clone, Debug, Serialize)]
pub struct Recipe {
    pub tune: Tuning,
    pub rank: usize,
    pub history: Shown,
    #[serde(skip_serializing_if = "is_given")]
    pub spans: Spans,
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

fn is_given(spans: &Spans) -> bool {
    *spans == Spans::Given
}

impl Recipe {
    /// What a preset gives by itself, or with other parameters to train.
    pub fn preset(preset: Preset, tune: Option<Tuning>) -> Self {
        let (own, history, epochs, warmup, weight_decay, dropout) = match preset {
            Preset::Default => (Tuning::Adapters, Shown::Mixed, 3, 0.06, 0.01, 0.0),
            Preset::Poster => (Tuning::Full, Shown::Gold, 80, 0.0, 1e-4, 0.1),
            Preset::PosterSpecific => (Tuning::Full, Shown::Gold, 40, 0.0, 5e-3, 0.1),
        };
        let tune = tune.unwrap_or(own);
        Self {
            tune,
            rank: 8,
            history,
            spans: Spans::Given,
            general_queries: preset != Preset::PosterSpecific,
            max_tokens: MAX_SOURCE_TOKENS,
            truncate: preset != Preset::Default,
            epochs,
            examples: None,
            batch: 2,
            rate: if tune == Tuning::Full { 1e-5 } else { 4e-4 },
            warmup,
            weight_decay,
            dropout,
            seed: 0,
            save_as: Storage::F32,
        }
    }

    /// The encoder's first layers, if it runs any as at inference.
    pub(super) fn frozen_layers(&self, config: &Config) -> Option<usize> {
        let layers = config.sizes(Side::Encoder).layers;
        match self.tune {
            Tuning::Decoder => Some(layers),
            Tuning::Upper => Some(2 * layers / 3),
            Tuning::Adapters | Tuning::Full => None,
        }
    }

    fn is_thawed(&self, config: &Config, name: &str) -> bool {
        self.frozen_layers(config).is_none_or(|first| {
            let mut upper = first..config.sizes(Side::Encoder).layers;
            name.starts_with(Side::Decoder.name())
                || upper.any(|layer| name.starts_with(&Side::Encoder.within(layer, "")))
        })
    }

    pub(super) fn trains(&self, config: &Config, name: &str) -> bool {
        let is_small = name.contains("norm") || !name.ends_with(".weight");
        self.tune == Tuning::Full || is_small && self.is_thawed(config, name)
    }

    pub(super) fn optimization(&self) -> Optimization {
        let Self { rate, warmup, weight_decay, dropout, seed, .. } = *self;
        Optimization {
            rates: Rates { body: rate, head: rate, transformer: rate },
            schedule: Schedule::Linear,
            warmup: Warmup::Share(warmup),
            epsilon: Optimization::EPSILON,
            clip: 1.0,
            weight_decay,
            dropout,
            seed,
        }
    }

    /// The adapters before the first step.
    pub(super) fn initial(&self, config: &Config) -> Tensors {
        let mut random = stream(self.seed, u64::MAX / 2);
        let linears =
            [Side::Encoder, Side::Decoder].into_iter().flat_map(|it| it.all_linears(config));
        linears
            .filter(|(name, _)| self.tune != Tuning::Full && self.is_thawed(config, name))
            .flat_map(|(name, shape)| classifier::adapter(&name, shape, self.rank, &mut random))
            .collect()
    }

    /// An epoch's examples, out of `count`.
    pub(super) fn order(&self, epoch: usize, count: usize) -> Vec<usize> {
        let mut order = shuffled(self.seed, epoch, count);
        order.truncate(self.examples.unwrap_or(count));
        order
    }
}
