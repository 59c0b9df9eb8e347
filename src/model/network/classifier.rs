//! The thesis's "simple classifier": a sigmoid for each label over each sentence's vector.

use super::Pass;
use super::parameter::{Builder, Trained, Vector};
use crate::backend::{Backend, Heads, HeadsLoss, Pooling, Training};
use crate::error::Result;
use crate::model::names;

pub struct Classifier<B: Backend> {
    weight: Vector<B>,
    bias: Vector<B>,
    pooling: Pooling,
}

/// The loss's inputs and workspace, for one batch.
pub struct LossBuffers<B: Backend> {
    /// `[sentence][label]`, as are the weights.
    pub targets: B::Floats,
    pub weights: B::Floats,
    /// One number, which every batch adds to.
    pub loss: B::Floats,
    logit_gradients: B::Floats,
    vectors: B::Floats,
    vector_gradients: B::Floats,
}

impl<B: Backend> Classifier<B> {
    pub fn new(builder: &Builder<'_, B>, labels: usize, pooling: Pooling) -> Result<Self> {
        let heads = names::heads(&builder.weights.config, labels);
        let [weight, bias] = heads.map(|(name, shape)| builder.vector(&name, &shape));
        Ok(Self { weight: weight?, bias: bias?, pooling })
    }

    pub fn forward(
        &self,
        pass: &Pass<'_, B>,
        hidden: &B::Tensor,
        scores: &mut B::Floats,
    ) -> Result<()> {
        let heads = Heads { weight: &self.weight.values, bias: &self.bias.values };
        pass.backend.score(pass.slot, hidden, self.pooling, heads, scores)
    }

    pub fn trained(&mut self) -> impl Iterator<Item = Trained<'_, B>> {
        [self.weight.trained(), self.bias.trained()].into_iter().flatten()
    }
}

impl<B: Training> Classifier<B> {
    /// Adds to the loss and the heads' gradients, and writes `hidden`'s if it is wanted.
    pub fn loss_and_backward(
        &mut self,
        pass: &Pass<'_, B>,
        hidden: &B::Tensor,
        buffers: &mut LossBuffers<B>,
        out: Option<&mut B::Tensor>,
    ) -> Result<()> {
        let LossBuffers { targets, weights, loss, logit_gradients, vectors, vector_gradients } =
            buffers;
        let states = self.weight.state.as_mut().zip(self.bias.state.as_mut());
        let (weight, bias) = states.expect("every kind of tuning trains the heads");
        let loss = HeadsLoss {
            heads: Heads { weight: &self.weight.values, bias: &self.bias.values },
            targets,
            weights,
            logit_gradients,
            weight_gradient: &mut weight.gradient,
            bias_gradient: &mut bias.gradient,
            loss,
        };
        let Pass { backend, slot, .. } = pass;
        backend.pool(slot, hidden, self.pooling, vectors)?;
        backend.heads_loss(slot, vectors, loss, vector_gradients)?;
        out.map_or(Ok(()), |out| backend.pool_backward(slot, vector_gradients, self.pooling, out))
    }
}

impl<B: Backend> LossBuffers<B> {
    pub fn new(builder: &Builder<'_, B>, labels: usize) -> Result<Self> {
        let rows = |columns| builder.zeros(builder.sentences() * columns);
        Ok(Self {
            targets: rows(labels)?,
            weights: rows(labels)?,
            loss: builder.zeros(1)?,
            logit_gradients: rows(labels)?,
            vectors: rows(builder.weights.config.hidden_size)?,
            vector_gradients: rows(builder.weights.config.hidden_size)?,
        })
    }
}
