//! Attention, forward and backward: one task for each head of each sequence.
//!
//! Scores are kept transposed, a row for each key with a group of queries across it. The softmax
//! then runs down the lanes and needs no horizontal sums, and the scores stay in cache.

use std::f32::consts::LOG2_E;
use std::ops::Range;

use multiversion::multiversion;
use rayon::prelude::*;

use super::bias::{self, Diagonals};
use super::memory::{Shared, Tensor, View, ViewMut, chunks_of, with_scratch};
use super::microkernel::{Start, multiply};
use super::{Cpu, math};
use crate::{Attention, AttentionGradients, Columns, Dropout, RelativeBias};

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
        self.each_head(attention, |head| {
            let (rows, index) = (|| head.query_rows.clone(), head.index);
            // SAFETY: sequences have rows of their own, and heads have columns of their own.
            let (logsumexp, out) = unsafe {
                let logsumexp = logsumexp.as_ref().map(|sums| sums.block(rows(), index..index + 1));
                (logsumexp, out.block(rows(), head.columns(0)))
            };
            head.forward(logsumexp, out);
        });
    }

    pub(super) fn attend_backward(
        &self,
        attention: &Attention<Cpu>,
        logsumexp: &[f32],
        output: &Tensor,
        gradient: &Tensor,
        out: AttentionGradients<Cpu>,
    ) {
        let firsts = [attention.queries.first, attention.keys.first, attention.values.first];
        let apart = |a: usize, b: usize| firsts[a].abs_diff(firsts[b]) >= output.columns;
        assert!(output.columns == attention.heads * attention.head_size);
        assert!(apart(1, 2) && (out.keys_and_values.is_some() || apart(0, 1) && apart(0, 2)));
        let (queries, others) = (out.queries.shared(), out.keys_and_values.map(Tensor::shared));
        let others = others.as_ref().unwrap_or(&queries);

        // The bias's gradient, `[sequence, head, bucket]`.
        let mut partials = std::mem::take(&mut *self.partial_sums.lock().unwrap());
        let tasks = attention.query_sequences.count() * attention.heads;
        partials.clear();
        partials.resize(out.bias.as_ref().map_or(0, |_| tasks * RelativeBias::BUCKETS), 0.0);
        let sums = out.bias.as_ref().map(|_| Shared::new(&mut partials, RelativeBias::BUCKETS));
        self.each_head(attention, |head| {
            let (rows, task) =
                (|| head.query_rows.clone(), head.sequence * attention.heads + head.index);
            let [output, gradient] =
                [output, gradient].map(|tensor| tensor.view().block(rows(), head.columns(0)));
            let logsumexp = View::new(logsumexp, attention.heads).rows(rows());
            // SAFETY: sequences have rows of their own, and heads have columns of their own in each
            // of the three parts, which lie apart. Each task has its own row of sums.
            let (out, sums) = unsafe {
                let other = |first| others.block(head.key_rows.clone(), head.columns(first));
                (
                    [
                        queries.block(rows(), head.columns(firsts[0])),
                        other(firsts[1]),
                        other(firsts[2]),
                    ],
                    sums.as_ref().map(|sums| sums.block(task..task + 1, 0..RelativeBias::BUCKETS)),
                )
            };
            head.backward(logsumexp, output, gradient, out, sums);
        });
        if let Some(table) = out.bias {
            for (task, sums) in partials.chunks(RelativeBias::BUCKETS).enumerate() {
                let column = table[task % attention.heads..].iter_mut().step_by(attention.heads);
                column.zip(sums).for_each(|(total, sum)| *total += sum);
            }
        }
        *self.partial_sums.lock().unwrap() = partials;
    }

    fn each_head(&self, attention: &Attention<Cpu>, work: impl Fn(Head) + Sync) {
        let tasks = (0..attention.query_sequences.count() * attention.heads).into_par_iter();
        self.pool.install(|| {
            tasks.with_max_len(1).for_each(|task| {
                let (sequence, index) = (task / attention.heads, task % attention.heads);
                let query_rows = attention.query_sequences.sequence(sequence);
                let key_rows = attention.key_sequences.sequence(sequence);
                work(Head { attention, sequence, index, query_rows, key_rows });
            });
        });
    }
}

impl Head<'_> {
    fn columns(&self, first: usize) -> Range<usize> {
        let size = self.attention.head_size;
        first + self.index * size..first + (self.index + 1) * size
    }

    fn part<'a>(&self, part: &Columns<'a, Cpu>, rows: &Range<usize>) -> View<'a> {
        part.tensor.view().block(rows.clone(), self.columns(part.first))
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

    fn bias<'a>(&self, room: &'a mut [f32]) -> Option<Diagonals<'a>> {
        let (table, mut bias) = (self.attention.bias?, self.diagonals(room));
        bias.look_up(View::new(table, self.attention.heads), self.index, LOG2_E);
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

    fn forward(&self, mut logsumexp: Option<ViewMut>, mut out: ViewMut) {
        let (size, length) = (self.attention.head_size, self.key_rows.len());
        let queries = self.part(&self.attention.queries, &self.query_rows);
        let part = length * size;
        let lens = [part, part, size * GROUP, length * GROUP, self.diagonal_count()];
        with_scratch(lens, |[keys, values, across, scores, bias]| {
            let keys = gather(self.part(&self.attention.keys, &self.key_rows), keys);
            let values = gather(self.part(&self.attention.values, &self.key_rows), values);
            let bias = self.bias(bias);
            for group in chunks_of(0..self.query_rows.len(), GROUP) {
                let seen = self.seen_by(group.end - 1);
                let (keys, values) = (keys.rows(0..seen), values.rows(0..seen));
                let scores = &mut scores[..seen * GROUP];
                let across = transpose(queries.rows(group.clone()), self.scale() * LOG2_E, across);
                queries.rows(group.end..self.query_rows.len().min(group.end + GROUP)).prefetch();
                multiply(keys, across, Start::Zero, ViewMut::new(scores, GROUP));
                self.adjust(&group, bias.as_ref(), scores);
                let (row_max, sums) = exponentiate(scores.as_chunks_mut().0);
                if let Some(mask) = self.mask(&group) {
                    drop_out(&mask, scores.as_chunks_mut().0);
                }
                let weights = View::new(scores, GROUP).columns(0..group.len()).transposed();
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

    fn backward(
        &self,
        logsumexp: View,
        output: View,
        gradient: View,
        out: [ViewMut; 3],
        bias_gradient: Option<ViewMut>,
    ) {
        let [mut query_gradient, mut key_gradient, mut value_gradient] = out;
        let (size, length) = (self.attention.head_size, self.key_rows.len());
        let queries = self.part(&self.attention.queries, &self.query_rows);
        let (part, group, diagonals) = (length * size, length * GROUP, self.diagonal_count());
        let lens = [part, part, size * GROUP, group, group, diagonals, 2 * part + diagonals];
        with_scratch(lens, |[keys, values, across, weights, slopes, bias, sums]| {
            sums.fill(0.0);
            let (key_sums, sums) = sums.split_at_mut(part);
            let (value_sums, bias_sums) = sums.split_at_mut(part);
            let (bias, mut bias_sums) = (self.bias(bias), self.diagonals(bias_sums));
            let keys = gather(self.part(&self.attention.keys, &self.key_rows), keys);
            let values = gather(self.part(&self.attention.values, &self.key_rows), values);
            for group in chunks_of(0..self.query_rows.len(), GROUP) {
                let seen = self.seen_by(group.end - 1);
                let (keys, values) = (keys.rows(0..seen), values.rows(0..seen));
                let (weights, slopes) = (&mut weights[..seen * GROUP], &mut slopes[..seen * GROUP]);
                let (queries, gradient) =
                    (queries.rows(group.clone()), gradient.rows(group.clone()));
                let scaled = transpose(queries, self.scale() * LOG2_E, across);
                multiply(keys, scaled, Start::Zero, ViewMut::new(weights, GROUP));
                self.adjust(&group, bias.as_ref(), weights);
                let upstream = transpose(gradient, 1.0, across);
                multiply(values, upstream, Start::Zero, ViewMut::new(slopes, GROUP));

                let mut softmax = Softmax { logsumexp: [0.0; GROUP], means: [0.0; GROUP] };
                for (lane, row) in group.clone().enumerate() {
                    softmax.logsumexp[lane] = logsumexp.row(row)[self.index];
                    softmax.means[lane] = math::dot(output.row(row), gradient.row(lane));
                }
                let lanes = (weights.as_chunks_mut().0, slopes.as_chunks_mut().0);
                softmax_backward(&softmax, self.scale(), self.mask(&group), lanes.0, lanes.1);

                let weights = View::new(weights, GROUP).columns(0..group.len());
                let slopes = View::new(slopes, GROUP).columns(0..group.len());
                if bias_gradient.is_some() {
                    bias::add_slopes(slopes, &group, &mut bias_sums);
                }
                let (start, part) = (Start::Output, ..seen * size);
                multiply(weights, gradient, start, ViewMut::new(&mut value_sums[part], size));
                multiply(slopes, queries, start, ViewMut::new(&mut key_sums[part], size));
                multiply(
                    slopes.transposed(),
                    keys,
                    Start::Zero,
                    query_gradient.block(group, 0..size),
                );
            }
            if let Some(mut sums) = bias_gradient {
                bias_sums.sum_by_bucket(1.0 / self.scale(), sums.row(0));
            }
            for row in 0..length {
                key_gradient.row(row).copy_from_slice(&key_sums[row * size..][..size]);
                value_gradient.row(row).copy_from_slice(&value_sums[row * size..][..size]);
            }
        });
    }
}

/// Copies a head's rows together. Where they lie, a whole row apart, they evict each other.
fn gather<'a>(head: View, out: &'a mut [f32]) -> View<'a> {
    let size = head.shape()[1];
    for (row, out) in out.chunks_exact_mut(size).enumerate() {
        out.copy_from_slice(head.row(row));
    }
    View::new(out, size)
}

/// Lays a group's rows across the lanes, scaled. Spare lanes hold 0.
fn transpose<'a>(group: View, scale: f32, out: &'a mut [f32]) -> View<'a> {
    let rows = group.shape()[0];
    if rows < GROUP {
        out.fill(0.0);
    }
    for lane in 0..rows.min(GROUP) {
        for (lanes, value) in out.as_chunks_mut::<GROUP>().0.iter_mut().zip(group.row(lane)) {
            lanes[lane] = value * scale;
        }
    }
    View::new(out, GROUP)
}

/// Turns scores into `2^(score - peak)`, and returns each query's peak and sum.
#[multiversion(targets = "simd")]
fn exponentiate(scores: &mut [Lanes]) -> (Lanes, Lanes) {
    let mut row_max = [f32::MIN; GROUP];
    for scores in &*scores {
        for lane in 0..GROUP {
            row_max[lane] = math::larger(row_max[lane], scores[lane]);
        }
    }
    let mut sums = [0.0; GROUP];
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
        for value in out.row(row) {
            *value *= share;
        }
    }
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

/// What the backward pass needs to know of each query's softmax.
struct Softmax {
    logsumexp: Lanes,
    /// The mean of the probabilities' gradients, weighted by the probabilities.
    means: Lanes,
}

/// Turns scores into the weights that the values had, and those weights' gradients (`slopes`)
/// into the gradients of `query . key`.
#[multiversion(targets = "simd")]
fn softmax_backward(
    softmax: &Softmax,
    scale: f32,
    mask: Option<Mask>,
    scores: &mut [Lanes],
    slopes: &mut [Lanes],
) {
    mask.iter().for_each(|mask| drop_out(mask, slopes));
    for (scores, slopes) in scores.iter_mut().zip(slopes) {
        for lane in 0..GROUP {
            scores[lane] = math::exp2(scores[lane] - softmax.logsumexp[lane]);
            slopes[lane] = scores[lane] * (slopes[lane] - softmax.means[lane]) * scale;
        }
    }
    mask.iter().for_each(|mask| drop_out(mask, scores));
}
