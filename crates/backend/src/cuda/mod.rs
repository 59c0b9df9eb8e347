//! The CUDA backend: launches the kernels of `kernels/` through a driver found at run time.
//! Imports the backend traits, and for its check the CPU backend.
//!
//! Operations queue on one stream and return at once, so one thread at a time runs them.

mod adamw;
mod arguments;
mod attention;
pub mod check;
mod gemm;
mod generation;
mod gpu;
mod graph;
mod heads;
mod kernels;
mod memory;
mod module;
mod rows;
mod settings;
mod slot;
mod tiles;
mod training;

#[cfg(test)]
pub use arguments::layout_assertions;
use arguments::{EmbedArguments, Pointer, PositionsArguments};
pub(crate) use gpu::device_count;
use gpu::{Gpu, failed};
use kernels::{Backward, Forward};
use memory::{Buffer, Tensor};
use module::Module;
pub use module::embedded_kernels;
pub use settings::{KernelSet, Settings};
use slot::{Sequences, Slot};
pub use tiles::{Choice, Operation, Pass, Tile};

use super::{
    Attention, Backend, Batch, DeviceInfo, Dropout, Embeddings, Epilogue, Heads, Norm, OperandPair,
    Pooled, Precision, Shape,
};
use goalsum_base::Result;

/// One large tile of rows for each multiprocessor, so that every GEMM fills whole waves.
const BATCH_TOKENS_PER_MULTIPROCESSOR: usize = 128;
const MIN_BATCH_TOKENS: usize = 512;

/// One GPU at one precision.
pub struct Cuda {
    gpu: Gpu,
    precision: Precision,
    set: KernelSet,
    tiles: Vec<Choice>,
    only_tile: Option<Tile>,
    kernels: Box<Forward>,
    backward: Option<Box<Backward>>,
}

impl Cuda {
    /// For inference, in f16 or bf16.
    pub fn new(settings: &Settings, precision: Precision) -> Result<Self> {
        Ok(Self::open(settings, precision)?.0)
    }

    /// For training, in bf16.
    pub fn for_training(settings: &Settings) -> Result<Self> {
        let (cuda, module) = Self::open(settings, Precision::Bf16)?;
        Ok(Self { backward: Some(Box::new(Backward::load(&cuda.gpu, &module)?)), ..cuda })
    }

    fn open(settings: &Settings, precision: Precision) -> Result<(Self, Module)> {
        let gpu = Gpu::open(settings.ordinal)?;
        let module = Module::load(&gpu, settings, precision)?;
        let kernels = Box::new(Forward::load(&module)?);
        let Settings { set, tiles, only_tile, .. } = settings.clone();
        Ok((Self { gpu, precision, set, tiles, only_tile, kernels, backward: None }, module))
    }

    fn backward(&self) -> &Backward {
        self.backward.as_ref().expect("the backend was opened for training")
    }
}

impl Backend for Cuda {
    type Tensor = Tensor;
    type Matrix = Tensor;
    type Floats = Buffer<f32>;
    type Sequences = Sequences;
    type Slot = Slot;

    fn info(&self) -> DeviceInfo {
        let batch_tokens = self.gpu.multiprocessors * BATCH_TOKENS_PER_MULTIPROCESSOR;
        DeviceInfo {
            device: format!("cuda:{}", self.gpu.context().ordinal()),
            description: format!("{}, {} kernels", self.gpu.properties.name, self.set),
            precision: self.precision,
            fallback: None,
            batch_tokens: batch_tokens.max(MIN_BATCH_TOKENS),
            batches_in_flight: 2,
        }
    }

    fn tensor(&self, rows: usize, columns: usize) -> Result<Tensor> {
        Tensor::new(&self.gpu, rows, columns)
    }

    fn matrix(&self, shape: Shape, weights: &[f32]) -> Result<Tensor> {
        assert_eq!(weights.len(), shape.outputs * shape.inputs);
        let mut matrix = self.tensor(shape.outputs, shape.inputs)?;
        matrix.write(weights, self.precision)?;
        Ok(matrix)
    }

    fn floats(&self, values: &[f32]) -> Result<Buffer<f32>> {
        let mut floats = Buffer::new(&self.gpu, values.len())?;
        floats.write(values)?;
        Ok(floats)
    }

    fn slot(&self, tokens: usize, results: usize) -> Result<Slot> {
        Slot::new(&self.gpu, tokens, results, self.backward.is_some())
    }

    fn read(&self, floats: &Buffer<f32>) -> Result<Vec<f32>> {
        floats.read()
    }

    fn write_tensor(&self, values: &[f32], tensor: &mut Tensor) -> Result<()> {
        tensor.write(values, self.precision)
    }

    fn read_tensor(&self, tensor: &Tensor) -> Result<Vec<f32>> {
        tensor.read(self.precision)
    }

    fn load(&self, batch: &Batch, slot: &mut Slot) -> Result<()> {
        slot.load(&self.gpu, batch).map_err(failed)
    }

    fn windows(slot: &Slot) -> &Sequences {
        &slot.windows
    }

    fn sentences(slot: &Slot) -> &Sequences {
        &slot.sentence_rows
    }

    /// Training captures nothing: its dropout keys and its splits change from batch to batch.
    fn replay(&self, slot: &Slot, operations: impl FnOnce() -> Result<()> + Send) -> Result<()> {
        if self.backward.is_some() { operations() } else { slot.replay(&self.gpu, operations) }
    }

    fn download(&self, results: &Buffer<f32>, count: usize, slot: &mut Slot) -> Result<()> {
        slot.download(&self.gpu, results, count).map_err(failed)
    }

    fn wait<'a>(&self, slot: &'a mut Slot) -> Result<&'a [f32]> {
        slot.wait().map_err(failed)
    }

    fn embed(
        &self,
        slot: &Slot,
        embeddings: Embeddings<'_, Self>,
        sum: Option<&mut Tensor>,
        out: &mut Tensor,
    ) -> Result<()> {
        let (kernel, sequences, columns) = (&self.kernels.embed, &slot.windows, out.columns);
        let Embeddings { words, positions, first_position, segments, norm } = embeddings;
        let positions = positions.pointer().offset(first_position * columns);
        let arguments = EmbedArguments {
            rows: sequences.rows_there(),
            ids: slot.ids(),
            tables: [words.pointer(), positions, segments.map(Buffer::pointer).unwrap_or_default()],
            norm: rows::norm_weights(&norm, columns),
            sum: sum.map_or(Pointer::default(), |sum| sum.shaped(sequences.rows, columns)),
            out: out.shaped(sequences.rows, columns),
            columns: self.row_width(columns)?,
        };
        kernel.launch([kernel.blocks_down(sequences.bucket.rows), 1, 1], &arguments)
    }

    fn gemm(
        &self,
        rows: &Sequences,
        pair: OperandPair<'_, Self>,
        epilogue: Epilogue<'_, Self>,
        out: &mut Tensor,
    ) -> Result<()> {
        self.forward_gemm(rows, pair, epilogue, out)
    }

    fn attention(
        &self,
        attention: Attention<'_, Self>,
        logsumexp: Option<&mut Buffer<f32>>,
        out: &mut Tensor,
    ) -> Result<()> {
        self.attend(&attention, logsumexp.as_deref(), out)
    }

    fn norm(
        &self,
        rows: &Sequences,
        input: &Tensor,
        norm: Norm<'_, Self>,
        out: &mut Tensor,
    ) -> Result<()> {
        let (kernel, arguments) =
            (&self.kernels.norm, self.norm_arguments(rows, input, &norm, out)?);
        kernel.launch([kernel.blocks_down(rows.bucket.rows), 1, 1], &arguments)
    }

    fn tanh_gelu(
        &self,
        rows: &Sequences,
        input: &Tensor,
        dropout: Option<Dropout>,
        out: &mut Tensor,
    ) -> Result<()> {
        Self::elementwise(&self.kernels.tanh_gelu, rows, dropout, input, out)
    }

    fn pool(
        &self,
        slot: &Slot,
        hidden: &Tensor,
        pooled: impl Into<Pooled>,
        vectors: &mut Buffer<f32>,
    ) -> Result<()> {
        self.pool_with(&self.kernels.pool, slot, pooled.into(), hidden, vectors)
    }

    fn add_positions(
        &self,
        rows: &Sequences,
        vectors: &Buffer<f32>,
        positions: &Buffer<f32>,
        out: &mut Tensor,
    ) -> Result<()> {
        let arguments = PositionsArguments {
            offsets: rows.cu_seqlens(),
            vectors: vectors.first(rows.rows * out.columns),
            positions: positions.pointer(),
            out: out.shaped(rows.rows, out.columns),
            columns: self.row_width(out.columns)?,
        };
        self.kernels.add_positions.launch([rows.bucket.sequences, 1, 1], &arguments)
    }

    fn score(
        &self,
        slot: &Slot,
        hidden: &Tensor,
        pooled: impl Into<Pooled>,
        heads: Heads<'_, Self>,
        scores: &mut Buffer<f32>,
    ) -> Result<()> {
        self.sigmoids(slot, hidden, pooled.into(), &heads, scores)
    }

    fn score_spans(
        &self,
        slot: &Slot,
        vectors: &Buffer<f32>,
        heads: Heads<'_, Self>,
        scores: &mut Buffer<f32>,
    ) -> Result<()> {
        self.softmaxes(slot, vectors, &heads, scores)
    }
}
