//! Weight matrices, prepared for GEMMs.

use std::ops::Range;

use super::int8::{Kernel, Quantized, Rounded};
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

impl Format {
    pub fn is_int8(self) -> bool {
        matches!(self, Self::Int8(_))
    }
}

pub struct Matrix {
    pub(super) shape: Shape,
    weights: Weights,
}

enum Weights {
    F32 { forward: Panels, backward: Option<Panels> },
    Int8(Quantized),
}

/// Activations that are ready to meet any of a matrix's outputs.
pub enum Operand<'a> {
    F32 { panels: &'a Panels, left: View<'a>, first: usize },
    Int8(Rounded<'a>),
}

impl Operand<'_> {
    /// `out = start + self * matrix[outputs]^T`.
    pub fn multiply(&self, outputs: Range<usize>, start: Start, out: &mut ViewMut) {
        match *self {
            Self::F32 { panels, left, first } => panels.multiply(left, first, outputs, start, out),
            Self::Int8(ref rounded) => rounded.multiply(outputs, start, out),
        }
    }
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
        forward.set_transposed(weights);
        backward.iter_mut().for_each(|backward| backward.set(weights));
    }

    /// `left` holds whole passes of the inputs, from `first` on.
    pub(super) fn with_operand(&self, left: View, first: usize, work: impl FnOnce(Operand)) {
        assert!(first + left.shape()[1] <= self.shape.inputs);
        match &self.weights {
            Weights::F32 { forward, .. } => work(Operand::F32 { panels: forward, left, first }),
            Weights::Int8(weights) => weights.round(left, first, |left| work(Operand::Int8(left))),
        }
    }

    /// `out = start + left * self[outputs, first..]^T`.
    pub(super) fn multiply(
        &self,
        left: View,
        first: usize,
        outputs: Range<usize>,
        start: Start,
        out: &mut ViewMut,
    ) {
        self.with_operand(left, first, |left| left.multiply(outputs, start, out));
    }

    pub(super) fn backward(&self) -> &Panels {
        match &self.weights {
            Weights::F32 { backward: Some(backward), .. } => backward,
            _ => panic!("gradients need a device that was opened for training"),
        }
    }
}
