//! A model on a device, ready for batches.
//!
//! Whatever the method, windows go in and a score for each sentence and label comes out, so the
//! engine and the pipeline know nothing of methods. Each method that needs more than its
//! [`Network`] wraps it.

mod cosines;
mod joined;
mod network;
mod spans;

use goalsum_backend::{self as backend, Batch, DeviceInfo, DeviceOptions, Pooling, on_backend};
use goalsum_base::Result;

use super::network::Head;
use super::{Encoder, Method, Model, workload};
use cosines::Cosines;

pub use cosines::normalize;
use joined::Joined;
use network::Network;
pub use network::Plan;
use spans::Spans;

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
        let (manifest, queries) = (&self.manifest, &self.queries.ids);
        let members = self.members.iter().zip(manifest.members());
        let members = members.map(|(own, listed)| {
            let (head, labels) = manifest.head(listed);
            Plan { weights: &own.weights, head, labels, pooling: manifest.pooling }
        });
        let network = open(options, &members.collect::<Vec<_>>(), tokens.max(manifest.max_tokens))?;
        Ok(match manifest.method {
            Method::Simple | Method::Transformer => network,
            Method::Span => Box::new(Spans::new(network)),
            Method::SentenceBert => Box::new(Cosines::new(network, queries)?),
            Method::QueryBert => Box::new(Joined::new(network, queries, manifest.max_tokens)),
        })
    }
}

impl Encoder {
    /// A scorer whose "scores" are each sentence's vector, pooled as the encoder's own settings say.
    pub fn pooler(&self, options: DeviceOptions, max_tokens: usize) -> Result<Box<dyn Scorer>> {
        self.pooler_by(self.pooling()?, options, max_tokens)
    }

    pub fn pooler_by(
        &self,
        pooling: Pooling,
        options: DeviceOptions,
        max_tokens: usize,
    ) -> Result<Box<dyn Scorer>> {
        let plan = Plan { weights: &self.weights, head: Head::Vectors, labels: 0, pooling };
        open(options, &[plan], max_tokens)
    }
}

pub(super) fn open(
    options: DeviceOptions,
    members: &[Plan<'_>],
    tokens: usize,
) -> Result<Box<dyn Scorer>> {
    let adapted = members.iter().map(|plan| plan.weights).filter(|_| Plan::share_a_base(members));
    let workload = workload::of_encoder(members[0].weights, members[0].head, adapted);
    backend::open_with(options, &workload, |opened| -> Result<Box<dyn Scorer>> {
        on_backend!(opened, |backend| Ok(Box::new(Network::new(backend, members, tokens)?)))
    })
}

/// A batch's windows, each as its sentences.
fn windows(batch: &Batch) -> impl Iterator<Item = Vec<&[u32]>> {
    let mut sentences = batch.sentence_offsets.windows(2).peekable();
    batch.window_offsets[1..].iter().map(move |&end| {
        let own = std::iter::from_fn(|| sentences.next_if(|ends| ends[1] <= end));
        own.map(|ends| &batch.ids[ends[0] as usize..ends[1] as usize]).collect()
    })
}
