//! The kinds of classifier, with their tensors and their results.

use super::{LayerSize, inter_sentence};
use crate::model::{Config, names};

/// What becomes of a sentence's pooled vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Head {
    /// The thesis's simple classifier: a sigmoid for each label.
    Simple,
    /// The same, after the inter-sentence Transformer.
    Transformer,
    /// For each label, the probability that its span starts at the sentence, and that it ends
    /// there, out of the sentences of the window.
    Span,
    /// Nothing: the vector is the result. Its loss is Sentence-BERT's, on the cosines with the
    /// labels' queries, which are a training batch's first sentences.
    Vectors,
}

impl Head {
    /// How many results a sentence has.
    pub fn outputs(self, config: &Config, labels: usize) -> usize {
        match self {
            Self::Simple | Self::Transformer => labels,
            Self::Span => 2 * labels,
            Self::Vectors => config.hidden_size,
        }
    }

    /// Of the layers that it has beside the encoder's.
    pub fn layer_size(self, config: &Config) -> Option<LayerSize> {
        (self == Self::Transformer).then(|| inter_sentence::size(config))
    }

    /// The name and shape of every tensor.
    pub fn tensors(self, config: &Config, labels: usize) -> Vec<(String, Vec<usize>)> {
        let [weight, bias] = names::heads(config, self.outputs(config, labels));
        match self {
            Self::Simple | Self::Span => vec![weight, bias],
            Self::Transformer => {
                [weight, bias].into_iter().chain(inter_sentence::tensors(config)).collect()
            }
            Self::Vectors => Vec::new(),
        }
    }
}
