//! Layer normalisation, forward and backward.

use multiversion::multiversion;

use super::memory::Tensor;
use super::{Cpu, math};
use crate::Norm;

/// A row's mean, and the reciprocal of its standard deviation.
#[inline(always)]
fn statistics(row: &[f32], epsilon: f32) -> (f32, f32) {
    let count = row.len() as f32;
    let mean = math::sum(row, |x| x) / count;
    let variance = math::sum(row, |x| (x - mean) * (x - mean)) / count;
    (mean, 1.0 / (variance + epsilon).sqrt())
}

#[multiversion(targets = "simd")]
pub fn normalize(row: &[f32], norm: &Norm<Cpu>, out: &mut [f32]) {
    let (mean, spread) = statistics(row, norm.epsilon);
    for (((out, x), scale), shift) in out.iter_mut().zip(row).zip(norm.scale).zip(norm.shift) {
        *out = ((x - mean) * spread).mul_add(*scale, *shift);
    }
}

impl Cpu {
    pub(super) fn norm_gradients(
        &self,
        rows: usize,
        input: &Tensor,
        norm: &Norm<Cpu>,
        gradient: &Tensor,
        scale_and_shift: Option<(&mut Vec<f32>, &mut Vec<f32>)>,
        out: &mut Tensor,
    ) {
        let Some((scale, shift)) = scale_and_shift else {
            return self.each_row(rows, out, |row, out| {
                backward(input.row(row), norm, gradient.row(row), None, out);
            });
        };
        let out = out.shared();
        self.sum_over_rows(rows, &mut [scale, shift], |row, sums| {
            // SAFETY: each row is visited once.
            let mut out = unsafe { out.block(row..row + 1, 0..input.columns) };
            backward(input.row(row), norm, gradient.row(row), Some(sums), out.row(0));
        });
    }
}

/// One row's gradient. It adds the scale's and then the shift's to `sums`.
#[multiversion(targets = "simd")]
fn backward(
    row: &[f32],
    norm: &Norm<Cpu>,
    gradient: &[f32],
    sums: Option<&mut [f32]>,
    out: &mut [f32],
) {
    let (mean, spread) = statistics(row, norm.epsilon);
    let standard = |x: f32| (x - mean) * spread;
    if let Some(sums) = sums {
        let (scale_sums, shift_sums) = sums.split_at_mut(row.len());
        for ((sum, gradient), &x) in scale_sums.iter_mut().zip(gradient).zip(row) {
            *sum += gradient * standard(x);
        }
        math::add(gradient, shift_sums);
    }
    for ((out, gradient), scale) in out.iter_mut().zip(gradient).zip(norm.scale) {
        *out = gradient * scale;
    }
    let count = row.len() as f32;
    let offset = math::sum(out, |scaled| scaled) / count;
    let slope = math::sum_pairs(out, row, |scaled, x| scaled * standard(x)) / count;
    for (out, &x) in out.iter_mut().zip(row) {
        *out = (*out - offset - slope * standard(x)) * spread;
    }
}
