//! The names and shapes of a model's tensors.
//!
//! They are those of Hugging Face's `BertModel`, except that a layer's query, key and value are
//! one linear, `qkv`, whose rows are theirs in that order.

use super::Config;
use crate::backend::Shape;

pub const HEADS: &str = "heads";
pub const EMBEDDING_NORM: &str = "embeddings.LayerNorm";
pub const SEGMENT_TABLE: &str = "embeddings.token_type_embeddings.weight";

/// The word, position and segment tables.
pub fn tables(config: &Config) -> [(&'static str, [usize; 2]); 3] {
    [
        ("embeddings.word_embeddings.weight", config.vocab_size),
        ("embeddings.position_embeddings.weight", config.max_position_embeddings),
        (SEGMENT_TABLE, config.type_vocab_size),
    ]
    .map(|(name, entries)| (name, [entries, config.hidden_size]))
}

/// A layer's four linears, in the order in which they run.
pub fn linears(config: &Config, layer: usize) -> [(String, Shape); 4] {
    let (hidden, wide) = (config.hidden_size, config.intermediate_size);
    [
        ("attention.self.qkv", 3 * hidden, hidden),
        ("attention.output.dense", hidden, hidden),
        ("intermediate.dense", wide, hidden),
        ("output.dense", hidden, wide),
    ]
    .map(|(name, outputs, inputs)| {
        (format!("encoder.layer.{layer}.{name}"), Shape { outputs, inputs })
    })
}

pub fn all_linears(config: &Config) -> impl Iterator<Item = (String, Shape)> {
    (0..config.num_hidden_layers).flat_map(|layer| linears(config, layer))
}

/// A layer's two norms.
pub fn norms(layer: usize) -> [String; 2] {
    ["attention.output", "output"].map(|name| format!("encoder.layer.{layer}.{name}.LayerNorm"))
}

/// Every tensor of the encoder.
pub fn encoder(config: &Config) -> impl Iterator<Item = (String, Vec<usize>)> {
    let tables = tables(config).map(|(name, shape)| (name.to_owned(), shape.to_vec()));
    let linears = all_linears(config).flat_map(|(name, shape)| affine(&name, shape));
    let norms = (0..config.num_hidden_layers).flat_map(norms).chain([EMBEDDING_NORM.to_owned()]);
    let norms = norms.flat_map(|name| weight_and_bias(&name));
    tables.into_iter().chain(linears).chain(norms.map(|name| (name, vec![config.hidden_size])))
}

pub fn heads(config: &Config, labels: usize) -> [(String, Vec<usize>); 2] {
    affine(HEADS, Shape { outputs: labels, inputs: config.hidden_size })
}

fn affine(block: &str, Shape { outputs, inputs }: Shape) -> [(String, Vec<usize>); 2] {
    let [weight, bias] = weight_and_bias(block);
    [(weight, vec![outputs, inputs]), (bias, vec![outputs])]
}

pub fn weight_and_bias(block: &str) -> [String; 2] {
    [format!("{block}.weight"), format!("{block}.bias")]
}

/// An adapter's `[rank, inputs]` and `[outputs, rank]` matrices.
pub fn adapter(linear: &str) -> [String; 2] {
    [format!("{linear}.lora_A"), format!("{linear}.lora_B")]
}

/// The tensors of a `BertModel` checkpoint that make up this one, top to bottom.
pub fn unfused(name: &str) -> Vec<String> {
    match name.split_once(".qkv.") {
        Some((block, kind)) => {
            ["query", "key", "value"].map(|part| format!("{block}.{part}.{kind}")).into()
        }
        None => vec![name.to_owned()],
    }
}

/// The shape of each of a tensor's [`unfused`] parts.
pub fn part_shape(shape: &[usize], parts: usize) -> Vec<usize> {
    [&[shape[0] / parts], &shape[1..]].concat()
}

/// What checkpoints call a tensor: those with a task head add a prefix, and those converted from
/// TensorFlow call a norm's weights `gamma` and `beta`.
pub fn spellings(name: &str) -> [String; 4] {
    let old = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta");
    [name.to_owned(), format!("bert.{name}"), format!("bert.{old}"), old]
}
