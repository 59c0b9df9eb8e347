//! The probes of GEMMs, attention, decoding and the optimiser.

use goalsum_base::Result;

use super::Results;
use crate::cuda::check::inputs::{DROPOUT, Inputs, packed_attention};
use crate::cuda::{Operation, Pass};
use crate::{
    Activation, AdamW, Attention, AttentionGradients, AttentionShape, Backend, Columns,
    DecoderShape, Epilogue, Generation, GradientEpilogue, LOGITS_TAIL, OperandPair, Optimized,
    Purpose, RelativeBias, Shape, Training,
};

fn pair<B: Backend>((input, weight): &(B::Tensor, B::Matrix)) -> OperandPair<'_, B> {
    OperandPair { input, weight }
}

/// With every part of the epilogue that the purpose has.
pub fn gemm<B: Backend>(
    x: &Inputs<B>,
    shape: Shape,
    rank: Option<usize>,
    purpose: Purpose,
) -> Results {
    let operands =
        |inputs| -> Result<_> { Ok((x.tensor(inputs)?, x.matrix(Shape { inputs, ..shape })?)) };
    let (main, adapter) = (operands(shape.inputs)?, rank.map(operands).transpose()?);
    let (bias, residual) = (x.floats(shape.outputs)?, x.tensor(shape.outputs)?);
    let (trains, mut out) = (purpose == Purpose::Training, x.output(shape.outputs)?);
    let mut kept = trains.then(|| x.output(shape.outputs)).transpose()?;
    let epilogue = Epilogue {
        adapter: adapter.as_ref().map(pair),
        bias: Some(&bias),
        pre_activation: kept.as_mut(),
        activation: Activation::Gelu,
        dropout: trains.then_some(DROPOUT),
        residual: Some(&residual),
    };
    x.backend.gemm(x.rows(), pair(&main), epilogue, &mut out)?;
    x.read(&kept.iter().chain([&out]).collect::<Vec<_>>(), &[])
}

pub fn input_gradient<B: Training>(x: &Inputs<B>, shape: Shape, rank: Option<usize>) -> Results {
    let operands = |outputs| -> Result<_> {
        let weights = x.weights(Shape { outputs: shape.inputs, inputs: outputs });
        Ok((x.tensor(outputs)?, x.backend.matrix(Shape { outputs, ..shape }, &weights)?))
    };
    let (main, adapter) = (operands(shape.outputs)?, rank.map(operands).transpose()?);
    let (gelu_input, residual) = (x.tensor(shape.inputs)?, x.tensor(shape.inputs)?);
    let mut out = x.output(shape.inputs)?;
    let epilogue = GradientEpilogue {
        adapter: adapter.as_ref().map(pair),
        gelu_input: Some(&gelu_input),
        residual: Some(&residual),
    };
    x.backend.input_gradient(x.rows(), pair(&main), epilogue, &mut out)?;
    x.read(&[&out], &[])
}

pub fn weight_gradient<B: Training>(x: &Inputs<B>, Shape { outputs, inputs }: Shape) -> Results {
    let (gradient, input) = (x.tensor(outputs)?, x.tensor(inputs)?);
    let mut total = x.backend.adopt(x.values(outputs * inputs, 16.0))?;
    x.backend.weight_gradient(x.rows(), &gradient, &input, &mut total)?;
    x.read(&[], &[&total])
}

pub const ORDER: Shape = Shape { outputs: 136, inputs: 136 };

/// The other probes' sums are exact in f32, so any order gives their bits. Here the first of K adds
/// 2^20 and the last takes it away, so every addition between them rounds, and the result shows how.
pub fn order<B: Training>(x: &Inputs<B>, pass: Pass) -> Results {
    let (backend, side) = (x.backend, ORDER.inputs);
    let operand = |rows: usize, is_k_major: bool, last: f32| {
        let values =
            x.values(rows * side, 1.0).into_iter().enumerate().map(
                |(at, value)| match if is_k_major { (at % side, side) } else { (at / side, rows) } {
                    (0, _) => 1024.0,
                    (k, end) if k == end - 1 => last,
                    _ => value,
                },
            );
        values.collect::<Vec<_>>()
    };
    let a = x.filled(side, &operand(x.tokens, pass != Pass::WeightGradient, 1024.0))?;
    if pass == Pass::WeightGradient {
        let b = x.filled(side, &operand(x.tokens, false, -1024.0))?;
        let mut total = x.floats(side * side)?;
        backend.weight_gradient(x.rows(), &a, &b, &mut total)?;
        return x.read(&[], &[&total]);
    }
    let operands = (a, backend.matrix(ORDER, &operand(side, pass == Pass::Forward, -1024.0))?);
    let mut out = x.output(side)?;
    match pass {
        Pass::Forward => backend.gemm(x.rows(), pair(&operands), Epilogue::default(), &mut out),
        _ => backend.input_gradient(x.rows(), pair(&operands), Default::default(), &mut out),
    }?;
    x.read(&[&out], &[])
}

/// For training, with dropout and the backward pass.
pub fn attention<B: Training>(x: &Inputs<B>, shape: AttentionShape, purpose: Purpose) -> Results {
    let AttentionShape { heads, head_size, causal, relative_bias } = shape;
    let (width, trains) = (heads * head_size, purpose == Purpose::Training);
    let table = || relative_bias.then(|| x.floats(RelativeBias::BUCKETS * heads)).transpose();
    let (qkv, bias, mut out) = (x.tensor(3 * width)?, table()?, x.output(width)?);
    let operands = || Attention {
        causal,
        bias: bias.as_ref(),
        dropout: trains.then_some(DROPOUT),
        ..packed_attention(heads, head_size, x.rows(), &qkv)
    };
    let mut logsumexp = x.output_floats(x.tokens * heads)?;
    x.backend.attention(operands(), trains.then_some(&mut logsumexp), &mut out)?;
    if !trains {
        return x.read(&[&out], &[]);
    }
    let (gradient, mut d_qkv, mut d_bias) = (x.tensor(width)?, x.output(3 * width)?, table()?);
    let gradients =
        AttentionGradients { queries: &mut d_qkv, keys_and_values: None, bias: d_bias.as_mut() };
    x.backend.attention_backward(operands(), &logsumexp, &out, &gradient, gradients)?;
    x.read(&[&out, &d_qkv], &Vec::from_iter(&d_bias))
}

fn indices<B: Generation>(x: &Inputs<B>, values: &[u32]) -> Result<B::Indices> {
    let mut indices = x.backend.indices(values.len())?;
    x.backend.write_indices(values, &mut indices).map(|()| indices)
}

fn logits<B: Backend>(x: &Inputs<B>, vocabulary: usize) -> Result<(B::Tensor, usize)> {
    let columns = Operation::narrowed(Shape { outputs: vocabulary, inputs: 0 }).outputs;
    Ok((x.tensor(columns)?, columns))
}

/// Each row fills an entry of the cache, and all attend to the first 37.
pub fn decoding<B: Generation>(x: &Inputs<B>, shape: DecoderShape) -> Results {
    const LISTED: u32 = 37;
    let (width, rows) = (shape.heads * shape.head_size, x.tokens as u32);
    let mut cache = x.backend.cache(x.tokens, shape.heads, shape.head_size)?;
    let (qkv, mut out) = (x.tensor(3 * width)?, x.output(width)?);
    let entries = indices(x, &Vec::from_iter((0..rows).rev()))?;
    let lists = [2 * rows, 2 * rows + LISTED].repeat(x.tokens).into_iter().chain(0..LISTED);
    let lists = indices(x, &Vec::from_iter(lists))?;
    let columns = |first| Columns { tensor: &qkv, first };
    x.backend.append_kv(x.rows(), columns(width), &entries, &mut cache)?;
    x.backend.decode_attention(x.rows(), columns(0), &lists, &cache, &mut out)?;

    let (logits, columns) = logits(x, shape.vocabulary)?;
    let mut copied = x.backend.adopt(vec![0.0; x.tokens * (columns + LOGITS_TAIL)])?;
    x.backend.logits(x.rows(), &logits, &mut copied)?;
    x.read(&[&out], &[&copied])
}

pub fn token_loss<B: Generation>(x: &Inputs<B>, shape: DecoderShape) -> Results {
    let (mut logits, columns) = logits(x, shape.vocabulary)?;
    let targets = Vec::from_iter((0..x.tokens).map(|row| (31 * row % columns) as u32));
    let (targets, mut losses) = (indices(x, &targets)?, x.output_floats(x.tokens)?);
    x.backend.token_loss(x.rows(), &targets, 0.5, &mut logits, &mut losses)?;
    x.read(&[&logits], &[&losses])
}

/// A GEMM then reads the copy of the weights that the step prepared.
pub fn adamw<B: Training>(x: &Inputs<B>) -> Results {
    const SHAPE: Shape = Shape { outputs: 64, inputs: 136 };
    let count = SHAPE.outputs * SHAPE.inputs;
    let [values, gradient, mean] = &mut [x.floats(count)?, x.floats(count)?, x.floats(count)?];
    let (variance, mut matrix) = (&mut x.shares(count)?, x.matrix(SHAPE)?);
    let step = AdamW { beta1: 0.5, beta2: 0.75, epsilon: 0.125, max_norm: 32.0, step: 2 };
    let parameter = Optimized {
        values,
        gradient,
        mean,
        variance,
        matrix: Some(&mut matrix),
        rate: 0.5,
        decay: 0.5,
    };
    let (mut norm, mut out) = (x.output_floats(1)?, x.output(SHAPE.outputs)?);
    x.backend.adamw(step, &mut [parameter], &mut norm)?;
    let operands = (x.tensor(SHAPE.inputs)?, matrix);
    x.backend.gemm(x.rows(), pair(&operands), Epilogue::default(), &mut out)?;
    x.read(&[&out], &[values, gradient, mean, variance, &norm])
}
