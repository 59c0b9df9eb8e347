//! GEMMs with their epilogues, forward and backward, shared out among threads in blocks.

use multiversion::multiversion;

use super::blocks::{Blocks, Place};
use super::memory::{Tensor, View, ViewMut, chunks_of, with_scratch};
use super::microkernel::{Start, multiply, tile_width};
use super::rows::drop_out;
use super::{Cpu, math};
use crate::{Activation, Epilogue, GradientEpilogue, OperandPair};

/// The rows of activations that a weight gradient sums in one pass.
const GRADIENT_PASS: usize = 256;

impl Cpu {
    pub(super) fn forward_gemm(
        &self,
        rows: usize,
        pair: OperandPair<Cpu>,
        mut epilogue: Epilogue<Cpu>,
        out: &mut Tensor,
    ) {
        let width = out.columns;
        assert_eq!(pair.weight.shape.outputs, width);
        let kept = epilogue.pre_activation.take().map(Tensor::shared);
        let is_int8 = self.format.is_int8();
        let block = |place: Place, mut out: ViewMut| {
            for (nth, OperandPair { input, weight }) in
                [&pair].into_iter().chain(&epilogue.adapter).enumerate()
            {
                let input = input.view().rows(place.rows.clone());
                assert_eq!(input.shape()[1], weight.shape.inputs);
                weight.multiply(input, 0, place.columns.clone(), Start::at(nth), &mut out);
            }
            let (rows, columns) = (place.rows.clone(), place.columns.clone());
            // SAFETY: it lies where `out` does, and those blocks are disjoint.
            let kept = kept.as_ref().map(|kept| unsafe { kept.block(rows, columns) });
            finish(&epilogue, &place, width, is_int8, kept, out);
        };
        let blocks = if is_int8 { Blocks::INT8 } else { Blocks::F32 };
        self.pool.install(|| blocks.each([rows, width], &mut out.values, block));
    }

    pub(super) fn backward_gemm(
        &self,
        rows: usize,
        pair: OperandPair<Cpu>,
        epilogue: GradientEpilogue<Cpu>,
        out: &mut Tensor,
    ) {
        assert_eq!(pair.weight.shape.inputs, out.columns);
        let block = |place: Place, mut out: ViewMut| {
            for (nth, OperandPair { input, weight }) in
                [&pair].into_iter().chain(&epilogue.adapter).enumerate()
            {
                let input = input.view().rows(place.rows.clone());
                assert_eq!(input.shape()[1], weight.shape.outputs);
                let panels = weight.backward();
                panels.multiply(input, 0, place.columns.clone(), Start::at(nth), &mut out);
            }
            finish_gradient(&epilogue, &place, out);
        };
        self.pool.install(|| Blocks::F32.each([rows, out.columns], &mut out.values, block));
    }

    pub(super) fn add_weight_gradient(
        &self,
        rows: usize,
        gradient: &Tensor,
        input: &Tensor,
        out: &mut [f32],
    ) {
        let (left, right) = (gradient.view().rows(0..rows), input.view().rows(0..rows));
        self.pool.install(|| add_views(left.transposed(), right, out));
    }
}

/// `out += a * b` on the host, for row-major `a[m, K]`, `b[K, n]` and `out[m, n]`.
pub fn add_gemm(a: &[f32], b: &[f32], k: usize, out: &mut [f32]) {
    let (left, right) = (View::new(a, k), View::new(b, b.len() / k));
    multiply(left, right, Start::Output, ViewMut::new(out, b.len() / k));
}

fn add_views(left: View, right: View, out: &mut [f32]) {
    let ([rows, k], [_, columns], width) = (left.shape(), right.shape(), tile_width());
    Blocks::WEIGHT_GRADIENT.each([rows, columns], out, |place, mut out| {
        with_scratch([GRADIENT_PASS * width], |[panel]| {
            for pass in chunks_of(0..k, GRADIENT_PASS) {
                let left = left.block(place.rows.clone(), pass.clone());
                let right = right.block(pass, place.columns.clone());
                for columns in chunks_of(0..place.columns.len(), width) {
                    let panel = right.columns(columns.clone()).gather(panel);
                    multiply(left, panel, Start::Output, out.block(0..place.rows.len(), columns));
                }
            }
        });
    });
}

#[multiversion(targets = "simd")]
fn finish(
    epilogue: &Epilogue<Cpu>,
    place: &Place,
    width: usize,
    is_int8: bool,
    mut kept: Option<ViewMut>,
    mut out: ViewMut,
) {
    let first = place.columns.start;
    for (nth, row) in place.rows.clone().enumerate() {
        let out = out.row(nth);
        if let Some(bias) = epilogue.bias {
            math::add(&bias[first..], out);
        }
        if let Some(kept) = &mut kept {
            kept.row(nth).copy_from_slice(out);
        }
        if epilogue.activation == Activation::Gelu && is_int8 {
            for value in out.iter_mut() {
                *value = math::rough_gelu(*value);
            }
        } else if epilogue.activation == Activation::Gelu {
            for value in out.iter_mut() {
                *value = math::gelu(*value);
            }
        }
        if let Some(mask) = epilogue.dropout {
            drop_out(mask, row * width + first, out);
        }
        if let Some(residual) = epilogue.residual {
            math::add(&residual.row(row)[first..], out);
        }
    }
}

#[multiversion(targets = "simd")]
fn finish_gradient(epilogue: &GradientEpilogue<Cpu>, place: &Place, mut out: ViewMut) {
    let first = place.columns.start;
    for (nth, row) in place.rows.clone().enumerate() {
        let out = out.row(nth);
        if let Some(input) = epilogue.gelu_input {
            for (value, &input) in out.iter_mut().zip(&input.row(row)[first..]) {
                *value *= math::gelu_slope(input);
            }
        }
        if let Some(residual) = epilogue.residual {
            math::add(&residual.row(row)[first..], out);
        }
    }
}
