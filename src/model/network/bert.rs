//! BERT: embeddings under a stack of post-norm Transformer layers.

use rayon::prelude::*;

use super::blocks::{
    AttentionBuffers, FeedForward, FeedForwardBuffers, HeadLayout, LayerNorm, SelfAttention,
};
use super::linear::Linear;
use super::parameter::{Builder, Trained, Vector};
use super::{Pass, Site};
use crate::backend::{Backend, Embeddings, Lookup, Training};
use crate::error::Result;
use crate::model::names;

struct Layer<B: Backend> {
    attention: SelfAttention<B>,
    attention_norm: LayerNorm<B>,
    feed_forward: FeedForward<B>,
    output_norm: LayerNorm<B>,
}

struct LayerActivations<B: Backend> {
    attention: AttentionBuffers<B>,
    attention_sum: B::Tensor,
    attended: B::Tensor,
    feed_forward: FeedForwardBuffers<B>,
    output_sum: B::Tensor,
}

impl<B: Backend> Layer<B> {
    fn forward(
        &mut self,
        pass: &Pass<'_, B>,
        input: &B::Tensor,
        a: &mut LayerActivations<B>,
        out: &mut B::Tensor,
    ) -> Result<()> {
        self.attention.forward(pass, input, &mut a.attention, &mut a.attention_sum)?;
        self.attention_norm.forward(pass, &a.attention_sum, &mut a.attended)?;
        self.feed_forward.forward(pass, &a.attended, &mut a.feed_forward, &mut a.output_sum)?;
        self.output_norm.forward(pass, &a.output_sum, out)
    }

    /// Turns `hidden` from the gradient of the layer's output into that of its input.
    fn backward(
        &mut self,
        pass: &Pass<'_, B>,
        input: &B::Tensor,
        a: &LayerActivations<B>,
        Gradients { hidden, sum, attention, feed_forward }: &mut Gradients<B>,
    ) -> Result<()>
    where
        B: Training,
    {
        self.output_norm.backward(pass, &a.output_sum, hidden, sum)?;
        self.feed_forward.backward(
            pass,
            (&a.attended, &a.feed_forward),
            sum,
            feed_forward,
            hidden,
        )?;
        self.attention_norm.backward(pass, &a.attention_sum, hidden, sum)?;
        self.attention.backward(pass, (input, &a.attention), sum, attention, hidden)
    }

    fn new(builder: &Builder<'_, B>, layer: usize) -> Result<Self> {
        let config = &builder.weights.config;
        let [qkv, output, expand, contract] =
            names::linears(config, layer).map(|(name, shape)| Linear::new(builder, &name, shape));
        let [attention_norm, output_norm] =
            names::norms(layer).map(|name| LayerNorm::new(builder, &name));
        Ok(Self {
            attention: SelfAttention { qkv: qkv?, output: output?, heads: HeadLayout::of(config) },
            attention_norm: attention_norm?,
            feed_forward: FeedForward { expand: expand?, contract: contract? },
            output_norm: output_norm?,
        })
    }

    fn trained(&mut self) -> impl Iterator<Item = Trained<'_, B>> {
        let (SelfAttention { qkv, output, .. }, FeedForward { expand, contract }) =
            (&mut self.attention, &mut self.feed_forward);
        let linears = [qkv, output, expand, contract].into_iter().flat_map(Linear::trained);
        linears.chain(self.attention_norm.trained()).chain(self.output_norm.trained())
    }
}

pub struct Bert<B: Backend> {
    /// Words, positions and segments.
    tables: [Vector<B>; 3],
    embedding_norm: LayerNorm<B>,
    layers: Vec<Layer<B>>,
}

/// What a forward pass writes. Ahead of a backward pass each layer has its own; otherwise all
/// layers take turns in the same memory.
pub struct Activations<B: Backend> {
    embedding_sum: Option<B::Tensor>,
    /// The layers' inputs, then the last one's output.
    hidden: Vec<B::Tensor>,
    layers: Vec<LayerActivations<B>>,
}

/// What a backward pass writes, layer after layer.
pub struct Gradients<B: Backend> {
    /// Starts as the gradient of the encoder's output.
    pub hidden: B::Tensor,
    sum: B::Tensor,
    attention: AttentionBuffers<B>,
    feed_forward: FeedForwardBuffers<B>,
}

impl<B: Backend> Bert<B> {
    pub fn new(builder: &Builder<'_, B>) -> Result<Self> {
        let config = &builder.weights.config;
        let table = |(name, shape): (&str, [usize; 2])| builder.vector(name, &shape);
        let layers = (0..config.num_hidden_layers).into_par_iter();
        let ([words, positions, segments], layers) = rayon::join(
            || names::tables(config).map(table),
            || layers.map(|layer| Layer::new(builder, layer)).collect::<Vec<_>>(),
        );
        Ok(Self {
            tables: [words?, positions?, segments?],
            embedding_norm: LayerNorm::new(builder, names::EMBEDDING_NORM)?,
            layers: layers.into_iter().collect::<Result<_>>()?,
        })
    }

    /// Each token's final hidden state.
    pub fn forward<'a>(
        &mut self,
        pass: &Pass<'_, B>,
        a: &'a mut Activations<B>,
    ) -> Result<&'a B::Tensor> {
        self.embed(pass, a)?;
        self.encode(pass, a)
    }

    fn embed(&self, pass: &Pass<'_, B>, a: &mut Activations<B>) -> Result<()> {
        let [words, positions, segments] = self.tables.each_ref().map(|table| &table.values);
        let tables =
            Embeddings { words, positions, segments, norm: self.embedding_norm.operands() };
        pass.backend.embed(pass.slot, tables, a.embedding_sum.as_mut(), &mut a.hidden[0])
    }

    fn encode<'a>(
        &mut self,
        pass: &Pass<'_, B>,
        a: &'a mut Activations<B>,
    ) -> Result<&'a B::Tensor> {
        let (turns, kept) = (a.hidden.len(), a.layers.len());
        for (nth, layer) in self.layers.iter_mut().enumerate() {
            let pair = a.hidden.get_disjoint_mut([nth % turns, (nth + 1) % turns]);
            let [input, out] = pair.expect("there are at least two hidden states");
            layer.forward(&pass.in_layer(nth), input, &mut a.layers[nth % kept], out)?;
        }
        Ok(&a.hidden[self.layers.len() % turns])
    }

    pub fn trained(&mut self) -> impl Iterator<Item = Trained<'_, B>> {
        let tables = self.tables.iter_mut().filter_map(Vector::trained);
        let layers = self.layers.iter_mut().flat_map(Layer::trained);
        tables.chain(self.embedding_norm.trained()).chain(layers)
    }
}

impl<B: Training> Bert<B> {
    /// [`Self::forward`], with the pass's dropout on the embeddings too.
    pub fn forward_training<'a>(
        &mut self,
        pass: &Pass<'_, B>,
        a: &'a mut Activations<B>,
    ) -> Result<&'a B::Tensor> {
        self.embed(pass, a)?;
        Self::drop_embeddings(pass, &mut a.hidden[0])?;
        self.encode(pass, a)
    }

    /// Adds to the gradient of every trained parameter.
    pub fn backward(
        &mut self,
        pass: &Pass<'_, B>,
        a: &Activations<B>,
        g: &mut Gradients<B>,
    ) -> Result<()> {
        let sum = a.embedding_sum.as_ref().expect("the activations were made for a backward pass");
        for (nth, layer) in self.layers.iter_mut().enumerate().rev() {
            layer.backward(&pass.in_layer(nth), &a.hidden[nth], &a.layers[nth], g)?;
        }
        Self::drop_embeddings(pass, &mut g.hidden)?;
        self.embedding_norm.backward(pass, sum, &g.hidden, &mut g.sum)?;
        let lookups = [Lookup::Word, Lookup::Position, Lookup::Segment];
        for (table, lookup) in self.tables.iter_mut().zip(lookups) {
            if let Some(gradient) = table.gradient() {
                pass.backend.table_gradient(pass.slot, lookup, &g.sum, gradient)?;
            }
        }
        Ok(())
    }

    fn drop_embeddings(pass: &Pass<'_, B>, tensor: &mut B::Tensor) -> Result<()> {
        let mask = pass.mask(Site::Embeddings);
        mask.map_or(Ok(()), |mask| pass.backend.dropout(pass.rows(), mask, tensor))
    }
}

impl<B: Backend> Activations<B> {
    pub fn new(builder: &Builder<'_, B>, for_backward: bool) -> Result<Self> {
        let config = &builder.weights.config;
        let kept = if for_backward { config.num_hidden_layers } else { 1 };
        let hidden = || builder.tensor(config.hidden_size);
        let layer = || {
            Ok(LayerActivations {
                attention: AttentionBuffers::new(builder, for_backward)?,
                attention_sum: hidden()?,
                attended: hidden()?,
                feed_forward: FeedForwardBuffers::new(builder, for_backward)?,
                output_sum: hidden()?,
            })
        };
        Ok(Self {
            embedding_sum: for_backward.then(hidden).transpose()?,
            hidden: (0..=kept).map(|_| hidden()).collect::<Result<_>>()?,
            layers: (0..kept).map(|_| layer()).collect::<Result<_>>()?,
        })
    }
}

impl<B: Backend> Gradients<B> {
    pub fn new(builder: &Builder<'_, B>) -> Result<Self> {
        let hidden = || builder.tensor(builder.weights.config.hidden_size);
        Ok(Self {
            hidden: hidden()?,
            sum: hidden()?,
            attention: AttentionBuffers::new(builder, false)?,
            feed_forward: FeedForwardBuffers::new(builder, false)?,
        })
    }
}
