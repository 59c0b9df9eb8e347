//! What the kernels that go row by row have in common.

use goalsum_base::Result;

use super::Cuda;
use super::arguments::{ElementwiseArguments, NormArguments, NormWeights};
use super::memory::{Tensor, unsupported};
use super::module::Kernel;
use super::slot::Sequences;
use crate::{Dropout, Norm};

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
        sequences: &Sequences,
        input: &Tensor,
        norm: &Norm<Self>,
        out: &Tensor,
    ) -> Result<NormArguments> {
        Ok(NormArguments {
            rows: sequences.rows_there(),
            input: input.shaped(sequences.rows, out.columns),
            norm: norm_weights(norm, out.columns),
            out: out.shaped(sequences.rows, out.columns),
            columns: self.row_width(out.columns)?,
        })
    }

    /// Launches one of the kernels that go element by element.
    pub(super) fn elementwise(
        kernel: &Kernel<ElementwiseArguments>,
        sequences: &Sequences,
        dropout: Option<Dropout>,
        input: &Tensor,
        out: &Tensor,
    ) -> Result<()> {
        let arguments = ElementwiseArguments {
            rows: sequences.rows_there(),
            input: input.shaped(sequences.rows, out.columns),
            out: out.shaped(sequences.rows, out.columns),
            mask: dropout.into(),
            columns: out.columns as u32,
        };
        kernel.launch([kernel.blocks_across(sequences.bucket.rows * out.columns), 1, 1], &arguments)
    }

    /// The blocks for a kernel that takes a batch's rows, sentences or groups in turn.
    pub(super) fn blocks_in_turn<A>(&self, kernel: &Kernel<A>, sequences: &Sequences) -> usize {
        kernel.resident_blocks(&self.gpu).min(kernel.blocks_down(sequences.bucket.rows))
    }
}

pub fn norm_weights(norm: &Norm<Cuda>, columns: usize) -> NormWeights {
    let [scale, shift] = [norm.scale, norm.shift].map(|weights| weights.first(columns));
    NormWeights { scale, shift, epsilon: norm.epsilon }
}
