//! The optimiser's step.

use multiversion::multiversion;
use rayon::prelude::*;

use super::{Cpu, math};
use crate::{AdamW, Optimized};

/// Squares are summed in f32 over runs this short, and in f64 across them.
const RUN: usize = 1024;
/// One thread's share of a parameter. The table of words alone is half of a small encoder.
const TASK: usize = 64 * RUN;

impl Cpu {
    /// Returns the gradients' norm before clipping.
    pub(super) fn optimize(&self, step: AdamW, parameters: &mut [Optimized<Cpu>]) -> f32 {
        self.pool.install(|| {
            let squares = parameters.iter().map(|parameter| sum_of_squares(parameter.gradient));
            let norm = squares.sum::<f64>().sqrt() as f32;
            let clip = (step.max_norm / (norm + 1e-6)).min(1.0);
            parameters.par_iter_mut().for_each(|parameter| {
                let Optimized { values, gradient, mean, variance, matrix, rate, decay } = parameter;
                if !norm.is_finite() {
                    return gradient.fill(0.0);
                }
                let [a, b, c, d] = [&mut **values, gradient, mean, variance]
                    .map(|floats| floats.par_chunks_mut(TASK));
                let tasks = (a, b, c, d).into_par_iter();
                tasks.for_each(|(a, b, c, d)| update(step, [clip, *rate, *decay], a, b, c, d));
                matrix.iter_mut().for_each(|matrix| matrix.set(values));
            });
            norm
        })
    }
}

/// By halves, which do not depend on the thread count.
fn sum_of_squares(values: &[f32]) -> f64 {
    if values.len() <= TASK {
        return sum_runs(values);
    }
    let (first, second) = values.split_at((values.len() / 2).next_multiple_of(RUN));
    let (first, second) = rayon::join(|| sum_of_squares(first), || sum_of_squares(second));
    first + second
}

#[multiversion(targets = "simd")]
fn sum_runs(values: &[f32]) -> f64 {
    let mut total = 0.0;
    for run in values.chunks(RUN) {
        total += f64::from(math::dot(run, run));
    }
    total
}

/// Also clears the gradients, while they are in cache.
#[multiversion(targets = "simd")]
fn update(
    step: AdamW,
    [clip, rate, decay]: [f32; 3],
    values: &mut [f32],
    gradients: &mut [f32],
    means: &mut [f32],
    variances: &mut [f32],
) {
    let AdamW { beta1, beta2, epsilon, .. } = step;
    let correction = |beta: f32| 1.0 - f64::from(beta).powf(step.step.into());
    let stride = (f64::from(rate) / correction(beta1)) as f32;
    let root_correction = correction(beta2).sqrt() as f32;
    let kept = 1.0 - rate * decay;

    let moments = means.iter_mut().zip(variances);
    for ((value, gradient), (mean, variance)) in values.iter_mut().zip(gradients).zip(moments) {
        let gradient = std::mem::take(gradient) * clip;
        *mean = beta1 * *mean + (1.0 - beta1) * gradient;
        *variance = beta2 * *variance + (1.0 - beta2) * gradient * gradient;
        *value = *value * kept - stride * *mean / (variance.sqrt() / root_correction + epsilon);
    }
}
