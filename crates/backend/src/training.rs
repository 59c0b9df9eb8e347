//! The backward operations and the optimiser.
//!
//! A gradient for a parameter is added to its buffer, so micro-batches accumulate until
//! [`Training::adamw`] uses and clears it. A gradient for an activation overwrites its tensor.

use goalsum_base::Result;

use super::{Attention, Backend, Dropout, Heads, Norm, OperandPair, Pooled};

/// What becomes of an input gradient: `out = residual + (GEMM + adapter) * gelu'(gelu_input)`.
pub struct GradientEpilogue<'a, B: Backend> {
    /// A second, low-rank GEMM into the same accumulators, also without a transpose.
    pub adapter: Option<OperandPair<'a, B>>,
    pub gelu_input: Option<&'a B::Tensor>,
    pub residual: Option<&'a B::Tensor>,
}

impl<B: Backend> Default for GradientEpilogue<'_, B> {
    fn default() -> Self {
        Self { adapter: None, gelu_input: None, residual: None }
    }
}

/// Where attention's gradients go, each in the columns that its input has.
pub struct AttentionGradients<'a, B: Backend> {
    pub queries: &'a mut B::Tensor,
    /// `None` if they are packed with the queries.
    pub keys_and_values: Option<&'a mut B::Tensor>,
    /// Of the relative bias's table, if it is trained.
    pub bias: Option<&'a mut B::Floats>,
}

/// Which of a batch's id lists indexes a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    Word,
    /// `first` is the entry of position 0.
    Position {
        first: usize,
    },
    Segment,
}

/// The heads with their loss, which is a weighted sum of cross-entropies.
pub struct HeadsLoss<'a, B: Backend> {
    pub heads: Heads<'a, B>,
    /// `[sentences, labels]`, each from 0 to 1.
    pub targets: &'a B::Floats,
    /// `[sentences, labels]`; 0 where a label is unknown.
    pub weights: &'a B::Floats,
    /// Scratch, `[sentences, labels]`.
    pub logit_gradients: &'a mut B::Floats,
    pub weight_gradient: &'a mut B::Floats,
    pub bias_gradient: &'a mut B::Floats,
    /// One number, to which the loss is added.
    pub loss: &'a mut B::Floats,
}

/// `sum(weight * (cosine(sentence, query) - target)^2)`. The batch's first `labels` sentences are
/// the queries, and their rows of `targets` and `weights` are not read.
pub struct CosineLoss<'a, B: Backend> {
    pub labels: usize,
    pub hidden: usize,
    /// `[sentences, labels]`, as are the weights.
    pub targets: &'a B::Floats,
    pub weights: &'a B::Floats,
    /// One number, to which the loss is added.
    pub loss: &'a mut B::Floats,
}

/// One step of PyTorch's AdamW, after `clip_grad_norm_`.
#[derive(Clone, Copy, Debug)]
pub struct AdamW {
    pub beta1: f32,
    pub beta2: f32,
    pub epsilon: f32,
    /// Gradients are scaled by `min(1, max_norm / (norm + 1e-6))`.
    pub max_norm: f32,
    /// Counted from 1, for the bias correction.
    pub step: u32,
}

/// A parameter as the optimiser sees it: four buffers of one length.
pub struct Optimized<'a, B: Backend> {
    pub values: &'a mut B::Floats,
    pub gradient: &'a mut B::Floats,
    pub mean: &'a mut B::Floats,
    pub variance: &'a mut B::Floats,
    /// The prepared copy of `values`, which the step brings up to date.
    pub matrix: Option<&'a mut B::Matrix>,
    pub rate: f32,
    pub decay: f32,
}

/// Gradients, on an instance that was opened for training.
pub trait Training: Backend {
    /// Waits for all work so far, and overwrites the start of a buffer.
    fn write(&self, values: &[f32], floats: &mut Self::Floats) -> Result<()>;

    /// Applies a dropout mask in place, to an activation or to its gradient.
    fn dropout(
        &self,
        rows: &Self::Sequences,
        mask: Dropout,
        tensor: &mut Self::Tensor,
    ) -> Result<()>;

    /// `out = epilogue(input * weight)`, where `input` is the gradient of a GEMM's result.
    fn input_gradient(
        &self,
        rows: &Self::Sequences,
        pair: OperandPair<'_, Self>,
        epilogue: GradientEpilogue<'_, Self>,
        out: &mut Self::Tensor,
    ) -> Result<()>;

    /// `weight_gradient += gradient^T * input`.
    fn weight_gradient(
        &self,
        rows: &Self::Sequences,
        gradient: &Self::Tensor,
        input: &Self::Tensor,
        weight_gradient: &mut Self::Floats,
    ) -> Result<()>;

    /// `bias_gradient += the sum of gradient's rows`.
    fn bias_gradient(
        &self,
        rows: &Self::Sequences,
        gradient: &Self::Tensor,
        bias_gradient: &mut Self::Floats,
    ) -> Result<()>;

    /// Probabilities are recomputed from `logsumexp`.
    fn attention_backward(
        &self,
        attention: Attention<'_, Self>,
        logsumexp: &Self::Floats,
        output: &Self::Tensor,
        gradient: &Self::Tensor,
        out: AttentionGradients<'_, Self>,
    ) -> Result<()>;

    /// Turns `gradient` from that of [`Backend::tanh_gelu`]'s result into that of its `input`.
    fn tanh_gelu_backward(
        &self,
        rows: &Self::Sequences,
        input: &Self::Tensor,
        dropout: Option<Dropout>,
        gradient: &mut Self::Tensor,
    ) -> Result<()>;

    /// `out += input`.
    fn add(
        &self,
        rows: &Self::Sequences,
        input: &Self::Tensor,
        out: &mut Self::Tensor,
    ) -> Result<()>;

    /// The gradient of a norm's `input`; and of its scale and shift, if they are trained.
    fn norm_backward(
        &self,
        rows: &Self::Sequences,
        input: &Self::Tensor,
        norm: Norm<'_, Self>,
        gradient: &Self::Tensor,
        scale_and_shift_gradients: Option<(&mut Self::Floats, &mut Self::Floats)>,
        out: &mut Self::Tensor,
    ) -> Result<()>;

    /// `out = dropout(input)`: the gradient of a branch, beside that of its residual.
    fn dropout_copy(
        &self,
        rows: &Self::Sequences,
        mask: Dropout,
        input: &Self::Tensor,
        out: &mut Self::Tensor,
    ) -> Result<()>;

    /// Adds each token's row of `gradient` to the table entry that it looked up.
    fn table_gradient(
        &self,
        slot: &Self::Slot,
        lookup: Lookup,
        gradient: &Self::Tensor,
        table_gradient: &mut Self::Floats,
    ) -> Result<()>;

    /// Spreads each sentence's gradient over its rows, writing every row of the batch.
    fn pool_backward(
        &self,
        slot: &Self::Slot,
        vector_gradients: &Self::Floats,
        pooled: impl Into<Pooled>,
        out: &mut Self::Tensor,
    ) -> Result<()>;

    /// Sigmoid heads forward and backward, over the batch's sentence `vectors`.
    fn heads_loss(
        &self,
        slot: &Self::Slot,
        vectors: &Self::Floats,
        loss: HeadsLoss<'_, Self>,
        vector_gradients: &mut Self::Floats,
    ) -> Result<()>;

    /// [`Self::heads_loss`] for [`Backend::score_spans`]: `-sum(weight * target * ln(score))`.
    fn span_loss(
        &self,
        slot: &Self::Slot,
        vectors: &Self::Floats,
        loss: HeadsLoss<'_, Self>,
        vector_gradients: &mut Self::Floats,
    ) -> Result<()>;

    /// Its gradient reaches the queries' vectors as well as the sentences'.
    fn cosine_loss(
        &self,
        slot: &Self::Slot,
        vectors: &Self::Floats,
        loss: CosineLoss<'_, Self>,
        vector_gradients: &mut Self::Floats,
    ) -> Result<()>;

    /// Clips, steps and clears all gradients, and writes their norm before clipping to `norm`.
    /// If that is not finite, the values and moments stay as they were.
    fn adamw(
        &self,
        step: AdamW,
        parameters: &mut [Optimized<'_, Self>],
        norm: &mut Self::Floats,
    ) -> Result<()>;
}
