//! Sentence vectors from an encoder as it was published, with nothing tuned.

use std::future::poll_fn;

use goalsum_backend::{DeviceInfo, DeviceOptions};
use goalsum_base::Result;
use rayon::prelude::*;

use super::block_on;
use crate::engine::{Caller, Engine};
use crate::model::{Encoder, Manifest, Tokenizer, normalize};

/// An encoder on a device, which any number of callers may use at once.
pub struct Embedder {
    engine: Engine,
    tokenizer: Tokenizer,
    max_tokens: usize,
    width: usize,
}

impl Embedder {
    pub fn start(encoder: Encoder, device: DeviceOptions) -> Result<Self> {
        let (config, tokenizer) = (&encoder.weights.config, encoder.tokenizer.clone());
        let max_tokens = config.positions().min(*Manifest::WINDOW_TOKENS.end());
        let width = config.hidden_size;
        let engine = Engine::start_on(device, move |device| encoder.pooler(device, max_tokens))?;
        Ok(Self { engine, tokenizer, max_tokens, width })
    }

    /// The same device, for another caller.
    pub fn for_caller(&self, caller: Caller) -> Self {
        Self { engine: self.engine.for_caller(caller), tokenizer: self.tokenizer.clone(), ..*self }
    }

    pub fn info(&self) -> &DeviceInfo {
        self.engine.info()
    }

    /// The numbers in a vector.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Blocks for `[sentence][width]` vectors of unit length. Each sentence is encoded alone and
    /// pooled as the encoder's settings say. A long one has the mean of its parts, by their lengths.
    pub fn embed(&self, sentences: &[impl AsRef<str> + Sync]) -> Result<Vec<f32>> {
        let parts =
            sentences.par_iter().map(|it| self.tokenizer.parts(it.as_ref(), self.max_tokens));
        let parts: Vec<_> = parts.collect::<Result<_>>()?;
        let (mut lane, mut unsent) = (self.engine.lane(), parts.iter().flatten());
        let mut vectors = vec![0.0; sentences.len() * self.width];
        for (vector, parts) in vectors.chunks_exact_mut(self.width).zip(&parts) {
            for part in parts {
                while lane.has_room()
                    && let Some(next) = unsent.next()
                {
                    lane.submit(vec![next[..].into()]);
                }
                let mean = block_on(poll_fn(|context| lane.poll_scores(context)));
                let mean = mean.expect("this part was submitted")?;
                vector
                    .iter_mut()
                    .zip(mean)
                    .for_each(|(sum, mean)| *sum += mean * part.len() as f32);
            }
            normalize(vector);
        }
        Ok(vectors)
    }
}
