//! Dot products of bytes, and of pairs of 16 bits, on x86-64.

use std::arch::asm;
use std::arch::x86_64::*;

use super::kernel::{Dot, Job, Kernel, Level, multiply};
use super::pairs::{self, PairDot, PairKernel};
use crate::cpu::memory::{View, ViewMut};

/// The fastest comes first.
pub fn kernels() -> impl Iterator<Item = Kernel> {
    [Avx512Vnni::kernel(), AvxVnni::kernel(), Avx2::kernel()].into_iter().flatten()
}

/// Compiles both GEMMs for one set of instructions, each with its tile.
macro_rules! kernel {
    (
        $dot:ident, $name:literal, [$($feature:tt),*],
        bytes: $rows:literal x $vectors:literal, pairs: $pair_rows:literal x 2
    ) => {
        struct $dot;

        impl $dot {
            fn kernel() -> Option<Kernel> {
                const WIDTH: usize = $vectors * size_of::<<$dot as Dot>::Vector>() / size_of::<i32>();

                $(#[target_feature(enable = $feature)])*
                fn of_bytes(job: Job) {
                    // SAFETY: this function has the instructions.
                    unsafe { multiply::<$dot, $rows, $vectors, WIDTH>(job) }
                }

                $(#[target_feature(enable = $feature)])*
                unsafe fn of_pairs(left: View, right: View, out: ViewMut) {
                    // SAFETY: this function has the instructions, and its caller checks the shapes.
                    unsafe { pairs::multiply::<$dot, $pair_rows>(left, right, out) }
                }

                // SAFETY: it is made only if its instructions were found.
                ($(is_x86_feature_detected!($feature))&&*).then(|| unsafe {
                    let mut kernel = Kernel::new($name, [$rows, WIDTH], of_bytes);
                    kernel.pairs = Some(PairKernel::new(of_pairs));
                    kernel
                })
            }
        }
    };
}

kernel!(Avx512Vnni, "AVX-512 VNNI", ["avx512f", "avx512bw", "avx512vnni"], bytes: 6 x 4, pairs: 8 x 2);
kernel!(AvxVnni, "AVX-VNNI", ["avx2", "fma", "avxvnni"], bytes: 6 x 2, pairs: 4 x 2);
kernel!(Avx2, "AVX2", ["avx2", "fma"], bytes: 4 x 2, pairs: 4 x 2);

impl Dot for Avx512Vnni {
    type Vector = __m512i;

    #[inline]
    #[target_feature(enable = "avx512f")]
    unsafe fn splat(quad: i32) -> __m512i {
        _mm512_set1_epi32(quad)
    }

    #[inline]
    #[target_feature(enable = "avx512f,avx512vnni")]
    unsafe fn add_quads(sums: __m512i, levels: __m512i, weights: __m512i) -> __m512i {
        _mm512_dpbusd_epi32(sums, levels, weights)
    }
}

impl PairDot for Avx512Vnni {
    #[inline]
    #[target_feature(enable = "avx512f,avx512vnni")]
    unsafe fn add_pairs(mut sums: __m512i, left: __m512i, right: __m512i) -> __m512i {
        // SAFETY: it touches only these registers. The compiler splits its intrinsic in two.
        unsafe {
            asm!(
                "vpdpwssd {}, {}, {}",
                inout(zmm_reg) sums,
                in(zmm_reg) left,
                in(zmm_reg) right,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        sums
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    unsafe fn to_floats(sums: __m512i) -> __m512i {
        _mm512_castps_si512(_mm512_cvtepi32_ps(sums))
    }
}

impl Dot for AvxVnni {
    type Vector = __m256i;

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn splat(quad: i32) -> __m256i {
        _mm256_set1_epi32(quad)
    }

    #[inline]
    #[target_feature(enable = "avx2,avxvnni")]
    unsafe fn add_quads(sums: __m256i, levels: __m256i, weights: __m256i) -> __m256i {
        _mm256_dpbusd_avx_epi32(sums, levels, weights)
    }
}

impl PairDot for AvxVnni {
    #[inline]
    #[target_feature(enable = "avx2,avxvnni")]
    unsafe fn add_pairs(sums: __m256i, left: __m256i, right: __m256i) -> __m256i {
        _mm256_dpwssd_avx_epi32(sums, left, right)
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn to_floats(sums: __m256i) -> __m256i {
        _mm256_castps_si256(_mm256_cvtepi32_ps(sums))
    }
}

impl Dot for Avx2 {
    type Vector = __m256i;

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn splat(quad: i32) -> __m256i {
        _mm256_set1_epi32(quad)
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn add_quads(sums: __m256i, levels: __m256i, weights: __m256i) -> __m256i {
        widen(sums, _mm256_maddubs_epi16(levels, weights))
    }

    /// Widening once for two quads saves one multiplication in four. The way that weights are
    /// rounded keeps the sums within 16 bits.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "plain indices unroll at every opt-level")]
    unsafe fn add_step<const ROWS: usize, const VECTORS: usize>(
        acc: &mut [[__m256i; VECTORS]; ROWS],
        levels: *const Level,
        stride: usize,
        [first, second]: &[[__m256i; VECTORS]; 2],
    ) {
        for r in 0..ROWS {
            // SAFETY: the caller's promise.
            unsafe {
                let at = levels.add(r * stride).cast::<i32>();
                let quads =
                    [Self::splat(at.read_unaligned()), Self::splat(at.add(1).read_unaligned())];
                for v in 0..VECTORS {
                    let halves = _mm256_add_epi16(
                        _mm256_maddubs_epi16(quads[0], first[v]),
                        _mm256_maddubs_epi16(quads[1], second[v]),
                    );
                    acc[r][v] = widen(acc[r][v], halves);
                }
            }
        }
    }
}

/// Adds each lane's two halves to its sum.
#[inline]
#[target_feature(enable = "avx2")]
fn widen(sums: __m256i, halves: __m256i) -> __m256i {
    _mm256_add_epi32(sums, _mm256_madd_epi16(halves, _mm256_set1_epi16(1)))
}

impl PairDot for Avx2 {
    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn add_pairs(sums: __m256i, left: __m256i, right: __m256i) -> __m256i {
        _mm256_add_epi32(sums, _mm256_madd_epi16(left, right))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn to_floats(sums: __m256i) -> __m256i {
        _mm256_castps_si256(_mm256_cvtepi32_ps(sums))
    }
}
