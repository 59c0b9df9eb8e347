//! The CPU's side of [`Training`]. Each gradient lives beside its forward operation.

use goalsum_base::Result;

use super::memory::Tensor;
use super::rows::{Sequences, drop_out, tanh_gelu_backward};
use super::{Cpu, Slot, cosine, embedding, heads, math, pooling};
use crate::{
    AdamW, Attention, AttentionGradients, CosineLoss, Dropout, GradientEpilogue, HeadsLoss, Lookup,
    Norm, OperandPair, Optimized, Pooled, Training,
};

impl Training for Cpu {
    fn write(&self, values: &[f32], floats: &mut Vec<f32>) -> Result<()> {
        floats[..values.len()].copy_from_slice(values);
        Ok(())
    }

    fn dropout(&self, rows: &Sequences, mask: Dropout, tensor: &mut Tensor) -> Result<()> {
        self.each_row(rows.rows(), tensor, |row, values| {
            drop_out(mask, row * values.len(), values)
        });
        Ok(())
    }

    fn input_gradient(
        &self,
        rows: &Sequences,
        pair: OperandPair<'_, Self>,
        epilogue: GradientEpilogue<'_, Self>,
        out: &mut Tensor,
    ) -> Result<()> {
        self.backward_gemm(rows.rows(), pair, epilogue, out);
        Ok(())
    }

    fn weight_gradient(
        &self,
        rows: &Sequences,
        gradient: &Tensor,
        input: &Tensor,
        weight_gradient: &mut Vec<f32>,
    ) -> Result<()> {
        self.add_weight_gradient(rows.rows(), gradient, input, weight_gradient);
        Ok(())
    }

    fn bias_gradient(
        &self,
        rows: &Sequences,
        gradient: &Tensor,
        bias_gradient: &mut Vec<f32>,
    ) -> Result<()> {
        let add_row = |row, sums: &mut [f32]| math::add(gradient.row(row), sums);
        self.sum_over_rows(rows.rows(), &mut [bias_gradient], add_row);
        Ok(())
    }

    fn attention_backward(
        &self,
        attention: Attention<'_, Self>,
        logsumexp: &Vec<f32>,
        output: &Tensor,
        gradient: &Tensor,
        out: AttentionGradients<'_, Self>,
    ) -> Result<()> {
        self.attend_backward(&attention, logsumexp, output, gradient, out);
        Ok(())
    }

    fn tanh_gelu_backward(
        &self,
        rows: &Sequences,
        input: &Tensor,
        dropout: Option<Dropout>,
        gradient: &mut Tensor,
    ) -> Result<()> {
        self.each_row(rows.rows(), gradient, |row, gradient| {
            tanh_gelu_backward(input.row(row), gradient);
            dropout.into_iter().for_each(|mask| drop_out(mask, row * gradient.len(), gradient));
        });
        Ok(())
    }

    fn add(&self, rows: &Sequences, input: &Tensor, out: &mut Tensor) -> Result<()> {
        self.each_row(rows.rows(), out, |row, out| math::add(input.row(row), out));
        Ok(())
    }

    fn norm_backward(
        &self,
        rows: &Sequences,
        input: &Tensor,
        norm: Norm<'_, Self>,
        gradient: &Tensor,
        scale_and_shift_gradients: Option<(&mut Vec<f32>, &mut Vec<f32>)>,
        out: &mut Tensor,
    ) -> Result<()> {
        self.norm_gradients(rows.rows(), input, &norm, gradient, scale_and_shift_gradients, out);
        Ok(())
    }

    fn dropout_copy(
        &self,
        rows: &Sequences,
        mask: Dropout,
        input: &Tensor,
        out: &mut Tensor,
    ) -> Result<()> {
        self.each_row(rows.rows(), out, |row, out| {
            out.copy_from_slice(input.row(row));
            drop_out(mask, row * out.len(), out);
        });
        Ok(())
    }

    fn table_gradient(
        &self,
        slot: &Slot,
        lookup: Lookup,
        gradient: &Tensor,
        table_gradient: &mut Vec<f32>,
    ) -> Result<()> {
        embedding::add_table_gradient(slot, lookup, gradient, table_gradient);
        Ok(())
    }

    fn pool_backward(
        &self,
        slot: &Slot,
        vector_gradients: &Vec<f32>,
        pooled: impl Into<Pooled>,
        out: &mut Tensor,
    ) -> Result<()> {
        pooling::backward(slot, vector_gradients, pooled.into(), out);
        Ok(())
    }

    fn heads_loss(
        &self,
        slot: &Slot,
        vectors: &Vec<f32>,
        loss: HeadsLoss<'_, Self>,
        vector_gradients: &mut Vec<f32>,
    ) -> Result<()> {
        heads::loss(slot.sentences.count(), vectors, loss, vector_gradients);
        Ok(())
    }

    fn span_loss(
        &self,
        slot: &Slot,
        vectors: &Vec<f32>,
        loss: HeadsLoss<'_, Self>,
        vector_gradients: &mut Vec<f32>,
    ) -> Result<()> {
        heads::span_loss(&slot.sentence_rows, vectors, loss, vector_gradients);
        Ok(())
    }

    fn cosine_loss(
        &self,
        slot: &Slot,
        vectors: &Vec<f32>,
        loss: CosineLoss<'_, Self>,
        vector_gradients: &mut Vec<f32>,
    ) -> Result<()> {
        cosine::loss(slot.sentences.count(), vectors, loss, vector_gradients);
        Ok(())
    }

    fn adamw(
        &self,
        step: AdamW,
        parameters: &mut [Optimized<'_, Self>],
        norm: &mut Vec<f32>,
    ) -> Result<()> {
        norm[0] = self.optimize(step, parameters);
        Ok(())
    }
}
