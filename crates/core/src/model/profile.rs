//! Where a forward pass spends its time: each operation run by itself on one batch. A real pass
//! may fuse some of them, and so take less than their sum.

use std::time::{Duration, Instant};

use goalsum_backend::{
    self as backend, Activation, Attention, Backend, Batch, DeviceOptions, Embeddings, Epilogue,
    Heads, OperandPair, Purpose, Shape, on_backend,
};
use goalsum_base::Result;
use serde::Serialize;

use super::network::{Bert, Builder, Head, LayerSize, Linear, Pass};
use super::{Model, names, workload};

const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_millis(40);
/// Large enough that a GEMM of this shape runs as fast as the device can.
const CEILING: Shape = Shape { outputs: 3072, inputs: 1024 };

#[derive(Clone, Debug, Serialize)]
pub struct Profile {
    pub operations: Vec<Operation>,
    /// Floating-point operations a second in a large, bare GEMM.
    pub ceiling: f64,
}

/// All of a pass's calls of one operation.
#[derive(Clone, Debug, Serialize)]
pub struct Operation {
    pub name: &'static str,
    pub calls: usize,
    pub seconds: f64,
    /// Of its GEMMs.
    pub flops: f64,
}

impl Model {
    pub fn profile(&self, options: DeviceOptions, batch: &Batch) -> Result<Profile> {
        let mut workload = workload::of_encoder(self.weights(), Head::Simple, []);
        workload.add_linear(CEILING, None);
        on_backend!(backend::open_for(Purpose::Inference, options, &workload)?, |backend| {
            Ok(Profile {
                operations: operations(&backend, self, batch)?,
                ceiling: ceiling(&backend)?,
            })
        })
    }
}

/// In the network's order, so that each reads what a real pass would give it.
fn operations<B: Backend>(backend: &B, model: &Model, batch: &Batch) -> Result<Vec<Operation>> {
    let (weights, config) = (model.weights(), &model.weights().config);
    let builder = Builder::new(backend, weights, batch.tokens());
    let (hidden, layers) = (config.hidden_size, config.num_hidden_layers);
    let mut operations = Vec::new();
    let mut record = |name, calls: usize, flops: usize, run: &mut Call<'_, B>| -> Result<()> {
        let (seconds, flops) = (time(backend, batch, run)? * calls as f64, (flops * calls) as f64);
        operations.push(Operation { name, calls, seconds, flops });
        Ok(())
    };
    let linear = |nth: usize| -> Result<_> {
        let (name, shape) = &names::linears(config, 0)[nth];
        let flops = 2 * batch.tokens() * shape.inputs * shape.outputs;
        Ok((Linear::new(&builder, name, *shape)?, flops, builder.tensor(shape.outputs)?))
    };

    let (bert, size) = (Bert::new(&builder)?, LayerSize::of(config));
    let norm = size.norm(&builder, names::EMBEDDING_NORM)?;
    let (mut input, mut context) = (builder.tensor(hidden)?, builder.tensor(hidden)?);
    record("embeddings", 1, 0, &mut |pass| bert.embed(pass, None, &mut input))?;

    let (project, flops, mut qkv) = linear(0)?;
    record("query, key, value", layers, flops, &mut |pass| {
        project.forward(pass, &input, Epilogue::default(), &mut qkv)
    })?;
    let bias = names::relative_bias(config).map(|(name, shape)| builder.vector(name, &shape));
    let bias = bias.transpose()?;
    let squares = batch.window_offsets.windows(2).map(|ends| ((ends[1] - ends[0]) as usize).pow(2));
    record("attention", layers, 4 * hidden * squares.sum::<usize>(), &mut |pass| {
        let bias = bias.as_ref().map(|table| &table.values);
        backend.attention(Attention { bias, ..size.heads.operands(pass, &qkv) }, None, &mut context)
    })?;
    let residual = || Epilogue { residual: Some(&input), ..Default::default() };
    let (output, flops, mut sum) = linear(1)?;
    record("attention output", layers, flops, &mut |pass| {
        output.forward(pass, &context, residual(), &mut sum)
    })?;
    record("norm", 2 * layers, 0, &mut |pass| norm.forward(pass, &sum, &mut context))?;

    let gelu = || Epilogue { activation: Activation::Gelu, ..Default::default() };
    let (ffn_up, flops, mut intermediate) = linear(2)?;
    record("FFN up, GELU", layers, flops, &mut |pass| {
        ffn_up.forward(pass, &context, gelu(), &mut intermediate)
    })?;
    let (ffn_down, flops, mut sum) = linear(3)?;
    record("FFN down", layers, flops, &mut |pass| {
        ffn_down.forward(pass, &intermediate, residual(), &mut sum)
    })?;

    let labels = model.manifest.labels.count() + model.manifest.details().count();
    let pooling = model.manifest.pooling;
    // Linear heads stand in for any method's; their time does not depend on their values.
    let (weight, bias) = (&builder.zeros(labels * hidden)?, &builder.zeros(labels)?);
    let mut scores = builder.zeros(builder.sentences() * labels)?;
    record("pooling, heads", 1, 2 * batch.sentences() * labels * hidden, &mut |pass| {
        backend.score(pass.slot, &context, pooling, Heads { weight, bias }, &mut scores)
    })?;
    Ok(operations)
}

fn ceiling<B: Backend>(backend: &B) -> Result<f64> {
    let mut batch = Batch::default();
    while batch.tokens() < backend.info().batch_tokens {
        batch.push_window([[0; 128]]);
    }
    // Random, since a GPU multiplies zeros on less power, and so at a higher clock.
    let mut random = fastrand::Rng::with_seed(0);
    let mut draw = |count| (0..count).map(|_| random.f32() - 0.5).collect::<Vec<_>>();
    let weight = &backend.matrix(CEILING, &draw(CEILING.outputs * CEILING.inputs))?;
    let table = &backend.floats(&draw(128 * CEILING.inputs))?;
    let row = &backend.floats(&draw(CEILING.inputs))?;
    let mut input = backend.tensor(batch.tokens(), CEILING.inputs)?;
    let mut out = backend.tensor(batch.tokens(), CEILING.outputs)?;
    let mut slot = backend.slot(batch.tokens(), 1)?;
    backend.load(&batch, &mut slot)?;
    let norm = backend::Norm { scale: row, shift: row, epsilon: 1e-5 };
    let tables = Embeddings {
        words: table,
        positions: table,
        first_position: 0,
        segments: Some(table),
        norm,
    };
    backend.embed(&slot, tables, None, &mut input)?;
    let seconds = time(backend, &batch, &mut |pass| {
        let pair = OperandPair { input: &input, weight };
        backend.gemm(B::windows(pass.slot), pair, Epilogue::default(), &mut out)
    })?;
    Ok((2 * batch.tokens() * CEILING.outputs * CEILING.inputs) as f64 / seconds)
}

type Call<'a, B> = dyn FnMut(&Pass<'_, B>) -> Result<()> + Send + 'a;

/// Seconds a call, in the best of several rounds.
fn time<B: Backend>(backend: &B, batch: &Batch, run: &mut Call<'_, B>) -> Result<f64> {
    let (mut slot, fence) = (backend.slot(batch.tokens(), 1)?, backend.floats(&[0.0])?);
    backend.load(batch, &mut slot)?;
    let pass = Pass::new(backend, &slot, None);
    let mut round = |calls: u32| -> Result<f64> {
        let start = Instant::now();
        (0..calls).try_for_each(|_| backend.replay(&slot, || run(&pass)))?;
        backend.read(&fence)?;
        Ok(start.elapsed().as_secs_f64() / f64::from(calls))
    };
    round(1)?;
    let calls = (ROUND.as_secs_f64() / round(1)?).clamp(1.0, 1000.0) as u32;
    (0..ROUNDS).try_fold(f64::INFINITY, |best, _| Ok(best.min(round(calls)?)))
}
