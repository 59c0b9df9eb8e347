//! The networks, written once against the backend traits, each forward beside its backward.

mod bert;
mod blocks;
mod classifier;
mod linear;
mod parameter;

pub use bert::{Activations, Bert, Gradients};
pub(super) use blocks::{HeadLayout, LayerNorm};
pub use classifier::{Classifier, LossBuffers};
pub(super) use linear::Linear;
pub use parameter::{Builder, Trained};

use crate::backend::{Backend, Dropout};

/// One trip of one batch through a network, forward or back.
pub struct Pass<'a, B: Backend> {
    pub backend: &'a B,
    pub slot: &'a B::Slot,
    /// The rate, and the key from which each site's own is drawn.
    pub dropout: Option<Dropout>,
}

/// Where in a layer dropout falls.
#[derive(Clone, Copy)]
enum Site {
    Embeddings,
    Probabilities,
    AttentionOutput,
    FeedForwardOutput,
}

impl<'a, B: Backend> Pass<'a, B> {
    fn rows(&self) -> &'a B::Spans {
        B::windows(self.slot)
    }

    fn in_layer(&self, layer: usize) -> Self {
        Self { dropout: self.derive(1 << 16 | layer as u64), ..*self }
    }

    fn mask(&self, site: Site) -> Option<Dropout> {
        self.derive(site as u64)
    }

    fn derive(&self, place: u64) -> Option<Dropout> {
        self.dropout.map(|Dropout { rate, key }| Dropout {
            rate,
            key: fastrand::Rng::with_seed(u64::from(key) << 32 | place).u32(..),
        })
    }
}
