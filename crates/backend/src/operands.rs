//! What the forward operations take, beside their input and output.

use serde::{Deserialize, Serialize};

use super::Backend;

/// A weight matrix's size. It is stored `[outputs, inputs]`, as PyTorch stores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shape {
    pub outputs: usize,
    pub inputs: usize,
}

/// The two operands of a GEMM.
pub struct OperandPair<'a, B: Backend> {
    pub input: &'a B::Tensor,
    pub weight: &'a B::Matrix,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activation {
    #[default]
    Identity,
    /// The exact GELU, `x * Phi(x)`.
    Gelu,
}

/// What becomes of a GEMM: with `z = input * weight^T + adapter + bias`,
/// `out = residual + dropout(activation(z))`.
pub struct Epilogue<'a, B: Backend> {
    /// A second, low-rank GEMM into the same accumulators.
    pub adapter: Option<OperandPair<'a, B>>,
    pub bias: Option<&'a B::Floats>,
    /// Where training keeps `z`.
    pub pre_activation: Option<&'a mut B::Tensor>,
    pub activation: Activation,
    pub dropout: Option<Dropout>,
    pub residual: Option<&'a B::Tensor>,
}

impl<B: Backend> Default for Epilogue<'_, B> {
    fn default() -> Self {
        Self {
            adapter: None,
            bias: None,
            pre_activation: None,
            activation: Activation::Identity,
            dropout: None,
            residual: None,
        }
    }
}

/// Counter-based dropout. The mask is a function of a key and an element's index, so the backward
/// pass recomputes it and every backend draws the same one.
///
/// A tensor's element has index `row * columns + column`. An attention probability has
/// `(query row * heads + head) * KEY_STRIDE + the key's place in its sequence`. Both wrap at 2^32.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dropout {
    pub rate: f32,
    /// Differs for every use in every step.
    pub key: u32,
}

impl Dropout {
    pub const KEY_STRIDE: u32 = 2048;

    /// An element is dropped when its hash is below this.
    pub fn cutoff(self) -> u32 {
        (f64::from(self.rate) * 2f64.powi(32)) as u32
    }

    /// What an element is multiplied by: 0, or `1 / (1 - rate)`.
    #[inline(always)]
    pub fn factor(self, index: u32) -> f32 {
        let mut hash = index.wrapping_mul(0x9e37_79b1) ^ self.key;
        hash = (hash ^ hash >> 16).wrapping_mul(0x7feb_352d);
        hash = (hash ^ hash >> 15).wrapping_mul(0x846c_a68b);
        if hash ^ hash >> 16 < self.cutoff() { 0.0 } else { 1.0 / (1.0 - self.rate) }
    }
}

/// A layer normalisation's weights.
pub struct Norm<'a, B: Backend> {
    pub scale: &'a B::Floats,
    pub shift: &'a B::Floats,
    pub epsilon: f32,
}

/// A linear layer without an adapter.
pub struct Dense<'a, B: Backend> {
    pub weight: &'a B::Matrix,
    pub bias: &'a B::Floats,
}

/// What follows attention in a post-norm layer: with `x = attention_norm(input + output(context))`,
/// `out = output_norm(x + ffn_down(gelu(ffn_up(x))))`.
pub struct LayerTail<'a, B: Backend> {
    pub input: &'a B::Tensor,
    pub context: &'a B::Tensor,
    pub output: Dense<'a, B>,
    pub attention_norm: Norm<'a, B>,
    pub ffn_up: Dense<'a, B>,
    pub ffn_down: Dense<'a, B>,
    pub output_norm: Norm<'a, B>,
}

/// An encoder's tables, each `[entries, hidden]`, and the norm of their sum.
pub struct Embeddings<'a, B: Backend> {
    pub words: &'a B::Floats,
    pub positions: &'a B::Floats,
    /// The entry of position 0.
    pub first_position: usize,
    pub segments: Option<&'a B::Floats>,
    pub norm: Norm<'a, B>,
}

/// The `heads * head_size` columns of a tensor from `first` on.
pub struct Columns<'a, B: Backend> {
    pub tensor: &'a B::Tensor,
    pub first: usize,
}

/// Attention's inputs. The i-th query sequence attends to the i-th key sequence.
pub struct Attention<'a, B: Backend> {
    pub queries: Columns<'a, B>,
    pub keys: Columns<'a, B>,
    pub values: Columns<'a, B>,
    pub query_sequences: &'a B::Sequences,
    pub key_sequences: &'a B::Sequences,
    pub heads: usize,
    pub head_size: usize,
    /// Whether a query sees no key past its own place. Places are counted so that a sequence's last
    /// query and last key share one, and there are no fewer keys than queries.
    pub causal: bool,
    /// `[RelativeBias::BUCKETS, heads]`.
    pub bias: Option<&'a B::Floats>,
    pub dropout: Option<Dropout>,
}

/// MPNet's addend to a score, which is looked up by how far the key lies from the query.
pub struct RelativeBias;

impl RelativeBias {
    pub const BUCKETS: usize = 32;

    /// Each direction has eight buckets of one distance, and then two an octave.
    pub fn bucket(key_minus_query: isize) -> usize {
        let (distance, half) = (key_minus_query.unsigned_abs().min(127), Self::BUCKETS / 2);
        let bucket = if distance < 8 { distance } else { 2 + distance.pow(2).ilog2() as usize };
        if key_minus_query > 0 { half + bucket } else { bucket }
    }
}

/// How a sentence's rows become one vector.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum Pooling {
    /// The sentence's first row, as in BERTSum.
    Cls,
    /// The mean of its rows, markers included.
    Mean,
}

/// What a tensor that is pooled has rows for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pooled {
    Tokens(Pooling),
    /// Each row is a sentence's vector already.
    Sentences,
}

impl From<Pooling> for Pooled {
    fn from(pooling: Pooling) -> Self {
        Self::Tokens(pooling)
    }
}

/// One linear head for each label: `weight` is `[labels, hidden]`.
pub struct Heads<'a, B: Backend> {
    pub weight: &'a B::Floats,
    pub bias: &'a B::Floats,
}
