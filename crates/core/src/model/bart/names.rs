//! The names and shapes of BART's tensors.
//!
//! They are those of Hugging Face's `BartModel`, except that projections of one input are one
//! linear: `qkv_proj` in self-attention, and `kv_proj` in cross-attention.

use goalsum_backend::Shape;

use super::config::{Config, Side};
use crate::model::names::weight_and_bias;

/// The one table of the encoder's words, the decoder's words and the logits' weights.
pub const WORDS: &str = "shared.weight";
pub const LOGITS_BIAS: &str = "final_logits_bias";
/// A table of positions starts with two rows that nothing reads.
pub const FIRST_POSITION: usize = 2;

impl Side {
    pub fn name(self) -> &'static str {
        if self == Self::Encoder { "encoder" } else { "decoder" }
    }

    pub fn positions(self, config: &Config) -> (String, [usize; 2]) {
        let rows = FIRST_POSITION + config.sizes(self).positions;
        (format!("{}.embed_positions.weight", self.name()), [rows, config.d_model])
    }

    pub fn embedding_norm(self) -> String {
        format!("{}.layernorm_embedding", self.name())
    }

    /// A layer's linears. The last three are cross-attention's, which the encoder lacks.
    pub fn linears(self, config: &Config, layer: usize) -> [(String, Shape); 7] {
        let (hidden, intermediate) = (config.d_model, config.sizes(self).feed_forward);
        [
            ("self_attn.qkv_proj", 3 * hidden, hidden),
            ("self_attn.out_proj", hidden, hidden),
            ("fc1", intermediate, hidden),
            ("fc2", hidden, intermediate),
            ("encoder_attn.q_proj", hidden, hidden),
            ("encoder_attn.kv_proj", 2 * hidden, hidden),
            ("encoder_attn.out_proj", hidden, hidden),
        ]
        .map(|(name, outputs, inputs)| (self.within(layer, name), Shape { outputs, inputs }))
    }

    /// A layer's norms. The last is cross-attention's.
    pub fn norms(self, layer: usize) -> [String; 3] {
        ["self_attn_layer_norm", "final_layer_norm", "encoder_attn_layer_norm"]
            .map(|name| self.within(layer, name))
    }

    pub fn all_linears(self, config: &Config) -> impl Iterator<Item = (String, Shape)> {
        let linears = (0..config.sizes(self).layers).flat_map(move |it| self.linears(config, it));
        linears.filter(move |(name, _)| self.has(name))
    }

    /// Every tensor of the stack.
    pub fn tensors(self, config: &Config) -> impl Iterator<Item = (String, Vec<usize>)> {
        let linears = self.all_linears(config).flat_map(|(name, Shape { outputs, inputs })| {
            weight_and_bias(&name).into_iter().zip([vec![outputs, inputs], vec![outputs]])
        });
        let norms = (0..config.sizes(self).layers).flat_map(move |layer| self.norms(layer));
        let norms = norms.filter(move |name| self.has(name)).chain([self.embedding_norm()]);
        let norms =
            norms.flat_map(|name| weight_and_bias(&name)).map(|it| (it, vec![config.d_model]));
        let (positions, shape) = self.positions(config);
        linears.chain(norms).chain([(positions, shape.to_vec())])
    }

    fn has(self, name: &str) -> bool {
        self == Self::Decoder || !name.contains("encoder_attn")
    }

    pub fn within(self, layer: usize, name: &str) -> String {
        format!("{}.layers.{layer}.{name}", self.name())
    }
}

/// The tensors of a checkpoint that make up this one, top to bottom.
pub fn unfused(name: &str) -> Vec<String> {
    let fused = ["qkv", "kv"].into_iter().find_map(|parts| {
        let (block, kind) = name.split_once(&format!(".{parts}_proj."))?;
        Some(parts.chars().map(|part| format!("{block}.{part}_proj.{kind}")).collect())
    });
    fused.unwrap_or_else(|| vec![name.to_owned()])
}

/// What checkpoints call a tensor. Of tied ones, a file keeps any one.
pub fn spellings(name: &str) -> Vec<String> {
    let tied = ["decoder.embed_tokens.weight", "encoder.embed_tokens.weight", "lm_head.weight"];
    let names = [name].into_iter().chain(tied.into_iter().filter(|_| name == WORDS));
    names.flat_map(|name| [format!("model.{name}"), name.to_owned()]).collect()
}
