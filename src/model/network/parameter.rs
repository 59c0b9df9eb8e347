//! Parameters on a device. Only those that are trained have a gradient and optimiser state.

use crate::backend::{Backend, Batch, Shape};
use crate::error::Result;
use crate::model::Weights;

/// A parameter that is used as f32: a bias, a norm's weights or a table.
pub struct Vector<B: Backend> {
    pub values: B::Floats,
    pub state: Option<State<B>>,
}

/// A product's weights.
pub struct Matrix<B: Backend> {
    pub prepared: B::Matrix,
    /// The f32 weights that the optimiser steps.
    master: Option<Vector<B>>,
}

/// What training keeps beside a parameter's values.
pub struct State<B: Backend> {
    pub name: String,
    pub shape: Vec<usize>,
    pub gradient: B::Floats,
    pub mean: B::Floats,
    pub variance: B::Floats,
}

/// A trained parameter, as optimisers and checkpoints see it.
pub struct Trained<'a, B: Backend> {
    pub values: &'a mut B::Floats,
    pub state: &'a mut State<B>,
    pub prepared: Option<&'a mut B::Matrix>,
}

impl<B: Backend> Vector<B> {
    pub fn gradient(&mut self) -> Option<&mut B::Floats> {
        self.state.as_mut().map(|state| &mut state.gradient)
    }

    pub fn trained(&mut self) -> Option<Trained<'_, B>> {
        Some(Trained { values: &mut self.values, state: self.state.as_mut()?, prepared: None })
    }
}

impl<B: Backend> Matrix<B> {
    pub fn gradient(&mut self) -> Option<&mut B::Floats> {
        self.master.as_mut()?.gradient()
    }

    pub fn trained(&mut self) -> Option<Trained<'_, B>> {
        Some(Trained { prepared: Some(&mut self.prepared), ..self.master.as_mut()?.trained()? })
    }
}

/// Puts named weights on a device.
pub struct Builder<'a, B: Backend> {
    pub backend: &'a B,
    pub weights: &'a Weights,
    /// The most tokens in a batch.
    pub tokens: usize,
    /// Whether the parameter of this name is trained. An adapter that is not gets merged.
    pub trains: &'a (dyn Fn(&str) -> bool + Sync),
}

impl<B: Backend> Builder<'_, B> {
    pub fn vector(&self, name: &str, shape: &[usize]) -> Result<Vector<B>> {
        self.upload(name, shape, self.weights.get(name, shape)?)
    }

    pub fn matrix(&self, name: &str, shape: Shape) -> Result<Matrix<B>> {
        self.prepare(name, shape, &self.weights.get(name, &[shape.outputs, shape.inputs])?)
    }

    pub fn prepare(&self, name: &str, shape: Shape, values: &[f32]) -> Result<Matrix<B>> {
        let master = || self.upload(name, &[shape.outputs, shape.inputs], values.to_vec());
        Ok(Matrix {
            prepared: self.backend.matrix(shape, values)?,
            master: (self.trains)(name).then(master).transpose()?,
        })
    }

    /// Room for one row of `columns` a token.
    pub fn tensor(&self, columns: usize) -> Result<B::Tensor> {
        self.backend.tensor(self.tokens, columns)
    }

    /// The most sentences in a batch.
    pub fn sentences(&self) -> usize {
        self.tokens / Batch::MIN_SENTENCE_TOKENS
    }

    pub fn zeros(&self, count: usize) -> Result<B::Floats> {
        self.backend.adopt(vec![0.0; count])
    }

    fn upload(&self, name: &str, shape: &[usize], values: Vec<f32>) -> Result<Vector<B>> {
        let state = || {
            Ok(State {
                name: name.to_owned(),
                shape: shape.to_vec(),
                gradient: self.zeros(values.len())?,
                mean: self.zeros(values.len())?,
                variance: self.zeros(values.len())?,
            })
        };
        let state = (self.trains)(name).then(state).transpose()?;
        Ok(Vector { values: self.backend.adopt(values)?, state })
    }
}
