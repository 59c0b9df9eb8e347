//! The linear heads and their losses. They are a thousandth of the work, so they stay plain.

use rayon::prelude::*;

use super::memory::{Tensor, with_scratch};
use super::rows::Sequences;
use super::{Cpu, Slot, math, pooling};
use crate::{Heads, HeadsLoss, Pooled};

fn logit(heads: &Heads<Cpu>, label: usize, vector: &[f32]) -> f32 {
    math::dot(&heads.weight[label * vector.len()..][..vector.len()], vector) + heads.bias[label]
}

impl Cpu {
    pub(super) fn score_sentences(
        &self,
        slot: &Slot,
        hidden: &Tensor,
        pooled: Pooled,
        heads: &Heads<Cpu>,
        scores: &mut [f32],
    ) {
        let labels = heads.bias.len();
        let scores = scores[..slot.sentences.count() * labels].par_chunks_mut(labels).enumerate();
        self.pool.install(|| {
            scores.for_each(|(sentence, scores)| {
                with_scratch([hidden.columns], |[vector]| {
                    pooling::mean(hidden, slot.pooled_rows(sentence, pooled), vector);
                    for (label, score) in scores.iter_mut().enumerate() {
                        *score = math::sigmoid(logit(heads, label, vector));
                    }
                });
            });
        });
    }
}

/// Every sentence's logits, `[sentence, head]`.
fn logits(sentences: usize, vectors: &[f32], heads: &Heads<Cpu>, out: &mut [f32]) {
    let (count, hidden) = (heads.bias.len(), heads.weight.len() / heads.bias.len());
    for (at, out) in out[..sentences * count].iter_mut().enumerate() {
        *out = logit(heads, at % count, &vectors[at / count * hidden..][..hidden]);
    }
}

/// The places in a `[sentence, head]` table of each head's column in each window.
fn columns(
    windows: &Sequences,
    heads: usize,
) -> impl Iterator<Item = impl Iterator<Item = usize> + Clone> {
    windows.iter().flat_map(move |window| {
        (0..heads).map(move |head| window.clone().map(move |sentence| sentence * heads + head))
    })
}

pub fn log_softmax(windows: &Sequences, vectors: &[f32], heads: &Heads<Cpu>, out: &mut [f32]) {
    logits(windows.rows(), vectors, heads, out);
    for column in columns(windows, heads.bias.len()) {
        let peak = column.clone().map(|at| out[at]).fold(f32::MIN, f32::max);
        let logsumexp = column.clone().map(|at| (out[at] - peak).exp()).sum::<f32>().ln();
        column.for_each(|at| out[at] = out[at] - peak - logsumexp);
    }
}

pub fn loss(sentences: usize, vectors: &[f32], loss: HeadsLoss<Cpu>, gradients: &mut [f32]) {
    logits(sentences, vectors, &loss.heads, loss.logit_gradients);
    let mut total = 0.0;
    for at in 0..sentences * loss.heads.bias.len() {
        let (logit, target, weight) =
            (loss.logit_gradients[at], loss.targets[at], loss.weights[at]);
        // This form of the cross-entropy cannot overflow.
        let entropy = logit.max(0.0) - logit * target + (-logit.abs()).exp().ln_1p();
        total += f64::from(weight * entropy);
        loss.logit_gradients[at] = weight * (math::sigmoid(logit) - target);
    }
    loss.loss[0] += total as f32;
    backward(sentences, vectors, loss, gradients);
}

pub fn span_loss(
    windows: &Sequences,
    vectors: &[f32],
    loss: HeadsLoss<Cpu>,
    gradients: &mut [f32],
) {
    log_softmax(windows, vectors, &loss.heads, loss.logit_gradients);
    let due = |at: usize| loss.weights[at] * loss.targets[at];
    let mut total = 0.0;
    for column in columns(windows, loss.heads.bias.len()) {
        let all_due = column.clone().map(due).sum::<f32>();
        for at in column {
            let log_score = loss.logit_gradients[at];
            total -= f64::from(due(at) * log_score);
            loss.logit_gradients[at] = all_due * log_score.exp() - due(at);
        }
    }
    loss.loss[0] += total as f32;
    backward(windows.rows(), vectors, loss, gradients);
}

/// From the logits' gradients to the heads' and the vectors'.
fn backward(sentences: usize, vectors: &[f32], loss: HeadsLoss<Cpu>, gradients: &mut [f32]) {
    let labels = loss.heads.bias.len();
    let hidden = loss.heads.weight.len() / labels;
    for sentence in 0..sentences {
        let vector = &vectors[sentence * hidden..][..hidden];
        let vector_gradient = &mut gradients[sentence * hidden..][..hidden];
        vector_gradient.fill(0.0);
        for label in 0..labels {
            let gradient = loss.logit_gradients[sentence * labels + label];
            loss.bias_gradient[label] += gradient;
            math::add_scaled(gradient, vector, &mut loss.weight_gradient[label * hidden..]);
            math::add_scaled(gradient, &loss.heads.weight[label * hidden..], vector_gradient);
        }
    }
}
