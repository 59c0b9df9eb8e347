//! From floats to levels.

use bytemuck::{Pod, Zeroable};
use multiversion::multiversion;

use super::kernel::{Level, STEP};
use crate::cpu::math::ROUNDER;
use crate::cpu::memory::{View, chunks_of};

/// Keeps a row of zeros from dividing by zero.
const LEAST_REACH: f32 = 1e-30;

/// An activation is `step * (level - zero)`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RowScale {
    pub step: f32,
    pub zero: f32,
}

/// Spreads each row over all levels, in whole steps. Zero stays exact, since most outputs of a GELU
/// are close to it.
#[multiversion(targets = "simd")]
pub fn round_activations(rows: View, levels: &mut [Level], scales: &mut [RowScale]) {
    // A row's scale ends a long chain of latencies, so several rows' are worked out side by side.
    const TOGETHER: usize = 8;
    let k = rows.shape()[1].next_multiple_of(STEP);
    for together in chunks_of(0..rows.shape()[0], TOGETHER) {
        let mut densities = [0.0; TOGETHER];
        for (row, density) in together.clone().zip(&mut densities) {
            let (low, high) = range(rows.row(row));
            // One level is spare, for moving zero onto a whole one.
            *density = 254.0 / (high - low);
            let zero = (-low * *density).ceil() + f32::from(Level::MIN);
            scales[row] = RowScale { step: 1.0 / *density, zero };
        }
        for (row, density) in together.zip(densities) {
            let zero = ROUNDER + scales[row].zero;
            for (level, value) in levels[row * k..].iter_mut().zip(rows.row(row)) {
                *level = value.mul_add(density, zero).to_bits() as Level;
            }
        }
    }
}

/// The least and the greatest of a row's numbers and zero.
#[inline(always)]
fn range(row: &[f32]) -> (f32, f32) {
    // Of floats' bits, the greatest with a sign are the highest float's, and the greatest without
    // are the lowest's. Unlike floats, integers may be compared in any order, and so vectorise.
    let (mut low, mut high) = ((-0f32).to_bits(), LEAST_REACH.to_bits() as i32);
    for value in row {
        (low, high) = (low.max(value.to_bits()), high.max(value.to_bits() as i32));
    }
    (f32::from_bits(low), f32::from_bits(high as u32))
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
