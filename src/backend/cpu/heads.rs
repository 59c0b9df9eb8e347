//! Pooling, the label heads and their loss. They are a thousandth of the work, so they stay plain.

use std::ops::Range;

use rayon::prelude::*;

use super::memory::{Tensor, with_scratch};
use super::rows::Spans;
use super::{Cpu, math};
use crate::backend::{Heads, HeadsLoss, Pooling};

/// The rows whose mean is a sentence's vector.
fn pooled_rows(sentence: Range<usize>, pooling: Pooling) -> Range<usize> {
    match pooling {
        Pooling::Cls => sentence.start..sentence.start + 1,
        Pooling::Mean => sentence,
    }
}

pub fn pool(hidden: &Tensor, sentence: Range<usize>, pooling: Pooling, vector: &mut [f32]) {
    let rows = pooled_rows(sentence, pooling);
    let count = rows.len() as f32;
    vector.fill(0.0);
    rows.for_each(|row| math::add(hidden.row(row), vector));
    vector.iter_mut().for_each(|sum| *sum /= count);
}

pub fn pool_backward(sentences: &Spans, gradients: &[f32], pooling: Pooling, out: &mut Tensor) {
    let hidden = out.columns;
    out.values[..sentences.rows() * hidden].fill(0.0);
    for sentence in 0..sentences.count() {
        let gradient = &gradients[sentence * hidden..][..hidden];
        let rows = pooled_rows(sentences.span(sentence), pooling);
        let share = 1.0 / rows.len() as f32;
        rows.for_each(|row| math::add_scaled(share, gradient, &mut out.values[row * hidden..]));
    }
}

fn logit(heads: &Heads<Cpu>, label: usize, vector: &[f32]) -> f32 {
    math::dot(&heads.weight[label * vector.len()..][..vector.len()], vector) + heads.bias[label]
}

impl Cpu {
    pub(super) fn score_sentences(
        &self,
        sentences: &Spans,
        hidden: &Tensor,
        pooling: Pooling,
        heads: &Heads<Cpu>,
        scores: &mut [f32],
    ) {
        let labels = heads.bias.len();
        let scores = scores[..sentences.count() * labels].par_chunks_mut(labels).enumerate();
        self.pool.install(|| {
            scores.for_each(|(sentence, scores)| {
                with_scratch([hidden.columns], |[vector]| {
                    pool(hidden, sentences.span(sentence), pooling, vector);
                    for (label, score) in scores.iter_mut().enumerate() {
                        *score = math::sigmoid(logit(heads, label, vector));
                    }
                });
            });
        });
    }
}

pub fn loss(sentences: usize, vectors: &[f32], loss: HeadsLoss<Cpu>, gradients: &mut [f32]) {
    let labels = loss.heads.bias.len();
    let hidden = loss.heads.weight.len() / labels;
    let mut total = 0.0;
    for sentence in 0..sentences {
        let vector = &vectors[sentence * hidden..][..hidden];
        let vector_gradient = &mut gradients[sentence * hidden..][..hidden];
        vector_gradient.fill(0.0);
        for label in 0..labels {
            let at = sentence * labels + label;
            let (target, weight) = (loss.targets[at], loss.weights[at]);
            let logit = logit(&loss.heads, label, vector);
            // This form of the cross-entropy cannot overflow.
            let entropy = logit.max(0.0) - logit * target + (-logit.abs()).exp().ln_1p();
            total += f64::from(weight * entropy);

            let gradient = weight * (math::sigmoid(logit) - target);
            loss.logit_gradients[at] = gradient;
            loss.bias_gradient[label] += gradient;
            math::add_scaled(gradient, vector, &mut loss.weight_gradient[label * hidden..]);
            math::add_scaled(gradient, &loss.heads.weight[label * hidden..], vector_gradient);
        }
    }
    loss.loss[0] += total as f32;
}
