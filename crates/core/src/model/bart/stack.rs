//! BART's encoder or its decoder: embeddings under post-norm layers, which are BERT's but for the
//! decoder's causal mask and cross-attention.

use std::ops::Range;

use goalsum_backend::{Backend, Embeddings, Lookup, Training};
use goalsum_base::Result;
use rayon::prelude::*;

use super::Weights;
use super::config::{Config, Side};
use super::cross::{CrossAttention, CrossBuffers, Memory, MemoryGradient};
use super::names::FIRST_POSITION;
use crate::model::network::{
    Builder, Gradients, HeadLayout, Layer, LayerActivations, LayerNorm, LayerSize, Pass, Site,
    Trained, Vector,
};

/// For a stack's own rows, and for the encoder's.
pub type Builders<'a, B> = [&'a Builder<'a, B, Weights>; 2];

pub struct Stack<B: Backend> {
    positions: Vector<B>,
    embedding_norm: LayerNorm<B>,
    pub layers: Vec<(Layer<B>, Option<CrossAttention<B>>)>,
}

/// What a forward pass writes. Ahead of a backward pass each layer has its own; otherwise all
/// layers take turns in the same memory.
pub struct Activations<B: Backend> {
    embedding_sum: Option<B::Tensor>,
    /// The layers' inputs, then the last one's output.
    hidden: Vec<B::Tensor>,
    layers: Vec<(LayerActivations<B>, Option<CrossBuffers<B>>)>,
}

pub struct StackGradients<B: Backend> {
    pub layer: Gradients<B>,
    cross: Option<CrossBuffers<B>>,
    /// Only in a decoder whose encoder is trained.
    pub memory: Option<MemoryGradient<B>>,
}

impl Side {
    pub fn layer_size(self, config: &Config) -> LayerSize {
        let sizes = config.sizes(self);
        let heads = HeadLayout::new(sizes.heads, sizes.head_size);
        let heads = HeadLayout { causal: self == Self::Decoder, drops: false, ..heads };
        LayerSize { heads, intermediate: sizes.feed_forward, epsilon: 1e-5 }
    }

    fn cross_buffers<B: Backend>(
        self,
        builders: Builders<'_, B>,
    ) -> Result<Option<CrossBuffers<B>>> {
        let heads = self.layer_size(&builders[0].weights.config).heads;
        (self == Self::Decoder).then(|| CrossBuffers::new(builders, heads)).transpose()
    }
}

impl<B: Backend> Stack<B> {
    pub fn new(side: Side, builders @ [builder, _]: Builders<'_, B>) -> Result<Self> {
        Self::of_layers(side, 0..builder.weights.config.sizes(side).layers, builders)
    }

    pub fn of_layers(
        side: Side,
        layers: Range<usize>,
        builders @ [builder, _]: Builders<'_, B>,
    ) -> Result<Self> {
        let (config, size) = (&builder.weights.config, side.layer_size(&builder.weights.config));
        let layer = |nth| {
            let [qkv, output, ffn_up, ffn_down, crossing @ ..] = side.linears(config, nth);
            let [first, last, between] = side.norms(nth);
            let linears = [qkv, output, ffn_up, ffn_down].map(|(name, _)| name);
            let cross = || CrossAttention::new(builders, size, crossing, &between);
            let cross = (side == Side::Decoder).then(cross).transpose()?;
            Ok((Layer::new(builder, size, linears, [first, last])?, cross))
        };
        let layers: Vec<_> = layers.into_par_iter().map(layer).collect();
        let (positions, shape) = side.positions(config);
        Ok(Self {
            positions: builder.vector(&positions, &shape)?,
            embedding_norm: size.norm(builder, &side.embedding_norm())?,
            layers: layers.into_iter().collect::<Result<_>>()?,
        })
    }

    pub fn embeddings<'a>(&'a self, words: &'a Vector<B>) -> Embeddings<'a, B> {
        Embeddings {
            words: &words.values,
            positions: &self.positions.values,
            first_position: FIRST_POSITION,
            segments: None,
            norm: self.embedding_norm.operands(),
        }
    }

    /// The encoder's output, at inference. An error of `go_on` ends it between two layers.
    pub fn encode<'a>(
        &self,
        pass: &Pass<'_, B>,
        words: &Vector<B>,
        a: &'a mut Activations<B>,
        go_on: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<&'a B::Tensor> {
        pass.backend.embed(pass.slot, self.embeddings(words), None, &mut a.hidden[0])?;
        self.run_layers(pass, None, a, go_on)?;
        Ok(self.output(a))
    }

    pub fn output<'a>(&self, a: &'a Activations<B>) -> &'a B::Tensor {
        &a.hidden[self.layers.len() % a.hidden.len()]
    }

    fn run_layers(
        &self,
        pass: &Pass<'_, B>,
        memory: Option<&Memory<'_, B>>,
        Activations { hidden, layers, .. }: &mut Activations<B>,
        go_on: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<()> {
        let (turns, kept) = (hidden.len(), layers.len());
        for (nth, (layer, cross)) in self.layers.iter().enumerate() {
            go_on()?;
            let pair = hidden.get_disjoint_mut([nth % turns, (nth + 1) % turns]);
            let [input, out] = pair.expect("there are at least two hidden states");
            let (pass, (a, crossing)) = (&pass.in_layer(nth), &mut layers[nth % kept]);
            let (Some(cross), Some(memory), Some(crossing)) = (cross, memory, crossing) else {
                layer.forward(pass, input, None, a, out)?;
                continue;
            };
            layer.attention.forward(pass, input, None, &mut a.attention, &mut a.attention_sum)?;
            layer.attention_norm.forward(pass, &a.attention_sum, &mut crossing.input)?;
            cross.forward(pass, memory, crossing, &mut a.attended)?;
            layer.feed_forward.forward(
                pass,
                &a.attended,
                &mut a.feed_forward,
                &mut a.output_sum,
            )?;
            layer.output_norm.forward(pass, &a.output_sum, out)?;
        }
        Ok(())
    }

    pub fn trained(&mut self) -> impl Iterator<Item = Trained<'_, B>> {
        let layers = self.layers.iter_mut().flat_map(|(layer, cross)| {
            layer.trained().chain(cross.iter_mut().flat_map(CrossAttention::trained))
        });
        self.positions.trained().into_iter().chain(self.embedding_norm.trained()).chain(layers)
    }
}

impl<B: Training> Stack<B> {
    /// All positions at once, with the pass's dropout. A decoder needs its `memory`.
    pub fn forward(
        &self,
        pass: &Pass<'_, B>,
        words: &Vector<B>,
        memory: Option<&Memory<'_, B>>,
        a: &mut Activations<B>,
    ) -> Result<()> {
        let sum = a.embedding_sum.as_mut();
        pass.backend.embed(pass.slot, self.embeddings(words), sum, &mut a.hidden[0])?;
        if let Some(mask) = pass.mask(Site::Embeddings) {
            pass.backend.dropout(pass.rows, mask, &mut a.hidden[0])?;
        }
        self.run_layers(pass, memory, a, &|| Ok(()))
    }

    /// As [`Self::forward`], from the output of the layers under these.
    pub fn forward_above(
        &self,
        pass: &Pass<'_, B>,
        lower: &[f32],
        a: &mut Activations<B>,
    ) -> Result<()> {
        pass.backend.write_tensor(lower, &mut a.hidden[0])?;
        self.run_layers(pass, None, a, &|| Ok(()))
    }

    /// Adds to the gradient of every trained parameter, from that of the output in `layer.hidden`.
    /// Without `words`, it stops above the embeddings.
    pub fn backward(
        &mut self,
        pass: &Pass<'_, B>,
        words: Option<&mut Vector<B>>,
        (memory, saved): (Option<&Memory<'_, B>>, &Activations<B>),
        StackGradients { layer: g, cross: scratch, memory: of_memory }: &mut StackGradients<B>,
    ) -> Result<()> {
        of_memory.iter_mut().for_each(|gradient| gradient.is_empty = true);
        for (nth, (layer, cross)) in self.layers.iter_mut().enumerate().rev() {
            let (pass, input, (a, crossing)) =
                (&pass.in_layer(nth), &saved.hidden[nth], &saved.layers[nth]);
            let (Some(cross), Some(read), Some(scratch)) =
                (cross, memory.zip(crossing.as_ref()), &mut *scratch)
            else {
                layer.backward(pass, (input, a), None, g)?;
                continue;
            };
            let Gradients { hidden, sum, attention, feed_forward } = &mut *g;
            layer.output_norm.backward(pass, &a.output_sum, hidden, sum)?;
            layer.feed_forward.backward(
                pass,
                (&a.attended, &a.feed_forward),
                sum,
                feed_forward,
                hidden,
            )?;
            cross.backward(pass, read, hidden, scratch, of_memory.as_mut())?;
            layer.attention_norm.backward(pass, &a.attention_sum, hidden, sum)?;
            layer.attention.backward(pass, (input, &a.attention), sum, None, attention, hidden)?;
        }
        let Some(words) = words else { return Ok(()) };
        if let Some(mask) = pass.mask(Site::Embeddings) {
            pass.backend.dropout(pass.rows, mask, &mut g.hidden)?;
        }
        let sum =
            saved.embedding_sum.as_ref().expect("the activations were made for a backward pass");
        self.embedding_norm.backward(pass, sum, &g.hidden, &mut g.sum)?;
        let position = Lookup::Position { first: FIRST_POSITION };
        for (table, lookup) in [(words, Lookup::Word), (&mut self.positions, position)] {
            if let Some(gradient) = table.gradient() {
                pass.backend.table_gradient(pass.slot, lookup, &g.sum, gradient)?;
            }
        }
        Ok(())
    }
}

impl<B: Backend> Activations<B> {
    pub fn new(
        side: Side,
        builders @ [builder, _]: Builders<'_, B>,
        backward_layers: Option<usize>,
    ) -> Result<Self> {
        let config = &builder.weights.config;
        let (kept, for_backward) = (backward_layers.unwrap_or(1), backward_layers.is_some());
        let hidden = || builder.tensor(config.d_model);
        let layer = |_| {
            let own = LayerActivations::new(builder, side.layer_size(config), for_backward)?;
            Ok((own, side.cross_buffers(builders)?))
        };
        Ok(Self {
            embedding_sum: for_backward.then(hidden).transpose()?,
            hidden: (0..=kept).map(|_| hidden()).collect::<Result<_>>()?,
            layers: (0..kept).map(layer).collect::<Result<_>>()?,
        })
    }
}

impl<B: Backend> StackGradients<B> {
    pub fn new(side: Side, builders @ [builder, _]: Builders<'_, B>) -> Result<Self> {
        let layer = Gradients::sized(builder, side.layer_size(&builder.weights.config))?;
        Ok(Self { layer, cross: side.cross_buffers(builders)?, memory: None })
    }
}
