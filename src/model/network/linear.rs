//! The linear block, `x W^T + b`, with its low-rank adapter, `+ (x A^T) B^T`.

use super::Pass;
use super::parameter::{Builder, Matrix, Trained, Vector};
use crate::backend::{Backend, Epilogue, GradientEpilogue, Shape, Term, Training};
use crate::error::Result;
use crate::model::names;

pub struct Linear<B: Backend> {
    weight: Matrix<B>,
    bias: Vector<B>,
    adapter: Option<Adapter<B>>,
}

struct Adapter<B: Backend> {
    down: Matrix<B>,
    up: Matrix<B>,
    /// `x A^T`.
    narrow: B::Tensor,
    narrow_gradient: B::Tensor,
}

impl<B: Backend> Linear<B> {
    pub fn new(builder: &Builder<'_, B>, name: &str, shape: Shape) -> Result<Self> {
        let [weight, bias] = names::weight_and_bias(name);
        let [down, up] = names::adapter(name);
        let bias = builder.vector(&bias, &[shape.outputs])?;
        let Some(rank) = builder.weights.rank(name).filter(|_| (builder.trains)(&down)) else {
            let merged = builder.weights.merged(&weight, &[shape.outputs, shape.inputs])?;
            let weight = builder.prepare(&weight, shape, &merged)?;
            return Ok(Self { weight, bias, adapter: None });
        };
        let adapter = Adapter {
            down: builder.matrix(&down, Shape { outputs: rank, ..shape })?,
            up: builder.matrix(&up, Shape { inputs: rank, ..shape })?,
            narrow: builder.tensor(rank)?,
            narrow_gradient: builder.tensor(rank)?,
        };
        Ok(Self { weight: builder.matrix(&weight, shape)?, bias, adapter: Some(adapter) })
    }

    pub fn forward(
        &mut self,
        pass: &Pass<'_, B>,
        input: &B::Tensor,
        epilogue: Epilogue<'_, B>,
        out: &mut B::Tensor,
    ) -> Result<()> {
        let mut epilogue = Epilogue { bias: Some(&self.bias.values), ..epilogue };
        if let Some(Adapter { down, up, narrow, .. }) = &mut self.adapter {
            let term = Term { input, weight: &down.prepared };
            pass.backend.product(pass.rows(), term, Epilogue::default(), narrow)?;
            epilogue.adapter = Some(Term { input: narrow, weight: &up.prepared });
        }
        pass.backend.product(
            pass.rows(),
            Term { input, weight: &self.weight.prepared },
            epilogue,
            out,
        )
    }

    pub fn trained(&mut self) -> impl Iterator<Item = Trained<'_, B>> {
        let adapter = self.adapter.iter_mut().flat_map(|a| [a.down.trained(), a.up.trained()]);
        [self.weight.trained(), self.bias.trained()].into_iter().chain(adapter).flatten()
    }
}

impl<B: Training> Linear<B> {
    pub fn backward(
        &mut self,
        pass: &Pass<'_, B>,
        input: &B::Tensor,
        gradient: &B::Tensor,
        epilogue: GradientEpilogue<'_, B>,
        out: &mut B::Tensor,
    ) -> Result<()> {
        let (backend, rows) = (pass.backend, pass.rows());
        let accumulate = |matrix: &mut Matrix<B>, gradient: &B::Tensor, input: &B::Tensor| {
            matrix
                .gradient()
                .map_or(Ok(()), |sum| backend.weight_gradient(rows, gradient, input, sum))
        };
        accumulate(&mut self.weight, gradient, input)?;
        if let Some(sum) = self.bias.gradient() {
            backend.bias_gradient(rows, gradient, sum)?;
        }
        let mut adapter = None;
        if let Some(Adapter { down, up, narrow, narrow_gradient }) = &mut self.adapter {
            let term = Term { input: gradient, weight: &up.prepared };
            backend.input_gradient(rows, term, GradientEpilogue::default(), narrow_gradient)?;
            accumulate(up, gradient, narrow)?;
            accumulate(down, narrow_gradient, input)?;
            adapter = Some(Term { input: &*narrow_gradient, weight: &down.prepared });
        }
        let term = Term { input: gradient, weight: &self.weight.prepared };
        backend.input_gradient(rows, term, GradientEpilogue { adapter, ..epilogue }, out)
    }
}
