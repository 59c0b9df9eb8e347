//! Scalar functions without branches or library calls, so that loops over them vectorise.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// `1 / sqrt(2 pi)`.
const NORMAL_PEAK: f32 = 0.398_942_3;
/// Adding this rounds to an integer, and leaves that integer in the lowest bits.
pub const ROUNDER: f32 = 12_582_912.0;

/// Coefficients come highest power first.
#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[0];
    for coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, *coefficient);
    }
    sum
}

/// The larger of two numbers in one instruction; `f32::max` takes three to sort out NaN.
/// A NaN in `second` comes through.
#[inline(always)]
pub fn larger(first: f32, second: f32) -> f32 {
    if first > second { first } else { second }
}

#[inline(always)]
pub fn smaller(first: f32, second: f32) -> f32 {
    if first < second { first } else { second }
}

/// `2^x` for `x < 127`. It stops falling at `2^-64`, which keeps later products clear of the
/// subnormal numbers that some processors take a hundred cycles over.
#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    exp2_by(
        x,
        [1.535_336_2e-4, 1.339_887_4e-3, 9.618_437e-3, 5.550_332_5e-2, 0.240_226_48, LN_2, 1.0],
    )
}

/// [`exp2`] within 0.2%, which is finer than int8 keeps.
#[inline(always)]
pub fn rough_exp2(x: f32) -> f32 {
    exp2_by(x, [0.238_428_94, 0.703_448, 1.000_443_1])
}

/// `fit` is a polynomial for powers from -0.5 to 0.5.
#[inline(always)]
fn exp2_by<const N: usize>(x: f32, fit: [f32; N]) -> f32 {
    let x = larger(-64.0, x);
    let rounded = x + ROUNDER;
    let power = polynomial(x - (rounded - ROUNDER), fit);
    f32::from_bits(power.to_bits().wrapping_add(rounded.to_bits() << 23))
}

/// `Phi(-|x|)` by Abramowitz and Stegun 7.1.26, and `exp(-x^2 / 2)`.
#[inline(always)]
fn normal_tail(x: f32) -> (f32, f32) {
    let t = 1.0 / x.abs().mul_add(0.327_591_1 * FRAC_1_SQRT_2, 1.0);
    let bell = exp2(x * x * (-0.5 * LOG2_E));
    let series = polynomial(t, [1.061_405_4, -1.453_152, 1.421_413_7, -0.284_496_74, 0.254_829_6]);
    (0.5 * t * series * bell, bell)
}

/// The exact GELU, `x * Phi(x)`.
#[inline(always)]
pub fn gelu(x: f32) -> f32 {
    (-x.abs()).mul_add(normal_tail(x).0, larger(0.0, x))
}

/// [`gelu`] within 3e-4, which is far finer than int8 keeps, in under half the instructions.
#[inline(always)]
pub fn rough_gelu(x: f32) -> f32 {
    // A least-squares fit of `Phi(-size)`, weighted by the size.
    const TAIL: [f32; 7] = [
        -6.612_38e-4,
        0.010_195_48,
        -0.059_185_39,
        0.144_771_8,
        -0.050_209_84,
        -0.385_343,
        0.499_039_6,
    ];
    let size = smaller(4.0, x.abs());
    (-size).mul_add(polynomial(size, TAIL), larger(0.0, x))
}

/// The derivative of [`gelu`].
#[inline(always)]
pub fn gelu_slope(x: f32) -> f32 {
    let (tail, bell) = normal_tail(x);
    (x * NORMAL_PEAK).mul_add(bell, if x > 0.0 { 1.0 - tail } else { tail })
}

/// `(1 + tanh(u)) / 2` is `sigmoid(2u)`, and these are the factors of `x` and `x^3` in `2u`.
const TANH_GELU: [f32; 2] = [1.595_769_2, 0.071_354_814];

/// What GELU's tanh approximation takes for `Phi(x)` and `Phi(-x)`.
#[inline(always)]
fn tanh_shares(x: f32) -> (f32, f32) {
    let odds = exp2(-LOG2_E * x.abs() * (x * x).mul_add(TANH_GELU[1], TANH_GELU[0]));
    let most = 1.0 / (1.0 + odds);
    if x > 0.0 { (most, odds * most) } else { (odds * most, most) }
}

#[inline(always)]
pub fn tanh_gelu(x: f32) -> f32 {
    x * tanh_shares(x).0
}

/// The derivative of [`tanh_gelu`].
#[inline(always)]
pub fn tanh_gelu_slope(x: f32) -> f32 {
    let (share, rest) = tanh_shares(x);
    (x * share * rest).mul_add((x * x).mul_add(3.0 * TANH_GELU[1], TANH_GELU[0]), share)
}

pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

/// The sum of `term` over two slices, in independent lanes and a fixed order.
#[inline(always)]
pub fn sum_pairs(first: &[f32], second: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    const LANES: usize = 32;
    let (first, first_rest) = first.as_chunks::<LANES>();
    let (second, second_rest) = second.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (first, second) in first.iter().zip(second) {
        for lane in 0..LANES {
            sums[lane] += term(first[lane], second[lane]);
        }
    }
    // Else the compiler makes the loop above as narrow as the last steps below.
    let mut sums = std::hint::black_box(sums);
    for width in [16, 8, 4, 2, 1] {
        for lane in 0..width {
            sums[lane] += sums[lane + width];
        }
    }
    first_rest.iter().zip(second_rest).fold(sums[0], |sum, (&a, &b)| sum + term(a, b))
}

#[inline(always)]
pub fn sum(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    sum_pairs(values, values, |value, _| term(value))
}

#[inline(always)]
pub fn dot(first: &[f32], second: &[f32]) -> f32 {
    sum_pairs(first, second, |a, b| a * b)
}

/// `out += values`.
#[inline(always)]
pub fn add(values: &[f32], out: &mut [f32]) {
    for (out, value) in out.iter_mut().zip(values) {
        *out += value;
    }
}

/// `out += factor * values`.
#[inline(always)]
pub fn add_scaled(factor: f32, values: &[f32], out: &mut [f32]) {
    for (out, value) in out.iter_mut().zip(values) {
        *out += factor * value;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_rough_power_keeps_its_bound() {
        for x in (-4000..4000).map(|nth| nth as f32 / 200.0) {
            assert!((super::rough_exp2(x) / x.exp2() - 1.0).abs() < 2e-3, "at {x}");
        }
    }

    #[test]
    fn the_rough_gelu_keeps_its_bound() {
        for x in (-4000..4000).map(|nth| f64::from(nth) / 100.0) {
            let exact = 0.5 * x * libm::erfc(-x / 2f64.sqrt());
            assert!((f64::from(super::rough_gelu(x as f32)) - exact).abs() < 3e-4, "at {x}");
        }
    }
}
