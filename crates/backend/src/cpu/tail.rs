//! All that follows attention in a layer, fused.
//!
//! One thread takes a block of rows through all three GEMMs and both norms, so that only the first
//! inputs and the last output leave its core's cache. The feed-forward block goes a slice of its
//! intermediate columns at a time, each one pass of the down projection.

use multiversion::multiversion;

use super::blocks::Blocks;
use super::memory::{Tensor, View, ViewMut, chunks_of, with_scratch};
use super::microkernel::{PASS_K, Start};
use super::rows::Sequences;
use super::{Cpu, math, norm};
use crate::{Dense, LayerTail, Norm};

/// With fewer rows for each, threads do better to share out a GEMM's weights than to read them all.
const LEAST_ROWS_PER_THREAD: usize = 24;

impl Cpu {
    pub(super) fn gains_by_fusing(&self, rows: &Sequences) -> bool {
        rows.rows() >= LEAST_ROWS_PER_THREAD * self.pool.current_num_threads()
    }

    pub(super) fn run_tail(&self, rows: &Sequences, tail: &LayerTail<Cpu>, out: &mut Tensor) {
        let (hidden, is_int8) = (out.columns, self.format.is_int8());
        assert_eq!(tail.ffn_up.weight.shape.outputs, tail.ffn_down.weight.shape.inputs);
        let out = out.shared();
        self.pool.install(|| {
            Blocks::each_run(rows.wanted_rows().count(), |run| {
                let rows = || rows.wanted_rows().skip(run.start).take(run.len());
                let lens = [hidden, hidden, hidden.max(PASS_K)].map(|width| run.len() * width);
                with_scratch(lens, |[attended, sums, operand]| {
                    let context = &mut operand[..sums.len()];
                    for (row, copy) in rows().zip(context.chunks_exact_mut(hidden)) {
                        tail.input.view().rows(row..row + 1).prefetch();
                        copy.copy_from_slice(tail.context.row(row));
                    }
                    let (context, all) = (View::new(context, hidden), 0..hidden);
                    let projected = &mut ViewMut::new(sums, hidden);
                    tail.output.weight.multiply(context, 0, all, Start::Zero, projected);
                    let pairs = sums.chunks_mut(hidden).zip(attended.chunks_mut(hidden));
                    for (row, (sum, out)) in rows().zip(pairs) {
                        end_block(
                            sum,
                            &tail.output,
                            tail.input.row(row),
                            &tail.attention_norm,
                            out,
                        );
                    }

                    feed_forward(tail, is_int8, View::new(attended, hidden), operand, sums);
                    let pairs = sums.chunks_mut(hidden).zip(attended.chunks(hidden));
                    for (row, (sum, attended)) in rows().zip(pairs) {
                        // SAFETY: each row is in one run.
                        let mut out = unsafe { out.block(row..row + 1, 0..hidden) };
                        end_block(sum, &tail.ffn_down, attended, &tail.output_norm, out.row(0));
                    }
                });
            });
        });
    }
}

/// Leaves the down projection's bias to [`end_block`].
fn feed_forward(
    LayerTail { ffn_up, ffn_down, .. }: &LayerTail<Cpu>,
    is_int8: bool,
    input: View,
    scratch: &mut [f32],
    out: &mut [f32],
) {
    let [rows, hidden] = input.shape();
    let out = &mut ViewMut::new(out, hidden);
    ffn_up.weight.with_operand(input, 0, |input| {
        for slice in chunks_of(0..ffn_up.weight.shape.outputs, PASS_K) {
            let (first, width) = (slice.start, slice.len());
            let intermediate = &mut scratch[..rows * width];
            input.multiply(slice.clone(), Start::Zero, &mut ViewMut::new(intermediate, width));
            activate(&ffn_up.bias[slice], is_int8, intermediate);
            let intermediate = View::new(intermediate, width);
            ffn_down.weight.multiply(intermediate, first, 0..hidden, Start::at(first), out);
        }
    });
}

#[multiversion(targets = "simd")]
fn activate(bias: &[f32], is_int8: bool, rows: &mut [f32]) {
    for row in rows.chunks_exact_mut(bias.len()) {
        if is_int8 {
            for (value, bias) in row.iter_mut().zip(bias) {
                *value = math::rough_gelu(*value + bias);
            }
        } else {
            for (value, bias) in row.iter_mut().zip(bias) {
                *value = math::gelu(*value + bias);
            }
        }
    }
}

/// `out = norm(sum + bias + residual)`.
#[multiversion(targets = "simd")]
fn end_block(
    sum: &mut [f32],
    dense: &Dense<Cpu>,
    residual: &[f32],
    norm: &Norm<Cpu>,
    out: &mut [f32],
) {
    for ((sum, bias), residual) in sum.iter_mut().zip(dense.bias).zip(residual) {
        *sum = *sum + bias + residual;
    }
    norm::normalize(sum, norm, out);
}
