//! Operands of the kernels that hold a whole row in one warp: norms, embeddings and the heads.

use super::Cuda;
use super::arguments::{self, NormArguments, NormWeights};
use super::memory::{Tensor, unsupported};
use super::module::Kernel;
use super::slot::{Slot, Spans};
use crate::backend::{Heads, Norm, Pooling};
use crate::error::Result;

impl Cuda {
    /// A hidden size, if a warp can hold a row of it.
    pub(super) fn row_width(&self, columns: usize) -> Result<u32> {
        let [_, most] = self.kernels.norm.tile();
        if columns > most {
            return Err(unsupported(format_args!(
                "a hidden size of at most {most}, not {columns}"
            )));
        }
        Ok(columns as u32)
    }

    pub(super) fn norm_arguments(
        &self,
        spans: &Spans,
        input: &Tensor,
        norm: &Norm<Self>,
        out: &Tensor,
    ) -> Result<NormArguments> {
        Ok(NormArguments {
            rows: spans.rows_there(),
            input: input.shaped(spans.rows, out.columns),
            norm: norm_weights(norm, out.columns),
            out: out.shaped(spans.rows, out.columns),
            columns: self.row_width(out.columns)?,
        })
    }

    pub(super) fn pooling(
        &self,
        slot: &Slot,
        pooling: Pooling,
        columns: usize,
    ) -> Result<arguments::Pooling> {
        let (columns, mean) = (self.row_width(columns)?, (pooling == Pooling::Mean).into());
        Ok(arguments::Pooling { sentences: slot.sentences(), columns, mean })
    }

    /// The blocks for a kernel that takes a batch's rows, sentences or groups in turn.
    pub(super) fn blocks_in_turn<A>(&self, kernel: &Kernel<A>, spans: &Spans) -> usize {
        kernel.resident_blocks(&self.card).min(kernel.blocks_down(spans.bucket.rows))
    }
}

pub fn norm_weights(norm: &Norm<Cuda>, columns: usize) -> NormWeights {
    let [scale, shift] = [norm.scale, norm.shift].map(|weights| weights.first(columns));
    NormWeights { scale, shift, epsilon: norm.epsilon }
}

pub fn head_weights(heads: &Heads<Cuda>, columns: usize) -> arguments::Heads {
    let labels = heads.bias.len();
    let (weight, bias) = (heads.weight.first(labels * columns), heads.bias.pointer());
    arguments::Heads { weight, bias, labels: labels as u32 }
}
