//! The probes of the kernels that go row by row, and of a batch's whole way through a graph.

use goalsum_base::Result;

use super::Results;
use crate::cuda::check::inputs::{DROPOUT, ENTRIES, Inputs};
use crate::{
    Backend, CosineLoss, Embeddings, Epilogue, Heads, HeadsLoss, Lookup, Norm, OperandPair,
    Pooling, Shape, Training,
};

const LABELS: usize = 3;

/// The parameters around a stack of layers.
struct Parameters<B: Backend> {
    tables: [B::Floats; 3],
    norm: [B::Floats; 2],
    heads: [B::Floats; 2],
}

impl<B: Backend> Parameters<B> {
    fn new(x: &Inputs<B>, hidden: usize) -> Result<Self> {
        let table = || x.floats(ENTRIES * hidden);
        let heads = x.weights(Shape { outputs: LABELS, inputs: hidden });
        Ok(Self {
            tables: [table()?, table()?, table()?],
            norm: [x.floats(hidden)?, x.floats(hidden)?],
            heads: [x.backend.adopt(heads)?, x.floats(LABELS)?],
        })
    }

    fn embeddings(&self) -> Embeddings<'_, B> {
        let [words, positions, segments] = &self.tables;
        Embeddings {
            words,
            positions,
            first_position: 2,
            segments: Some(segments),
            norm: self.norm(),
        }
    }

    fn norm(&self) -> Norm<'_, B> {
        Norm { scale: &self.norm[0], shift: &self.norm[1], epsilon: 1e-5 }
    }

    fn heads(&self) -> Heads<'_, B> {
        Heads { weight: &self.heads[0], bias: &self.heads[1] }
    }
}

pub fn forward<B: Backend>(x: &Inputs<B>, hidden: usize) -> Results {
    let (backend, slot, p) = (x.backend, &x.slot, Parameters::new(x, hidden)?);
    let (input, vectors) = (x.tensor(hidden)?, x.floats(x.sentences * hidden)?);
    let [embedded, normed, activated] =
        &mut [x.output(hidden)?, x.output(hidden)?, x.output(hidden)?];
    backend.embed(slot, p.embeddings(), None, embedded)?;
    backend.norm(x.rows(), &input, p.norm(), normed)?;
    backend.tanh_gelu(x.rows(), &input, None, activated)?;

    let by_sentence = |columns| x.output_floats(x.sentences * columns);
    let [pooled, scores, spans] =
        &mut [by_sentence(hidden)?, by_sentence(LABELS)?, by_sentence(LABELS)?];
    let placed = &mut x.filled(hidden, &vec![f32::NAN; x.sentences * hidden])?;
    backend.pool(slot, &input, Pooling::Mean, pooled)?;
    backend.add_positions(B::sentences(slot), &vectors, &p.tables[1], placed)?;
    backend.score(slot, &input, Pooling::Mean, p.heads(), scores)?;
    backend.score_spans(slot, &vectors, p.heads(), spans)?;
    x.read(&[embedded, normed, activated, placed], &[pooled, scores, spans])
}

/// Kernels that wait for each other in a graph, and the copy of their results on its own stream.
pub fn graph<B: Backend>(x: &mut Inputs<B>, hidden: usize) -> Results {
    let (backend, p) = (x.backend, Parameters::new(x, hidden)?);
    let weight = &x.matrix(Shape { outputs: hidden, inputs: hidden })?;
    let (mut first, mut second) = (x.output(hidden)?, x.output(hidden)?);
    let (mut scores, slot) = (x.output_floats(x.sentences * LABELS)?, &x.slot);
    backend.replay(slot, || {
        let rows = B::windows(slot);
        backend.embed(slot, p.embeddings(), None, &mut first)?;
        backend.gemm(
            rows,
            OperandPair { input: &first, weight },
            Epilogue::default(),
            &mut second,
        )?;
        backend.norm(rows, &second, p.norm(), &mut first)?;
        backend.score(slot, &first, Pooling::Mean, p.heads(), &mut scores)
    })?;
    backend.download(&scores, x.sentences * LABELS, &mut x.slot)?;
    Ok(vec![backend.wait(&mut x.slot)?.to_vec(), backend.read_tensor(&first)?])
}

pub fn backward<B: Training>(x: &Inputs<B>, hidden: usize) -> Results {
    let (backend, slot, rows, p) = (x.backend, &x.slot, x.rows(), Parameters::new(x, hidden)?);
    let (input, gradient) = (x.tensor(hidden)?, x.tensor(hidden)?);
    let [dropped, d_norm, d_pool] = &mut [x.output(hidden)?, x.output(hidden)?, x.output(hidden)?];
    let [sum, d_gelu] = &mut [x.tensor(hidden)?, x.tensor(hidden)?];
    let [d_bias, d_scale, d_shift] = &mut [x.floats(hidden)?, x.floats(hidden)?, x.floats(hidden)?];
    let d_table = &mut x.floats(ENTRIES * hidden)?;
    backend.dropout_copy(rows, DROPOUT, &input, dropped)?;
    backend.add(rows, &input, sum)?;
    backend.tanh_gelu_backward(rows, &input, Some(DROPOUT), d_gelu)?;
    backend.bias_gradient(rows, &gradient, d_bias)?;
    backend.norm_backward(rows, &input, p.norm(), &gradient, Some((d_scale, d_shift)), d_norm)?;
    backend.table_gradient(slot, Lookup::Word, &gradient, d_table)?;
    let d_vectors = x.floats(x.sentences * hidden)?;
    backend.pool_backward(slot, &d_vectors, Pooling::Mean, d_pool)?;
    x.read(&[dropped, sum, d_gelu, d_norm, d_pool], &[d_bias, d_scale, d_shift, d_table])
}

pub fn losses<B: Training>(x: &Inputs<B>, hidden: usize) -> Results {
    let (p, cells) = (Parameters::new(x, hidden)?, x.sentences * LABELS);
    let (vectors, [targets, weights]) =
        (x.floats(x.sentences * hidden)?, &[x.shares(cells)?, x.shares(cells)?]);
    let mut results = Vec::new();
    for heads_loss in [B::heads_loss, B::span_loss] {
        let [d_weight, d_bias, loss] =
            &mut [x.floats(LABELS * hidden)?, x.floats(LABELS)?, x.shares(1)?];
        let d_vectors = &mut x.output_floats(x.sentences * hidden)?;
        let operands = HeadsLoss {
            heads: p.heads(),
            targets,
            weights,
            logit_gradients: &mut x.output_floats(cells)?,
            weight_gradient: d_weight,
            bias_gradient: d_bias,
            loss,
        };
        heads_loss(x.backend, &x.slot, &vectors, operands, d_vectors)?;
        results.extend(x.read(&[], &[d_weight, d_bias, loss, d_vectors])?);
    }
    let [loss, d_vectors] = &mut [x.shares(1)?, x.output_floats(x.sentences * hidden)?];
    let operands = CosineLoss { labels: LABELS, hidden, targets, weights, loss };
    x.backend.cosine_loss(&x.slot, &vectors, operands, d_vectors)?;
    results.extend(x.read(&[], &[loss, d_vectors])?);
    Ok(results)
}
