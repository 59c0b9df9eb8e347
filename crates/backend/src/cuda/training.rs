//! The GPU's side of [`Training`]. Sums across blocks pass through scratch memory in a second
//! launch, so that their order is fixed.

use goalsum_base::Result;

use super::Cuda;
use super::arguments::{
    AddPartialsArguments, NormBackwardArguments, Pointer, SumRowsArguments, TableGradientArguments,
};
use super::memory::{Buffer, Tensor};
use super::slot::{Groups, Sequences, Slot};
use crate::{
    AdamW, Attention, AttentionGradients, CosineLoss, Dropout, GradientEpilogue, HeadsLoss, Lookup,
    Norm, OperandPair, Optimized, Pooled, Training,
};

impl Cuda {
    /// Adds `parts` rows of `columns` partial sums to `total`.
    pub(super) fn add_partials(
        &self,
        partial_sums: Pointer<f32>,
        parts: usize,
        total: &Buffer<f32>,
        columns: usize,
    ) -> Result<()> {
        let kernel = &self.backward().add_partials;
        let arguments = AddPartialsArguments {
            partial_sums,
            total: total.first(columns),
            parts: parts as u32,
            columns: columns as u32,
        };
        kernel.launch([kernel.blocks_across(columns), 1, 1], &arguments)
    }
}

impl Training for Cuda {
    fn write(&self, values: &[f32], floats: &mut Buffer<f32>) -> Result<()> {
        floats.write(values)
    }

    fn dropout(&self, rows: &Sequences, mask: Dropout, tensor: &mut Tensor) -> Result<()> {
        Self::elementwise(&self.backward().dropout, rows, Some(mask), tensor, tensor)
    }

    fn input_gradient(
        &self,
        rows: &Sequences,
        pair: OperandPair<'_, Self>,
        epilogue: GradientEpilogue<'_, Self>,
        out: &mut Tensor,
    ) -> Result<()> {
        self.backward_gemm(rows, pair, epilogue, out)
    }

    fn weight_gradient(
        &self,
        rows: &Sequences,
        gradient: &Tensor,
        input: &Tensor,
        weight_gradient: &mut Buffer<f32>,
    ) -> Result<()> {
        self.add_weight_gradient(rows, gradient, input, weight_gradient)
    }

    fn bias_gradient(
        &self,
        rows: &Sequences,
        gradient: &Tensor,
        bias_gradient: &mut Buffer<f32>,
    ) -> Result<()> {
        let (kernel, columns) = (&self.backward().sum_rows, gradient.columns);
        let strips = kernel.blocks_across(columns);
        let parts = self.blocks_in_turn(kernel, rows).div_ceil(strips);
        let arguments = SumRowsArguments {
            rows: rows.rows_there(),
            input: gradient.shaped(rows.rows, columns),
            partial_sums: self.backward().scratch_for(parts * columns)?,
            columns: columns as u32,
        };
        kernel.launch([strips, parts, 1], &arguments)?;
        self.add_partials(arguments.partial_sums, parts, bias_gradient, columns)
    }

    fn attention_backward(
        &self,
        attention: Attention<'_, Self>,
        logsumexp: &Buffer<f32>,
        output: &Tensor,
        gradient: &Tensor,
        out: AttentionGradients<'_, Self>,
    ) -> Result<()> {
        self.attend_backward(&attention, logsumexp, output, gradient, out)
    }

    fn tanh_gelu_backward(
        &self,
        rows: &Sequences,
        input: &Tensor,
        dropout: Option<Dropout>,
        gradient: &mut Tensor,
    ) -> Result<()> {
        Self::elementwise(&self.backward().tanh_gelu, rows, dropout, input, gradient)
    }

    fn add(&self, rows: &Sequences, input: &Tensor, out: &mut Tensor) -> Result<()> {
        Self::elementwise(&self.backward().add, rows, None, input, out)
    }

    fn norm_backward(
        &self,
        rows: &Sequences,
        input: &Tensor,
        norm: Norm<'_, Self>,
        gradient: &Tensor,
        scale_and_shift_gradients: Option<(&mut Buffer<f32>, &mut Buffer<f32>)>,
        out: &mut Tensor,
    ) -> Result<()> {
        let (kernel, columns) = (&self.backward().norm, out.columns);
        let parts = self.blocks_in_turn(kernel, rows);
        let partial_sums = match scale_and_shift_gradients {
            Some(_) => self.backward().scratch_for(2 * parts * columns)?,
            None => Pointer::default(),
        };
        let forward = self.norm_arguments(rows, input, &norm, out)?;
        let gradient = gradient.shaped(rows.rows, columns);
        kernel.launch([parts, 1, 1], &NormBackwardArguments { forward, gradient, partial_sums })?;
        let Some((scale, shift)) = scale_and_shift_gradients else { return Ok(()) };
        self.add_partials(partial_sums, parts, scale, columns)?;
        self.add_partials(partial_sums.offset(parts * columns), parts, shift, columns)
    }

    fn dropout_copy(
        &self,
        rows: &Sequences,
        mask: Dropout,
        input: &Tensor,
        out: &mut Tensor,
    ) -> Result<()> {
        Self::elementwise(&self.backward().dropout, rows, Some(mask), input, out)
    }

    fn table_gradient(
        &self,
        slot: &Slot,
        lookup: Lookup,
        gradient: &Tensor,
        table_gradient: &mut Buffer<f32>,
    ) -> Result<()> {
        let (kernel, columns) = (&self.backward().table_gradient, gradient.columns);
        let (list, first) = match lookup {
            Lookup::Word => (0, 0),
            Lookup::Position { first } => (1, first),
            Lookup::Segment => (2, 0),
        };
        let Groups { tokens, ranges } = slot.groups()[list];
        let arguments = TableGradientArguments {
            groups: ranges,
            tokens,
            ids: slot.ids()[list],
            gradient: gradient.shaped(slot.windows.rows, columns),
            table_gradient: table_gradient.pointer().offset(first * columns),
            columns: columns as u32,
        };
        let blocks = self.blocks_in_turn(kernel, &slot.windows);
        kernel.launch([blocks, kernel.blocks_across(columns), 1], &arguments)
    }

    fn pool_backward(
        &self,
        slot: &Slot,
        vector_gradients: &Buffer<f32>,
        pooled: impl Into<Pooled>,
        out: &mut Tensor,
    ) -> Result<()> {
        self.pool_with(&self.backward().pool_backward, slot, pooled.into(), out, vector_gradients)
    }

    fn heads_loss(
        &self,
        slot: &Slot,
        vectors: &Buffer<f32>,
        loss: HeadsLoss<'_, Self>,
        vector_gradients: &mut Buffer<f32>,
    ) -> Result<()> {
        self.heads_backward(slot, self.loss_arguments(slot, vectors, &loss, vector_gradients)?)
    }

    fn span_loss(
        &self,
        slot: &Slot,
        vectors: &Buffer<f32>,
        loss: HeadsLoss<'_, Self>,
        vector_gradients: &mut Buffer<f32>,
    ) -> Result<()> {
        self.spans_backward(slot, self.loss_arguments(slot, vectors, &loss, vector_gradients)?)
    }

    fn cosine_loss(
        &self,
        slot: &Slot,
        vectors: &Buffer<f32>,
        loss: CosineLoss<'_, Self>,
        vector_gradients: &mut Buffer<f32>,
    ) -> Result<()> {
        self.cosines_backward(slot, vectors, &loss, vector_gradients)
    }

    fn adamw(
        &self,
        step: AdamW,
        parameters: &mut [Optimized<'_, Self>],
        norm: &mut Buffer<f32>,
    ) -> Result<()> {
        self.optimize(step, parameters, norm)
    }
}
