//! The encoder on a device. Its output crosses the host, so that it can be kept, and can come from
//! another precision than the decoder's.

use goalsum_backend::{self as backend, Backend, Batch, DeviceOptions, Purpose, on_backend};
use goalsum_base::Result;

use super::config::{MAX_SOURCE_TOKENS, Side};
use super::stack::{Activations, Stack};
use super::{Bart, Weights, words};
use crate::model::network::{Builder, Pass, Vector};

pub trait Encoder: Send {
    /// `[token][d_model]`, for 1 to [`MAX_SOURCE_TOKENS`] tokens.
    fn read(&mut self, source: &[u32]) -> Result<Vec<f32>>;

    /// As [`Self::read`], but an error of `go_on` may end it early. A CPU, which needs seconds
    /// for a long source, asks before each layer.
    fn read_while(
        &mut self,
        source: &[u32],
        go_on: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<Vec<f32>> {
        go_on().and_then(|()| self.read(source))
    }
}

impl Bart {
    pub fn encoder(&self, options: DeviceOptions) -> Result<Box<dyn Encoder>> {
        let workload = self.workload(Purpose::Inference);
        backend::open_with(options, &workload, |opened| -> Result<Box<dyn Encoder>> {
            on_backend!(opened, |backend| Ok(Box::new(OnDevice::new(backend, &self.weights)?)))
        })
    }
}

pub struct OnDevice<B: Backend> {
    width: usize,
    words: Vector<B>,
    stack: Stack<B>,
    activations: Activations<B>,
    slot: B::Slot,
    backend: B,
}

impl<B: Backend> OnDevice<B> {
    pub fn new(backend: B, weights: &Weights) -> Result<Self> {
        let builder = &Builder::new(&backend, weights, MAX_SOURCE_TOKENS);
        Ok(Self {
            width: weights.config.d_model,
            words: words::table(builder)?,
            stack: Stack::new(Side::Encoder, [builder; 2])?,
            activations: Activations::new(Side::Encoder, [builder; 2], None)?,
            slot: backend.slot(MAX_SOURCE_TOKENS, 1)?,
            backend,
        })
    }
}

impl<B: Backend> Encoder for OnDevice<B> {
    fn read(&mut self, source: &[u32]) -> Result<Vec<f32>> {
        self.read_while(source, &|| Ok(()))
    }

    fn read_while(
        &mut self,
        source: &[u32],
        go_on: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<Vec<f32>> {
        let Self { backend, words, stack, activations, slot, .. } = self;
        backend.load(&one_text(source), slot)?;
        let pass = Pass::new(&*backend, slot, None);
        backend.replay(slot, || stack.encode(&pass, words, activations, go_on).map(drop))?;
        let mut hidden = backend.read_tensor(stack.output(activations))?;
        hidden.truncate(source.len() * self.width);
        Ok(hidden)
    }
}

pub fn one_text(tokens: &[u32]) -> Batch {
    let mut batch = Batch::default();
    batch.push_window([tokens]);
    batch
}
