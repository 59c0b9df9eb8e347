//! Dot products of bytes on x86-64.

use std::arch::x86_64::*;

use super::kernel::{Dot, Job, Kernel, multiply};

/// The fastest comes first.
pub fn kernels() -> impl Iterator<Item = Kernel> {
    let avx2 = is_x86_feature_detected!("avx2");
    let avx_vnni = avx2 && is_x86_feature_detected!("avxvnni");
    let avx512_vnni = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vnni");
    // SAFETY: each is made only if its instructions were found.
    let kernels = unsafe {
        [
            avx512_vnni.then(|| Kernel::new("AVX-512 VNNI", [8, 32], with_avx512_vnni)),
            avx_vnni.then(|| Kernel::new("AVX-VNNI", [4, 16], with_avx_vnni)),
            avx2.then(|| Kernel::new("AVX2", [4, 16], with_avx2)),
        ]
    };
    kernels.into_iter().flatten()
}

#[target_feature(enable = "avx512f,avx512vnni")]
fn with_avx512_vnni(job: Job) {
    // SAFETY: this function has the instructions.
    unsafe { multiply::<Avx512Vnni, 8, 2>(job) }
}

#[target_feature(enable = "avx2,avxvnni")]
fn with_avx_vnni(job: Job) {
    // SAFETY: this function has the instructions.
    unsafe { multiply::<AvxVnni, 4, 2>(job) }
}

#[target_feature(enable = "avx2")]
fn with_avx2(job: Job) {
    // SAFETY: this function has the instructions.
    unsafe { multiply::<Avx2, 4, 2>(job) }
}

struct Avx512Vnni;

impl Dot for Avx512Vnni {
    type Vector = __m512i;

    #[inline]
    #[target_feature(enable = "avx512f")]
    unsafe fn splat(quad: i32) -> __m512i {
        _mm512_set1_epi32(quad)
    }

    #[inline]
    #[target_feature(enable = "avx512f,avx512vnni")]
    unsafe fn add_step(sums: __m512i, levels: [__m512i; 2], weights: [__m512i; 2]) -> __m512i {
        _mm512_dpbusd_epi32(_mm512_dpbusd_epi32(sums, levels[0], weights[0]), levels[1], weights[1])
    }
}

struct AvxVnni;

impl Dot for AvxVnni {
    type Vector = __m256i;

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn splat(quad: i32) -> __m256i {
        _mm256_set1_epi32(quad)
    }

    #[inline]
    #[target_feature(enable = "avx2,avxvnni")]
    unsafe fn add_step(sums: __m256i, levels: [__m256i; 2], weights: [__m256i; 2]) -> __m256i {
        let sums = _mm256_dpbusd_avx_epi32(sums, levels[0], weights[0]);
        _mm256_dpbusd_avx_epi32(sums, levels[1], weights[1])
    }
}

struct Avx2;

impl Dot for Avx2 {
    type Vector = __m256i;

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn splat(quad: i32) -> __m256i {
        _mm256_set1_epi32(quad)
    }

    /// Widening once for two quads saves one multiplication in four. The way that weights are
    /// rounded keeps the sums within 16 bits.
    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn add_step(sums: __m256i, levels: [__m256i; 2], weights: [__m256i; 2]) -> __m256i {
        let halves = _mm256_add_epi16(
            _mm256_maddubs_epi16(levels[0], weights[0]),
            _mm256_maddubs_epi16(levels[1], weights[1]),
        );
        _mm256_add_epi32(sums, _mm256_madd_epi16(halves, _mm256_set1_epi16(1)))
    }
}
