//! Parameters on a device. Only those that are trained have a gradient and optimiser state.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use goalsum_backend::{Backend, Batch, Shape, cpu};
use goalsum_base::Result;

use crate::model::tensors::Tensors;
use crate::model::{Weights, names};

/// A network's weights on the host, by name.
pub trait Parameters: Sync {
    /// A tuned tensor, or else the base's.
    fn get(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>>;

    /// What training changed or added.
    fn tuned(&self) -> &Tensors;

    /// The rank of a linear's adapter, if it has one.
    fn rank(&self, linear: &str) -> Option<usize> {
        let [down, _] = names::adapter(linear);
        self.tuned().get(&down)?.shape.first().copied()
    }

    /// A tensor with its adapter, if it has one, added in. The adapter then costs nothing to run.
    fn merged(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let mut values = self.get(name, shape)?;
        let adapter = name.strip_suffix(".weight").map(names::adapter).unwrap_or_default();
        if let [Some(down), Some(up)] = adapter.map(|name| self.tuned().get(&name)) {
            cpu::add_gemm(&up.values, &down.values, down.shape[0], &mut values);
        }
        Ok(values)
    }
}

impl Parameters for Weights {
    fn get(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        self.get(name, shape)
    }

    fn tuned(&self) -> &Tensors {
        self.tuned()
    }
}

/// A parameter that is used as f32: a bias, a norm's weights or a table.
pub struct Vector<B: Backend> {
    pub values: B::Floats,
    pub state: Option<State<B>>,
}

/// An embedding table, which is large enough to be worth sharing.
pub type Table<B> = Arc<Vector<B>>;

/// A GEMM's weights.
pub struct Matrix<B: Backend> {
    /// Shared only if it is frozen.
    pub prepared: Arc<B::Matrix>,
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
        let master = self.master.as_mut()?.trained()?;
        Some(Trained { prepared: Arc::get_mut(&mut self.prepared), ..master })
    }
}

/// What the networks on one base have in common. They must run one at a time.
pub struct Shared<B: Backend> {
    matrices: Cache<String, B::Matrix>,
    tables: Cache<String, Vector<B>>,
    /// By width.
    scratch: Cache<usize, Mutex<B::Tensor>>,
}

impl<B: Backend> Default for Shared<B> {
    fn default() -> Self {
        let (matrices, tables, scratch) = Default::default();
        Self { matrices, tables, scratch }
    }
}

type Cache<K, V> = Mutex<HashMap<K, Arc<V>>>;

/// The lock is not held while a value is made, so that layers are still built in parallel.
fn cached<K: Eq + Hash, V>(
    cache: Option<&Cache<K, V>>,
    key: K,
    make: impl FnOnce() -> Result<V>,
) -> Result<Arc<V>> {
    let Some(cache) = cache else { return make().map(Arc::new) };
    if let Some(known) = cache.lock().unwrap().get(&key) {
        return Ok(known.clone());
    }
    let made = Arc::new(make()?);
    Ok(cache.lock().unwrap().entry(key).or_insert(made).clone())
}

/// Puts named weights on a device.
pub struct Builder<'a, B: Backend, W = Weights> {
    pub backend: &'a B,
    pub weights: &'a W,
    /// The most tokens in a batch.
    pub tokens: usize,
    /// Whether the parameter of this name is trained.
    pub trains: &'a (dyn Fn(&str) -> bool + Sync),
    /// For one of several networks on one base, at inference. Its adapters stay unmerged.
    pub shared: Option<&'a Shared<B>>,
}

impl<'a, B: Backend, W: Parameters> Builder<'a, B, W> {
    /// For a network that stands alone and is not trained.
    pub fn new(backend: &'a B, weights: &'a W, tokens: usize) -> Self {
        Self { backend, weights, tokens, trains: &|_| false, shared: None }
    }

    pub fn vector(&self, name: &str, shape: &[usize]) -> Result<Vector<B>> {
        self.upload(name, shape, self.weights.get(name, shape)?)
    }

    pub fn table(&self, name: &str, shape: &[usize]) -> Result<Table<B>> {
        let tables = self.sharing(name).map(|shared| &shared.tables);
        cached(tables, name.to_owned(), || self.vector(name, shape))
    }

    pub fn matrix(&self, name: &str, shape: Shape) -> Result<Matrix<B>> {
        let values = || self.weights.get(name, &[shape.outputs, shape.inputs]);
        let Some(Shared { matrices, .. }) = self.sharing(name) else {
            return self.prepare(name, shape, &values()?);
        };
        let prepare = || self.backend.matrix(shape, &values()?);
        Ok(Matrix { prepared: cached(Some(matrices), name.to_owned(), prepare)?, master: None })
    }

    pub fn prepare(&self, name: &str, shape: Shape, values: &[f32]) -> Result<Matrix<B>> {
        let master = || self.upload(name, &[shape.outputs, shape.inputs], values.to_vec());
        Ok(Matrix {
            prepared: Arc::new(self.backend.matrix(shape, values)?),
            master: (self.trains)(name).then(master).transpose()?,
        })
    }

    /// Where a tensor is shared, if it is the base's own.
    fn sharing(&self, name: &str) -> Option<&Shared<B>> {
        self.shared.filter(|_| !self.weights.tuned().contains_key(name))
    }

    /// A [`Self::tensor`] that networks on one base take turns in.
    pub fn scratch(&self, columns: usize) -> Result<Arc<Mutex<B::Tensor>>> {
        let scratch = self.shared.map(|shared| &shared.scratch);
        cached(scratch, columns, || self.tensor(columns).map(Mutex::new))
    }

    /// Room for one row of `columns` a token.
    pub fn tensor(&self, columns: usize) -> Result<B::Tensor> {
        self.backend.tensor(self.tokens, columns)
    }

    /// The most sentences in a batch.
    pub fn sentences(&self) -> usize {
        self.tokens / Batch::MIN_SENTENCE_TOKENS
    }

    /// The same builder, with tensors of one row a sentence.
    pub fn by_sentence(&self) -> Self {
        Self { tokens: self.sentences(), ..*self }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::tensors::Tensor;
    use crate::model::{Config, Model};
    use goalsum_backend::cpu::Cpu;

    #[test]
    fn networks_on_one_base_share_just_what_none_of_them_has_tuned() {
        let mut config = Config::sized(8, 1, 1);
        config.vocab_size = 200;
        let base = Model::random_of(config.clone(), 0).unwrap().encoder().weights.clone();
        let [(linear, shape), ..] = names::linears(&config, 0);
        let ([weight, _], table) = (names::weight_and_bias(&linear), names::SEGMENT_TABLE);
        let zeros = |name: &str, shape: &[usize]| (name.to_owned(), Tensor::from_fn(shape, || 0.0));
        let tuned = base.with([zeros(&weight, &[24, 8]), zeros(table, &[2, 8])].into());

        let (cpu, shared) = (Cpu::new(None).unwrap(), Shared::default());
        let [own, first, second] = [&tuned, &base, &base].map(|weights| {
            let builder = Builder { shared: Some(&shared), ..Builder::new(&cpu, weights, 4) };
            let matrix = builder.matrix(&weight, shape).unwrap();
            (matrix.prepared, builder.table(table, &[2, 8]).unwrap())
        });
        assert!(Arc::ptr_eq(&first.0, &second.0) && Arc::ptr_eq(&first.1, &second.1));
        assert!(!Arc::ptr_eq(&first.0, &own.0) && !Arc::ptr_eq(&first.1, &own.1));
    }
}
