//! Sequences of rows, and work that goes row by row on all threads.

use std::ops::Range;

use multiversion::multiversion;
use rayon::prelude::*;

use super::memory::Tensor;
use super::{Cpu, math};
use crate::Dropout;

/// The rows of one task. It is fixed, so that sums over rows do not depend on the thread count.
const TASK_ROWS: usize = 32;

/// Sequences of rows, end to end from row 0.
pub struct Sequences {
    pub(super) offsets: Vec<u32>,
    /// Each sequence's rows whose results will be read. Empty if all will.
    pub(super) wanted: Vec<Range<u32>>,
}

impl Sequences {
    pub(super) fn with_capacity(sequences: usize) -> Self {
        let mut offsets = Vec::with_capacity(sequences + 1);
        offsets.push(0);
        Self { offsets, wanted: Vec::new() }
    }

    pub(super) fn count(&self) -> usize {
        self.offsets.len() - 1
    }

    pub(super) fn sequence(&self, index: usize) -> Range<usize> {
        self.offsets[index] as usize..self.offsets[index + 1] as usize
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.count()).map(|index| self.sequence(index))
    }

    pub(super) fn wanted(&self, index: usize) -> Range<usize> {
        let wanted = self.wanted.get(index).map(|rows| rows.start as usize..rows.end as usize);
        wanted.unwrap_or_else(|| self.sequence(index))
    }

    pub(super) fn wanted_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.count()).flat_map(|index| self.wanted(index))
    }

    pub(super) fn rows(&self) -> usize {
        self.offsets[self.count()] as usize
    }
}

impl Cpu {
    /// Calls `work(row, out's row)` for each of the first `rows`.
    pub(super) fn each_row(
        &self,
        rows: usize,
        out: &mut Tensor,
        work: impl Fn(usize, &mut [f32]) + Sync,
    ) {
        let out = out.values[..rows * out.columns].par_chunks_mut(out.columns).enumerate();
        self.pool.install(|| out.with_min_len(TASK_ROWS).for_each(|(row, out)| work(row, out)));
    }

    /// Adds up what `work(row, sums)` adds to `sums` over all rows. `sums` stands for `totals`,
    /// laid end to end.
    pub(super) fn sum_over_rows(
        &self,
        rows: usize,
        totals: &mut [&mut [f32]],
        work: impl Fn(usize, &mut [f32]) + Sync,
    ) {
        let width = totals.iter().map(|total| total.len()).sum();
        let mut partials = std::mem::take(&mut *self.partial_sums.lock().unwrap());
        partials.clear();
        partials.resize(rows.div_ceil(TASK_ROWS) * width, 0.0);
        self.pool.install(|| {
            partials.par_chunks_mut(width).enumerate().for_each(|(task, sums)| {
                (task * TASK_ROWS..rows).take(TASK_ROWS).for_each(|row| work(row, sums));
            });
        });
        for mut sums in partials.chunks(width) {
            for total in &mut *totals {
                math::add(sums, total);
                sums = &sums[total.len()..];
            }
        }
        *self.partial_sums.lock().unwrap() = partials;
    }
}

/// Applies a mask to elements whose indices count up from `first`.
#[multiversion(targets = "simd")]
pub fn drop_out(mask: Dropout, first: usize, values: &mut [f32]) {
    for (offset, value) in values.iter_mut().enumerate() {
        *value *= mask.factor((first + offset) as u32);
    }
}

#[multiversion(targets = "simd")]
pub fn tanh_gelu(input: &[f32], out: &mut [f32]) {
    for (out, &x) in out.iter_mut().zip(input) {
        *out = math::tanh_gelu(x);
    }
}

#[multiversion(targets = "simd")]
pub fn tanh_gelu_backward(input: &[f32], gradient: &mut [f32]) {
    for (gradient, &x) in gradient.iter_mut().zip(input) {
        *gradient *= math::tanh_gelu_slope(x);
    }
}
