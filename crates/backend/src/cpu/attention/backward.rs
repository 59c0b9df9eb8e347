//! The backward pass, which works the scores out again.

use std::f32::consts::LOG2_E;

use multiversion::multiversion;

use super::{GROUP, Head, Lanes, Mask, bias, drop_out, transpose};
use crate::cpu::memory::{Shared, Tensor, View, ViewMut, chunks_of, with_scratch};
use crate::cpu::microkernel::{Start, multiply};
use crate::cpu::{Cpu, math};
use crate::{Attention, AttentionGradients, RelativeBias};

impl Cpu {
    pub(in crate::cpu) fn attend_backward(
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
}

impl Head<'_> {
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
        let [queries, all_keys, all_values] = self.parts();
        let (part, group, diagonals) = (length * size, length * GROUP, self.diagonal_count());
        let lens = [part, part, size * GROUP, group, group, diagonals, 2 * part + diagonals];
        with_scratch(lens, |[keys, values, across, weights, slopes, bias, sums]| {
            sums.fill(0.0);
            let (key_sums, sums) = sums.split_at_mut(part);
            let (value_sums, bias_sums) = sums.split_at_mut(part);
            let (bias, mut bias_sums) = (self.bias(LOG2_E, bias), self.diagonals(bias_sums));
            let (keys, values) = (all_keys.gather(keys), all_values.gather(values));
            for group in chunks_of(0..self.query_rows.len(), GROUP) {
                let seen = self.seen_by(group.end - 1);
                let (keys, values) = (keys.rows(0..seen), values.rows(0..seen));
                let (weights, slopes) = (&mut weights[..seen * GROUP], &mut slopes[..seen * GROUP]);
                let (queries, gradient) =
                    (queries.rows(group.clone()), gradient.rows(group.clone()));
                let scaled = self.scaled_across(queries, across);
                multiply(keys, scaled, Start::Zero, ViewMut::new(weights, GROUP));
                self.adjust(&group, bias.as_ref(), weights);
                let upstream = transpose(gradient, across);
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
