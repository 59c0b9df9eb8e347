//! BART's weights by name: the checkpoint's, under whatever training changed or added.

use std::collections::HashMap;
use std::sync::Arc;

use goalsum_backend::Shape;
use goalsum_base::{Error, Result};

use super::config::{Config, Side};
use super::names::{self, FIRST_POSITION, LOGITS_BIAS, WORDS};
use crate::model::names::{adapter, part_shape};
use crate::model::network::Parameters;
use crate::model::tensors::{TensorFile, Tensors};

/// The logit of a word that only fills up the vocabulary. It is finite in f16.
const NEVER: f32 = -1e4;

#[derive(Clone)]
pub struct Weights {
    pub config: Config,
    pub base: Arc<TensorFile>,
    tuned: Arc<Tensors>,
}

impl Weights {
    pub fn new(config: Config, base: TensorFile) -> Result<Self> {
        let weights = Self { config, base: Arc::new(base), tuned: Arc::default() };
        for side in [Side::Encoder, Side::Decoder] {
            let layers = weights.config.sizes(side).layers;
            if let Some(beyond) = weights.spelled(&format!("{}.weight", side.norms(layers)[0])) {
                let cause =
                    format_args!("shows more layers than the {layers} of the configuration");
                return Err(weights.base.fault(&beyond, cause));
            }
        }
        Ok(weights)
    }

    /// The same checkpoint under other tuned tensors, each of which the network must use.
    pub fn with(&self, tuned: Tensors) -> Result<Self> {
        let weights = Self { tuned: Arc::new(tuned), ..self.clone() };
        let config = &self.config;
        let mut known =
            HashMap::from([(WORDS.into(), vec![config.padded_vocabulary(), config.d_model])]);
        let fault = |name, what: &str| Err(Error::model(format_args!("the tensor {name} {what}")));
        for side in [Side::Encoder, Side::Decoder] {
            known.extend(side.tensors(config));
            for (linear, Shape { outputs, inputs }) in side.all_linears(config) {
                let (Some(rank), [down, up]) = (weights.rank(&linear), adapter(&linear)) else {
                    continue;
                };
                if !weights.tuned.contains_key(&up) {
                    return fault(up, "is missing");
                }
                known.extend([(down, vec![rank.max(1), inputs]), (up, vec![outputs, rank])]);
            }
        }
        match weights.tuned.iter().find(|(name, it)| known.get(*name) != Some(&it.shape)) {
            Some((name, _)) => fault(name.clone(), "has no place of its shape in the network"),
            None => Ok(weights),
        }
    }

    pub fn logits_bias(&self) -> Result<Vec<f32>> {
        let words = self.config.vocab_size;
        let stored = self.spelled(LOGITS_BIAS).map(|name| self.base.get(&name, &[1, words]));
        let mut bias = stored.transpose()?.unwrap_or_else(|| vec![0.0; words]);
        bias.resize(self.config.padded_vocabulary(), NEVER);
        Ok(bias)
    }

    fn spelled(&self, name: &str) -> Option<String> {
        names::spellings(name).into_iter().find(|name| self.base.shape(name).is_some())
    }

    fn stored(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        self.base.get(self.spelled(name).as_deref().unwrap_or(name), shape)
    }
}

impl Parameters for Weights {
    fn get(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let Config { vocab_size, d_model, max_position_embeddings, .. } = self.config;
        let length = shape.iter().product();
        if let Some(tuned) = self.tuned.get(name) {
            Ok(tuned.values.clone())
        } else if name == WORDS {
            let mut table = self.stored(name, &[vocab_size, d_model])?;
            table.reserve_exact(length - table.len());
            table.resize(length, 0.0);
            Ok(table)
        } else if name.ends_with("embed_positions.weight") {
            let table = self.stored(name, &[FIRST_POSITION + max_position_embeddings, d_model])?;
            let (unread, learned) = table.split_at(FIRST_POSITION * d_model);
            Ok(unread.iter().chain(learned.iter().cycle()).take(length).copied().collect())
        } else {
            let parts = names::unfused(name);
            let shape = part_shape(shape, parts.len());
            let parts = parts.iter().map(|part| self.stored(part, &shape));
            let mut parts = parts.collect::<Result<Vec<_>>>()?;
            Ok(if parts.len() == 1 { parts.remove(0) } else { parts.concat() })
        }
    }

    fn tuned(&self) -> &Tensors {
        &self.tuned
    }
}
