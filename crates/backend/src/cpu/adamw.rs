//! The optimiser's step.

use multiversion::multiversion;
use rayon::prelude::*;

use super::{Cpu, math};
use crate::{AdamW, Optimized};

/// Squares are summed in f32 over runs this short, and in f64 across them.
const RUN: usize = 1024;

impl Cpu {
    /// Returns the gradients' norm before clipping.
    pub(super) fn optimize(&self, step: AdamW, parameters: &mut [Optimized<Cpu>]) -> f32 {
        let squares = parameters.iter().map(|parameter| sum_of_squares(parameter.gradient));
        let norm = squares.sum::<f64>().sqrt() as f32;
        let clip = (step.max_norm / (norm + 1e-6)).min(1.0);
        self.pool.install(|| {
            parameters.par_iter_mut().for_each(|parameter| {
                if norm.is_finite() {
                    update(step, clip, parameter);
                    if let Some(matrix) = &mut parameter.matrix {
                        matrix.set(parameter.values);
                    }
                }
                parameter.gradient.fill(0.0);
            });
        });
        norm
    }
}

#[multiversion(targets = "simd")]
fn sum_of_squares(values: &[f32]) -> f64 {
    let mut total = 0.0;
    for run in values.chunks(RUN) {
        total += f64::from(math::dot(run, run));
    }
    total
}

#[multiversion(targets = "simd")]
fn update(step: AdamW, clip: f32, parameter: &mut Optimized<Cpu>) {
    let AdamW { beta1, beta2, epsilon, .. } = step;
    let correction = |beta: f32| 1.0 - f64::from(beta).powf(step.step.into());
    let stride = (f64::from(parameter.rate) / correction(beta1)) as f32;
    let root_correction = correction(beta2).sqrt() as f32;
    let kept = 1.0 - parameter.rate * parameter.decay;

    let moments = parameter.mean.iter_mut().zip(parameter.variance.iter_mut());
    let values = parameter.values.iter_mut().zip(parameter.gradient.iter());
    for ((value, gradient), (mean, variance)) in values.zip(moments) {
        let gradient = gradient * clip;
        *mean = beta1 * *mean + (1.0 - beta1) * gradient;
        *variance = beta2 * *variance + (1.0 - beta2) * gradient * gradient;
        *value = *value * kept - stride * *mean / (variance.sqrt() / root_correction + epsilon);
    }
}
