//! The forward pass in f32.

use std::f32::consts::LOG2_E;

use multiversion::multiversion;

use super::{GROUP, Head, Lanes, drop_out, row_max};
use crate::cpu::math;
use crate::cpu::memory::{View, ViewMut, chunks_of, with_scratch};
use crate::cpu::microkernel::{Start, multiply};

impl Head<'_> {
    pub(super) fn forward(&self, mut logsumexp: Option<ViewMut>, mut out: ViewMut) {
        let (size, length) = (self.attention.head_size, self.key_rows.len());
        let [queries, all_keys, all_values] = self.parts();
        let part = length * size;
        let lens = [part, part, size * GROUP, length * GROUP, self.diagonal_count()];
        with_scratch(lens, |[keys, values, across, scores, bias]| {
            let (keys, values) = (all_keys.gather(keys), all_values.gather(values));
            let bias = self.bias(LOG2_E, bias);
            for group in chunks_of(self.wanted.clone(), GROUP) {
                let seen = self.seen_by(group.end - 1);
                let (keys, values) = (keys.rows(0..seen), values.rows(0..seen));
                let scores = &mut scores[..seen * GROUP];
                let across = self.scaled_across(queries.rows(group.clone()), across);
                queries.rows(group.end..self.query_rows.len().min(group.end + GROUP)).prefetch();
                self.prefetch_next(1, &group);
                multiply(keys, across, Start::Zero, ViewMut::new(scores, GROUP));
                self.adjust(&group, bias.as_ref(), scores);
                let (row_max, sums) = exponentiate(scores.as_chunks_mut().0);
                if let Some(mask) = self.mask(&group) {
                    drop_out(&mask, scores.as_chunks_mut().0);
                }
                let weights = View::new(scores, GROUP).columns(0..group.len()).transposed();
                self.prefetch_next(2, &group);
                out.block(group.clone(), 0..size).prefetch();
                multiply(weights, values, Start::Zero, out.block(group.clone(), 0..size));
                divide_rows(&sums, out.block(group.clone(), 0..size));
                if let Some(logsumexp) = &mut logsumexp {
                    for (lane, row) in group.enumerate() {
                        logsumexp.row(row)[0] = row_max[lane] + sums[lane].log2();
                    }
                }
            }
        });
    }
}

/// Turns scores into `2^(score - peak)`, and returns each query's peak and sum.
#[multiversion(targets = "simd")]
fn exponentiate(scores: &mut [Lanes]) -> (Lanes, Lanes) {
    let (row_max, mut sums) = (row_max(scores), [0.0; GROUP]);
    for scores in scores {
        for lane in 0..GROUP {
            scores[lane] = math::exp2(scores[lane] - row_max[lane]);
            sums[lane] += scores[lane];
        }
    }
    (row_max, sums)
}

#[multiversion(targets = "simd")]
fn divide_rows(sums: &Lanes, mut out: ViewMut) {
    for (row, sum) in sums.iter().enumerate().take(out.shape()[0]) {
        let share = 1.0 / sum;
        // A loop over the whole row would be unrolled past a head's length, and so not vectorised.
        let (chunks, rest) = out.row(row).as_chunks_mut::<16>();
        for chunk in chunks {
            for value in chunk {
                *value *= share;
            }
        }
        for value in rest {
            *value *= share;
        }
    }
}
