//! Vectors of short texts, by which queries are compared: the mean of BERT's last four layers,
//! over those layers and over all tokens.

use goalsum_backend::{self as backend, Backend, Batch, DeviceOptions, Pooling, on_backend};
use goalsum_base::Result;

use super::network::{Activations, Bert, Builder, Head, Pass};
use super::{Encoder, Tokenizer, workload};

const LAYERS: usize = 4;
const BATCH_TOKENS: usize = 512;

pub trait QueryVectors: Send {
    /// The vectors' lengths mean nothing.
    fn embed(&mut self, texts: &[&str]) -> Result<Vec<Vec<f32>>>;
}

impl Encoder {
    pub fn query_vectors(&self, options: DeviceOptions) -> Result<Box<dyn QueryVectors>> {
        let workload = workload::of_encoder(&self.weights, Head::Vectors, []);
        backend::open_with(options, &workload, |opened| -> Result<Box<dyn QueryVectors>> {
            on_backend!(opened, |backend| Ok(Box::new(Network::new(backend, self)?)))
        })
    }
}

struct Network<B: Backend> {
    tokenizer: Tokenizer,
    max_tokens: usize,
    width: usize,
    first_layer: usize,
    bert: Bert<B>,
    activations: Activations<B>,
    slot: B::Slot,
    means: B::Floats,
    backend: B,
}

impl<B: Backend> Network<B> {
    fn new(backend: B, Encoder { weights, tokenizer, .. }: &Encoder) -> Result<Self> {
        let (builder, config) = (Builder::new(&backend, weights, BATCH_TOKENS), &weights.config);
        Ok(Self {
            tokenizer: tokenizer.clone(),
            max_tokens: config.positions().min(BATCH_TOKENS),
            width: config.hidden_size,
            first_layer: config.num_hidden_layers.saturating_sub(LAYERS),
            bert: Bert::new(&builder)?,
            activations: Activations::new(&builder, false)?,
            slot: backend.slot(BATCH_TOKENS, 1)?,
            means: builder.zeros(builder.sentences() * config.hidden_size)?,
            backend,
        })
    }

    /// Adds the rows of each window to the vector of the text that owns it.
    fn add(&mut self, batch: &Batch, owners: &[usize], vectors: &mut [Vec<f32>]) -> Result<()> {
        let Self { backend, bert, activations, slot, means, width, first_layer, .. } = self;
        backend.load(batch, slot)?;
        let observe = |layer, hidden: &B::Tensor| {
            if layer >= *first_layer {
                backend.pool(slot, hidden, Pooling::Mean, means)?;
                let (means, ends) = (backend.read(means)?, batch.window_offsets.windows(2));
                for ((mean, &owner), ends) in means.chunks(*width).zip(owners).zip(ends) {
                    let tokens = (ends[1] - ends[0]) as f32;
                    vectors[owner]
                        .iter_mut()
                        .zip(mean)
                        .for_each(|(sum, mean)| *sum += tokens * mean);
                }
            }
            Ok(())
        };
        bert.forward_each(&Pass::new(&*backend, slot, None), activations, observe).map(drop)
    }
}

impl<B: Backend> QueryVectors for Network<B> {
    fn embed(&mut self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let mut vectors = vec![vec![0.0; self.width]; texts.len()];
        let (mut batch, mut owners) = (Batch::default(), Vec::new());
        for (owner, text) in texts.iter().enumerate() {
            for part in self.tokenizer.parts(text, self.max_tokens)? {
                if batch.tokens() + part.len() > BATCH_TOKENS {
                    self.add(
                        &std::mem::take(&mut batch),
                        &std::mem::take(&mut owners),
                        &mut vectors,
                    )?;
                }
                batch.push_window([part]);
                owners.push(owner);
            }
        }
        if !owners.is_empty() {
            self.add(&batch, &owners, &mut vectors)?;
        }
        Ok(vectors)
    }
}
