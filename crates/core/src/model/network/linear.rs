//! The linear block, `x W^T + b`, with its low-rank adapter, `+ (x A^T) B^T`.

use std::sync::{Arc, Mutex};

use goalsum_backend::{Backend, Dense, Epilogue, GradientEpilogue, OperandPair, Shape, Training};
use goalsum_base::Result;

use super::Pass;
use super::parameter::{Builder, Matrix, Parameters, Trained, Vector};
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
    narrow: Arc<Mutex<B::Tensor>>,
    /// If the adapter is trained.
    narrow_gradient: Option<B::Tensor>,
}

impl<B: Backend> Linear<B> {
    /// An adapter is merged, unless it is trained or its base is shared.
    pub fn new(
        builder: &Builder<'_, B, impl Parameters>,
        name: &str,
        shape: Shape,
    ) -> Result<Self> {
        let [weight, bias] = names::weight_and_bias(name);
        let [down, up] = names::adapter(name);
        let bias = builder.vector(&bias, &[shape.outputs])?;
        let is_trained = (builder.trains)(&down);
        if !is_trained && builder.shared.is_none() {
            let merged = builder.weights.merged(&weight, &[shape.outputs, shape.inputs])?;
            let weight = builder.prepare(&weight, shape, &merged)?;
            return Ok(Self { weight, bias, adapter: None });
        }
        let adapter = |rank| -> Result<_> {
            Ok(Adapter {
                down: builder.matrix(&down, Shape { outputs: rank, ..shape })?,
                up: builder.matrix(&up, Shape { inputs: rank, ..shape })?,
                narrow: builder.scratch(rank)?,
                narrow_gradient: is_trained.then(|| builder.tensor(rank)).transpose()?,
            })
        };
        let adapter = builder.weights.rank(name).map(adapter).transpose()?;
        Ok(Self { weight: builder.matrix(&weight, shape)?, bias, adapter })
    }

    pub fn forward(
        &self,
        &Pass { backend, rows, .. }: &Pass<'_, B>,
        input: &B::Tensor,
        epilogue: Epilogue<'_, B>,
        out: &mut B::Tensor,
    ) -> Result<()> {
        let pair = OperandPair { input, weight: &*self.weight.prepared };
        let epilogue = Epilogue { bias: Some(&self.bias.values), ..epilogue };
        let Some(Adapter { down, up, narrow, .. }) = &self.adapter else {
            return backend.gemm(rows, pair, epilogue, out);
        };
        let narrow = &mut *narrow.lock().unwrap();
        backend.gemm(
            rows,
            OperandPair { input, weight: &*down.prepared },
            Epilogue::default(),
            narrow,
        )?;
        let adapter = Some(OperandPair { input: &*narrow, weight: &*up.prepared });
        backend.gemm(rows, pair, Epilogue { adapter, ..epilogue }, out)
    }

    /// `None` if it has an adapter that is not merged.
    pub fn operands(&self) -> Option<Dense<'_, B>> {
        let dense = Dense { weight: &*self.weight.prepared, bias: &self.bias.values };
        self.adapter.is_none().then_some(dense)
    }

    pub fn trained(&mut self) -> impl Iterator<Item = Trained<'_, B>> {
        let adapter = self.adapter.iter_mut().flat_map(|a| [a.down.trained(), a.up.trained()]);
        [self.weight.trained(), self.bias.trained()].into_iter().chain(adapter).flatten()
    }
}

impl<B: Training> Linear<B> {
    /// Adds to the parameters' gradients alone.
    pub fn accumulate(
        &mut self,
        &Pass { backend, rows, .. }: &Pass<'_, B>,
        input: &B::Tensor,
        gradient: &B::Tensor,
    ) -> Result<()> {
        let accumulate = |matrix: &mut Matrix<B>, gradient: &B::Tensor, input: &B::Tensor| {
            matrix
                .gradient()
                .map_or(Ok(()), |sum| backend.weight_gradient(rows, gradient, input, sum))
        };
        accumulate(&mut self.weight, gradient, input)?;
        if let Some(sum) = self.bias.gradient() {
            backend.bias_gradient(rows, gradient, sum)?;
        }
        if let Some(Adapter { down, up, narrow, narrow_gradient: Some(narrow_gradient) }) =
            &mut self.adapter
        {
            let pair = OperandPair { input: gradient, weight: &*up.prepared };
            backend.input_gradient(rows, pair, GradientEpilogue::default(), narrow_gradient)?;
            accumulate(up, gradient, &narrow.lock().unwrap())?;
            accumulate(down, narrow_gradient, input)?;
        }
        Ok(())
    }

    pub fn backward(
        &mut self,
        pass: &Pass<'_, B>,
        input: &B::Tensor,
        gradient: &B::Tensor,
        epilogue: GradientEpilogue<'_, B>,
        out: &mut B::Tensor,
    ) -> Result<()> {
        self.accumulate(pass, input, gradient)?;
        let adapter =
            self.adapter.as_ref().and_then(|Adapter { down, narrow_gradient, .. }| {
                Some(OperandPair { input: narrow_gradient.as_ref()?, weight: &*down.prepared })
            });
        let pair = OperandPair { input: gradient, weight: &*self.weight.prepared };
        pass.backend.input_gradient(pass.rows, pair, GradientEpilogue { adapter, ..epilogue }, out)
    }
}
