//! The weights that training adds to an encoder, as they start.

use std::path::Path;

use super::epochs::stream;
use super::{Recipe, Tuning};
use crate::backend::Shape;
use crate::error::{Error, Result};
use crate::labels::Labels;
use crate::model::tensors::{Tensor, Tensors};
use crate::model::{Config, Model, names};

/// Most sentences have a given label about one time in twenty.
const HEAD_BIAS: f32 = -3.0;

pub fn tensors(config: &Config, labels: usize, recipe: &Recipe) -> Tensors {
    let mut random = stream(recipe.seed, u64::MAX / 2);
    // As PyTorch starts a linear.
    let mut uniform = |shape: &[usize]| {
        Tensor::from_fn(shape, || (2.0 * random.f32() - 1.0) / (shape[1] as f32).sqrt())
    };
    let [(weight, shape), (bias, _)] = names::heads(config, labels);
    let mut tensors = Tensors::from([
        (weight, uniform(&shape)),
        (bias, Tensor::from_fn(&[labels], || HEAD_BIAS)),
    ]);
    if recipe.tune == Tuning::Adapters {
        for (linear, Shape { outputs, inputs }) in names::all_linears(config) {
            let [down, up] = names::adapter(&linear);
            tensors.insert(down, uniform(&[recipe.rank, inputs]));
            // So that the first step runs the pretrained encoder.
            tensors.insert(up, Tensor::from_fn(&[outputs, recipe.rank], || 0.0));
        }
    }
    tensors
}

/// A model that a run with these labels can go on from, without losing any of its tensors.
pub fn earlier_model(
    folder: &Path,
    encoder: &Path,
    labels: &Labels,
    tune: Tuning,
) -> Result<Model> {
    let model = Model::load(Some(folder), Some(encoder))?;
    let is_exported = model.manifest().member().encoder.sha256.is_none();
    let cause = if is_exported && !same_file::is_same_file(folder, encoder).unwrap_or(false) {
        "holds its own encoder; give it as --encoder too"
    } else if model.manifest().labels != *labels {
        "has other labels than the corpus"
    } else if !model.weights().tuned().keys().all(|name| tune.trains(name)) {
        "has tuned more than this --tune would"
    } else {
        return Ok(model);
    };
    Err(Error::usage(format_args!("the model in {} {cause}", folder.display())))
}
