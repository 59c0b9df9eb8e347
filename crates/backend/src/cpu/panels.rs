//! Weights in f32, laid out in the order that the kernel reads them.

use std::ops::Range;

use super::memory::{Aligned, View, ViewMut, chunks_of};
use super::microkernel::{Start, multiply_before, tile_width};

/// The K summed in one pass, so that the inputs and weights of a pass stay in cache.
const PASS_K: usize = 512;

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

    /// Sets each element to `element(step in K, column)`.
    pub fn fill(&mut self, element: impl Fn(usize, usize) -> f32) {
        let panels = self.values.chunks_mut(self.k * self.width);
        for (panel, columns) in panels.zip(chunks_of(0..self.columns, self.width)) {
            for (step, row) in panel.chunks_mut(columns.len()).enumerate() {
                row.iter_mut().zip(columns.clone()).for_each(|(out, at)| *out = element(step, at));
            }
        }
    }

    /// `out = start + left * self[.., columns]`, where `columns` are whole panels.
    pub fn multiply(&self, left: View, columns: Range<usize>, start: Start, out: &mut ViewMut) {
        let [rows, k] = left.shape();
        assert!(k == self.k && columns.start.is_multiple_of(self.width));
        for pass in chunks_of(0..k, PASS_K) {
            let start = if pass.start == 0 { start } else { Start::Output };
            for panel in chunks_of(columns.clone(), self.width) {
                let right = &self.values[panel.start * k..panel.end * k];
                let right = View::new(right, panel.len()).rows(pass.clone());
                let out =
                    out.block(0..rows, panel.start - columns.start..panel.end - columns.start);
                let upcoming = self.values.get(panel.end * k + pass.start * self.width..);
                multiply_before(
                    upcoming.unwrap_or(&self.values),
                    left.columns(pass.clone()),
                    right,
                    start,
                    out,
                );
            }
        }
    }
}
