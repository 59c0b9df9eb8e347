//! Devices, behind one trait of fused operations. Holds all of goalsum's `unsafe`.
//!
//! Networks are written once against [`Backend`] and [`Training`]. Every implementation keeps
//! these rules:
//!
//! - An operation touches only the rows that its sequences cover. Rows past them may hold anything,
//!   NaN included, and never reach a result.
//! - Operations neither allocate nor wait for the device; constructors and copies may.
//! - Sums run in a fixed order, so results repeat.
#![allow(unsafe_code)]

mod batch;
pub mod cpu;
pub mod cuda;
mod device;
mod generation;
mod operands;
mod select;
#[cfg(test)]
mod tests;
mod training;
mod workload;

pub use batch::Batch;
pub use device::{Device, DeviceInfo, DeviceOptions, Ordinals, Precision};
pub use generation::{Generation, LOGITS_TAIL};
pub use operands::{
    Activation, Attention, Columns, Dense, Dropout, Embeddings, Epilogue, Heads, LayerTail, Norm,
    OperandPair, Pooled, Pooling, RelativeBias, Shape,
};
pub use select::{Opened, Purpose, open_for, open_with};
pub use training::{
    AdamW, AttentionGradients, CosineLoss, GradientEpilogue, HeadsLoss, Lookup, Optimized, Training,
};
pub use workload::{AttentionShape, DecoderShape, Workload};

use goalsum_base::Result;

/// Inference on one device at one precision.
pub trait Backend: Sized + Send + Sync + 'static {
    /// Activations, row by row, in the backend's precision.
    type Tensor: Send + Sync;
    /// A weight matrix, prepared for GEMMs.
    type Matrix: Send + Sync;
    /// A buffer of f32: biases, tables, scores, master weights and gradients.
    type Floats: Send + Sync;
    /// Sequences of rows, end to end from row 0, with their offsets (`cu_seqlens`) on the device.
    type Sequences: Send + Sync;
    /// The device's copy of one [`Batch`], and the way back for its results.
    type Slot: Send + Sync;

    fn info(&self) -> DeviceInfo;

    /// Room for `rows` rows of `columns`, with unspecified contents.
    fn tensor(&self, rows: usize, columns: usize) -> Result<Self::Tensor>;
    /// Prepares row-major `[outputs, inputs]` weights.
    fn matrix(&self, shape: Shape, weights: &[f32]) -> Result<Self::Matrix>;
    fn floats(&self, values: &[f32]) -> Result<Self::Floats>;
    /// [`Self::floats`] with no copy on the CPU, where the word table is half of a model.
    fn adopt(&self, values: Vec<f32>) -> Result<Self::Floats> {
        self.floats(&values)
    }
    /// A slot for batches of at most `tokens` tokens that yield at most `results` numbers.
    fn slot(&self, tokens: usize, results: usize) -> Result<Self::Slot>;

    /// Waits for all work so far, and copies a buffer to the host.
    fn read(&self, floats: &Self::Floats) -> Result<Vec<f32>>;
    /// Overwrites a tensor's first rows.
    fn write_tensor(&self, values: &[f32], tensor: &mut Self::Tensor) -> Result<()>;
    /// Waits for all work so far, and copies a whole tensor to the host.
    fn read_tensor(&self, tensor: &Self::Tensor) -> Result<Vec<f32>>;

    /// Starts copying a batch, which is not empty, into a slot.
    fn load(&self, batch: &Batch, slot: &mut Self::Slot) -> Result<()>;
    /// The loaded batch's tokens, window by window.
    fn windows(slot: &Self::Slot) -> &Self::Sequences;
    /// [`Self::windows`], for the last layer: an operation may leave out the rows of its output
    /// that are not [`Batch::wanted`].
    fn wanted(slot: &Self::Slot) -> &Self::Sequences {
        Self::windows(slot)
    }
    /// The loaded batch's sentences, a row each, window by window.
    fn sentences(slot: &Self::Slot) -> &Self::Sequences;
    /// Runs `operations`, or replays what they did for an earlier batch of like size in this
    /// slot. So a slot must always be given the same operations on the same buffers.
    fn replay(
        &self,
        slot: &Self::Slot,
        operations: impl FnOnce() -> Result<()> + Send,
    ) -> Result<()>;
    /// Starts copying the first `count` results to the host, behind the work so far.
    /// Until `wait` returns, the caller leaves `results` alone.
    fn download(&self, results: &Self::Floats, count: usize, slot: &mut Self::Slot) -> Result<()>;
    /// Waits for this slot's download alone; work queued for other slots goes on.
    fn wait<'a>(&self, slot: &'a mut Self::Slot) -> Result<&'a [f32]>;

    /// `out = norm(word + position + segment)`. Training also keeps the `sum`.
    fn embed(
        &self,
        slot: &Self::Slot,
        embeddings: Embeddings<'_, Self>,
        sum: Option<&mut Self::Tensor>,
        out: &mut Self::Tensor,
    ) -> Result<()>;

    /// `out = epilogue(input * weight^T)`.
    fn gemm(
        &self,
        rows: &Self::Sequences,
        pair: OperandPair<'_, Self>,
        epilogue: Epilogue<'_, Self>,
        out: &mut Self::Tensor,
    ) -> Result<()>;

    /// `out = dropout(softmax(Q K^T / sqrt(head size) + bias)) V`, for each sequence and head.
    ///
    /// Training also keeps each softmax's `logsumexp`: one number for each query row and head, in
    /// an order and a base that only this backend's `attention_backward` reads.
    fn attention(
        &self,
        attention: Attention<'_, Self>,
        logsumexp: Option<&mut Self::Floats>,
        out: &mut Self::Tensor,
    ) -> Result<()>;

    /// Layer normalisation of each row.
    fn norm(
        &self,
        rows: &Self::Sequences,
        input: &Self::Tensor,
        norm: Norm<'_, Self>,
        out: &mut Self::Tensor,
    ) -> Result<()>;

    /// A layer's tail as one operation, with the result of its GEMMs and norms to the bit. Where
    /// it would gain nothing by that, a device returns `None`, and the caller runs those.
    fn layer_tail(
        &self,
        _rows: &Self::Sequences,
        _tail: LayerTail<'_, Self>,
        _out: &mut Self::Tensor,
    ) -> Option<Result<()>> {
        None
    }

    /// `out = dropout(gelu(input))`, with the tanh approximation of GELU. It is no GEMM's
    /// epilogue, so that the encoder's GEMMs do not pay for it.
    fn tanh_gelu(
        &self,
        rows: &Self::Sequences,
        input: &Self::Tensor,
        dropout: Option<Dropout>,
        out: &mut Self::Tensor,
    ) -> Result<()>;

    /// `vectors[sentence]` is the sentence's pooled rows.
    fn pool(
        &self,
        slot: &Self::Slot,
        hidden: &Self::Tensor,
        pooled: impl Into<Pooled>,
        vectors: &mut Self::Floats,
    ) -> Result<()>;

    /// `out[row] = vectors[row] + positions[the row's place in its sequence]`.
    fn add_positions(
        &self,
        rows: &Self::Sequences,
        vectors: &Self::Floats,
        positions: &Self::Floats,
        out: &mut Self::Tensor,
    ) -> Result<()>;

    /// `scores[sentence, label] = sigmoid(head(pooled rows of the sentence))`.
    fn score(
        &self,
        slot: &Self::Slot,
        hidden: &Self::Tensor,
        pooled: impl Into<Pooled>,
        heads: Heads<'_, Self>,
        scores: &mut Self::Floats,
    ) -> Result<()>;

    /// `scores[sentence, head] = softmax(head(vector))`, over the sentences of each window.
    fn score_spans(
        &self,
        slot: &Self::Slot,
        vectors: &Self::Floats,
        heads: Heads<'_, Self>,
        scores: &mut Self::Floats,
    ) -> Result<()>;
}
