//! A model on a device, ready for batches.

use super::Model;
use super::network::{Activations, Bert, Builder, Classifier, Head, HeadBuffers, Pass};
use crate::backend::{self, Backend, Batch, DeviceInfo, DeviceOptions, on_backend};
use crate::error::Result;

/// Scores batches in the order in which they were submitted.
pub trait Scorer {
    fn info(&self) -> &DeviceInfo;

    /// Starts on a batch of 1 to `batch_tokens` tokens. Fewer than `batches_in_flight` may be
    /// under way.
    fn submit(&mut self, batch: &Batch) -> Result<()>;

    /// Waits for the oldest batch's `[sentence][label]` scores.
    fn collect(&mut self) -> Result<&[f32]>;
}

impl Model {
    pub fn scorer(&self, options: DeviceOptions) -> Result<Box<dyn Scorer>> {
        self.scorer_with_capacity(options, 0)
    }

    /// With room for batches of `tokens`, if that is more than the device would choose.
    pub fn scorer_with_capacity(
        &self,
        options: DeviceOptions,
        tokens: usize,
    ) -> Result<Box<dyn Scorer>> {
        backend::open_with(options, |opened| -> Result<Box<dyn Scorer>> {
            on_backend!(opened, |backend| Ok(Box::new(Network::new(backend, self, tokens)?)))
        })
    }
}

struct Network<B: Backend> {
    info: DeviceInfo,
    labels: usize,
    bert: Bert<B>,
    classifier: Classifier<B>,
    /// Shared by the batches in flight, whose copies overlap but whose operations take turns.
    activations: Activations<B>,
    buffers: HeadBuffers<B>,
    /// A ring, with each slot's scores.
    slots: Vec<(B::Slot, B::Floats)>,
    submitted: usize,
    collected: usize,
    backend: B,
}

impl<B: Backend> Network<B> {
    fn new(backend: B, Model { manifest, weights, .. }: &Model, tokens: usize) -> Result<Self> {
        let (mut info, labels) = (backend.info(), manifest.labels.count());
        let tokens = tokens.max(info.batch_tokens).max(manifest.max_tokens);
        info.batch_tokens = tokens;
        let builder = Builder::new(&backend, weights, tokens);
        let scores = builder.sentences() * labels;
        let slot = |_| Ok((backend.slot(tokens, scores)?, builder.zeros(scores)?));
        Ok(Self {
            bert: Bert::new(&builder)?,
            classifier: Classifier::new(&builder, Head::Simple, labels, manifest.pooling)?,
            activations: Activations::new(&builder, false)?,
            buffers: HeadBuffers::new(&builder, Head::Simple)?,
            slots: (0..info.batches_in_flight).map(slot).collect::<Result<_>>()?,
            submitted: 0,
            collected: 0,
            info,
            labels,
            backend,
        })
    }
}

impl<B: Backend> Scorer for Network<B> {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn submit(&mut self, batch: &Batch) -> Result<()> {
        let Self { backend, bert, classifier, activations, buffers, slots, info, .. } = self;
        assert!((1..=info.batch_tokens).contains(&batch.tokens()), "the batch fits the device");
        assert!(self.submitted - self.collected < slots.len(), "a slot is free");
        let (slot, scores) = &mut slots[self.submitted % info.batches_in_flight];
        self.submitted += 1;
        backend.load(batch, slot)?;
        let pass = Pass::new(&*backend, slot, None);
        backend.replay(slot, || {
            classifier.forward(&pass, bert.forward(&pass, activations)?, buffers, scores)
        })?;
        backend.download(scores, batch.sentences() * self.labels, slot)
    }

    fn collect(&mut self) -> Result<&[f32]> {
        assert!(self.collected < self.submitted, "a batch is under way");
        let (slot, _) = &mut self.slots[self.collected % self.info.batches_in_flight];
        self.collected += 1;
        self.backend.wait(slot)
    }
}
