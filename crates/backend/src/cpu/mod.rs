//! The CPU backend: a pool of threads, and vector instructions picked at run time.
//! Imports the backend traits and the crate's errors.
//!
//! No result depends on the number of threads, or on a window's neighbours in its batch.

mod adamw;
mod attention;
mod blocks;
mod cosine;
mod embedding;
mod gemm;
mod generation;
mod heads;
mod int8;
mod math;
mod matrix;
mod memory;
mod microkernel;
mod norm;
mod panels;
mod pooling;
mod rows;
mod tail;
mod training;

use std::num::NonZeroUsize;
use std::sync::Mutex;

pub use gemm::add_gemm;
use matrix::{Format, Matrix};
use memory::{Aligned, Tensor};
use rows::Sequences;

use super::{
    Attention, Backend, Batch, DeviceInfo, Dropout, Embeddings, Epilogue, Heads, LayerTail, Norm,
    OperandPair, Pooled, Precision, Shape,
};
use goalsum_base::{Error, Result};

/// Enough rows to use each weight many times, and few enough for activations to stay in cache.
const BATCH_TOKENS_PER_THREAD: usize = 512;
const MAX_BATCH_TOKENS: usize = 8192;

/// The host's cores as a device.
pub struct Cpu {
    pool: rayon::ThreadPool,
    format: Format,
    /// Why `auto` took no GPU.
    pub(super) fallback: Option<String>,
    /// Memory that `sum_over_rows` keeps between calls.
    partial_sums: Mutex<Vec<f32>>,
}

/// A batch, and its results.
pub struct Slot {
    ids: Vec<u32>,
    positions: Vec<u32>,
    segments: Vec<u32>,
    windows: Sequences,
    /// The windows again, with only some of their rows wanted.
    wanted: Sequences,
    sentences: Sequences,
    /// The windows again, with a row for each sentence.
    sentence_rows: Sequences,
    results: Vec<f32>,
}

impl Cpu {
    /// For inference in f32, on every core unless `threads` says otherwise.
    pub fn new(threads: Option<NonZeroUsize>) -> Result<Self> {
        let threads = threads.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|index| format!("goalsum-cpu-{index}"))
            .build()
            .map_err(|cause| Error::device(format!("cannot start {threads} threads: {cause}")))?;
        Ok(Self { pool, format: Format::F32, fallback: None, partial_sums: Mutex::default() })
    }

    /// For inference with GEMMs in int8.
    pub fn int8(threads: Option<NonZeroUsize>) -> Result<Self> {
        Ok(Self { format: Format::Int8(int8::Kernel::fastest()), ..Self::new(threads)? })
    }

    /// Also prepares each matrix for gradients, which doubles its size.
    pub fn for_training(threads: Option<NonZeroUsize>) -> Result<Self> {
        Ok(Self { format: Format::F32BothWays, ..Self::new(threads)? })
    }
}

fn instruction_set() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    if rten_simd::isa::Avx512Isa::new().is_some() {
        return "AVX-512";
    } else if rten_simd::isa::Avx2Isa::new().is_some() {
        return "AVX2";
    }
    if cfg!(target_arch = "aarch64") { "NEON" } else { "no vector instructions" }
}

impl Backend for Cpu {
    type Tensor = Tensor;
    type Matrix = Matrix;
    type Floats = Vec<f32>;
    type Sequences = Sequences;
    type Slot = Slot;

    fn info(&self) -> DeviceInfo {
        let threads = self.pool.current_num_threads();
        let plural = if threads == 1 { "" } else { "s" };
        let (precision, instructions) = match self.format {
            Format::Int8(kernel) => (Precision::Int8, kernel.name),
            Format::F32 | Format::F32BothWays => (Precision::F32, instruction_set()),
        };
        DeviceInfo {
            device: "cpu".into(),
            description: format!("{threads} thread{plural}, {instructions}"),
            precision,
            fallback: self.fallback.clone(),
            batch_tokens: (threads * BATCH_TOKENS_PER_THREAD).min(MAX_BATCH_TOKENS),
            batches_in_flight: 1,
        }
    }

    fn tensor(&self, rows: usize, columns: usize) -> Result<Tensor> {
        Ok(Tensor { values: Aligned::zeros(rows * columns), columns })
    }

    fn matrix(&self, shape: Shape, weights: &[f32]) -> Result<Matrix> {
        assert_eq!(weights.len(), shape.outputs * shape.inputs);
        Ok(Matrix::new(self.format, shape, weights))
    }

    fn floats(&self, values: &[f32]) -> Result<Vec<f32>> {
        Ok(values.to_vec())
    }

    fn adopt(&self, values: Vec<f32>) -> Result<Vec<f32>> {
        Ok(values)
    }

    fn slot(&self, tokens: usize, results: usize) -> Result<Slot> {
        let sequences = || Sequences::with_capacity(tokens);
        Ok(Slot {
            ids: Vec::with_capacity(tokens),
            positions: Vec::with_capacity(tokens),
            segments: Vec::with_capacity(tokens),
            windows: sequences(),
            wanted: sequences(),
            sentences: sequences(),
            sentence_rows: sequences(),
            results: Vec::with_capacity(results),
        })
    }

    fn read(&self, floats: &Vec<f32>) -> Result<Vec<f32>> {
        Ok(floats.clone())
    }

    fn write_tensor(&self, values: &[f32], tensor: &mut Tensor) -> Result<()> {
        tensor.values[..values.len()].copy_from_slice(values);
        Ok(())
    }

    fn read_tensor(&self, tensor: &Tensor) -> Result<Vec<f32>> {
        Ok(tensor.values.to_vec())
    }

    fn load(&self, batch: &Batch, slot: &mut Slot) -> Result<()> {
        slot.ids.clone_from(&batch.ids);
        slot.positions.clone_from(&batch.positions);
        slot.segments.clone_from(&batch.segments);
        slot.windows.offsets.clone_from(&batch.window_offsets);
        slot.wanted.offsets.clone_from(&batch.window_offsets);
        slot.wanted.wanted.clone_from(&batch.wanted);
        slot.sentences.offsets.clone_from(&batch.sentence_offsets);
        slot.sentence_rows.offsets.clear();
        slot.sentence_rows.offsets.extend(batch.window_sentence_offsets());
        Ok(())
    }

    fn windows(slot: &Slot) -> &Sequences {
        &slot.windows
    }

    fn wanted(slot: &Slot) -> &Sequences {
        &slot.wanted
    }

    fn sentences(slot: &Slot) -> &Sequences {
        &slot.sentence_rows
    }

    /// Entering the pool once for all operations spares each of them two thread wake-ups.
    fn replay(&self, _: &Slot, operations: impl FnOnce() -> Result<()> + Send) -> Result<()> {
        self.pool.install(operations)
    }

    fn download(&self, results: &Vec<f32>, count: usize, slot: &mut Slot) -> Result<()> {
        results[..count].clone_into(&mut slot.results);
        Ok(())
    }

    fn wait<'a>(&self, slot: &'a mut Slot) -> Result<&'a [f32]> {
        Ok(&slot.results)
    }

    fn embed(
        &self,
        slot: &Slot,
        embeddings: Embeddings<'_, Self>,
        sum: Option<&mut Tensor>,
        out: &mut Tensor,
    ) -> Result<()> {
        self.look_up(slot, &embeddings, sum, out);
        Ok(())
    }

    fn gemm(
        &self,
        rows: &Sequences,
        pair: OperandPair<'_, Self>,
        epilogue: Epilogue<'_, Self>,
        out: &mut Tensor,
    ) -> Result<()> {
        self.forward_gemm(rows.rows(), pair, epilogue, out);
        Ok(())
    }

    fn attention(
        &self,
        attention: Attention<'_, Self>,
        logsumexp: Option<&mut Vec<f32>>,
        out: &mut Tensor,
    ) -> Result<()> {
        self.attend(&attention, logsumexp, out);
        Ok(())
    }

    fn norm(
        &self,
        rows: &Sequences,
        input: &Tensor,
        norm: Norm<'_, Self>,
        out: &mut Tensor,
    ) -> Result<()> {
        self.each_row(rows.rows(), out, |row, out| norm::normalize(input.row(row), &norm, out));
        Ok(())
    }

    fn layer_tail(
        &self,
        rows: &Sequences,
        tail: LayerTail<'_, Self>,
        out: &mut Tensor,
    ) -> Option<Result<()>> {
        self.gains_by_fusing(rows).then(|| self.run_tail(rows, &tail, out)).map(Ok)
    }

    fn tanh_gelu(
        &self,
        rows: &Sequences,
        input: &Tensor,
        dropout: Option<Dropout>,
        out: &mut Tensor,
    ) -> Result<()> {
        self.each_row(rows.rows(), out, |row, out| {
            rows::tanh_gelu(input.row(row), out);
            dropout.into_iter().for_each(|mask| rows::drop_out(mask, row * out.len(), out));
        });
        Ok(())
    }

    fn pool(
        &self,
        slot: &Slot,
        hidden: &Tensor,
        pooled: impl Into<Pooled>,
        vectors: &mut Vec<f32>,
    ) -> Result<()> {
        let (vectors, pooled) =
            (&mut vectors[..slot.sentences.count() * hidden.columns], pooled.into());
        for (sentence, vector) in vectors.chunks_mut(hidden.columns).enumerate() {
            pooling::mean(hidden, slot.pooled_rows(sentence, pooled), vector);
        }
        Ok(())
    }

    fn add_positions(
        &self,
        rows: &Sequences,
        vectors: &Vec<f32>,
        positions: &Vec<f32>,
        out: &mut Tensor,
    ) -> Result<()> {
        for sequence in rows.iter() {
            let values = sequence.start * out.columns..sequence.end * out.columns;
            out.values[values.clone()].copy_from_slice(&vectors[values.clone()]);
            math::add(&positions[..values.len()], &mut out.values[values]);
        }
        Ok(())
    }

    fn score(
        &self,
        slot: &Slot,
        hidden: &Tensor,
        pooled: impl Into<Pooled>,
        heads: Heads<'_, Self>,
        scores: &mut Vec<f32>,
    ) -> Result<()> {
        self.score_sentences(slot, hidden, pooled.into(), &heads, scores);
        Ok(())
    }

    fn score_spans(
        &self,
        slot: &Slot,
        vectors: &Vec<f32>,
        heads: Heads<'_, Self>,
        scores: &mut Vec<f32>,
    ) -> Result<()> {
        heads::log_softmax(&slot.sentence_rows, vectors, &heads, scores);
        let scores = &mut scores[..slot.sentences.count() * heads.bias.len()];
        scores.iter_mut().for_each(|score| *score = score.exp());
        Ok(())
    }
}
