//! A cross-encoder: an encoder that reads two texts together, and says how well they match.
//!
//! It is `BertForSequenceClassification` or RoBERTa's, with one output or with one that is named
//! `entailment`. The encoder runs on the device as any other does. Its two last layers, a
//! thousandth of the work, run on the host.

use std::collections::BTreeMap;
use std::path::Path;

use goalsum_base::{Error, Result};
use serde::Deserialize;

use super::config::Family;
use super::encoder::{CONFIG, Checkpoint, parse_file};
use super::{Encoder, Manifest, Tokenizer};

pub const RERANKER: &str =
    "cross-encoder/ms-marco-MiniLM-L6-v2@233902d25c440f23af6f7d6e94d2946bac0bee0a";
pub const ENTAILMENT: &str =
    "cross-encoder/nli-MiniLM2-L6-H768@b95119ce93d3e065de6214e38cd4a97b0f2f2c6d";

pub struct CrossEncoder {
    pub encoder: Encoder,
    pub head: PairHead,
}

impl CrossEncoder {
    /// A folder, or `REPOSITORY[@REVISION]` on the hub.
    pub fn named(name: impl AsRef<Path>) -> Result<Self> {
        Self::of(Encoder::named(name)?)
    }

    pub fn of(encoder: Encoder) -> Result<Self> {
        let head = PairHead::of(&encoder).map_err(|cause| {
            Error::model(format_args!(
                "a cross-encoder is a BERT or a RoBERTa with a classifier: {cause}"
            ))
        })?;
        Ok(Self { encoder, head })
    }

    /// Whether [`Self::named`] would find it without a download.
    pub fn is_at_hand(name: impl AsRef<Path>) -> bool {
        Checkpoint::named(name.as_ref()).is_ok_and(|checkpoint| !checkpoint.needs_weights())
    }
}

/// What comes before and after the encoder.
pub struct PairHead {
    tokenizer: Tokenizer,
    /// RoBERTa has two separators between the texts.
    repeats_separator: bool,
    pub max_tokens: usize,
    pooler: Dense,
    classifier: Dense,
    /// The output that stands for a match.
    wanted: usize,
}

struct Dense {
    /// `[output][input]`.
    weights: Vec<f32>,
    bias: Vec<f32>,
}

impl Dense {
    fn of(Encoder { weights, .. }: &Encoder, name: &str, outputs: usize) -> Result<Self> {
        let shape = [outputs, weights.config.hidden_size];
        Ok(Self {
            weights: weights.get(&format!("{name}.weight"), &shape)?,
            bias: weights.get(&format!("{name}.bias"), &shape[..1])?,
        })
    }

    fn apply(&self, input: &[f32]) -> impl Iterator<Item = f32> {
        let rows = self.weights.chunks_exact(self.weights.len() / self.bias.len());
        let dot = move |row: &[f32]| row.iter().zip(input).map(|(a, b)| a * b).sum::<f32>();
        rows.zip(&self.bias).map(move |(row, bias)| dot(row) + bias)
    }
}

#[derive(Deserialize)]
struct Outputs {
    #[serde(default)]
    id2label: BTreeMap<usize, String>,
}

impl Outputs {
    /// How many there are, and which stands for a match.
    fn count_and_wanted(self) -> Result<(usize, usize)> {
        let mut names = self.id2label.values();
        match (self.id2label.len(), names.position(|it| it.eq_ignore_ascii_case("entailment"))) {
            (0 | 1, _) => Ok((1, 0)),
            (count, Some(wanted)) => Ok((count, wanted)),
            (count, None) => {
                Err(Error::model(format_args!("none of {count} labels is entailment")))
            }
        }
    }
}

impl PairHead {
    fn of(encoder: &Encoder) -> Result<Self> {
        let config = &encoder.weights.config;
        let (outputs, wanted) = match &encoder.checkpoint {
            Some(checkpoint) => parse_file(&checkpoint.file(CONFIG)?, Outputs::count_and_wanted)?,
            None => (1, 0),
        };
        let is_roberta = matches!(config.family, Family::Roberta | Family::XlmRoberta);
        let [pooler, classifier] = match is_roberta {
            true => ["classifier.dense", "classifier.out_proj"],
            false => ["pooler.dense", "classifier"],
        };
        Ok(Self {
            tokenizer: encoder.tokenizer.clone(),
            repeats_separator: is_roberta,
            max_tokens: config.positions().min(*Manifest::WINDOW_TOKENS.end()),
            pooler: Dense::of(encoder, pooler, config.hidden_size)?,
            classifier: Dense::of(encoder, classifier, outputs)?,
            wanted,
        })
    }

    /// `[CLS] pieces [SEP]`, which may take half of a window.
    pub fn query(&self, text: &str) -> Result<Vec<u32>> {
        let most = self.max_tokens / 2;
        let [ids] = <[_; 1]>::try_from(self.openings(text)?)
            .map_err(|_| Error::usage(format_args!("a query may have at most {most} tokens")))?;
        Ok(ids)
    }

    /// As [`Self::query`], but a longer text has several.
    pub fn openings(&self, text: &str) -> Result<Vec<Vec<u32>>> {
        let mut parts = self.tokenizer.parts(text, self.max_tokens / 2)?;
        for part in parts.iter_mut().filter(|_| self.repeats_separator) {
            part.extend_from_within(part.len() - 1..);
        }
        Ok(parts)
    }

    /// What follows the query in each window: `pieces [SEP]`. A long text has several.
    pub fn pairs(&self, query: &[u32], text: &str) -> Result<Vec<Vec<u32>>> {
        let parts = self.tokenizer.parts(text, self.max_tokens - query.len() + 1)?;
        Ok(parts.into_iter().filter(|part| part.len() > 2).map(|part| part[1..].into()).collect())
    }

    /// The log-odds of a match, from a window's rows, of which the first is its `[CLS]`.
    pub fn logit(&self, rows: &[f32]) -> f32 {
        let pooled: Vec<_> = self.pooler.apply(rows).map(f32::tanh).collect();
        let mut outputs: Vec<_> = self.classifier.apply(&pooled).collect();
        let wanted = outputs.swap_remove(self.wanted);
        match outputs.is_empty() {
            true => wanted,
            false => -outputs.iter().map(|other| (other - wanted).exp()).sum::<f32>().ln(),
        }
    }
}
