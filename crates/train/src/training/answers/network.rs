//! BART's loss as a network to train.

use goalsum_backend::{Dropout, Generation, Training};
use goalsum_base::Result;
use goalsum_core::model::bart::{Example, Loss};
use goalsum_core::model::network::Trained;
use serde_json::{Value, json};

use crate::training::learner::{MicroBatch, Network};

/// An example, whose loss is the sum over its target's tokens.
pub struct Weighted {
    pub example: Example,
    /// Without one, the loss is only measured, and gives no gradient.
    pub weight: Option<f32>,
}

impl MicroBatch for Weighted {
    fn tokens(&self) -> usize {
        self.example.source.len() + self.example.target.len()
    }

    fn traced(&self) -> Value {
        json!(self.example)
    }
}

pub struct BartNetwork<B: Training + Generation> {
    loss: Loss<B>,
    sum: f32,
}

impl<B: Training + Generation> BartNetwork<B> {
    pub fn new(loss: Loss<B>) -> Self {
        Self { loss, sum: 0.0 }
    }
}

impl<B: Training + Generation> Network<B> for BartNetwork<B> {
    type Batch = Weighted;

    fn accumulate(
        &mut self,
        backend: &B,
        batch: &Weighted,
        dropout: Option<Dropout>,
    ) -> Result<()> {
        let losses = self.loss.of(backend, &batch.example, dropout, batch.weight)?;
        self.sum += batch.weight.unwrap_or(1.0) * losses.iter().sum::<f32>();
        Ok(())
    }

    fn take_loss(&mut self, _: &B) -> Result<f32> {
        Ok(std::mem::take(&mut self.sum))
    }

    fn trained(&mut self) -> impl Iterator<Item = Trained<'_, B>> {
        self.loss.trained()
    }
}
