//! The GEMM of attention in integers: pairs of 16 bits, summed in 32.
//!
//! x86 multiplies twice as many of those at once as it does floats. Arm does not, and has no kernel.

use crate::cpu::memory::{View, ViewMut};

/// A GEMM's rows are a multiple of this, and so of every tile's height.
pub const ROW_STEP: usize = 8;
/// And its columns of this.
pub const COLUMN_STEP: usize = 32;

/// A kernel that this processor can run.
#[derive(Clone, Copy)]
pub struct PairKernel(unsafe fn(View, View, ViewMut));

impl PairKernel {
    /// # Safety
    /// This processor has the instructions that `run` needs.
    #[cfg(target_arch = "x86_64")]
    pub(super) unsafe fn new(run: unsafe fn(View, View, ViewMut)) -> Self {
        Self(run)
    }

    /// `out = left * right`, where the bits of each operand's floats are two steps of K.
    /// `left` may be transposed; `right` may not. A sum wraps if it overflows.
    pub fn multiply(self, left: View, right: View, out: ViewMut) {
        let ([rows, k], [_, columns]) = (left.shape(), right.shape());
        assert!(right.shape()[0] == k && right.strides()[1] == 1 && out.shape() == [rows, columns]);
        assert!(rows.is_multiple_of(ROW_STEP) && columns.is_multiple_of(COLUMN_STEP));
        // SAFETY: the promise made to `new`, and the shapes agree.
        unsafe { (self.0)(left, right, out) }
    }
}

/// One processor's way to sum products of pairs.
#[cfg(target_arch = "x86_64")]
pub trait PairDot: super::kernel::Dot {
    /// Adds to each lane the dot product of two pairs.
    ///
    /// # Safety
    /// This processor has the instructions.
    unsafe fn add_pairs(acc: Self::Vector, left: Self::Vector, right: Self::Vector)
    -> Self::Vector;

    /// The bits of each lane's sum as a float.
    ///
    /// # Safety
    /// This processor has the instructions.
    unsafe fn to_floats(sums: Self::Vector) -> Self::Vector;
}

/// In tiles of `ROWS` by two vectors.
///
/// # Safety
/// This processor has `D`'s instructions, and the shapes are as [`PairKernel::multiply`] checks.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "plain indices unroll at every opt-level")]
pub unsafe fn multiply<D: PairDot, const ROWS: usize>(left: View, right: View, mut out: ViewMut) {
    let ([rows, k], [_, columns]) = (left.shape(), right.shape());
    let ([left_row, left_step], [right_step, _]) = (left.strides(), right.strides());
    let (out_row, out) = (out.stride(), out.as_mut_ptr());
    for row in (0..rows).step_by(ROWS) {
        for column in (0..columns).step_by(2 * size_of::<D::Vector>() / size_of::<f32>()) {
            let mut left = left.as_ptr().wrapping_add(row * left_row).cast::<i32>();
            let mut right = right.as_ptr().wrapping_add(column);
            let mut acc = [[<D::Vector as bytemuck::Zeroable>::zeroed(); 2]; ROWS];
            // SAFETY: by the caller's promise every address is an element of its view.
            unsafe {
                for _ in 0..k {
                    let vectors = right.cast::<[D::Vector; 2]>().read_unaligned();
                    for r in 0..ROWS {
                        let pair = D::splat(*left.add(r * left_row));
                        acc[r][0] = D::add_pairs(acc[r][0], pair, vectors[0]);
                        acc[r][1] = D::add_pairs(acc[r][1], pair, vectors[1]);
                    }
                    (left, right) = (left.wrapping_add(left_step), right.wrapping_add(right_step));
                }
                for r in 0..ROWS {
                    let at = out.add((row + r) * out_row + column).cast::<D::Vector>();
                    at.write_unaligned(D::to_floats(acc[r][0]));
                    at.add(1).write_unaligned(D::to_floats(acc[r][1]));
                }
            }
        }
    }
}
