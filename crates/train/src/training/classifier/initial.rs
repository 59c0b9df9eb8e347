//! The weights that training adds to an encoder, as they start.

use std::path::Path;

use fastrand::Rng;
use goalsum_backend::Shape;
use goalsum_base::{Error, Result};
use goalsum_core::labels::Labels;
use goalsum_core::model::tensors::{Tensor, Tensors};
use goalsum_core::model::{Config, Encoder, Method, Model, names};

use super::epochs::Data;
use super::{Recipe, Tuning};
use crate::corpus::label_name;
use crate::training::stream;

/// Most sentences have a given label about one time in twenty.
const HEAD_BIAS: f32 = -3.0;

pub fn tensors(config: &Config, labels: usize, recipe: &Recipe) -> Tensors {
    let mut random = stream(recipe.seed, u64::MAX / 2);
    let (head, labels) = recipe.method.head(labels + recipe.supervision.details.count());
    let mut tensors = Tensors::new();
    for (name, shape) in head.tensors(config, labels) {
        let filled = |value| Tensor::from_fn(&shape, || value);
        let ends_with = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
        let tensor = match () {
            // A softmax over sentences ignores a bias.
            _ if name == "heads.bias" && recipe.method != Method::Span => filled(HEAD_BIAS),
            _ if ends_with(&["LayerNorm.weight"]) => filled(1.0),
            // So a new Transformer layer starts by passing the pretrained vectors on.
            _ if ends_with(&[".bias", ".output.weight", ".contract.weight"]) => filled(0.0),
            _ => uniform(&shape, &mut random),
        };
        tensors.insert(name, tensor);
    }
    if recipe.tune == Tuning::Adapters {
        for (linear, shape) in names::all_linears(config) {
            tensors.extend(adapter(&linear, shape, recipe.rank, &mut random));
        }
    }
    tensors
}

/// Makes each head give its label's base rate, whatever the sentence. A random head spends a short
/// run's steps on undoing itself, and meanwhile drags the encoder along.
pub fn start_at_base_rates(tensors: &mut Tensors, data: &Data, labels: usize) {
    let [weight, bias] = names::weight_and_bias(names::HEADS);
    // Not zero, which would give the encoder no gradient.
    tensors.get_mut(&weight).into_iter().flat_map(|it| &mut it.values).for_each(|it| *it *= 0.1);
    let (biases, all) = (tensors.get_mut(&bias).into_iter(), data.examples().count());
    for (column, bias) in biases.flat_map(|it| &mut it.values).enumerate().take(labels) {
        let positives = data.positives(column);
        *bias = ((positives as f32 + 0.5) / ((all - positives) as f32 + 0.5)).ln();
    }
}

/// What an earlier model gives each of a run's encoders: its tensors of the layers that the run
/// keeps, and its heads for the labels and for the details that both have.
pub fn inherited(earlier: &Model, config: &Config, recipe: &Recipe) -> Vec<Tensors> {
    let (labels, theirs) = (earlier.manifest().labels.count(), earlier.manifest().details());
    let ours = recipe.supervision.details;
    if theirs.statements && !ours.statements || theirs.targets && !ours.targets {
        tracing::warn!(
            "the heads for statements and targets are dropped; to keep them, give --statements \
             --targets, and the same model as --teacher"
        );
    }
    let is_kept = |name: &str| {
        let layer =
            name.strip_prefix("encoder.layer.").and_then(|it| it.split('.').next()?.parse().ok());
        layer.is_none_or(|layer: usize| layer < config.num_hidden_layers)
    };
    let inherit = |tuned: &Tensors| {
        let mut tuned = tuned.clone();
        tuned.retain(|name, _| is_kept(name));
        if ours != theirs {
            let mut fresh = tensors(config, labels, recipe);
            for name in names::weight_and_bias(names::HEADS) {
                let mut head = fresh.remove(&name).expect("a method with details has heads");
                let width = head.values.len() / head.shape[0];
                for (to, from) in [
                    (0..labels, 0..labels),
                    (ours.statement_columns(labels), theirs.statement_columns(labels)),
                    (ours.target_columns(labels), theirs.target_columns(labels)),
                ] {
                    let cells = to.len().min(from.len()) * width;
                    let rows = &tuned[&name].values[from.start * width..][..cells];
                    head.values[to.start * width..][..cells].copy_from_slice(rows);
                }
                tuned.insert(name, head);
            }
        }
        tuned
    };
    earlier.tuned().map(inherit).collect()
}

/// It adds nothing yet, so that the first step runs the pretrained network.
pub fn adapter(linear: &str, shape: Shape, rank: usize, random: &mut Rng) -> [(String, Tensor); 2] {
    let [down, up] = names::adapter(linear);
    [
        (down, uniform(&[rank, shape.inputs], random)),
        (up, Tensor::from_fn(&[shape.outputs, rank], || 0.0)),
    ]
}

/// As PyTorch starts a linear.
fn uniform(shape: &[usize], random: &mut Rng) -> Tensor {
    Tensor::from_fn(shape, || (2.0 * random.f32() - 1.0) / (shape[1] as f32).sqrt())
}

/// A model that a run with these labels can go on from, without losing any of its tensors.
pub fn earlier_model(
    folder: &Path,
    (found, encoder): (&Path, &Encoder),
    labels: &Labels,
    recipe: &Recipe,
) -> Result<Model> {
    let model = Model::load_over(folder, found, encoder)?;
    let (manifest, members) = (model.manifest(), model.manifest().members());
    let names = |of: &Labels| Vec::from_iter(of.names().iter().map(|name| label_name(name)));
    let is_exported = members[0].encoder.sha256.is_none();
    let cause = if is_exported && !same_file::is_same_file(folder, found).unwrap_or(false) {
        "holds its own encoder; give it as --encoder too"
    } else if names(&manifest.labels) != names(labels) {
        "has other labels than the corpus"
    } else if manifest.method != recipe.method {
        &format!("needs --method {}", manifest.method.name())
    } else if members.len() != if recipe.one_vs_rest { labels.count() } else { 1 } {
        "has another number of encoders than this run; see --one-vs-rest"
    } else if !model.tuned().flat_map(Tensors::keys).all(|name| recipe.tune.trains(name)) {
        "has tuned more than this --tune would"
    } else {
        return Ok(model);
    };
    Err(Error::usage(format_args!("the model in {} {cause}", folder.display())))
}
