//! GEMMs in int8.
//!
//! Weights are rounded once, with a scale for each output. Activations are rounded on their way
//! into each GEMM, with a scale for each row, so that no row depends on its neighbours. Both have
//! new scales in each pass over K. Every processor sums the same integers, without loss.

#[cfg(target_arch = "aarch64")]
mod arm;
mod kernel;
pub mod pairs;
mod round;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::Range;

pub use kernel::Kernel;
use kernel::{Job, Level, QUAD, STEP};
use round::{RowScale, round_activations, round_weights};

use super::memory::{Aligned, View, ViewMut, chunks_of, with_scratch};
use super::microkernel::{PASS_K, Start};
use crate::Shape;

/// A weight matrix in int8, cut into passes, and those into panels one tile wide.
pub struct Quantized {
    kernel: Kernel,
    /// `[pass][panel][quad of inputs][output][input]`, four bytes to a float. Zeros fill up the
    /// last panel and the last step.
    levels: Aligned,
    /// `[pass][output]`: the weight of one level.
    scales: Vec<f32>,
    /// `[pass][output]`: the sum of the levels.
    totals: Vec<f32>,
    /// With those that fill up the last panel.
    outputs: usize,
}

/// Rows of activations in int8, for some passes of a matrix.
pub struct Rounded<'a> {
    weights: &'a Quantized,
    inputs: Range<usize>,
    /// `[pass][row][input]`, in whole tiles and whole steps.
    levels: &'a [Level],
    /// `[pass][row]`, in whole tiles.
    scales: &'a [RowScale],
    /// With those that fill up the last tile.
    rows: usize,
}

impl Quantized {
    pub fn new(kernel: Kernel, shape: Shape, weights: &[f32]) -> Self {
        let (width, outputs) = (kernel.columns, shape.outputs.next_multiple_of(kernel.columns));
        let mut levels = Aligned::zeros(outputs * shape.inputs.next_multiple_of(STEP) / QUAD);
        let mut scales = vec![0.0; shape.inputs.div_ceil(PASS_K) * outputs];
        let mut totals = scales.clone();
        let quads: &mut [[i8; QUAD]] = bytemuck::cast_slice_mut(&mut levels);
        for (pass, inputs) in chunks_of(0..shape.inputs, PASS_K).enumerate() {
            let k = inputs.len().next_multiple_of(STEP);
            let (mut padded, mut rounded) = (vec![0.0; k], vec![0; k]);
            for (output, weights) in weights.chunks(shape.inputs).enumerate() {
                padded[..inputs.len()].copy_from_slice(&weights[inputs.clone()]);
                let at = pass * outputs + output;
                (scales[at], totals[at]) = round_weights(&padded, &mut rounded);
                let panel = (inputs.start * outputs + output / width * width * k) / QUAD;
                for (row, quad) in quads[panel..].chunks_exact_mut(width).zip(rounded.as_chunks().0)
                {
                    row[output % width] = *quad;
                }
            }
        }
        Self { kernel, levels, scales, totals, outputs }
    }

    /// Lends `work` the levels of `left`, which holds whole passes of the inputs from `first` on.
    pub fn round(&self, left: View, first: usize, work: impl FnOnce(Rounded)) {
        assert!(first.is_multiple_of(PASS_K));
        let (rows, inputs) = (left.shape()[0].next_multiple_of(self.kernel.rows), left.shape()[1]);
        // What the scratch holds past the real rows is summed and dropped; past the real inputs,
        // it meets weights of zero.
        let quads = rows * inputs.next_multiple_of(STEP) / QUAD;
        let scales = inputs.div_ceil(PASS_K) * rows * size_of::<RowScale>() / size_of::<f32>();
        with_scratch([quads, scales], |[levels, scales]| {
            let levels: &mut [Level] = bytemuck::cast_slice_mut(levels);
            let scales: &mut [RowScale] = bytemuck::cast_slice_mut(scales);
            for (pass, inputs) in chunks_of(0..inputs, PASS_K).enumerate() {
                let levels = &mut levels[inputs.start * rows..];
                round_activations(left.columns(inputs), levels, &mut scales[pass * rows..]);
            }
            work(Rounded { weights: self, inputs: first..first + inputs, levels, scales, rows });
        });
    }
}

impl Rounded<'_> {
    /// `out = start + self * weights[columns]^T`, where `columns` start with a panel.
    pub fn multiply(&self, columns: Range<usize>, start: Start, out: &mut ViewMut) {
        let Quantized { kernel, levels, scales, totals, outputs } = self.weights;
        assert!(columns.start.is_multiple_of(kernel.columns));
        for (nth, inputs) in chunks_of(self.inputs.clone(), PASS_K).enumerate() {
            let k = inputs.len().next_multiple_of(STEP);
            let first_quad = (inputs.start * outputs + columns.start * k) / QUAD;
            let first_scale = inputs.start / PASS_K * outputs + columns.start;
            kernel.run(Job {
                k,
                activations: &self.levels[nth * PASS_K * self.rows..],
                row_scales: &self.scales[nth * self.rows..],
                weights: bytemuck::cast_slice(&levels[first_quad..]),
                scales: &scales[first_scale..],
                totals: &totals[first_scale..],
                start: if nth == 0 { start } else { Start::Output },
                out: out.block(0..out.shape()[0], 0..columns.len()),
            });
        }
    }
}
