//! GEMMs in int8.
//!
//! Weights are rounded once, with a scale for each output. Activations are rounded on their way
//! into each GEMM, with a scale for each row, so that no row depends on its neighbours.
//! Every processor sums the same integers, without loss.

#[cfg(target_arch = "aarch64")]
mod arm;
mod kernel;
mod round;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::Range;

pub use kernel::Kernel;
use kernel::{Job, QUAD, STEP};
use round::{RowScale, round_activations, round_weights};

use super::memory::{Aligned, View, ViewMut, with_scratch};
use super::microkernel::Start;
use crate::Shape;

/// A weight matrix in int8, cut into panels one tile wide.
pub struct Quantized {
    kernel: Kernel,
    /// `[panel][quad of inputs][output][input]`, four bytes to a float. Zeros fill up the last
    /// panel and the last step.
    levels: Aligned,
    /// Each output's weight of one level.
    scales: Vec<f32>,
    /// The sum of each output's levels.
    totals: Vec<f32>,
    shape: Shape,
}

impl Quantized {
    pub fn new(kernel: Kernel, shape: Shape, weights: &[f32]) -> Self {
        let (width, k) = (kernel.columns, shape.inputs.next_multiple_of(STEP));
        let outputs = shape.outputs.next_multiple_of(width);
        let mut levels = Aligned::zeros(outputs * k / QUAD);
        let (mut scales, mut totals) = (vec![0.0; outputs], vec![0.0; outputs]);
        let quads: &mut [[i8; QUAD]] = bytemuck::cast_slice_mut(&mut levels);
        let (mut padded, mut rounded) = (vec![0.0; k], vec![0; k]);
        for (output, weights) in weights.chunks(shape.inputs).enumerate() {
            padded[..shape.inputs].copy_from_slice(weights);
            (scales[output], totals[output]) = round_weights(&padded, &mut rounded);
            let panel = &mut quads[output / width * width * k / QUAD..];
            for (row, quad) in panel.chunks_exact_mut(width).zip(rounded.as_chunks().0) {
                row[output % width] = *quad;
            }
        }
        Self { kernel, levels, scales, totals, shape }
    }

    /// `out = start + left * self[columns]^T`, where `columns` start with a panel.
    pub fn multiply(&self, left: View, columns: Range<usize>, start: Start, out: &mut ViewMut) {
        let [rows, inputs] = left.shape();
        assert!(inputs == self.shape.inputs && columns.start.is_multiple_of(self.kernel.columns));
        let k = inputs.next_multiple_of(STEP);
        // What the scratch holds past the real rows is summed and dropped; past the real inputs,
        // it meets weights of zero.
        let quads = rows.next_multiple_of(self.kernel.rows) * k / QUAD;
        with_scratch(
            [quads, rows * size_of::<RowScale>() / size_of::<f32>()],
            |[levels, scales]| {
                let levels = bytemuck::cast_slice_mut(levels);
                let row_scales: &mut [RowScale] = bytemuck::cast_slice_mut(scales);
                for (row, scale) in row_scales.iter_mut().enumerate() {
                    *scale = round_activations(left.row(row), &mut levels[row * k..]);
                }
                self.kernel.run(Job {
                    k,
                    activations: levels,
                    row_scales,
                    weights: bytemuck::cast_slice(&self.levels[columns.start * k / QUAD..]),
                    scales: &self.scales[columns.start..],
                    totals: &self.totals[columns.start..],
                    start,
                    out: out.block(0..rows, 0..columns.len()),
                });
            },
        );
    }
}
