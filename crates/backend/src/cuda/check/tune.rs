//! Times the tiles that give the same bits, on batches from the GPU's largest down by halves.

use std::time::{Duration, Instant};

use goalsum_base::Result;

use super::compare::Alike;
use super::inputs::packed_attention;
use crate::cuda::gpu::failed;
use crate::cuda::graph::Graph;
use crate::cuda::memory::Buffer;
use crate::cuda::slot::Sequences;
use crate::cuda::{Choice, Cuda, Operation, Pass};
use crate::{Backend, Batch, Epilogue, GradientEpilogue, OperandPair, Shape, Training};

/// No timing starts after this. The largest batches come first, since they matter most, and a size
/// that is left out takes the choice of the nearest.
const BUDGET: Duration = Duration::from_millis(1500);
const FEWEST_ROWS: usize = 64;
const SEQUENCE_ROWS: usize = 256;
/// A shorter launch is timed several times over in one graph, so that the host's part is small.
const SHORT: Duration = Duration::from_micros(250);
const SHORT_REPEATS: u32 = 8;
/// A time is the best of this many rounds, or of as many as start within the limit.
const ROUNDS: usize = 3;
const ROUNDS_TIME: Duration = Duration::from_millis(5);

type Launch = dyn FnMut(&Cuda, &Sequences) -> Result<()>;

pub fn fastest(cuda: &mut Cuda, alike: &Alike, begin: &mut dyn FnMut(&str)) -> Result<Vec<Choice>> {
    let (start, mut choices) = (Instant::now(), Vec::new());
    let most = cuda.info().batch_tokens;
    let mut slot = cuda.slot(most, 1)?;
    for rows in (0..).map(|halvings| most >> halvings).take_while(|&rows| rows >= FEWEST_ROWS) {
        let mut batch = Batch::default();
        vec![0; rows].chunks(SEQUENCE_ROWS).for_each(|sequence| batch.push_window([sequence]));
        cuda.load(&batch, &mut slot)?;
        for (&operation, tiles) in alike.iter().take_while(|_| start.elapsed() < BUDGET) {
            let (mut launch, mut times) = (launcher(cuda, operation, rows)?, Vec::new());
            for &tile in tiles {
                begin(&format!("timing {operation}, {tile} tile"));
                cuda.only_tile = Some(tile);
                times.push((tile, time(cuda, &mut || launch(cuda, &slot.windows))?));
            }
            let best = times.into_iter().min_by_key(|&(_, time)| time);
            choices.extend(best.map(|(tile, _)| Choice { operation, rows, tile }));
        }
    }
    choices.sort_by_key(|choice| (choice.operation, choice.rows));
    Ok(choices)
}

/// No kernel's path depends on its numbers, so the buffers stay as they come.
fn launcher(cuda: &Cuda, operation: Operation, rows: usize) -> Result<Box<Launch>> {
    let (pass, Shape { outputs, inputs }) = match operation {
        Operation::Gemm { pass, shape } => (pass, shape),
        Operation::Attention { heads, head_size } => {
            let qkv = cuda.tensor(rows, 3 * heads * head_size)?;
            let mut out = cuda.tensor(rows, heads * head_size)?;
            return Ok(Box::new(move |cuda, rows| {
                cuda.attention(packed_attention(heads, head_size, rows, &qkv), None, &mut out)
            }));
        }
    };
    let (mut x, mut y) = (cuda.tensor(rows, inputs)?, cuda.tensor(rows, outputs)?);
    if pass == Pass::WeightGradient {
        let mut gradient = Buffer::new(&cuda.gpu, outputs * inputs)?;
        return Ok(Box::new(move |cuda, rows| cuda.weight_gradient(rows, &y, &x, &mut gradient)));
    }
    let weight = cuda.tensor(outputs, inputs)?;
    Ok(Box::new(move |cuda, rows| {
        let pair = |input| OperandPair { input, weight: &weight };
        match pass {
            Pass::Forward => cuda.gemm(rows, pair(&x), Epilogue::default(), &mut y),
            _ => cuda.input_gradient(rows, pair(&y), GradientEpilogue::default(), &mut x),
        }
    }))
}

fn time(cuda: &Cuda, launch: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
    let stream = &cuda.gpu.compute;
    let mut best_of = |repeats| -> Result<Duration> {
        let graph = Graph::capture(stream, || (0..repeats).try_for_each(|_| launch()))?;
        let (start, mut best) = (Instant::now(), Duration::MAX);
        for _ in (0..ROUNDS).take_while(|&round| round == 0 || start.elapsed() < ROUNDS_TIME) {
            let round = Instant::now();
            graph.launch()?;
            stream.synchronize().map_err(failed)?;
            best = best.min(round.elapsed());
        }
        Ok(best / repeats)
    };
    let once = best_of(1)?;
    if once < SHORT { best_of(SHORT_REPEATS) } else { Ok(once) }
}
