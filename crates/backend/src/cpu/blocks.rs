//! How a GEMM's output is shared out among threads.

use std::ops::Range;

use rayon::prelude::*;

use super::memory::{Shared, ViewMut};

/// A block's columns are a multiple of this, and so of every tile's width.
const COLUMN_STEP: usize = 64;

/// The largest block, which is still in cache for its epilogue.
#[derive(Clone, Copy)]
pub struct Blocks {
    rows: usize,
    columns: usize,
    /// Blocks are cut between tiles, since a part of a tile is slow.
    tile_rows: usize,
}

/// Where a block lies in its matrix.
pub struct Place {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

impl Blocks {
    pub const F32: Self = Self { rows: 96, columns: 384, tile_rows: 6 };
    /// A block starts by rounding its rows, and a wide one makes more use of that.
    pub const INT8: Self = Self { rows: 48, columns: 1536, tile_rows: 8 };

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
        let tiles = rows.div_ceil(self.tile_rows);
        let edge = |nth: usize| rows.min(nth * tiles / down * self.tile_rows);
        // With few rows, narrower blocks keep all threads busy.
        let wanted_across = (4 * threads).div_ceil(down);
        let width = columns.div_ceil(wanted_across).next_multiple_of(COLUMN_STEP).min(self.columns);
        let across = columns.div_ceil(width);

        let out = Shared::new(out, columns);
        (0..down * across).into_par_iter().with_max_len(1).for_each(|index| {
            let (nth, column) = (index / across, index % across * width);
            let (rows, columns) = (edge(nth)..edge(nth + 1), column..columns.min(column + width));
            // SAFETY: each index has a block of its own.
            let out = unsafe { out.block(rows.clone(), columns.clone()) };
            work(Place { rows, columns }, out);
        });
    }
}
