//! The networks, written once against the backend traits, each forward beside its backward.

mod bert;
mod blocks;
mod classifier;
mod head;
mod inter_sentence;
mod layer;
mod linear;
mod parameter;

pub use bert::{Activations, Bert};
pub use blocks::{FeedForwardBuffers, HeadLayout, LayerNorm, branch, residual};
pub use classifier::{Classifier, HeadBuffers, LossBuffers};
pub use head::Head;
pub use layer::{Gradients, Layer, LayerActivations, LayerSize};
pub use linear::Linear;
pub use parameter::{Builder, Parameters, Shared, Trained, Vector};

use goalsum_backend::{Backend, Dropout};

/// One trip of one batch through a network, forward or back.
pub struct Pass<'a, B: Backend> {
    pub backend: &'a B,
    pub slot: &'a B::Slot,
    /// What the blocks run over.
    pub rows: &'a B::Sequences,
    /// The rate, and the key from which each site's own is drawn.
    pub dropout: Option<Dropout>,
}

/// Where in a layer dropout falls.
#[derive(Clone, Copy)]
pub enum Site {
    Embeddings,
    Probabilities,
    AttentionOutput,
    FeedForwardOutput,
    FeedForwardActivation,
    CrossAttentionOutput,
}

impl<'a, B: Backend> Pass<'a, B> {
    /// Over the slot's tokens.
    pub fn new(backend: &'a B, slot: &'a B::Slot, dropout: Option<Dropout>) -> Self {
        Self { backend, slot, rows: B::windows(slot), dropout }
    }

    /// The same pass over other rows, whose layers draw other masks.
    pub fn over(&self, rows: &'a B::Sequences) -> Self {
        Self { rows, dropout: self.derive(2 << 16), ..*self }
    }

    pub fn in_layer(&self, layer: usize) -> Self {
        Self { dropout: self.derive(1 << 16 | layer as u64), ..*self }
    }

    pub fn mask(&self, site: Site) -> Option<Dropout> {
        self.derive(site as u64)
    }

    fn derive(&self, place: u64) -> Option<Dropout> {
        self.dropout.map(|Dropout { rate, key }| Dropout {
            rate,
            key: fastrand::Rng::with_seed(u64::from(key) << 32 | place).u32(..),
        })
    }
}
