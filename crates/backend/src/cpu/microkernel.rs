//! The one f32 GEMM microkernel, on one thread: under GEMMs, gradients and attention alike.
//!
//! Each output is one chain of multiply-adds in the order of K. So it does not depend on the
//! tile that it falls in, and hence neither on the thread count nor on the batch's other rows.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::memory::{View, ViewMut, prefetch};

/// The K summed in one pass, so that the inputs and weights of a pass stay in cache.
pub const PASS_K: usize = 384;
/// The steps of K in one turn of the inner loop.
const UNROLLED: usize = 4;
/// The tiles down a block, which each prefetch their share of the next panel.
const FETCHING_TILES: usize = 16;

/// What a GEMM's accumulators start from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Zero,
    /// What the output holds already.
    Output,
}

impl Start {
    /// For a sum taken in pieces: the piece at offset 0 overwrites, and the others add.
    pub fn at(offset: usize) -> Self {
        if offset == 0 { Self::Zero } else { Self::Output }
    }
}

/// `out = start + left * right`. `left` may be transposed; `right` may not.
pub fn multiply(left: View, right: View, start: Start, out: ViewMut) {
    Multiply { left, right, upcoming: right.as_ptr(), start, out }.dispatch();
}

/// [`multiply`], which meanwhile draws the next call's `right` into the cache.
pub fn multiply_before(upcoming: &[f32], left: View, right: View, start: Start, out: ViewMut) {
    Multiply { left, right, upcoming: upcoming.as_ptr(), start, out }.dispatch();
}

/// The columns of the widest tile on this processor.
pub fn tile_width() -> usize {
    struct Width;
    impl SimdOp for Width {
        type Output = usize;

        fn eval<I: Isa>(self, isa: I) -> usize {
            isa.f32().len() * widest(isa)
        }
    }
    Width.dispatch()
}

/// The vectors across the widest tile. Its sums must fit the registers: 16 with AVX2, else 32.
#[inline(always)]
fn widest(isa: impl Isa) -> usize {
    if cfg!(target_arch = "x86_64") && isa.f32().len() < 16 { 2 } else { 4 }
}

struct Multiply<'a> {
    left: View<'a>,
    right: View<'a>,
    /// Only ever prefetched.
    upcoming: *const f32,
    start: Start,
    out: ViewMut<'a>,
}

/// The distances from one step of K to the next, in the left operand and in the right.
type Steps = [usize; 2];

impl SimdOp for Multiply<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(mut self, isa: I) {
        let ([rows, k], [_, columns]) = (self.left.shape(), self.right.shape());
        assert!(self.right.shape()[0] == k && self.right.strides()[1] == 1);
        assert!(self.out.shape() == [rows, columns]);

        let (lanes, wide) = (isa.f32().len(), widest(isa) == 4);
        let steps = [self.left.strides()[1], self.right.strides()[0]];
        // Nearly all work is on whole panels, where constant steps spare the address arithmetic.
        let panel = [1, widest(isa) * lanes];
        let whole_panel = steps == panel && columns == panel[1];
        let mut column = 0;
        while column < columns {
            column += match (columns - column) / lanes {
                _ if whole_panel && wide => self.strip::<I, 6, 4, false>(isa, panel, column),
                _ if whole_panel => self.strip::<I, 6, 2, false>(isa, panel, column),
                4.. if wide => self.strip::<I, 6, 4, false>(isa, steps, column),
                2.. if wide => self.strip::<I, 8, 2, false>(isa, steps, column),
                2.. => self.strip::<I, 6, 2, false>(isa, steps, column),
                1 => self.strip::<I, 8, 1, false>(isa, steps, column),
                0 => self.strip::<I, 8, 1, true>(isa, steps, column),
            };
        }
    }
}

impl Multiply<'_> {
    /// Does all rows of `VECTORS` vectors of columns, or of the `RAGGED` last few, and returns
    /// the strip's width.
    #[inline(always)]
    fn strip<I: Isa, const ROWS: usize, const VECTORS: usize, const RAGGED: bool>(
        &mut self,
        isa: I,
        steps: Steps,
        column: usize,
    ) -> usize {
        let rows = self.out.shape()[0];
        let mut row = 0;
        while row < rows {
            let corner = [row, column];
            // SAFETY: `eval` has checked the shapes and picked a strip that fits the columns,
            // and each arm picks a tile that fits the rows.
            row += unsafe {
                match rows - row {
                    // Two tiles of four keep more sums in flight than one of six and one of two.
                    left if left >= ROWS && (ROWS, left) != (6, 8) => {
                        self.tile::<I, ROWS, VECTORS, RAGGED>(isa, steps, corner)
                    }
                    4.. => self.tile::<I, 4, VECTORS, RAGGED>(isa, steps, corner),
                    _ => self.tile::<I, 1, VECTORS, RAGGED>(isa, steps, corner),
                }
            };
        }
        VECTORS * isa.f32().len()
    }

    /// Sums one tile in registers, and returns its height.
    ///
    /// # Safety
    /// The shapes and steps agree, and the tile, up to its mask if it is `RAGGED`, lies inside
    /// the output.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "plain indices unroll at every opt-level")]
    unsafe fn tile<I: Isa, const ROWS: usize, const VECTORS: usize, const RAGGED: bool>(
        &mut self,
        isa: I,
        [left_step, right_step]: Steps,
        [row, column]: [usize; 2],
    ) -> usize {
        let ops = isa.f32();
        let (lanes, k) = (ops.len(), self.left.shape()[1]);
        let (left_row, out_row) = (self.left.strides()[0], self.out.stride());
        let mask = ops.first_n_mask(if RAGGED { self.out.shape()[1] - column } else { lanes });
        let mut left = self.left.as_ptr().wrapping_add(row * left_row);
        let mut right = self.right.as_ptr().wrapping_add(column);
        let out = self.out.as_mut_ptr().wrapping_add(row * out_row + column);
        let mut offsets = [0; ROWS];
        for r in 0..ROWS {
            offsets[r] = r * left_row;
        }
        let share = VECTORS * lanes * UNROLLED / FETCHING_TILES;
        let mut upcoming = self.upcoming.wrapping_add(row / ROWS * share * (k / UNROLLED));

        // SAFETY: by the caller's promise every address below is an element of its view.
        unsafe {
            let mut acc = [[ops.zero(); VECTORS]; ROWS];
            // Macros, as a closure would not be compiled for the instruction set.
            macro_rules! load {
                ($at:expr) => {
                    if RAGGED { ops.load_ptr_mask($at, mask) } else { ops.load_ptr($at) }
                };
            }
            macro_rules! step {
                () => {
                    let mut weights = [ops.zero(); VECTORS];
                    for v in 0..VECTORS {
                        weights[v] = load!(right.wrapping_add(v * lanes));
                    }
                    for r in 0..ROWS {
                        let factor = ops.splat(*left.wrapping_add(offsets[r]));
                        for v in 0..VECTORS {
                            acc[r][v] = ops.mul_add(factor, weights[v], acc[r][v]);
                        }
                    }
                    left = left.wrapping_add(left_step);
                    right = right.wrapping_add(right_step);
                };
            }
            if self.start == Start::Output {
                for r in 0..ROWS {
                    for v in 0..VECTORS {
                        acc[r][v] = load!(out.wrapping_add(r * out_row + v * lanes));
                    }
                }
            }
            for _ in 0..k / UNROLLED {
                prefetch(upcoming);
                upcoming = upcoming.wrapping_add(share);
                step!();
                step!();
                step!();
                step!();
            }
            for _ in 0..k % UNROLLED {
                step!();
            }
            for r in 0..ROWS {
                for v in 0..VECTORS {
                    let at = out.wrapping_add(r * out_row + v * lanes);
                    if RAGGED {
                        ops.store_ptr_mask(acc[r][v], at, mask);
                    } else {
                        ops.store_ptr(acc[r][v], at);
                    }
                }
            }
        }
        ROWS
    }
}
