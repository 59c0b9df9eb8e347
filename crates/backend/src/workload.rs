//! The shapes that a model asks of a device. A GPU is checked and tuned on these before it is used.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::Shape;

/// Each distinct shape once, however many layers have it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Workload {
    pub(crate) hidden: usize,
    /// With the rank of an adapter that runs beside the linear.
    pub(crate) linears: BTreeSet<(Shape, Option<usize>)>,
    pub(crate) attention: BTreeSet<AttentionShape>,
    pub(crate) decoder: Option<DecoderShape>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AttentionShape {
    pub heads: usize,
    pub head_size: usize,
    pub causal: bool,
    pub relative_bias: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct DecoderShape {
    pub heads: usize,
    pub head_size: usize,
    pub vocabulary: usize,
}

impl Workload {
    /// Embeddings, norms, pooling and heads of this width.
    pub fn new(hidden: usize) -> Self {
        Self { hidden, linears: BTreeSet::new(), attention: BTreeSet::new(), decoder: None }
    }

    /// `rank` is that of an adapter that is not merged.
    pub fn add_linear(&mut self, shape: Shape, rank: Option<usize>) {
        // A linear that is checked with its adapter needs no check without.
        if rank.is_some() || self.linears.iter().all(|&(known, _)| known != shape) {
            self.linears.insert((shape, rank));
        }
        if let Some(rank) = rank {
            self.linears.remove(&(shape, None));
            self.add_linear(Shape { outputs: rank, ..shape }, None);
            self.add_linear(Shape { inputs: rank, ..shape }, None);
        }
    }

    pub fn add_attention(&mut self, shape: AttentionShape) {
        self.attention.insert(shape);
    }

    /// A KV cache, and logits over a vocabulary.
    pub fn add_decoder(&mut self, shape: DecoderShape) {
        self.add_linear(Shape { outputs: shape.vocabulary, inputs: self.hidden }, None);
        self.decoder = Some(shape);
    }
}
