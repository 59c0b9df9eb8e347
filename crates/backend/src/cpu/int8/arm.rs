//! Dot products of bytes on 64-bit Arm.

use std::arch::aarch64::{int32x4_t, vdupq_n_s32};
use std::arch::{asm, is_aarch64_feature_detected};

use super::kernel::{Dot, Job, Kernel, multiply};

pub fn kernel() -> Option<Kernel> {
    // SAFETY: it is made only if its instruction was found.
    is_aarch64_feature_detected!("dotprod")
        .then(|| unsafe { Kernel::new("NEON dot products", [4, 16], with_dot_products) })
}

#[target_feature(enable = "dotprod")]
fn with_dot_products(job: Job) {
    // SAFETY: this function has the instruction.
    unsafe { multiply::<Neon, 4, 4, 16>(job) }
}

struct Neon;

impl Dot for Neon {
    type Vector = int32x4_t;

    #[inline]
    #[target_feature(enable = "neon")]
    unsafe fn splat(quad: i32) -> int32x4_t {
        vdupq_n_s32(quad)
    }

    #[inline]
    #[target_feature(enable = "dotprod")]
    unsafe fn add_quads(mut sums: int32x4_t, levels: int32x4_t, weights: int32x4_t) -> int32x4_t {
        // SAFETY: it touches only these registers. Its intrinsic is not stable yet.
        unsafe {
            asm!(
                "sdot {sums:v}.4s, {levels:v}.16b, {weights:v}.16b",
                sums = inout(vreg) sums,
                levels = in(vreg) levels,
                weights = in(vreg) weights,
                options(pure, nomem, nostack),
            );
        }
        sums
    }
}
