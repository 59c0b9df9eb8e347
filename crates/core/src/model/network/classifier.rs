//! From the encoder's tokens to each sentence's results, and each method's loss on them.

use goalsum_backend::{Backend, CosineLoss, Heads, HeadsLoss, Pooled, Pooling, Training};
use goalsum_base::Result;

use super::Pass;
use super::head::Head;
use super::inter_sentence::{InterSentence, InterSentenceActivations, InterSentenceGradients};
use super::parameter::{Builder, Trained, Vector};
use crate::model::names;

pub struct Classifier<B: Backend> {
    pooling: Pooling,
    parts: Parts<B>,
}

/// The parameters of each kind of [`Head`].
enum Parts<B: Backend> {
    Simple(LinearHeads<B>),
    Transformer(InterSentence<B>, LinearHeads<B>),
    Span(LinearHeads<B>),
    Vectors { labels: usize, hidden: usize },
}

struct LinearHeads<B: Backend> {
    weight: Vector<B>,
    bias: Vector<B>,
}

/// What a forward pass writes. Classifiers of one kind can take turns in it.
pub struct HeadBuffers<B: Backend> {
    vectors: B::Floats,
    transformer: Option<InterSentenceActivations<B>>,
}

/// The loss's inputs and workspace, for one batch.
pub struct LossBuffers<B: Backend> {
    /// `[sentence][output]`, as are the weights.
    pub targets: B::Floats,
    pub weights: B::Floats,
    /// One number, which every batch adds to.
    pub loss: B::Floats,
    logit_gradients: B::Floats,
    vectors: B::Floats,
    vector_gradients: B::Floats,
    transformer: Option<(InterSentenceActivations<B>, InterSentenceGradients<B>)>,
}

const SAME_HEAD: &str = "the buffers were made for this kind of head";

impl<B: Backend> Classifier<B> {
    pub fn new(
        builder: &Builder<'_, B>,
        head: Head,
        labels: usize,
        pooling: Pooling,
    ) -> Result<Self> {
        let config = &builder.weights.config;
        let [weight, bias] = names::heads(config, head.outputs(config, labels));
        let linear = || -> Result<_> {
            let [weight, bias] = [&weight, &bias].map(|(name, shape)| builder.vector(name, shape));
            Ok(LinearHeads { weight: weight?, bias: bias? })
        };
        let parts = match head {
            Head::Simple => Parts::Simple(linear()?),
            Head::Transformer => Parts::Transformer(InterSentence::new(builder)?, linear()?),
            Head::Span => Parts::Span(linear()?),
            Head::Vectors => Parts::Vectors { labels, hidden: config.hidden_size },
        };
        Ok(Self { pooling, parts })
    }

    /// The encoder's rows that the wanted sentences' results depend on.
    pub fn rows_read<'a>(&self, slot: &'a B::Slot) -> &'a B::Sequences {
        match self.parts {
            Parts::Simple(_) | Parts::Vectors { .. } => B::wanted(slot),
            Parts::Transformer(..) | Parts::Span(_) => B::windows(slot),
        }
    }

    pub fn forward(
        &self,
        pass: &Pass<'_, B>,
        hidden: &B::Tensor,
        HeadBuffers { vectors, transformer }: &mut HeadBuffers<B>,
        scores: &mut B::Floats,
    ) -> Result<()> {
        let &Pass { backend, slot, .. } = pass;
        let pool = |vectors: &mut B::Floats| backend.pool(slot, hidden, self.pooling, vectors);
        match &self.parts {
            Parts::Simple(heads) => {
                backend.score(slot, hidden, self.pooling, heads.operands(), scores)
            }
            Parts::Transformer(layers, heads) => {
                pool(vectors)?;
                let rows = layers.forward(pass, vectors, transformer.as_mut().expect(SAME_HEAD))?;
                backend.score(slot, rows, Pooled::Sentences, heads.operands(), scores)
            }
            Parts::Span(heads) => {
                pool(vectors)?;
                backend.score_spans(slot, vectors, heads.operands(), scores)
            }
            Parts::Vectors { .. } => pool(scores),
        }
    }

    pub fn trained(&mut self) -> impl Iterator<Item = Trained<'_, B>> {
        let (layers, heads) = match &mut self.parts {
            Parts::Simple(heads) | Parts::Span(heads) => (None, Some(heads)),
            Parts::Transformer(layers, heads) => (Some(layers), Some(heads)),
            Parts::Vectors { .. } => (None, None),
        };
        let heads = heads.into_iter().flat_map(|LinearHeads { weight, bias }| [weight, bias]);
        heads.filter_map(Vector::trained).chain(layers.into_iter().flat_map(InterSentence::trained))
    }
}

impl<B: Training> Classifier<B> {
    /// Adds to the loss and the parameters' gradients, and writes `hidden`'s if it is wanted.
    pub fn loss_and_backward(
        &mut self,
        pass: &Pass<'_, B>,
        hidden: &B::Tensor,
        buffers: &mut LossBuffers<B>,
        out: Option<&mut B::Tensor>,
    ) -> Result<()> {
        let &Pass { backend, slot, .. } = pass;
        let LossBuffers {
            targets,
            weights,
            loss,
            logit_gradients,
            vectors,
            vector_gradients,
            transformer,
        } = buffers;
        let (targets, weights) = (&*targets, &*weights);
        backend.pool(slot, hidden, self.pooling, vectors)?;
        match &mut self.parts {
            Parts::Simple(heads) => {
                let loss = heads.loss([targets, weights], logit_gradients, loss);
                backend.heads_loss(slot, vectors, loss, vector_gradients)?;
            }
            Parts::Transformer(layers, heads) => {
                let (a, g) = transformer.as_mut().expect(SAME_HEAD);
                backend.pool(
                    slot,
                    layers.forward(pass, vectors, a)?,
                    Pooled::Sentences,
                    vectors,
                )?;
                let loss = heads.loss([targets, weights], logit_gradients, loss);
                backend.heads_loss(slot, vectors, loss, vector_gradients)?;
                backend.pool_backward(slot, vector_gradients, Pooled::Sentences, &mut g.normed)?;
                let gradient = layers.backward(pass, a, g)?;
                backend.pool(slot, gradient, Pooled::Sentences, vector_gradients)?;
            }
            Parts::Span(heads) => {
                let loss = heads.loss([targets, weights], logit_gradients, loss);
                backend.span_loss(slot, vectors, loss, vector_gradients)?;
            }
            &mut Parts::Vectors { labels, hidden } => {
                let loss = CosineLoss { labels, hidden, targets, weights, loss };
                backend.cosine_loss(slot, vectors, loss, vector_gradients)?;
            }
        }
        out.map_or(Ok(()), |out| backend.pool_backward(slot, vector_gradients, self.pooling, out))
    }
}

impl<B: Backend> LinearHeads<B> {
    fn operands(&self) -> Heads<'_, B> {
        Heads { weight: &self.weight.values, bias: &self.bias.values }
    }

    fn loss<'a>(
        &'a mut self,
        [targets, weights]: [&'a B::Floats; 2],
        logit_gradients: &'a mut B::Floats,
        loss: &'a mut B::Floats,
    ) -> HeadsLoss<'a, B> {
        let states = self.weight.state.as_mut().zip(self.bias.state.as_mut());
        let (weight, bias) = states.expect("every kind of tuning trains the heads");
        HeadsLoss {
            heads: Heads { weight: &self.weight.values, bias: &self.bias.values },
            targets,
            weights,
            logit_gradients,
            weight_gradient: &mut weight.gradient,
            bias_gradient: &mut bias.gradient,
            loss,
        }
    }
}

impl<B: Backend> HeadBuffers<B> {
    pub fn new(builder: &Builder<'_, B>, head: Head) -> Result<Self> {
        let rows =
            if matches!(head, Head::Simple | Head::Vectors) { 0 } else { builder.sentences() };
        let transformer = || InterSentenceActivations::new(builder, false);
        Ok(Self {
            vectors: builder.zeros(rows * builder.weights.config.hidden_size)?,
            transformer: (head == Head::Transformer).then(transformer).transpose()?,
        })
    }
}

impl<B: Backend> LossBuffers<B> {
    pub fn new(builder: &Builder<'_, B>, head: Head, labels: usize) -> Result<Self> {
        let config = &builder.weights.config;
        let rows = |columns| builder.zeros(builder.sentences() * columns);
        let outputs = if head == Head::Vectors { labels } else { head.outputs(config, labels) };
        let transformer = || -> Result<_> {
            Ok((
                InterSentenceActivations::new(builder, true)?,
                InterSentenceGradients::new(builder)?,
            ))
        };
        Ok(Self {
            targets: rows(outputs)?,
            weights: rows(outputs)?,
            loss: builder.zeros(1)?,
            logit_gradients: rows(outputs)?,
            vectors: rows(config.hidden_size)?,
            vector_gradients: rows(config.hidden_size)?,
            transformer: (head == Head::Transformer).then(transformer).transpose()?,
        })
    }
}
