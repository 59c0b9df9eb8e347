//! A network on a device, with its gradients and its optimiser.

use goalsum_backend::{
    self as backend, AdamW, DeviceInfo, DeviceOptions, Dropout, Training, on_backend,
};
use goalsum_base::Result;
use goalsum_core::model::Model;
use goalsum_core::model::network::{
    Activations, Bert, Builder, Classifier, Gradients, LossBuffers, Pass,
};
use goalsum_core::model::tensors::Tensors;

use super::optimizer::{self, Buffer};
use super::targets::LabelledBatch;
use super::{Recipe, Tuning};

pub trait Learner {
    fn info(&self) -> DeviceInfo;

    /// Adds a batch's loss and gradients to the step under way. `key` picks its dropout masks.
    fn accumulate(&mut self, batch: &LabelledBatch, key: u32) -> Result<()>;

    /// Ends the step, which counts from 1, at this share of the peak rates.
    fn step(&mut self, step: usize, rate: f32) -> Result<Outcome>;

    /// One buffer of every trained parameter.
    fn read(&mut self, buffer: Buffer) -> Result<Tensors>;

    fn restore(&mut self, means: &Tensors, variances: &Tensors) -> Result<()>;
}

#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Outcome {
    pub loss: f32,
    /// Before clipping.
    pub gradient_norm: f32,
}

pub fn open(model: &Model, recipe: &Recipe, options: DeviceOptions) -> Result<Box<dyn Learner>> {
    on_backend!(backend::open_for_training(options)?, |backend| {
        Ok(Box::new(Network::new(backend, model, recipe)?))
    })
}

struct Network<B: Training> {
    recipe: Recipe,
    bert: Bert<B>,
    classifier: Classifier<B>,
    slot: B::Slot,
    activations: Activations<B>,
    /// None while the encoder is frozen.
    gradients: Option<Gradients<B>>,
    buffers: LossBuffers<B>,
    norm: B::Floats,
    backend: B,
}

impl<B: Training> Network<B> {
    fn new(backend: B, model: &Model, recipe: &Recipe) -> Result<Self> {
        let (tokens, trains) = (recipe.batch_tokens, &|name: &str| recipe.tune.trains(name));
        let builder = Builder { trains, ..Builder::new(&backend, model.weights(), tokens) };
        let (head, labels) = recipe.method.head(model.manifest().labels.count());
        let thawed = recipe.tune != Tuning::Heads;
        Ok(Self {
            recipe: recipe.clone(),
            bert: Bert::new(&builder)?,
            classifier: Classifier::new(&builder, head, labels, recipe.pooling)?,
            slot: backend.slot(tokens, 1)?,
            activations: Activations::new(&builder, thawed)?,
            gradients: thawed.then(|| Gradients::new(&builder)).transpose()?,
            buffers: LossBuffers::new(&builder, head, labels)?,
            norm: builder.zeros(1)?,
            backend,
        })
    }
}

impl<B: Training> Learner for Network<B> {
    fn info(&self) -> DeviceInfo {
        self.backend.info()
    }

    fn accumulate(&mut self, batch: &LabelledBatch, key: u32) -> Result<()> {
        let Self { backend, bert, classifier, slot, activations, gradients, buffers, .. } = self;
        backend.load(&batch.batch, slot)?;
        backend.write(&batch.targets, &mut buffers.targets)?;
        backend.write(&batch.weights, &mut buffers.weights)?;
        let rate = self.recipe.dropout;
        let pass = Pass::new(&*backend, slot, (rate > 0.0).then_some(Dropout { rate, key }));
        let hidden = bert.forward_training(&pass, activations)?;
        let wanted = gradients.as_mut().map(|gradients| &mut gradients.hidden);
        classifier.loss_and_backward(&pass, hidden, buffers, wanted)?;
        gradients.as_mut().map_or(Ok(()), |gradients| bert.backward(&pass, activations, gradients))
    }

    fn step(&mut self, step: usize, rate: f32) -> Result<Outcome> {
        let Self { backend, bert, classifier, recipe, buffers, norm, .. } = self;
        let parameters = bert.trained().chain(classifier.trained());
        let treatment = |name: &str, shape: &[usize]| recipe.treatment(name, shape);
        let ([beta1, beta2], epsilon) = (Recipe::BETAS, recipe.epsilon());
        let adamw = AdamW { beta1, beta2, epsilon, max_norm: recipe.clip, step: step as u32 };
        let gradient_norm = optimizer::step(backend, parameters, adamw, rate, treatment, norm)?;
        let loss = backend.read(&buffers.loss)?[0];
        backend.write(&[0.0], &mut buffers.loss)?;
        Ok(Outcome { loss, gradient_norm })
    }

    fn read(&mut self, buffer: Buffer) -> Result<Tensors> {
        let parameters = self.bert.trained().chain(self.classifier.trained());
        optimizer::read(&self.backend, parameters, buffer)
    }

    fn restore(&mut self, means: &Tensors, variances: &Tensors) -> Result<()> {
        let parameters = self.bert.trained().chain(self.classifier.trained());
        optimizer::restore(&self.backend, parameters, means, variances)
    }
}
