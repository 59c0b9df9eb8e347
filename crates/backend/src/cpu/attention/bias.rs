//! The relative bias of one head of one sequence, with a number for each diagonal of its scores.
//!
//! Query `q` and key `k` lie on diagonal `q + (the last key - k)`, so that the queries of a group
//! have neighbouring numbers.

use std::ops::Range;

use multiversion::multiversion;

use crate::RelativeBias;
use crate::cpu::math;
use crate::cpu::memory::{View, ViewMut};

pub struct Diagonals<'a> {
    pub values: &'a mut [f32],
    pub queries: usize,
    pub keys: usize,
}

impl Diagonals<'_> {
    fn bucket(&self, diagonal: usize) -> usize {
        RelativeBias::bucket(self.queries as isize - 1 - diagonal as isize)
    }

    fn of(&self, key: usize, queries: &Range<usize>) -> Range<usize> {
        let first = queries.start + self.keys - 1 - key;
        first..first + queries.len()
    }

    pub fn look_up(&mut self, table: View, head: usize, scale: f32) {
        for diagonal in 0..self.values.len() {
            self.values[diagonal] = table.row(self.bucket(diagonal))[head] * scale;
        }
    }

    pub fn sum_by_bucket(&self, scale: f32, sums: &mut [f32]) {
        for (diagonal, value) in self.values.iter().enumerate() {
            sums[self.bucket(diagonal)] += value * scale;
        }
    }
}

/// `scores` has a row for each key, with these queries across it.
#[multiversion(targets = "simd")]
pub fn add_to_scores(bias: &Diagonals, queries: &Range<usize>, mut scores: ViewMut) {
    for key in 0..scores.shape()[0] {
        math::add(&bias.values[bias.of(key, queries)], scores.row(key));
    }
}

/// The reverse of [`add_to_scores`].
#[multiversion(targets = "simd")]
pub fn add_slopes(slopes: View, queries: &Range<usize>, sums: &mut Diagonals) {
    for key in 0..slopes.shape()[0] {
        let diagonals = sums.of(key, queries);
        math::add(slopes.row(key), &mut sums.values[diagonals]);
    }
}
