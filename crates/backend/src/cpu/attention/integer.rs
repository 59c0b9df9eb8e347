//! The forward pass with both GEMMs in 16-bit integers, for a device that runs int8.
//!
//! Queries, keys and values each have one scale for a head of a sequence, and as many levels as
//! keep the sums within 32 bits. Even the values' are finer than the next GEMM's inputs keep.

use std::f32::consts::LOG2_E;

use multiversion::multiversion;

use super::{GROUP, Head, Lanes, row_max};
use crate::cpu::int8::pairs::{PairKernel, ROW_STEP};
use crate::cpu::math::{self, ROUNDER};
use crate::cpu::memory::{View, ViewMut, chunks_of, with_scratch};

/// On each side of zero.
const VALUE_LEVELS: f32 = 1000.0;
/// The weight of a query's best key is this power of two.
const WEIGHT_BITS: f32 = 13.0;
/// The pairs of keys whose weighted values can be summed in 32 bits.
const PASS_PAIRS: usize = 128;
/// Keeps a head of zeros from dividing by zero.
const LEAST_REACH: f32 = 1e-6;

impl Head<'_> {
    /// `SIZE` is the head's. As a constant it unrolls the loops over a row.
    pub(super) fn forward_in_integers<const SIZE: usize>(
        &self,
        kernel: PairKernel,
        mut out: ViewMut,
    ) {
        let length = self.key_rows.len();
        let [queries, keys, values] = self.parts();
        let levels = (i32::MAX as usize / SIZE).isqrt() as f32 - 1.0;
        // Of all queries, wanted or not, so that no result depends on which are.
        let densities = [levels / reach::<SIZE>(queries), levels / reach::<SIZE>(keys)];
        let value_density = VALUE_LEVELS / reach::<SIZE>(values);
        // From a score to its power of two.
        let scale = self.scale() * LOG2_E / densities[0] / densities[1];

        let (padded, pairs) = (length.next_multiple_of(ROW_STEP), SIZE / 2);
        let (part, group) = (padded * pairs, padded * GROUP);
        let lens =
            [part, part, pairs * GROUP, group, group / 2, 2 * GROUP * SIZE, self.diagonal_count()];
        // What the scratch holds past the real keys and queries is summed and dropped.
        with_scratch(lens, |[key_pairs, value_pairs, across, scores, weights, mixed, bias]| {
            pair_columns::<SIZE>(keys, densities[1], key_pairs);
            pair_rows::<SIZE>(values, value_density, value_pairs);
            let bias = self.bias(LOG2_E / scale, bias);
            let (mixed, later) = mixed.split_at_mut(GROUP * SIZE);
            for group in chunks_of(self.wanted.clone(), GROUP) {
                pair_columns::<SIZE>(queries.rows(group.clone()), densities[0], mixed);
                super::transpose(View::new(mixed, pairs).rows(0..group.len()), across);

                let seen = self.seen_by(group.end - 1);
                let scores = &mut scores[..seen.next_multiple_of(ROW_STEP) * GROUP];
                let keys = View::new(key_pairs, pairs).rows(0..scores.len() / GROUP);
                self.prefetch_next(0, &group);
                kernel.multiply(keys, View::new(across, GROUP), ViewMut::new(scores, GROUP));
                self.adjust(&group, bias.as_ref(), &mut scores[..seen * GROUP]);
                let scores = &mut scores[..seen.next_multiple_of(2) * GROUP];
                scores[seen * GROUP..].fill(f32::NEG_INFINITY);

                let weights = &mut weights[..scores.len() / 2];
                self.prefetch_next(1, &group);
                let sums = weigh(scale, scores.as_chunks().0, weights.as_chunks_mut().0);
                let rows = group.len().next_multiple_of(ROW_STEP);
                let out = out.block(group.clone(), 0..SIZE);
                out.prefetch();
                self.prefetch_next(2, &group);
                for pass in chunks_of(0..seen.div_ceil(2), PASS_PAIRS) {
                    let left = View::new(weights, GROUP).block(pass.clone(), 0..rows).transposed();
                    let sums = if pass.start == 0 { &mut *mixed } else { &mut *later };
                    let sums = ViewMut::new(&mut sums[..rows * SIZE], SIZE);
                    kernel.multiply(left, View::new(value_pairs, SIZE).rows(pass.clone()), sums);
                    if pass.start > 0 {
                        math::add(later, mixed);
                    }
                }
                divide_rows::<SIZE>(View::new(mixed, SIZE), &sums, value_density, out);
            }
        });
    }
}

#[inline(always)]
fn row<const SIZE: usize>(head: View, row: usize) -> [f32; SIZE] {
    *head.row(row).first_chunk().expect("the head has this size")
}

/// The largest magnitude.
#[multiversion(targets = "simd")]
fn reach<const SIZE: usize>(head: View) -> f32 {
    // The bits of floats that are not negative are ordered as the floats are.
    let mut peaks = [LEAST_REACH.to_bits(); SIZE];
    for nth in 0..head.shape()[0] {
        let row = row::<SIZE>(head, nth);
        for at in 0..SIZE {
            peaks[at] = peaks[at].max(row[at].abs().to_bits());
        }
    }
    f32::from_bits(peaks.into_iter().fold(0, u32::max))
}

/// Two numbers that have had [`ROUNDER`] added, as the halves of one float's bits.
#[inline(always)]
fn pair(low: f32, high: f32) -> f32 {
    f32::from_bits(low.to_bits() & 0xffff | high.to_bits() << 16)
}

#[inline(always)]
fn round_pairs(lows: &[f32], highs: &[f32], density: f32, out: &mut [f32]) {
    for at in 0..lows.len() {
        out[at] = pair(lows[at].mul_add(density, ROUNDER), highs[at].mul_add(density, ROUNDER));
    }
}

/// Rounds a head into rows of half the length: each row's first half is paired with its second.
#[multiversion(targets = "simd")]
fn pair_columns<const SIZE: usize>(head: View, density: f32, out: &mut [f32]) {
    for nth in 0..head.shape()[0] {
        let row = row::<SIZE>(head, nth);
        let (lows, highs) = row.split_at(SIZE / 2);
        round_pairs(lows, highs, density, &mut out[nth * SIZE / 2..][..SIZE / 2]);
    }
}

/// Rounds a head into half as many rows. An odd last row is paired with itself.
#[multiversion(targets = "simd")]
fn pair_rows<const SIZE: usize>(head: View, density: f32, out: &mut [f32]) {
    let rows = head.shape()[0];
    for nth in 0..rows.div_ceil(2) {
        let lows = row::<SIZE>(head, 2 * nth);
        let highs = row::<SIZE>(head, (2 * nth + 1).min(rows - 1));
        round_pairs(&lows, &highs, density, &mut out[nth * SIZE..][..SIZE]);
    }
}

/// Turns each two keys' scores into a pair of whole weights, and returns each query's sum of those.
#[multiversion(targets = "simd")]
fn weigh(scale: f32, scores: &[Lanes], out: &mut [Lanes]) -> [u32; GROUP] {
    let (peaks, mut sums) = (row_max(scores), [0u32; GROUP]);
    for ([first, second], out) in scores.as_chunks().0.iter().zip(out) {
        for lane in 0..GROUP {
            let low =
                math::rough_exp2((first[lane] - peaks[lane]).mul_add(scale, WEIGHT_BITS)) + ROUNDER;
            let high = math::rough_exp2((second[lane] - peaks[lane]).mul_add(scale, WEIGHT_BITS))
                + ROUNDER;
            out[lane] = pair(low, high);
            sums[lane] = sums[lane].wrapping_add(low.to_bits()).wrapping_add(high.to_bits());
        }
    }
    let rounders = ROUNDER.to_bits().wrapping_mul(scores.len() as u32);
    sums.map(|sum| sum.wrapping_sub(rounders))
}

#[multiversion(targets = "simd")]
fn divide_rows<const SIZE: usize>(
    mixed: View,
    sums: &[u32; GROUP],
    density: f32,
    mut out: ViewMut,
) {
    let shares = sums.map(|sum| 1.0 / (sum as i32 as f32 * density));
    for (nth, share) in shares.into_iter().enumerate().take(out.shape()[0]) {
        let mut row = row::<SIZE>(mixed, nth);
        for value in &mut row {
            *value *= share;
        }
        out.row(nth).copy_from_slice(&row);
    }
}
