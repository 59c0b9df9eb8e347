//! The optimiser over any network's trained parameters, and their buffers' way to and from files.

use goalsum_backend::{AdamW, Optimized, Training};
use goalsum_base::{Error, Result};
use goalsum_core::model::network::Trained;
use goalsum_core::model::tensors::{Tensor, Tensors};
use serde::Serialize;

#[derive(Clone, Copy, Debug)]
pub enum Buffer {
    Values,
    Gradient,
    Mean,
    Variance,
}

/// How the optimiser treats one parameter.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Treatment {
    /// Its peak rate, which the schedule scales.
    pub rate_factor: f32,
    pub decay: f32,
}

impl Treatment {
    pub fn of(name: &str, shape: &[usize], rate: f32, decay: f32) -> Self {
        // Stands in for LoRA's scale, so that an adapter is a bare product. With the square root,
        // one rate suits every rank.
        let is_up = name.ends_with(".lora_B");
        let rate_factor = if is_up { rate * 8.0 / (shape[1] as f32).sqrt() } else { rate };
        Self { rate_factor, decay: if shape.len() > 1 { decay } else { 0.0 } }
    }
}

/// Steps at this share of the peak rates, and returns the gradient's norm before clipping.
pub fn step<'a, B: Training>(
    backend: &B,
    parameters: impl Iterator<Item = Trained<'a, B>>,
    adamw: AdamW,
    rate: f32,
    treatment: impl Fn(&str, &[usize]) -> Treatment,
    norm: &mut B::Floats,
) -> Result<f32> {
    let parameters = parameters.map(|Trained { values, state, prepared }| {
        let treatment = treatment(&state.name, &state.shape);
        Optimized {
            values,
            gradient: &mut state.gradient,
            mean: &mut state.mean,
            variance: &mut state.variance,
            matrix: prepared,
            rate: rate * treatment.rate_factor,
            decay: treatment.decay,
        }
    });
    backend.adamw(adamw, &mut parameters.collect::<Vec<_>>(), norm)?;
    Ok(backend.read(norm)?[0])
}

pub fn read<'a, B: Training>(
    backend: &B,
    parameters: impl Iterator<Item = Trained<'a, B>>,
    buffer: Buffer,
) -> Result<Tensors> {
    let tensors = parameters.map(|Trained { values, state, .. }| {
        let values = backend.read(match buffer {
            Buffer::Values => values,
            Buffer::Gradient => &state.gradient,
            Buffer::Mean => &state.mean,
            Buffer::Variance => &state.variance,
        })?;
        Ok((state.name.clone(), Tensor { shape: state.shape.clone(), values }))
    });
    tensors.collect()
}

pub fn restore<'a, B: Training>(
    backend: &B,
    parameters: impl Iterator<Item = Trained<'a, B>>,
    means: &Tensors,
    variances: &Tensors,
) -> Result<()> {
    for Trained { state, .. } in parameters {
        for (saved, moment) in [(means, &mut state.mean), (variances, &mut state.variance)] {
            let saved = saved.get(&state.name).filter(|saved| saved.shape == state.shape);
            let lacking = || Error::model(format_args!("the checkpoint lacks {}", state.name));
            backend.write(&saved.ok_or_else(lacking)?.values, moment)?;
        }
    }
    Ok(())
}
