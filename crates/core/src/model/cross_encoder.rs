//! A cross-encoder: a BERT that reads a query and a text together, and says how well they match.
//!
//! It is `BertForSequenceClassification` with one output. The encoder runs on the device as any
//! other does. Its pooler and classifier, a thousandth of the work, run on the host.

use std::path::Path;

use goalsum_base::{Error, Result};

use super::encoder::Checkpoint;
use super::{Encoder, Manifest, Tokenizer};

pub const RERANKER: &str =
    "cross-encoder/ms-marco-MiniLM-L6-v2@233902d25c440f23af6f7d6e94d2946bac0bee0a";

pub struct CrossEncoder {
    pub encoder: Encoder,
    pub head: PairHead,
}

impl CrossEncoder {
    /// A folder, or `REPOSITORY[@REVISION]` on the hub.
    pub fn named(name: impl AsRef<Path>) -> Result<Self> {
        let encoder = Encoder::named(name)?;
        let head = PairHead::of(&encoder).map_err(|cause| {
            Error::model(format_args!("a reranker is a BERT with a pooler and one output: {cause}"))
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
    pub max_tokens: usize,
    /// `[output][input]`.
    pooler: Vec<f32>,
    pooler_bias: Vec<f32>,
    classifier: Vec<f32>,
    bias: f32,
}

impl PairHead {
    fn of(Encoder { weights, tokenizer, .. }: &Encoder) -> Result<Self> {
        let width = weights.config.hidden_size;
        Ok(Self {
            tokenizer: tokenizer.clone(),
            max_tokens: weights.config.positions().min(*Manifest::WINDOW_TOKENS.end()),
            pooler: weights.get("pooler.dense.weight", &[width, width])?,
            pooler_bias: weights.get("pooler.dense.bias", &[width])?,
            classifier: weights.get("classifier.weight", &[1, width])?,
            bias: weights.get("classifier.bias", &[1])?[0],
        })
    }

    /// `[CLS] pieces [SEP]`, which may take half of a window.
    pub fn query(&self, text: &str) -> Result<Vec<u32>> {
        let most = self.max_tokens / 2;
        let [ids] = <[_; 1]>::try_from(self.tokenizer.parts(text, most)?)
            .map_err(|_| Error::usage(format_args!("a query may have at most {most} tokens")))?;
        Ok(ids)
    }

    /// What follows the query in each window: `pieces [SEP]`. A long text has several.
    pub fn pairs(&self, query: &[u32], text: &str) -> Result<Vec<Vec<u32>>> {
        let parts = self.tokenizer.parts(text, self.max_tokens - query.len() + 1)?;
        Ok(parts.into_iter().filter(|part| part.len() > 2).map(|part| part[1..].into()).collect())
    }

    /// From a window's rows, of which the first is its `[CLS]`.
    pub fn logit(&self, rows: &[f32]) -> f32 {
        let units = self.pooler.chunks_exact(self.classifier.len()).zip(&self.pooler_bias);
        let pooled = units.map(|(weights, bias)| {
            (weights.iter().zip(rows).map(|(a, b)| a * b).sum::<f32>() + bias).tanh()
        });
        pooled.zip(&self.classifier).map(|(a, b)| a * b).sum::<f32>() + self.bias
    }
}
