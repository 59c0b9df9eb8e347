//! Attention, forward and backward: one task for each head of each sequence.
//!
//! Scores are kept transposed, a row for each key with a group of queries across it. The softmax
//! then runs down the lanes and needs no horizontal sums, and the scores stay in cache.

mod backward;
mod bias;
mod float;
mod integer;

use std::f32::consts::LOG2_E;
use std::ops::Range;

use multiversion::multiversion;
use rayon::prelude::*;

use super::matrix::Format;
use super::memory::{Shared, Tensor, View, ViewMut};
use super::{Cpu, math};
use crate::{Attention, Columns, Dropout};
use bias::Diagonals;

/// The queries that are scored together.
const GROUP: usize = 32;

/// One number for each query of a group.
type Lanes = [f32; GROUP];

/// One head of one sequence.
struct Head<'a> {
    attention: &'a Attention<'a, Cpu>,
    sequence: usize,
    index: usize,
    query_rows: Range<usize>,
    key_rows: Range<usize>,
    /// The queries whose results will be read, counted from the sequence's first.
    wanted: Range<usize>,
}

impl Cpu {
    /// `logsumexp` is `[row, head]`, in base 2.
    pub(super) fn attend(
        &self,
        attention: &Attention<Cpu>,
        logsumexp: Option<&mut Vec<f32>>,
        out: &mut Tensor,
    ) {
        let logsumexp = logsumexp.map(|logsumexp| Shared::new(logsumexp, attention.heads));
        let out = out.shared();
        let pairs = match self.format {
            Format::Int8(kernel) if logsumexp.is_none() && attention.dropout.is_none() => {
                kernel.pairs
            }
            _ => None,
        };
        self.each_head(attention, |head| {
            let (rows, index) = (|| head.query_rows.clone(), head.index);
            // SAFETY: sequences have rows of their own, and heads have columns of their own.
            let (logsumexp, out) = unsafe {
                let logsumexp = logsumexp.as_ref().map(|sums| sums.block(rows(), index..index + 1));
                (logsumexp, out.block(rows(), head.columns(0)))
            };
            // The sizes of the published models.
            match (pairs, attention.head_size) {
                (Some(kernel), 32) => head.forward_in_integers::<32>(kernel, out),
                (Some(kernel), 64) => head.forward_in_integers::<64>(kernel, out),
                _ => head.forward(logsumexp, out),
            }
        });
    }

    fn each_head(&self, attention: &Attention<Cpu>, work: impl Fn(Head) + Sync) {
        let tasks = (0..attention.query_sequences.count() * attention.heads).into_par_iter();
        self.pool.install(|| {
            tasks.with_max_len(1).for_each(|task| {
                let (sequence, index) = (task / attention.heads, task % attention.heads);
                let query_rows = attention.query_sequences.sequence(sequence);
                let key_rows = attention.key_sequences.sequence(sequence);
                let wanted = attention.query_sequences.wanted(sequence);
                let wanted = wanted.start - query_rows.start..wanted.end - query_rows.start;
                work(Head { attention, sequence, index, query_rows, key_rows, wanted });
            });
        });
    }
}

impl Head<'_> {
    fn columns(&self, first: usize) -> Range<usize> {
        let size = self.attention.head_size;
        first + self.index * size..first + (self.index + 1) * size
    }

    /// Its queries, keys and values.
    fn parts(&self) -> [View<'_>; 3] {
        let Attention { queries, keys, values, .. } = self.attention;
        [(queries, &self.query_rows), (keys, &self.key_rows), (values, &self.key_rows)].map(
            |(Columns { tensor, first }, rows)| {
                tensor.view().block(rows.clone(), self.columns(*first))
            },
        )
    }

    /// Asks for a group's share of one of the next head's [`Self::parts`], which this thread is
    /// likely to take.
    fn prefetch_next(&self, part: usize, group: &Range<usize>) {
        let own = self.parts()[part];
        let [rows, size] = own.shape();
        own.rows(group.start.min(rows)..group.end.min(rows)).prefetch_beside(size);
    }

    fn scale(&self) -> f32 {
        1.0 / (self.attention.head_size as f32).sqrt()
    }

    /// The dropout of a group's probabilities, with each query's first index.
    fn mask(&self, group: &Range<usize>) -> Option<Mask> {
        let first = |lane| {
            let row = self.query_rows.start + group.start + lane;
            ((row * self.attention.heads + self.index) as u32).wrapping_mul(Dropout::KEY_STRIDE)
        };
        self.attention.dropout.map(|dropout| Mask { dropout, firsts: std::array::from_fn(first) })
    }

    /// How many keys a query sees.
    fn seen_by(&self, query: usize) -> usize {
        let later = self.query_rows.len() - 1 - query;
        self.key_rows.len() - if self.attention.causal { later } else { 0 }
    }

    /// The room that [`Self::diagonals`] needs.
    fn diagonal_count(&self) -> usize {
        self.attention.bias.map_or(0, |_| self.query_rows.len() + self.key_rows.len() - 1)
    }

    fn diagonals<'a>(&self, values: &'a mut [f32]) -> Diagonals<'a> {
        Diagonals { values, queries: self.query_rows.len(), keys: self.key_rows.len() }
    }

    /// `scale` turns it into the scores' unit.
    fn bias<'a>(&self, scale: f32, room: &'a mut [f32]) -> Option<Diagonals<'a>> {
        let (table, mut bias) = (self.attention.bias?, self.diagonals(room));
        bias.look_up(View::new(table, self.attention.heads), self.index, scale);
        Some(bias)
    }

    /// Adds the bias to a group's scores, and hides the keys that only its later queries see.
    fn adjust(&self, group: &Range<usize>, bias: Option<&Diagonals>, scores: &mut [f32]) {
        if let Some(bias) = bias {
            bias::add_to_scores(bias, group, ViewMut::new(scores, GROUP));
        }
        let hidden = scores[self.seen_by(group.start) * GROUP..].chunks_mut(GROUP);
        hidden.zip(1..).for_each(|(lanes, blind)| lanes[..blind].fill(f32::NEG_INFINITY));
    }

    /// A group's queries across the lanes, scaled so that scores are powers of two.
    fn scaled_across<'a>(&self, queries: View, room: &'a mut [f32]) -> View<'a> {
        transpose(queries, room);
        let scale = self.scale() * LOG2_E;
        room.iter_mut().for_each(|value| *value *= scale);
        View::new(room, GROUP)
    }
}

/// Lays a group's rows across the lanes. Spare lanes hold 0.
fn transpose<'a>(group: View, out: &'a mut [f32]) -> View<'a> {
    let rows = group.shape()[0];
    if rows < GROUP {
        out.fill(0.0);
    }
    for lane in 0..rows.min(GROUP) {
        for (lanes, value) in out.as_chunks_mut::<GROUP>().0.iter_mut().zip(group.row(lane)) {
            lanes[lane] = *value;
        }
    }
    View::new(out, GROUP)
}

/// Each query's greatest score.
#[inline(always)]
fn row_max(scores: &[Lanes]) -> Lanes {
    let mut peaks = [f32::MIN; GROUP];
    for scores in scores {
        for lane in 0..GROUP {
            peaks[lane] = math::larger(peaks[lane], scores[lane]);
        }
    }
    peaks
}

struct Mask {
    dropout: Dropout,
    firsts: [u32; GROUP],
}

#[multiversion(targets = "simd")]
fn drop_out(mask: &Mask, keys: &mut [Lanes]) {
    for (key, lanes) in keys.iter_mut().enumerate() {
        for (value, first) in lanes.iter_mut().zip(mask.firsts) {
            *value *= mask.dropout.factor(first.wrapping_add(key as u32));
        }
    }
}
