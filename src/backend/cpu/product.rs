//! Products with their epilogues, forward and backward, shared out among threads in blocks.

use std::ops::Range;

use multiversion::multiversion;
use rayon::prelude::*;

use super::matrix::Format;
use super::memory::{Shared, Tensor, View, ViewMut, runs};
use super::multiply::{Start, multiply};
use super::rows::drop_out;
use super::{Cpu, math};
use crate::backend::{Activation, Epilogue, GradientEpilogue, Term};

/// The most rows and columns in a block, which is still in cache for its epilogue. They are
/// multiples of every tile's.
const BLOCK: [usize; 2] = [96, 384];
/// In int8 a block starts by rounding its rows, and a wide one makes more use of that.
const INT8_BLOCK: [usize; 2] = [48, 1536];
/// A block's columns are a multiple of this, and so of every tile's width.
const COLUMN_STEP: usize = 64;
/// The rows of activations that a weight gradient sums in one pass.
const GRADIENT_PASS: usize = 128;

/// Where a block lies in its matrix.
struct Place {
    rows: Range<usize>,
    columns: Range<usize>,
}

/// Calls `work` for each block of `out`'s first rows, on the current pool's threads.
fn each_block(
    [height, widest]: [usize; 2],
    [rows, columns]: [usize; 2],
    out: &mut [f32],
    work: impl Fn(Place, ViewMut) + Sync,
) {
    let down = rows.div_ceil(height).max(1);
    // With few rows, narrower blocks keep all threads busy.
    let wanted_across = (4 * rayon::current_num_threads()).div_ceil(down);
    let width = columns.div_ceil(wanted_across).next_multiple_of(COLUMN_STEP).min(widest);
    let across = columns.div_ceil(width);
    let out = Shared::new(out, columns);
    (0..rows.div_ceil(height) * across).into_par_iter().with_max_len(1).for_each(|index| {
        let (row, column) = (index / across * height, index % across * width);
        let rows = row..rows.min(row + height);
        let columns = column..columns.min(column + width);
        // SAFETY: each index has a block of its own.
        let out = unsafe { out.block(rows.clone(), columns.clone()) };
        work(Place { rows, columns }, out);
    });
}

impl Cpu {
    pub(super) fn forward_product(
        &self,
        rows: usize,
        term: Term<Cpu>,
        mut epilogue: Epilogue<Cpu>,
        out: &mut Tensor,
    ) {
        let width = out.columns;
        assert_eq!(term.weight.shape.outputs, width);
        let kept = epilogue.pre_activation.take().map(Tensor::shared);
        let block = |place: Place, mut out: ViewMut| {
            for (nth, Term { input, weight }) in
                [&term].into_iter().chain(&epilogue.adapter).enumerate()
            {
                let input = input.view().rows(place.rows.clone());
                weight.multiply(input, place.columns.clone(), Start::at(nth), &mut out);
            }
            let (rows, columns) = (place.rows.clone(), place.columns.clone());
            // SAFETY: it lies where `out` does, and those blocks are disjoint.
            let kept = kept.as_ref().map(|kept| unsafe { kept.block(rows, columns) });
            finish(&epilogue, &place, width, kept, out);
        };
        let size = if matches!(self.format, Format::Int8(_)) { INT8_BLOCK } else { BLOCK };
        self.pool.install(|| each_block(size, [rows, width], &mut out.values, block));
    }

    pub(super) fn backward_product(
        &self,
        rows: usize,
        term: Term<Cpu>,
        epilogue: GradientEpilogue<Cpu>,
        out: &mut Tensor,
    ) {
        assert_eq!(term.weight.shape.inputs, out.columns);
        let block = |place: Place, mut out: ViewMut| {
            for (nth, Term { input, weight }) in
                [&term].into_iter().chain(&epilogue.adapter).enumerate()
            {
                let input = input.view().rows(place.rows.clone());
                weight.backward().multiply(input, place.columns.clone(), Start::at(nth), &mut out);
            }
            finish_gradient(&epilogue, &place, out);
        };
        self.pool.install(|| each_block(BLOCK, [rows, out.columns], &mut out.values, block));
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

/// `out += a * b` on the host, for row-major `a[m, depth]`, `b[depth, n]` and `out[m, n]`.
pub fn add_product(a: &[f32], b: &[f32], depth: usize, out: &mut [f32]) {
    let (left, right) = (View::new(a, depth), View::new(b, b.len() / depth));
    multiply(left, right, Start::Output, ViewMut::new(out, b.len() / depth));
}

fn add_views(left: View, right: View, out: &mut [f32]) {
    let ([rows, depth], [_, columns]) = (left.shape(), right.shape());
    each_block(BLOCK, [rows, columns], out, |place, mut out| {
        for pass in runs(0..depth, GRADIENT_PASS) {
            let left = left.block(place.rows.clone(), pass.clone());
            let right = right.block(pass, place.columns.clone());
            let out = out.block(0..place.rows.len(), 0..place.columns.len());
            multiply(left, right, Start::Output, out);
        }
    });
}

#[multiversion(targets = "simd")]
fn finish(
    epilogue: &Epilogue<Cpu>,
    place: &Place,
    width: usize,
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
        if epilogue.activation == Activation::Gelu {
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
