//! How a GEMM's output is shared out among threads.

use std::ops::Range;

use rayon::prelude::*;

use super::memory::{Shared, ViewMut};

/// A block's columns are a multiple of this, and so of every tile's width.
const COLUMN_STEP: usize = 64;

/// Enough rows to use each weight many times.
const ROWS: usize = 96;
/// Blocks are cut between tiles, since a part of a tile is slow. Every tile's height divides this.
const ROW_STEP: usize = 12;

/// The largest block, which is still in cache for its epilogue.
#[derive(Clone, Copy)]
pub struct Blocks {
    rows: usize,
    columns: usize,
}

/// Where a block lies in its matrix.
pub struct Place {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

impl Blocks {
    pub const F32: Self = Self { rows: ROWS, columns: 384 };
    /// A block starts by rounding its rows, and a wide one makes more use of that.
    pub const INT8: Self = Self { rows: ROWS, columns: 1536 };
    /// A block copies each panel that it meets, and a tall one makes more use of that.
    pub const WEIGHT_GRADIENT: Self = Self { rows: 384, columns: 384 };

    /// Calls `work` for each block of `out`'s first rows, on the current pool's threads.
    pub fn each(
        self,
        [rows, columns]: [usize; 2],
        out: &mut [f32],
        work: impl Fn(Place, ViewMut) + Sync,
    ) {
        let threads = rayon::current_num_threads();
        // Each thread gets as many rows as the others, so that none waits for a last block.
        let down = match rows.div_ceil(self.rows).max(1) {
            down if down > threads => down.next_multiple_of(threads),
            down => down,
        };
        // With few rows, narrower blocks keep all threads busy.
        let wanted_across = (4 * threads).div_ceil(down);
        let width = columns.div_ceil(wanted_across).next_multiple_of(COLUMN_STEP).min(self.columns);
        let across = columns.div_ceil(width);

        let out = Shared::new(out, columns);
        (0..down * across).into_par_iter().with_max_len(1).for_each(|index| {
            let (nth, column) = (index / across, index % across * width);
            let (rows, columns) = (run(rows, down, nth), column..columns.min(column + width));
            // SAFETY: each index has a block of its own.
            let out = unsafe { out.block(rows.clone(), columns.clone()) };
            work(Place { rows, columns }, out);
        });
    }

    /// Calls `work` for runs of whole rows, as many on each of the current pool's threads.
    pub fn each_run(rows: usize, work: impl Fn(Range<usize>) + Sync) {
        let down = rows.div_ceil(ROWS).next_multiple_of(rayon::current_num_threads());
        let runs = (0..down).into_par_iter().with_max_len(1).map(|nth| run(rows, down, nth));
        runs.filter(|run| !run.is_empty()).for_each(&work);
    }
}

/// The `nth` of `count` nearly equal runs.
fn run(rows: usize, count: usize, nth: usize) -> Range<usize> {
    let edge = |nth: usize| rows.min(nth * rows.div_ceil(ROW_STEP) / count * ROW_STEP);
    edge(nth)..edge(nth + 1)
}
