//! The table of words, which also turns the decoder's output into logits.

use goalsum_backend::{Backend, Epilogue, GradientEpilogue, OperandPair, Shape, Training};
use goalsum_base::Result;

use super::Weights;
use super::names::WORDS;
use crate::model::network::{Builder, Parameters, Pass, Trained, Vector};

pub struct Words<B: Backend> {
    pub table: Vector<B>,
    /// The same numbers, prepared for GEMMs.
    prepared: B::Matrix,
    bias: B::Floats,
}

pub fn table<B: Backend>(builder: &Builder<'_, B, Weights>) -> Result<Vector<B>> {
    let config = &builder.weights.config;
    builder.vector(WORDS, &[config.padded_vocabulary(), config.d_model])
}

impl<B: Backend> Words<B> {
    pub fn new(builder: &Builder<'_, B, Weights>) -> Result<Self> {
        let Builder { backend, weights, .. } = builder;
        let (outputs, inputs) = (weights.config.padded_vocabulary(), weights.config.d_model);
        let prepared =
            backend.matrix(Shape { outputs, inputs }, &weights.get(WORDS, &[outputs, inputs])?)?;
        Ok(Self { prepared, table: table(builder)?, bias: backend.adopt(weights.logits_bias()?)? })
    }

    pub fn logits(
        &self,
        pass: &Pass<'_, B>,
        hidden: &B::Tensor,
        out: &mut B::Tensor,
    ) -> Result<()> {
        let epilogue = Epilogue { bias: Some(&self.bias), ..Default::default() };
        pass.backend.gemm(
            pass.rows,
            OperandPair { input: hidden, weight: &self.prepared },
            epilogue,
            out,
        )
    }

    pub fn logits_backward(
        &mut self,
        pass: &Pass<'_, B>,
        hidden: &B::Tensor,
        gradient: &B::Tensor,
        out: &mut B::Tensor,
    ) -> Result<()>
    where
        B: Training,
    {
        if let Some(sum) = self.table.gradient() {
            pass.backend.weight_gradient(pass.rows, gradient, hidden, sum)?;
        }
        let pair = OperandPair { input: gradient, weight: &self.prepared };
        pass.backend.input_gradient(pass.rows, pair, GradientEpilogue::default(), out)
    }

    pub fn trained(&mut self) -> Option<Trained<'_, B>> {
        Some(Trained { prepared: Some(&mut self.prepared), ..self.table.trained()? })
    }
}
