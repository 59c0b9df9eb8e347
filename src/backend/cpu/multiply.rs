//! The one f32 matrix kernel, on one thread: under products, gradients and attention alike.
//!
//! Each output is one chain of multiply-adds in the order of depth. So it does not depend on the
//! tile that it falls in, and hence neither on the thread count nor on the batch's other rows.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::memory::{View, ViewMut};

/// What a product's sums start from.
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
    Multiply { left, right, start, out }.dispatch();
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
    start: Start,
    out: ViewMut<'a>,
}

impl SimdOp for Multiply<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(mut self, isa: I) {
        let ([rows, depth], [_, columns]) = (self.left.shape(), self.right.shape());
        assert!(self.right.shape()[0] == depth && self.right.strides()[1] == 1);
        assert!(self.out.shape() == [rows, columns]);

        let lanes = isa.f32().len();
        let mut column = 0;
        while column < columns {
            column += match (columns - column) / lanes {
                4.. if widest(isa) == 4 => self.strip::<I, 6, 4, false>(isa, column),
                2.. if widest(isa) == 4 => self.strip::<I, 8, 2, false>(isa, column),
                2.. => self.strip::<I, 6, 2, false>(isa, column),
                1 => self.strip::<I, 8, 1, false>(isa, column),
                0 => self.strip::<I, 8, 1, true>(isa, column),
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
        column: usize,
    ) -> usize {
        let rows = self.out.shape()[0];
        let mut row = 0;
        while row < rows {
            // SAFETY: `eval` has checked the shapes and picked a strip that fits the columns,
            // and each arm picks a tile that fits the rows.
            row += unsafe {
                match rows - row {
                    left if left >= ROWS => self.tile::<I, ROWS, VECTORS, RAGGED>(isa, row, column),
                    2.. => self.tile::<I, 2, VECTORS, RAGGED>(isa, row, column),
                    _ => self.tile::<I, 1, VECTORS, RAGGED>(isa, row, column),
                }
            };
        }
        VECTORS * isa.f32().len()
    }

    /// Sums one tile in registers, and returns its height.
    ///
    /// # Safety
    /// The shapes agree, and the tile, up to its mask if it is `RAGGED`, lies inside the output.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "plain indices unroll at every opt-level")]
    unsafe fn tile<I: Isa, const ROWS: usize, const VECTORS: usize, const RAGGED: bool>(
        &mut self,
        isa: I,
        row: usize,
        column: usize,
    ) -> usize {
        let ops = isa.f32();
        let lanes = ops.len();
        let ([left_row, left_step], [right_step, _]) = (self.left.strides(), self.right.strides());
        let out_row = self.out.stride();
        let mask = ops.first_n_mask(if RAGGED { self.out.shape()[1] - column } else { lanes });
        let mut left = self.left.as_ptr().wrapping_add(row * left_row);
        let mut right = self.right.as_ptr().wrapping_add(column);
        let out = self.out.as_mut_ptr().wrapping_add(row * out_row + column);
        let mut offsets = [0; ROWS];
        for r in 0..ROWS {
            offsets[r] = r * left_row;
        }

        // SAFETY: by the caller's promise every address below is an element of its view.
        unsafe {
            let mut sums = [[ops.zero(); VECTORS]; ROWS];
            if self.start == Start::Output {
                for r in 0..ROWS {
                    for v in 0..VECTORS {
                        let at = out.wrapping_add(r * out_row + v * lanes);
                        sums[r][v] =
                            if RAGGED { ops.load_ptr_mask(at, mask) } else { ops.load_ptr(at) };
                    }
                }
            }
            for _ in 0..self.left.shape()[1] {
                let mut weights = [ops.zero(); VECTORS];
                for v in 0..VECTORS {
                    let at = right.wrapping_add(v * lanes);
                    weights[v] =
                        if RAGGED { ops.load_ptr_mask(at, mask) } else { ops.load_ptr(at) };
                }
                for r in 0..ROWS {
                    let factor = ops.splat(*left.wrapping_add(offsets[r]));
                    for v in 0..VECTORS {
                        sums[r][v] = ops.mul_add(factor, weights[v], sums[r][v]);
                    }
                }
                left = left.wrapping_add(left_step);
                right = right.wrapping_add(right_step);
            }
            for r in 0..ROWS {
                for v in 0..VECTORS {
                    let at = out.wrapping_add(r * out_row + v * lanes);
                    if RAGGED {
                        ops.store_ptr_mask(sums[r][v], at, mask);
                    } else {
                        ops.store_ptr(sums[r][v], at);
                    }
                }
            }
        }
        ROWS
    }
}
