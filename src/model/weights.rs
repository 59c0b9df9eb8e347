//! A network's weights by name: the base encoder's, under whatever training changed or added.

use std::sync::Arc;

use super::tensors::{TensorFile, Tensors};
use super::{Config, names};
use crate::backend::{Shape, cpu};
use crate::error::Result;

#[derive(Clone)]
pub struct Weights {
    pub config: Config,
    base: Arc<TensorFile>,
    /// Heads, low-rank adapters, and tensors that replace the base's.
    tuned: Arc<Tensors>,
}

impl Weights {
    pub fn new(config: Config, base: TensorFile) -> Self {
        Self { config, base: Arc::new(base), tuned: Arc::default() }
    }

    /// The same base under other tuned tensors.
    pub fn with(&self, tuned: Tensors) -> Self {
        Self { tuned: Arc::new(tuned), ..self.clone() }
    }

    pub fn tuned(&self) -> &Tensors {
        &self.tuned
    }

    pub fn get(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        match self.tuned.get(name) {
            Some(tensor) if tensor.shape == shape => Ok(tensor.values.clone()),
            Some(tensor) => Err(crate::Error::model(format_args!(
                "the tuned tensor {name} has shape {:?}, not {shape:?}",
                tensor.shape
            ))),
            None => self.base(name, shape),
        }
    }

    /// The rank of a linear's adapter, if it has one.
    pub fn rank(&self, linear: &str) -> Option<usize> {
        let [down, _] = names::adapter(linear);
        self.tuned.get(&down)?.shape.first().copied()
    }

    /// A linear's weight with its adapter added in, so that the adapter costs nothing to run.
    pub fn merged(&self, linear: &str, Shape { outputs, inputs }: Shape) -> Result<Vec<f32>> {
        let ([weight, _], [down, up]) = (names::weight_and_bias(linear), names::adapter(linear));
        let mut weight = self.get(&weight, &[outputs, inputs])?;
        if let Some(rank) = self.rank(linear) {
            let (up, down) = (self.get(&up, &[outputs, rank])?, self.get(&down, &[rank, inputs])?);
            cpu::add_product(&up, &down, rank, &mut weight);
        }
        Ok(weight)
    }

    fn base(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let parts = names::unfused(name);
        let shape = [&[shape[0] / parts.len()], &shape[1..]].concat();
        let mut parts = parts.iter().map(|part| {
            let spelled = names::spellings(part).into_iter().find(|name| self.base.shape(name).is_some());
            self.base.get(spelled.as_ref().unwrap_or(part), &shape)
        });
        let first = parts.next().expect("a tensor has at least one part")?;
        parts.try_fold(first, |mut values, part| {
            values.extend(part?);
            Ok(values)
        })
    }
}
