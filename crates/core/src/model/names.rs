//! The names and shapes of a model's tensors.
//!
//! They are those of Hugging Face's `BertModel`, except that a layer's query, key and value are
//! one linear, `qkv`, whose rows are theirs in that order. Every family's tensors go by the same
//! names, and only their checkpoints differ.

use goalsum_backend::{RelativeBias, Shape};

use super::config::{Config, Family};
use super::network::LayerSize;

pub const HEADS: &str = "heads";
pub const EMBEDDING_NORM: &str = "embeddings.LayerNorm";
pub const SEGMENT_TABLE: &str = "embeddings.token_type_embeddings.weight";

/// The word and position tables, and any for segments.
pub fn tables(config: &Config) -> impl Iterator<Item = (&'static str, [usize; 2])> {
    let tables = [
        ("embeddings.word_embeddings.weight", config.vocab_size),
        ("embeddings.position_embeddings.weight", config.max_position_embeddings),
        (SEGMENT_TABLE, config.segments()),
    ];
    let tables = tables.into_iter().filter(|&(_, entries)| entries > 0);
    tables.map(|(name, entries)| (name, [entries, config.hidden_size]))
}

/// MPNet's table of attention biases.
pub fn relative_bias(config: &Config) -> Option<(&'static str, [usize; 2])> {
    let shape = [RelativeBias::BUCKETS, config.num_attention_heads];
    (config.family == Family::MpNet).then_some(("encoder.relative_attention_bias.weight", shape))
}

/// A layer's four linears, in the order in which they run.
pub fn linears(config: &Config, layer: usize) -> [(String, Shape); 4] {
    let names =
        ["attention.self.qkv", "attention.output.dense", "intermediate.dense", "output.dense"];
    let shapes = LayerSize::of(config).shapes();
    std::array::from_fn(|nth| (format!("encoder.layer.{layer}.{}", names[nth]), shapes[nth]))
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
    let tables = tables(config)
        .chain(relative_bias(config))
        .map(|(name, shape)| (name.to_owned(), shape.to_vec()));
    let linears = all_linears(config).flat_map(|(name, shape)| affine(&name, shape));
    let norms = (0..config.num_hidden_layers).flat_map(norms).chain([EMBEDDING_NORM.to_owned()]);
    let norms = norms.flat_map(|name| weight_and_bias(&name));
    tables.chain(linears).chain(norms.map(|name| (name, vec![config.hidden_size])))
}

pub fn heads(config: &Config, labels: usize) -> [(String, Vec<usize>); 2] {
    affine(HEADS, Shape { outputs: labels, inputs: config.hidden_size })
}

pub fn affine(block: &str, Shape { outputs, inputs }: Shape) -> [(String, Vec<usize>); 2] {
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

/// The tensors of a checkpoint that make up this one, top to bottom.
pub fn unfused(config: &Config, name: &str) -> Vec<String> {
    let parts = match name.split_once(".qkv.") {
        Some((block, kind)) => {
            ["query", "key", "value"].map(|part| format!("{block}.{part}.{kind}")).into()
        }
        None if name == SEGMENT_TABLE => {
            vec![name.to_owned(); config.segments() / config.type_vocab_size]
        }
        None => vec![name.to_owned()],
    };
    parts.iter().map(|part| in_family(config.family, part)).collect()
}

/// What a family's own model calls a tensor of `BertModel`.
fn in_family(family: Family, name: &str) -> String {
    let changes: &[(&str, &str)] = match family {
        Family::Bert | Family::Roberta | Family::XlmRoberta => &[],
        Family::MpNet => &[
            ("self.query", "attn.q"),
            ("self.key", "attn.k"),
            ("self.value", "attn.v"),
            ("attention.output.dense", "attention.attn.o"),
            ("attention.output.", "attention."),
        ],
        Family::DistilBert => &[
            ("encoder.", "transformer."),
            ("self.query", "q_lin"),
            ("self.key", "k_lin"),
            ("self.value", "v_lin"),
            ("attention.output.dense", "attention.out_lin"),
            ("attention.output.LayerNorm", "sa_layer_norm"),
            ("intermediate.dense", "ffn.lin1"),
            ("output.dense", "ffn.lin2"),
            ("output.LayerNorm", "output_layer_norm"),
        ],
    };
    changes.iter().fold(name.into(), |name, (bert, own)| name.replace(bert, own))
}

/// The shape of each of a tensor's [`unfused`] parts.
pub fn part_shape(shape: &[usize], parts: usize) -> Vec<usize> {
    [&[shape[0] / parts], &shape[1..]].concat()
}

/// What checkpoints call a tensor: those with a task head add a prefix, and those converted from
/// TensorFlow call a norm's weights `gamma` and `beta`.
pub fn spellings(name: &str) -> Vec<String> {
    let old = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta");
    let names = [name.to_owned(), old, in_family(Family::DistilBert, name)];
    let prefixes = ["", "bert.", "distilbert.", "roberta.", "mpnet."];
    names.iter().flat_map(|name| prefixes.map(|prefix| format!("{prefix}{name}"))).collect()
}
