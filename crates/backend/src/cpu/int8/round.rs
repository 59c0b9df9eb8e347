//! From floats to levels.

use bytemuck::{Pod, Zeroable};
use multiversion::multiversion;

use super::kernel::{Level, STEP};
use crate::cpu::math::{ROUNDER, larger, smaller};

/// Keeps a row of zeros from dividing by zero.
const LEAST_REACH: f32 = 1e-30;

/// An activation is `step * (level - zero)`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RowScale {
    pub step: f32,
    pub zero: f32,
}

/// Spreads a row over all levels. Zero stays exact, since most outputs of a GELU are close to it.
#[multiversion(targets = "simd")]
pub fn round_activations(row: &[f32], levels: &mut [Level]) -> RowScale {
    const LANES: usize = 32;
    let (mut lows, mut highs) = ([0.0; LANES], [LEAST_REACH; LANES]);
    let (chunks, rest) = row.as_chunks::<LANES>();
    for chunk in chunks {
        for lane in 0..LANES {
            lows[lane] = smaller(lows[lane], chunk[lane]);
            highs[lane] = larger(highs[lane], chunk[lane]);
        }
    }
    for width in [16, 8, 4, 2, 1] {
        for lane in 0..width {
            lows[lane] = smaller(lows[lane], lows[lane + width]);
            highs[lane] = larger(highs[lane], highs[lane + width]);
        }
    }
    let low = rest.iter().copied().fold(lows[0], smaller);
    let high = rest.iter().copied().fold(highs[0], larger);

    // One level is spare, for moving zero onto a whole one.
    let density = 254.0 / (high - low);
    let zero = (-low * density).ceil() + f32::from(Level::MIN);
    for (level, value) in levels.iter_mut().zip(row) {
        *level = value.mul_add(density, ROUNDER + zero).to_bits() as Level;
    }
    RowScale { step: 1.0 / density, zero }
}

/// Rounds one output's weights, which are whole steps. Returns the weight of one level, and the
/// sum of the levels.
///
/// AVX2 sums a step's products in two halves of 16 bits: inputs 0, 1, 4, 5 and inputs 2, 3, 6, 7.
/// A half cannot overflow if its positive levels add up to at most 128, and so do its negative
/// ones. As large weights seldom meet, that leaves more levels than 7 bits for each weight would.
#[multiversion(targets = "simd")]
pub fn round_weights(weights: &[f32], levels: &mut [i8]) -> (f32, f32) {
    // The bits of floats that are not negative are ordered as the floats are, and vectorise.
    let mut reach = LEAST_REACH.to_bits();
    for &[a, b, c, d, e, f, g, h] in weights.as_chunks::<STEP>().0 {
        reach = reach.max(larger_side([a, b, e, f]).to_bits());
        reach = reach.max(larger_side([c, d, g, h]).to_bits());
    }
    // Rounding four weights adds at most two levels.
    let density = 126.0 / f32::from_bits(reach);
    let mut total = 0;
    for (level, weight) in levels.iter_mut().zip(weights) {
        *level = weight.mul_add(density, ROUNDER).to_bits() as i8;
        total += i32::from(*level);
    }
    (1.0 / density, total as f32)
}

/// The sum of the positive numbers or the size of that of the negative ones, whichever is larger.
#[inline(always)]
fn larger_side([a, b, c, d]: [f32; 4]) -> f32 {
    0.5 * (a.abs() + b.abs() + c.abs() + d.abs() + (a + b + c + d).abs())
}
