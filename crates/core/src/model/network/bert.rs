//! BERT: embeddings under a stack of post-norm Transformer layers. MPNet is the same network, with
//! a relative bias in its attention and without segments.

use std::sync::Arc;

use goalsum_backend::{Backend, Embeddings, Lookup, Training};
use goalsum_base::Result;
use rayon::prelude::*;

use super::blocks::{HeadLayout, LayerNorm};
use super::layer::{Gradients, Layer, LayerActivations, LayerSize};
use super::parameter::{Builder, Table, Trained, Vector};
use super::{Pass, Site};
use crate::model::{Config, names};

pub struct Bert<B: Backend> {
    /// Words, positions and any segments.
    tables: Vec<Table<B>>,
    first_position: usize,
    embedding_norm: LayerNorm<B>,
    relative_bias: Option<Vector<B>>,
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

impl LayerSize {
    pub fn of(config: &Config) -> Self {
        let heads = HeadLayout::new(config.num_attention_heads, config.head_size());
        Self { heads, intermediate: config.intermediate_size, epsilon: config.layer_norm_eps }
    }
}

impl<B: Backend> Bert<B> {
    pub fn new(builder: &Builder<'_, B>) -> Result<Self> {
        let (config, size) = (&builder.weights.config, LayerSize::of(&builder.weights.config));
        let table = |(name, shape): (&str, [usize; 2])| builder.table(name, &shape);
        let layer = |nth| {
            let linears = names::linears(config, nth).map(|(name, _)| name);
            Layer::new(builder, size, linears, names::norms(nth))
        };
        let (tables, layers) = rayon::join(
            || names::tables(config).map(table).collect::<Result<_>>(),
            || (0..config.num_hidden_layers).into_par_iter().map(layer).collect::<Vec<_>>(),
        );
        let bias = names::relative_bias(config).map(|(name, shape)| builder.vector(name, &shape));
        Ok(Self {
            tables: tables?,
            first_position: config.first_position(),
            embedding_norm: size.norm(builder, names::EMBEDDING_NORM)?,
            relative_bias: bias.transpose()?,
            layers: layers.into_iter().collect::<Result<_>>()?,
        })
    }

    /// The final hidden state of each token that is `wanted`. The last layer needs only the others'
    /// keys and values.
    pub fn forward<'a>(
        &self,
        pass: &Pass<'_, B>,
        wanted: &B::Sequences,
        a: &'a mut Activations<B>,
    ) -> Result<&'a B::Tensor> {
        self.embed(pass, a.embedding_sum.as_mut(), &mut a.hidden[0])?;
        self.encode(pass, wanted, a, |_, _| Ok(()))
    }

    /// [`Self::forward`] for all tokens, which shows `observe` each layer's number and output.
    pub fn forward_each<'a>(
        &self,
        pass: &Pass<'_, B>,
        a: &'a mut Activations<B>,
        observe: impl FnMut(usize, &B::Tensor) -> Result<()>,
    ) -> Result<&'a B::Tensor> {
        self.embed(pass, a.embedding_sum.as_mut(), &mut a.hidden[0])?;
        self.encode(pass, pass.rows, a, observe)
    }

    pub fn embed(
        &self,
        pass: &Pass<'_, B>,
        sum: Option<&mut B::Tensor>,
        out: &mut B::Tensor,
    ) -> Result<()> {
        let tables = Embeddings {
            words: &self.tables[0].values,
            positions: &self.tables[1].values,
            first_position: self.first_position,
            segments: self.tables.get(2).map(|table| &table.values),
            norm: self.embedding_norm.operands(),
        };
        pass.backend.embed(pass.slot, tables, sum, out)
    }

    fn encode<'a>(
        &self,
        pass: &Pass<'_, B>,
        wanted: &B::Sequences,
        a: &'a mut Activations<B>,
        mut observe: impl FnMut(usize, &B::Tensor) -> Result<()>,
    ) -> Result<&'a B::Tensor> {
        let (turns, kept, bias) = (a.hidden.len(), a.layers.len(), self.relative_bias.as_ref());
        for (nth, layer) in self.layers.iter().enumerate() {
            let pair = a.hidden.get_disjoint_mut([nth % turns, (nth + 1) % turns]);
            let [input, out] = pair.expect("there are at least two hidden states");
            let rows = if nth + 1 == self.layers.len() { wanted } else { pass.rows };
            layer.forward_for(
                &pass.in_layer(nth),
                rows,
                input,
                bias,
                &mut a.layers[nth % kept],
                out,
            )?;
            observe(nth, out)?;
        }
        Ok(&a.hidden[self.layers.len() % turns])
    }

    pub fn trained(&mut self) -> impl Iterator<Item = Trained<'_, B>> {
        let tables = self.tables.iter_mut().filter_map(Arc::get_mut).chain(&mut self.relative_bias);
        let layers = self.layers.iter_mut().flat_map(Layer::trained);
        tables.filter_map(Vector::trained).chain(self.embedding_norm.trained()).chain(layers)
    }
}

impl<B: Training> Bert<B> {
    /// [`Self::forward`] for all tokens, with the pass's dropout on the embeddings too.
    pub fn forward_training<'a>(
        &self,
        pass: &Pass<'_, B>,
        a: &'a mut Activations<B>,
    ) -> Result<&'a B::Tensor> {
        self.embed(pass, a.embedding_sum.as_mut(), &mut a.hidden[0])?;
        Self::drop_embeddings(pass, &mut a.hidden[0])?;
        self.encode(pass, pass.rows, a, |_, _| Ok(()))
    }

    /// Adds to the gradient of every trained parameter.
    pub fn backward(
        &mut self,
        pass: &Pass<'_, B>,
        a: &Activations<B>,
        g: &mut Gradients<B>,
    ) -> Result<()> {
        let sum = a.embedding_sum.as_ref().expect("the activations were made for a backward pass");
        let frozen = self.frozen_layers();
        for (nth, layer) in self.layers.iter_mut().enumerate().skip(frozen).rev() {
            let saved = (&a.hidden[nth], &a.layers[nth]);
            layer.backward(&pass.in_layer(nth), saved, self.relative_bias.as_mut(), g)?;
        }
        if frozen > 0 {
            return Ok(());
        }
        Self::drop_embeddings(pass, &mut g.hidden)?;
        self.embedding_norm.backward(pass, sum, &g.hidden, &mut g.sum)?;
        let lookups =
            [Lookup::Word, Lookup::Position { first: self.first_position }, Lookup::Segment];
        for (table, lookup) in self.tables.iter_mut().zip(lookups) {
            if let Some(gradient) = Arc::get_mut(table).and_then(Vector::gradient) {
                pass.backend.table_gradient(pass.slot, lookup, &g.sum, gradient)?;
            }
        }
        Ok(())
    }

    /// The lowest layers, in and under which nothing is trained, and so no gradient is needed.
    fn frozen_layers(&mut self) -> usize {
        let of_layers = self.layers.iter_mut().map(|layer| layer.trained().count());
        let counts: Vec<_> = of_layers.collect();
        match self.trained().count() > counts.iter().sum() {
            true => 0,
            false => counts.iter().take_while(|&&count| count == 0).count(),
        }
    }

    fn drop_embeddings(pass: &Pass<'_, B>, tensor: &mut B::Tensor) -> Result<()> {
        let mask = pass.mask(Site::Embeddings);
        mask.map_or(Ok(()), |mask| pass.backend.dropout(pass.rows, mask, tensor))
    }
}

impl<B: Backend> Activations<B> {
    pub fn new(builder: &Builder<'_, B>, for_backward: bool) -> Result<Self> {
        let config = &builder.weights.config;
        let kept = if for_backward { config.num_hidden_layers } else { 1 };
        let hidden = || builder.tensor(config.hidden_size);
        let layer = || LayerActivations::new(builder, LayerSize::of(config), for_backward);
        Ok(Self {
            embedding_sum: for_backward.then(hidden).transpose()?,
            hidden: (0..=kept).map(|_| hidden()).collect::<Result<_>>()?,
            layers: (0..kept).map(|_| layer()).collect::<Result<_>>()?,
        })
    }
}

impl<B: Backend> Gradients<B> {
    /// For the builder's encoder.
    pub fn new(builder: &Builder<'_, B>) -> Result<Self> {
        Self::sized(builder, LayerSize::of(&builder.weights.config))
    }
}
