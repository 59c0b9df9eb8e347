//! Everything that decides a run's result, apart from its data and its encoder.

use std::num::NonZeroUsize;

use goalsum_backend::Pooling;
use goalsum_base::{Error, Result};
use goalsum_core::model::tensors::Storage;
use goalsum_core::model::{BERT_BASE, MINILM, Method, names};
use goalsum_core::window::Stride;
use serde::Serialize;

use super::{Adaptive, Supervision};
use crate::training::optimization::{Optimization, Rates, Schedule, Warmup};
use crate::training::plan::Budget;

const MPNET: &str =
    "sentence-transformers/all-mpnet-base-v2@e8c3b32edf5434bc2275fc9bab85f82640a19130";

/// A set of defaults for the recipe's other flags.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum Setup {
    /// Adapters over MiniLM, which a CPU trains in minutes
    #[default]
    Default,
    /// The thesis's: BERT-base tuned in full, one-vs-rest, [CLS], stride 5, BERTSum's optimiser
    Thesis,
}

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

/// When a run scores its validation tables.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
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

/// The flags of `goalsum train` say what each field does.
// Stored runs are compared with its JSON, so a field that is added stays out of that at its default.
#[derive(Clone, Debug, Serialize)]
pub struct Recipe {
    #[serde(skip)]
    pub setup: Setup,
    /// Which of the settings below are left to the encoder and the data.
    #[serde(skip)]
    pub adaptive: Adaptive,
    #[serde(skip_serializing_if = "is_default")]
    pub method: Method,
    #[serde(skip_serializing_if = "is_default")]
    pub one_vs_rest: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub layers: Option<NonZeroUsize>,
    #[serde(flatten)]
    pub supervision: Supervision,
    pub tune: Tuning,
    pub rank: usize,
    pub pooling: Pooling,
    /// Whether each sentence is a window by itself.
    #[serde(skip_serializing_if = "is_default")]
    pub no_context: bool,
    /// Whether each head starts as its label's base rate, and not at random.
    #[serde(skip_serializing_if = "is_default")]
    pub base_rate_start: bool,
    pub max_tokens: usize,
    pub stride: Stride,
    #[serde(skip_serializing_if = "is_default")]
    pub train_stride: Option<Stride>,
    /// The budget, in place of `steps` and `epochs`.
    #[serde(skip_serializing_if = "is_default")]
    pub tokens: Option<usize>,
    /// The budget, in place of `epochs`.
    #[serde(skip_serializing_if = "is_default")]
    pub steps: Option<usize>,
    pub epochs: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub validate: Validate,
    pub batch_tokens: usize,
    pub accumulate: NonZeroUsize,
    pub rate: Option<f32>,
    pub head_rate: f32,
    #[serde(skip_serializing_if = "is_default")]
    pub transformer_rate: Option<f32>,
    pub schedule: Schedule,
    /// In place of `warmup`.
    #[serde(skip_serializing_if = "is_default")]
    pub warmup_steps: Option<usize>,
    pub warmup: f32,
    #[serde(skip_serializing_if = "is_default")]
    pub epsilon: Option<f32>,
    pub weight_decay: f32,
    pub clip: f32,
    pub dropout: f32,
    #[serde(skip_serializing_if = "is_default")]
    pub no_span_weight: Option<f32>,
    #[serde(skip_serializing_if = "is_default")]
    pub pairs: Pairs,
    pub seed: u64,
    pub save_as: Storage,
}

/// Which queries an epoch of `query-bert` joins to each window.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum Pairs {
    /// One, which half the time is of a goal that the window has
    #[default]
    Drawn,
    /// Each of them, as in the thesis
    All,
}

impl Recipe {
    /// The defaults, for this kind of tuning.
    pub fn of(tune: Tuning) -> Self {
        Self { tune, ..Self::preset(Setup::Default, Method::Simple) }
    }

    /// What `--recipe` and `--method` give by themselves.
    pub fn preset(setup: Setup, method: Method) -> Self {
        let is_siamese = method == Method::SentenceBert;
        let (max_tokens, batch_tokens) = match method {
            // In a short run on long windows, it never learns to heed the query.
            Method::QueryBert => (96, 768),
            Method::Span => (256, 1024),
            _ => (256, 2048),
        };
        let default = Self {
            setup,
            adaptive: Adaptive::ALL,
            method,
            one_vs_rest: false,
            layers: None,
            supervision: Supervision::default(),
            tune: Tuning::Adapters,
            rank: 16,
            pooling: Pooling::Mean,
            no_context: false,
            base_rate_start: false,
            max_tokens,
            stride: Stride::Percent(if is_siamese { 100 } else { 50 }),
            train_stride: None,
            tokens: None,
            steps: None,
            epochs: 3,
            validate: Validate::Epochs,
            batch_tokens,
            accumulate: NonZeroUsize::MIN,
            rate: None,
            head_rate: if method == Method::Span { 0.02 } else { 5e-3 },
            transformer_rate: None,
            schedule: Schedule::Linear,
            warmup_steps: None,
            warmup: 0.06,
            epsilon: None,
            weight_decay: 0.01,
            clip: 1.0,
            dropout: 0.0,
            no_span_weight: (method == Method::Span).then_some(0.1),
            pairs: Pairs::Drawn,
            seed: 0,
            save_as: Storage::F32,
        };
        if setup == Setup::Default {
            return default;
        }
        let five: Stride = "5".parse().expect("a stride in sentences");
        Self {
            adaptive: Adaptive::NONE,
            one_vs_rest: method.has_one_vs_rest(),
            tune: Tuning::Full,
            pooling: if is_siamese { Pooling::Mean } else { Pooling::Cls },
            max_tokens: 512,
            stride: if is_siamese { default.stride } else { five },
            train_stride: Some(five),
            steps: Some(50_000),
            validate: Validate::End,
            batch_tokens: 3000,
            accumulate: NonZeroUsize::MIN.saturating_add(1),
            rate: Some(2e-5),
            head_rate: 2e-5,
            transformer_rate: Some(2e-5),
            schedule: Schedule::Noam,
            warmup_steps: Some(10_000),
            epsilon: Some(1e-9),
            weight_decay: 0.0,
            // BERTSum does not clip.
            clip: 1e30,
            dropout: 0.1,
            no_span_weight: Some(1.0),
            pairs: Pairs::All,
            ..default
        }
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
        } else if self.no_context && self.method == Method::Span {
            format!("{method} selects runs of sentences, so it needs its --context")
        } else if self.method == Method::SentenceBert && self.tune == Tuning::Heads {
            format!("{method} has no heads; give --tune adapters or full")
        } else if self.supervision.details.count() > 0 && !self.has_shared_heads() {
            "--statements and --targets need simple or transformer, without --one-vs-rest".into()
        } else {
            return Ok(());
        }))
    }

    /// Whether one matrix of sigmoid heads scores all labels, as details and teachers need.
    pub(super) fn has_shared_heads(&self) -> bool {
        self.method.has_details() && !self.one_vs_rest
    }

    /// Whether each sentence is a window by itself.
    pub(super) fn reads_alone(&self) -> bool {
        self.method == Method::SentenceBert || self.no_context
    }

    pub(super) fn budget(&self) -> Budget {
        let counted = self.tokens.map(Budget::Tokens).or(self.steps.map(Budget::Steps));
        counted.unwrap_or(Budget::Epochs(self.epochs))
    }

    pub(in crate::training) fn optimization(&self) -> Optimization {
        let Self { schedule, clip, weight_decay, dropout, seed, .. } = *self;
        Optimization {
            rates: Rates {
                body: self.rate.unwrap_or(if self.tune == Tuning::Full { 1e-4 } else { 1e-3 }),
                head: self.head_rate,
                transformer: self.transformer_rate.unwrap_or(3e-4),
            },
            schedule,
            warmup: self.warmup_steps.map_or(Warmup::Share(self.warmup), Warmup::Steps),
            epsilon: self.epsilon.unwrap_or(Optimization::EPSILON),
            clip,
            weight_decay,
            dropout,
            seed,
        }
    }
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
