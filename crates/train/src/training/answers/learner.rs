//! BART on a device, with its gradients and its optimiser.

use goalsum_backend::{
    self as backend, AdamW, DeviceInfo, DeviceOptions, Dropout, Generation, Training, on_backend,
};
use goalsum_base::Result;
use goalsum_core::model::bart::{Bart, Encoder, Example, Loss};
use goalsum_core::model::tensors::Tensors;

use super::Recipe;
use crate::training::optimizer::{self, Buffer};

pub trait Learner {
    fn info(&self) -> DeviceInfo;

    /// The sum of the losses of the target's tokens, with no dropout and no gradient.
    fn loss(&mut self, example: &Example) -> Result<f32>;

    /// Adds the gradient of `weight` times that sum to the step under way, and returns the product.
    /// `key` picks the dropout masks.
    fn accumulate(&mut self, example: &Example, weight: f32, key: u32) -> Result<f32>;

    /// Ends the step, which counts from 1, at this share of the peak rates. Returns the gradient's
    /// norm before clipping.
    fn step(&mut self, step: usize, rate: f32) -> Result<f32>;

    fn read(&mut self, buffer: Buffer) -> Result<Tensors>;

    fn restore(&mut self, means: &Tensors, variances: &Tensors) -> Result<()>;
}

/// For targets of up to `tokens`. A `frozen` encoder replaces the model's own.
pub fn open(
    bart: &Bart,
    recipe: &Recipe,
    tokens: usize,
    frozen: Option<Box<dyn Encoder>>,
    options: DeviceOptions,
) -> Result<Box<dyn Learner>> {
    on_backend!(backend::open_for_training(options)?, |backend| {
        let loss = Loss::new(&backend, bart, tokens, &|name| recipe.trains(name), frozen)?;
        let norm = backend::Backend::floats(&backend, &[0.0])?;
        Ok(Box::new(Network { recipe: recipe.clone(), loss, norm, backend }))
    })
}

struct Network<B: Training + Generation> {
    recipe: Recipe,
    loss: Loss<B>,
    norm: B::Floats,
    backend: B,
}

impl<B: Training + Generation> Learner for Network<B> {
    fn info(&self) -> DeviceInfo {
        self.backend.info()
    }

    fn loss(&mut self, example: &Example) -> Result<f32> {
        Ok(self.loss.of(&self.backend, example, None, None)?.iter().sum())
    }

    fn accumulate(&mut self, example: &Example, weight: f32, key: u32) -> Result<f32> {
        let rate = self.recipe.dropout;
        let dropout = (rate > 0.0).then_some(Dropout { rate, key });
        Ok(weight
            * self.loss.of(&self.backend, example, dropout, Some(weight))?.iter().sum::<f32>())
    }

    fn step(&mut self, step: usize, rate: f32) -> Result<f32> {
        let Self { backend, loss, recipe, norm } = self;
        let adamw =
            AdamW { beta1: 0.9, beta2: 0.999, epsilon: 1e-8, max_norm: 1.0, step: step as u32 };
        let treatment = |name: &str, shape: &[usize]| recipe.treatment(name, shape);
        optimizer::step(backend, loss.trained(), adamw, rate, treatment, norm)
    }

    fn read(&mut self, buffer: Buffer) -> Result<Tensors> {
        optimizer::read(&self.backend, self.loss.trained(), buffer)
    }

    fn restore(&mut self, means: &Tensors, variances: &Tensors) -> Result<()> {
        optimizer::restore(&self.backend, self.loss.trained(), means, variances)
    }
}
