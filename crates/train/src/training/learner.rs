//! Any network on any device, with its gradients and its optimiser.

use goalsum_backend::{DeviceInfo, Dropout, Optimized, Training};
use goalsum_base::{Error, Result};
use goalsum_core::model::network::Trained;
use goalsum_core::model::tensors::{Tensor, Tensors};
use serde_json::Value;

use super::optimization::Optimization;

/// What one forward and backward pass takes. A step accumulates one or more.
pub trait MicroBatch {
    fn tokens(&self) -> usize;

    /// As a trace records it.
    fn traced(&self) -> Value;
}

/// A loss, and the parameters that it trains.
pub trait Network<B: Training> {
    type Batch;

    /// Adds a batch's loss and gradients to those so far.
    fn accumulate(
        &mut self,
        backend: &B,
        batch: &Self::Batch,
        dropout: Option<Dropout>,
    ) -> Result<()>;

    /// The loss so far, which then starts from zero again.
    fn take_loss(&mut self, backend: &B) -> Result<f32>;

    fn trained(&mut self) -> impl Iterator<Item = Trained<'_, B>>;
}

/// One of the buffers that each trained parameter has.
#[derive(Clone, Copy, Debug)]
pub enum Buffer {
    Values,
    Gradient,
    Mean,
    Variance,
}

/// A [`Network`] under AdamW, whose backend was chosen at run time.
pub type Learner<Batch> = Box<dyn Learn<Batch>>;

pub trait Learn<Batch> {
    fn info(&self) -> DeviceInfo;

    /// Adds a batch to the step under way. `key` picks its dropout masks; without one it has none.
    fn accumulate(&mut self, batch: &Batch, key: Option<u32>) -> Result<()>;

    /// The loss of the batches since it was last taken.
    fn take_loss(&mut self) -> Result<f32>;

    /// Ends the step, which counts from 1, at this share of the peak rates. Returns the gradient's
    /// norm before clipping.
    fn step(&mut self, step: usize, rate: f32) -> Result<f32>;

    fn read(&mut self, buffer: Buffer) -> Result<Tensors>;

    fn restore(&mut self, means: &Tensors, variances: &Tensors) -> Result<()>;
}

pub fn new<B: Training + 'static, N: Network<B> + 'static>(
    network: N,
    backend: B,
    optimization: Optimization,
) -> Result<Learner<N::Batch>> {
    let norm = backend.floats(&[0.0])?;
    Ok(Box::new(OnDevice { network, optimization, norm, backend }))
}

struct OnDevice<B: Training, N> {
    network: N,
    optimization: Optimization,
    norm: B::Floats,
    backend: B,
}

impl<B: Training, N: Network<B>> Learn<N::Batch> for OnDevice<B, N> {
    fn info(&self) -> DeviceInfo {
        self.backend.info()
    }

    fn accumulate(&mut self, batch: &N::Batch, key: Option<u32>) -> Result<()> {
        let rate = self.optimization.dropout;
        let dropout = key.filter(|_| rate > 0.0).map(|key| Dropout { rate, key });
        self.network.accumulate(&self.backend, batch, dropout)
    }

    fn take_loss(&mut self) -> Result<f32> {
        self.network.take_loss(&self.backend)
    }

    fn step(&mut self, step: usize, rate: f32) -> Result<f32> {
        let Self { network, optimization, norm, backend } = self;
        let parameters = network.trained().map(|Trained { values, state, prepared }| {
            let group = optimization.group(&state.name, &state.shape);
            Optimized {
                values,
                gradient: &mut state.gradient,
                mean: &mut state.mean,
                variance: &mut state.variance,
                matrix: prepared,
                rate: rate * group.rate_factor,
                decay: group.decay,
            }
        });
        backend.adamw(optimization.adamw(step), &mut parameters.collect::<Vec<_>>(), norm)?;
        Ok(backend.read(norm)?[0])
    }

    fn read(&mut self, buffer: Buffer) -> Result<Tensors> {
        let tensors = self.network.trained().map(|Trained { values, state, .. }| {
            let values = self.backend.read(match buffer {
                Buffer::Values => values,
                Buffer::Gradient => &state.gradient,
                Buffer::Mean => &state.mean,
                Buffer::Variance => &state.variance,
            })?;
            Ok((state.name.clone(), Tensor { shape: state.shape.clone(), values }))
        });
        tensors.collect()
    }

    fn restore(&mut self, means: &Tensors, variances: &Tensors) -> Result<()> {
        for Trained { state, .. } in self.network.trained() {
            for (saved, moment) in [(means, &mut state.mean), (variances, &mut state.variance)] {
                let saved = saved.get(&state.name).filter(|saved| saved.shape == state.shape);
                let lacking = || Error::model(format_args!("the checkpoint lacks {}", state.name));
                self.backend.write(&saved.ok_or_else(lacking)?.values, moment)?;
            }
        }
        Ok(())
    }
}
