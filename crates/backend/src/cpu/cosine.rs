//! Sentence-BERT's loss, on the cosines of sentences and queries.

use super::{Cpu, math};
use crate::CosineLoss;

/// The reciprocal of a vector's length. As in PyTorch, a vector of zeros has cosines of 0.
fn shrink(vector: &[f32]) -> f32 {
    1.0 / math::dot(vector, vector).sqrt().max(1e-8)
}

pub fn loss(sentences: usize, vectors: &[f32], loss: CosineLoss<Cpu>, gradients: &mut [f32]) {
    let CosineLoss { labels, hidden, targets, weights, loss } = loss;
    let row = |sentence: usize| sentence * hidden..(sentence + 1) * hidden;
    gradients[..sentences * hidden].fill(0.0);
    let mut total = 0.0;
    for at in labels * labels..sentences * labels {
        let (sentence, query) = (at / labels, at % labels);
        let [first, second] = [sentence, query].map(|nth| &vectors[row(nth)]);
        let cosine = math::dot(first, second) * shrink(first) * shrink(second);
        let error = cosine - targets[at];
        total += f64::from(weights[at] * error * error);
        for (own, other) in [(sentence, query), (query, sentence)] {
            let gradient = &mut gradients[row(own)];
            let (own, other) = (&vectors[row(own)], &vectors[row(other)]);
            let slope = 2.0 * weights[at] * error * shrink(own);
            math::add_scaled(slope * shrink(other), other, gradient);
            math::add_scaled(-slope * cosine * shrink(own), own, gradient);
        }
    }
    loss[0] += total as f32;
}
