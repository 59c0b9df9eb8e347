//! Launches pooling, the heads of each method, and their losses.

use bytemuck::Zeroable;
use goalsum_base::Result;

use super::Cuda;
use super::arguments::{
    self, AddPartialsArguments, CosineLossArguments, HeadsLossArguments, Pointer, PoolArguments,
    Ranges, ScoreArguments, SpanArguments,
};
use super::memory::{Buffer, Tensor};
use super::module::Kernel;
use super::slot::Slot;
use crate::{CosineLoss, Heads, HeadsLoss, Pooled, Pooling};

/// The address of a buffer with a row of `columns` for each sentence.
fn by_sentence(slot: &Slot, buffer: &Buffer<f32>, columns: usize) -> Pointer<f32> {
    buffer.first(slot.sentence_count() * columns)
}

/// The heads, and the width of their vectors.
fn head_weights(heads: &Heads<Cuda>) -> (arguments::Heads, usize) {
    let (weight, bias, labels) = (heads.weight.pointer(), heads.bias.pointer(), heads.bias.len());
    (arguments::Heads { weight, bias, labels: labels as u32 }, heads.weight.len() / labels)
}

impl Cuda {
    /// For a kernel whose blocks take the batch's sentences in turn.
    fn launch_in_turn<A>(&self, kernel: &Kernel<A>, slot: &Slot, arguments: &A) -> Result<()> {
        kernel.launch([self.blocks_in_turn(kernel, &slot.windows), 1, 1], arguments)
    }

    fn pooling(
        &self,
        slot: &Slot,
        pooled: Pooled,
        hidden: &Tensor,
    ) -> Result<(arguments::Pooling, Pointer<arguments::Half>)> {
        let (sentences, rows) = match pooled {
            Pooled::Tokens(_) => (slot.sentences(), slot.windows.rows),
            Pooled::Sentences => {
                (Ranges { offsets: Pointer::default(), ..slot.sentences() }, slot.sentence_count())
            }
        };
        let (columns, mean) = (self.row_width(hidden.columns)?, pooled == Pooling::Mean.into());
        let pooling = arguments::Pooling { sentences, columns, mean: mean.into() };
        Ok((pooling, hidden.shaped(rows, hidden.columns)))
    }

    /// Pooling takes the same arguments in both directions.
    pub(super) fn pool_with(
        &self,
        kernel: &Kernel<PoolArguments>,
        slot: &Slot,
        pooled: Pooled,
        hidden: &Tensor,
        vectors: &Buffer<f32>,
    ) -> Result<()> {
        let vectors = by_sentence(slot, vectors, hidden.columns);
        let (pooling, hidden) = self.pooling(slot, pooled, hidden)?;
        self.launch_in_turn(kernel, slot, &PoolArguments { pooling, hidden, vectors })
    }

    pub(super) fn sigmoids(
        &self,
        slot: &Slot,
        hidden: &Tensor,
        pooled: Pooled,
        heads: &Heads<Self>,
        scores: &Buffer<f32>,
    ) -> Result<()> {
        let (scores, (heads, columns)) =
            (by_sentence(slot, scores, heads.bias.len()), head_weights(heads));
        assert_eq!(columns, hidden.columns, "the heads' width");
        let (pooling, hidden) = self.pooling(slot, pooled, hidden)?;
        self.launch_in_turn(
            &self.kernels.score,
            slot,
            &ScoreArguments { pooling, hidden, heads, scores },
        )
    }

    pub(super) fn softmaxes(
        &self,
        slot: &Slot,
        vectors: &Buffer<f32>,
        heads: &Heads<Self>,
        scores: &Buffer<f32>,
    ) -> Result<()> {
        let (out, (heads, columns)) =
            (by_sentence(slot, scores, heads.bias.len()), head_weights(heads));
        let (vectors, columns) = (by_sentence(slot, vectors, columns), self.row_width(columns)?);
        self.span_softmax(
            slot,
            SpanArguments { vectors, heads, out, columns, ..Zeroable::zeroed() },
        )
    }

    fn span_softmax(&self, slot: &Slot, arguments: SpanArguments) -> Result<()> {
        let (offsets, windows) =
            (slot.sentence_rows.cu_seqlens(), slot.sentence_rows.bucket.sequences);
        self.kernels.span_softmax.launch([windows, 1, 1], &SpanArguments { offsets, ..arguments })
    }

    pub(super) fn loss_arguments(
        &self,
        slot: &Slot,
        vectors: &Buffer<f32>,
        loss: &HeadsLoss<Self>,
        vector_gradients: &Buffer<f32>,
    ) -> Result<HeadsLossArguments> {
        let (labels, (heads, columns)) = (loss.heads.bias.len(), head_weights(&loss.heads));
        Ok(HeadsLossArguments {
            sentences: slot.sentences().count,
            vectors: by_sentence(slot, vectors, columns),
            heads,
            targets: by_sentence(slot, loss.targets, labels),
            weights: by_sentence(slot, loss.weights, labels),
            logit_gradients: by_sentence(slot, loss.logit_gradients, labels),
            losses: self.backward().scratch_for(slot.sentence_count() * labels)?,
            vector_gradients: by_sentence(slot, vector_gradients, columns),
            weight_gradient: loss.weight_gradient.first(labels * columns),
            bias_gradient: loss.bias_gradient.first(labels),
            loss: loss.loss.first(1),
            columns: self.row_width(columns)?,
        })
    }

    pub(super) fn heads_backward(&self, slot: &Slot, arguments: HeadsLossArguments) -> Result<()> {
        self.launch_in_turn(&self.backward().heads_loss, slot, &arguments)?;
        let by_label = &self.backward().heads_gradient;
        let strips = by_label.blocks_across(arguments.columns as usize);
        by_label.launch([arguments.heads.labels as usize, strips, 1], &arguments)
    }

    pub(super) fn spans_backward(&self, slot: &Slot, arguments: HeadsLossArguments) -> Result<()> {
        let HeadsLossArguments { vectors, heads, targets, weights, losses, columns, .. } =
            arguments;
        let (offsets, out) = (Pointer::default(), arguments.logit_gradients);
        self.span_softmax(
            slot,
            SpanArguments { offsets, vectors, heads, out, targets, weights, losses, columns },
        )?;
        self.heads_backward(slot, HeadsLossArguments { targets: Pointer::default(), ..arguments })
    }

    pub(super) fn cosines_backward(
        &self,
        slot: &Slot,
        vectors: &Buffer<f32>,
        loss: &CosineLoss<Self>,
        vector_gradients: &Buffer<f32>,
    ) -> Result<()> {
        let (backward, &CosineLoss { labels, hidden, .. }) = (self.backward(), loss);
        assert!(labels <= slot.sentence_count(), "the batch starts with its queries");
        let arguments = CosineLossArguments {
            sentences: slot.sentences().count,
            vectors: by_sentence(slot, vectors, hidden),
            targets: by_sentence(slot, loss.targets, labels),
            weights: by_sentence(slot, loss.weights, labels),
            losses: backward.scratch_for(labels)?,
            vector_gradients: by_sentence(slot, vector_gradients, hidden),
            labels: labels as u32,
            columns: self.row_width(hidden)?,
        };
        self.launch_in_turn(&backward.cosine_loss, slot, &arguments)?;
        let (partial_sums, total) = (arguments.losses, loss.loss.first(1));
        let sum = AddPartialsArguments { partial_sums, total, parts: labels as u32, columns: 1 };
        backward.add_losses.launch([1, 1, 1], &sum)
    }
}
