//! An encoder under its heads, as a network to train.

use goalsum_backend::{DeviceOptions, Dropout, Opened, Training, on_backend};
use goalsum_base::Result;
use goalsum_core::model::network::{
    Activations, Bert, Builder, Classifier, Gradients, LossBuffers, Pass, Trained,
};
use goalsum_core::model::{Model, Plan};

use super::targets::LabelledBatch;
use super::{Recipe, Tuning};
use crate::training::learner::{self, Learner, Network};
use crate::training::optimization::Optimization;

/// A network, and what of it is trained.
pub struct Tuned<'a> {
    pub plan: Plan<'a>,
    /// The most in a batch.
    pub tokens: usize,
    pub trains: &'a (dyn Fn(&str) -> bool + Sync),
    /// Whether that is more than the heads.
    pub is_thawed: bool,
}

pub fn open(
    model: &Model,
    recipe: &Recipe,
    options: DeviceOptions,
) -> Result<Learner<LabelledBatch>> {
    let (head, labels) = model.manifest().head(&model.manifest().members()[0]);
    let tuned = Tuned {
        plan: Plan { weights: model.weights(), head, labels, pooling: recipe.pooling },
        tokens: recipe.batch_tokens,
        trains: &|name| recipe.tune.trains(name),
        is_thawed: recipe.tune != Tuning::Heads,
    };
    open_on(model.open_for_training(options)?, &tuned, recipe.optimization())
}

pub fn open_on(
    device: Opened,
    tuned: &Tuned<'_>,
    optimization: Optimization,
) -> Result<Learner<LabelledBatch>> {
    on_backend!(device, |backend| {
        learner::new(BertNetwork::new(&backend, tuned)?, backend, optimization)
    })
}

struct BertNetwork<B: Training> {
    bert: Bert<B>,
    classifier: Classifier<B>,
    slot: B::Slot,
    activations: Activations<B>,
    /// None while the encoder is frozen.
    gradients: Option<Gradients<B>>,
    buffers: LossBuffers<B>,
}

impl<B: Training> BertNetwork<B> {
    fn new(backend: &B, tuned: &Tuned<'_>) -> Result<Self> {
        let &Tuned { plan: Plan { weights, head, labels, pooling }, tokens, trains, is_thawed } =
            tuned;
        let builder = Builder { trains, ..Builder::new(backend, weights, tokens) };
        Ok(Self {
            bert: Bert::new(&builder)?,
            classifier: Classifier::new(&builder, head, labels, pooling)?,
            slot: backend.slot(tokens, 1)?,
            activations: Activations::new(&builder, is_thawed)?,
            gradients: is_thawed.then(|| Gradients::new(&builder)).transpose()?,
            buffers: LossBuffers::new(&builder, head, labels)?,
        })
    }
}

impl<B: Training> Network<B> for BertNetwork<B> {
    type Batch = LabelledBatch;

    fn accumulate(
        &mut self,
        backend: &B,
        batch: &LabelledBatch,
        dropout: Option<Dropout>,
    ) -> Result<()> {
        let Self { bert, classifier, slot, activations, gradients, buffers } = self;
        backend.load(&batch.batch, slot)?;
        backend.write(&batch.targets, &mut buffers.targets)?;
        backend.write(&batch.weights, &mut buffers.weights)?;
        let pass = Pass::new(backend, slot, dropout);
        let hidden = bert.forward_training(&pass, activations)?;
        let wanted = gradients.as_mut().map(|gradients| &mut gradients.hidden);
        classifier.loss_and_backward(&pass, hidden, buffers, wanted)?;
        gradients.as_mut().map_or(Ok(()), |gradients| bert.backward(&pass, activations, gradients))
    }

    fn take_loss(&mut self, backend: &B) -> Result<f32> {
        let loss = backend.read(&self.buffers.loss)?[0];
        backend.write(&[0.0], &mut self.buffers.loss).map(|()| loss)
    }

    fn trained(&mut self) -> impl Iterator<Item = Trained<'_, B>> {
        self.bert.trained().chain(self.classifier.trained())
    }
}
