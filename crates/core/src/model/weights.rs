//! A network's weights by name: the base encoder's, under whatever training changed or added.

use std::collections::HashMap;
use std::sync::Arc;

use goalsum_backend::Shape;
use goalsum_base::{Error, Result};

use super::network::Parameters;
use super::tensors::{Tensor, TensorFile, Tensors};
use super::{Config, names};

#[derive(Clone)]
pub struct Weights {
    pub config: Config,
    base: Arc<TensorFile>,
    /// Heads, low-rank adapters, and tensors that replace the base's.
    tuned: Arc<Tensors>,
}

impl Weights {
    pub fn new(config: Config, base: TensorFile) -> Result<Self> {
        let layers = config.num_hidden_layers;
        let [beyond, _] = names::weight_and_bias(&names::norms(layers)[1]);
        if names::spellings(&beyond).iter().any(|name| base.shape(name).is_some()) {
            let cause = format_args!("shows more layers than the {layers} of the configuration");
            return Err(base.fault(&beyond, cause));
        }
        Ok(Self { config, base: Arc::new(base), tuned: Arc::default() })
    }

    /// The same base under other tuned tensors.
    pub fn with(&self, tuned: Tensors) -> Self {
        Self { tuned: Arc::new(tuned), ..self.clone() }
    }

    pub fn tuned(&self) -> &Tensors {
        &self.tuned
    }

    /// Where the base's are, for errors.
    pub fn place(&self) -> &str {
        self.base.place()
    }

    /// Whether both lie over one opened file.
    pub fn has_base_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.base, &other.base)
    }

    /// Refuses a tuned tensor that the network would not use as it is, and missing heads.
    pub fn check_tuned(&self, heads: Vec<(String, Vec<usize>)>) -> Result<()> {
        let mut required = heads;
        for (linear, Shape { outputs, inputs }) in names::all_linears(&self.config) {
            if let Some(rank) = self.rank(&linear) {
                let shapes = [vec![rank.max(1), inputs], vec![outputs, rank]];
                required.extend(names::adapter(&linear).into_iter().zip(shapes));
            }
        }
        let fault = |name, what: &str| Err(Error::model(format_args!("the tensor {name} {what}")));
        if let Some((name, _)) = required.iter().find(|(name, _)| !self.tuned.contains_key(name)) {
            return fault(name, "is missing");
        }
        let known: HashMap<_, _> = names::encoder(&self.config).chain(required.clone()).collect();
        self.tuned.iter().try_for_each(|(name, Tensor { shape, .. })| match known.get(name) {
            None => fault(name, "has no place in the network"),
            Some(due) if due != shape => fault(name, &format!("has shape {shape:?}, not {due:?}")),
            Some(_) => Ok(()),
        })
    }

    pub fn get(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        self.tuned.get(name).map_or_else(|| self.base(name, shape), |it| Ok(it.values.clone()))
    }

    fn base(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let parts = names::unfused(&self.config, name);
        let shape = names::part_shape(shape, parts.len());
        let mut parts = parts.iter().map(|part| {
            let spelled =
                names::spellings(part).into_iter().find(|name| self.base.shape(name).is_some());
            self.base.get(spelled.as_ref().unwrap_or(part), &shape)
        });
        let first = parts.next().expect("a tensor has at least one part")?;
        parts.try_fold(first, |mut values, part| {
            values.extend(part?);
            Ok(values)
        })
    }
}
