//! Weights in f32, laid out in the order that the kernel reads them.

use std::ops::Range;

use super::memory::{Aligned, LINE, View, ViewMut, chunks_of};
use super::microkernel::{PASS_K, Start, multiply_before, tile_width};

/// A `[K, columns]` matrix cut into panels one tile wide, each of them contiguous.
pub struct Panels {
    values: Aligned,
    k: usize,
    columns: usize,
    width: usize,
}

impl Panels {
    pub fn zeros(k: usize, columns: usize) -> Self {
        Self { values: Aligned::zeros(k * columns), k, columns, width: tile_width() }
    }

    /// From a row-major `[K, columns]`.
    pub fn set(&mut self, matrix: &[f32]) {
        let (panels, matrix) =
            (self.values.chunks_mut(self.k * self.width), View::new(matrix, self.columns));
        for (panel, columns) in panels.zip(chunks_of(0..self.columns, self.width)) {
            matrix.columns(columns).gather(panel);
        }
    }

    /// From a row-major `[columns, K]`, a cache line of each row at a time.
    pub fn set_transposed(&mut self, matrix: &[f32]) {
        let size = self.k * self.width;
        for (panel, rows) in self.values.chunks_mut(size).zip(matrix.chunks(size)) {
            let width = rows.len() / self.k;
            for (block, steps) in panel.chunks_mut(LINE * width).zip(chunks_of(0..self.k, LINE)) {
                for (column, row) in rows.chunks_exact(self.k).enumerate() {
                    for (step, &value) in row[steps.clone()].iter().enumerate() {
                        block[step * width + column] = value;
                    }
                }
            }
        }
    }

    /// `out = start + left * self[first.., columns]`, where `columns` are whole panels.
    pub fn multiply(
        &self,
        left: View,
        first: usize,
        columns: Range<usize>,
        start: Start,
        out: &mut ViewMut,
    ) {
        let ([rows, steps], k) = (left.shape(), self.k);
        assert!(columns.start.is_multiple_of(self.width));
        for pass in chunks_of(first..first + steps, PASS_K) {
            let start = if pass.start == first { start } else { Start::Output };
            let left = left.columns(pass.start - first..pass.end - first);
            for panel in chunks_of(columns.clone(), self.width) {
                let right = &self.values[panel.start * k..panel.end * k];
                let right = View::new(right, panel.len()).rows(pass.clone());
                let out =
                    out.block(0..rows, panel.start - columns.start..panel.end - columns.start);
                let upcoming = self.values.get(panel.end * k + pass.start * self.width..);
                multiply_before(upcoming.unwrap_or(&self.values), left, right, start, out);
            }
        }
    }
}
