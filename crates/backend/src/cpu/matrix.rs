//! Weight matrices, prepared for GEMMs.

use std::ops::Range;

use super::int8::{Kernel, Quantized};
use super::memory::{View, ViewMut};
use super::microkernel::Start;
use super::panels::Panels;
use crate::Shape;

/// How a device keeps its matrices.
#[derive(Clone, Copy)]
pub enum Format {
    F32,
    /// Also without the transpose, for gradients.
    F32BothWays,
    Int8(Kernel),
}

pub struct Matrix {
    pub(super) shape: Shape,
    weights: Weights,
}

enum Weights {
    F32 { forward: Panels, backward: Option<Panels> },
    Int8(Quantized),
}

impl Matrix {
    pub(super) fn new(format: Format, shape: Shape, weights: &[f32]) -> Self {
        if let Format::Int8(kernel) = format {
            return Self { shape, weights: Weights::Int8(Quantized::new(kernel, shape, weights)) };
        }
        let forward = Panels::zeros(shape.inputs, shape.outputs);
        let backward = matches!(format, Format::F32BothWays)
            .then(|| Panels::zeros(shape.outputs, shape.inputs));
        let mut matrix = Self { shape, weights: Weights::F32 { forward, backward } };
        matrix.set(weights);
        matrix
    }

    pub(super) fn set(&mut self, weights: &[f32]) {
        let Weights::F32 { forward, backward } = &mut self.weights else {
            panic!("int8 weights are not trained");
        };
        let inputs = self.shape.inputs;
        forward.fill(|input, output| weights[output * inputs + input]);
        if let Some(backward) = backward {
            backward.fill(|output, input| weights[output * inputs + input]);
        }
    }

    /// `out = start + left * self[outputs]^T`.
    pub(super) fn multiply(
        &self,
        left: View,
        outputs: Range<usize>,
        start: Start,
        out: &mut ViewMut,
    ) {
        match &self.weights {
            Weights::F32 { forward, .. } => forward.multiply(left, outputs, start, out),
            Weights::Int8(quantized) => quantized.multiply(left, outputs, start, out),
        }
    }

    pub(super) fn backward(&self) -> &Panels {
        match &self.weights {
            Weights::F32 { backward: Some(backward), .. } => backward,
            _ => panic!("gradients need a device that was opened for training"),
        }
    }
}
