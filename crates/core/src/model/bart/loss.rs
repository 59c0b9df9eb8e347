//! BART's loss on one example, and its gradients: the decoder sees the whole target at once.

use goalsum_backend::{Dropout, Generation, Training};
use goalsum_base::Result;

use super::Bart;
use super::config::{MAX_SOURCE_TOKENS, Side};
use super::cross::{Memory, MemoryGradient};
use super::encoder::{Encoder, one_text};
use super::stack::{Activations, Builders, Stack, StackGradients};
use super::words::Words;
use crate::model::network::{Builder, Pass, Trained};

/// Both start with `<s>` and end with `</s>`.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Example {
    pub source: Vec<u32>,
    pub target: Vec<u32>,
}

/// Examples that are made when they are wanted, the same each time.
pub trait Examples {
    fn count(&self) -> usize;
    fn longest_target(&self) -> usize;
    fn get(&mut self, index: usize) -> Result<Example>;
}

/// A stack with all that its two passes write.
struct Thawed<B: Training> {
    stack: Stack<B>,
    activations: Activations<B>,
    gradients: StackGradients<B>,
}

/// The encoder's first layers, which run as at inference and have no backward pass.
pub struct Frozen {
    pub encoder: Box<dyn Encoder>,
    pub layers: usize,
}

pub struct Loss<B: Training + Generation> {
    start: u32,
    words: Words<B>,
    frozen: Option<Frozen>,
    /// The layers above the frozen ones.
    encoder: Thawed<B>,
    decoder: Thawed<B>,
    source_slot: B::Slot,
    slot: B::Slot,
    targets: B::Indices,
    logits: B::Tensor,
    losses: B::Floats,
}

impl<B: Training> Thawed<B> {
    fn new(side: Side, first_layer: usize, builders: Builders<'_, B>) -> Result<Self> {
        let layers = first_layer..builders[0].weights.config.sizes(side).layers;
        Ok(Self {
            activations: Activations::new(side, builders, Some(layers.len()))?,
            stack: Stack::of_layers(side, layers, builders)?,
            gradients: StackGradients::new(side, builders)?,
        })
    }
}

impl<B: Training + Generation> Loss<B> {
    /// For targets of up to `tokens`.
    pub fn new(
        backend: &B,
        bart: &Bart,
        tokens: usize,
        trains: &(dyn Fn(&str) -> bool + Sync),
        frozen: Option<Frozen>,
    ) -> Result<Self> {
        let builder = |tokens| Builder { trains, ..Builder::new(backend, &bart.weights, tokens) };
        let (builder, source) = (&builder(tokens), &builder(MAX_SOURCE_TOKENS));
        let memory = || source.tensor(bart.config().d_model);
        let first_thawed = frozen.as_ref().map_or(0, |it| it.layers);
        let encoder = Thawed::new(Side::Encoder, first_thawed, [source; 2])?;
        let mut decoder = Thawed::new(Side::Decoder, 0, [builder, source])?;
        if !encoder.stack.layers.is_empty() {
            let gradient = MemoryGradient { sum: memory()?, spare: memory()?, is_empty: true };
            decoder.gradients.memory = Some(gradient);
        }
        Ok(Self {
            start: bart.settings.decoder_start_token_id,
            words: Words::new(builder)?,
            frozen,
            encoder,
            decoder,
            source_slot: backend.slot(MAX_SOURCE_TOKENS, 1)?,
            slot: backend.slot(tokens, 1)?,
            targets: backend.indices(tokens)?,
            logits: builder.tensor(bart.config().padded_vocabulary())?,
            losses: builder.zeros(tokens)?,
        })
    }

    /// The cross-entropy of each token of the target. Given a `weight`, it adds the gradient of
    /// that times their sum to the parameters'.
    pub fn of(
        &mut self,
        backend: &B,
        Example { source, target }: &Example,
        dropout: Option<Dropout>,
        weight: Option<f32>,
    ) -> Result<Vec<f32>> {
        let Self { words, frozen, encoder, decoder, source_slot, slot, .. } = self;
        let (targets, logits, losses) = (&mut self.targets, &mut self.logits, &mut self.losses);
        backend.load(&one_text(source), source_slot)?;
        backend.load(&one_text(&[&[self.start], &target[..target.len() - 1]].concat()), slot)?;
        backend.write_indices(target, targets)?;
        let pass = &Pass::new(backend, slot, dropout);
        let source_pass = &Pass { slot: source_slot, ..pass.over(B::windows(source_slot)) };

        let Thawed { stack, activations, .. } = encoder;
        match frozen {
            Some(it) => stack.forward_above(source_pass, &it.encoder.read(source)?, activations)?,
            None => stack.forward(source_pass, &words.table, None, activations)?,
        }
        let hidden = stack.output(activations);
        let memory = Some(&Memory { pass: source_pass, hidden });
        let Thawed { stack, activations, gradients } = decoder;
        stack.forward(pass, &words.table, memory, activations)?;
        words.logits(pass, stack.output(activations), logits)?;
        backend.token_loss(pass.rows, targets, weight.unwrap_or_default(), logits, losses)?;

        if weight.is_some() {
            words.logits_backward(
                pass,
                stack.output(activations),
                logits,
                &mut gradients.layer.hidden,
            )?;
            stack.backward(pass, Some(&mut words.table), (memory, activations), gradients)?;
            if let Some(gradient) = &mut gradients.memory {
                let Thawed { stack, activations, gradients } = encoder;
                std::mem::swap(&mut gradients.layer.hidden, &mut gradient.sum);
                let words = frozen.is_none().then_some(&mut words.table);
                stack.backward(source_pass, words, (None, activations), gradients)?;
            }
        }
        Ok(backend.read(losses)?[..target.len()].to_vec())
    }

    pub fn trained(&mut self) -> impl Iterator<Item = Trained<'_, B>> {
        let stacks = self.encoder.stack.trained().chain(self.decoder.stack.trained());
        self.words.trained().into_iter().chain(stacks)
    }
}
