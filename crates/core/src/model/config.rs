//! An encoder's `config.json`, and which architectures goalsum runs.

use goalsum_base::{Error, Result};
use serde::{Deserialize, Serialize};

/// The fields of Hugging Face's `BertConfig` or `MPNetConfig` that decide the network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Config {
    model_type: String,
    hidden_act: String,
    position_embedding_type: String,
    is_decoder: bool,
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub intermediate_size: usize,
    pub max_position_embeddings: usize,
    pub type_vocab_size: usize,
    pub layer_norm_eps: f32,
}

/// BERT-base.
impl Default for Config {
    fn default() -> Self {
        Self {
            model_type: "bert".into(),
            hidden_act: "gelu".into(),
            position_embedding_type: "absolute".into(),
            is_decoder: false,
            vocab_size: 30522,
            hidden_size: 768,
            num_hidden_layers: 12,
            num_attention_heads: 12,
            intermediate_size: 3072,
            max_position_embeddings: 512,
            type_vocab_size: 2,
            layer_norm_eps: 1e-12,
        }
    }
}

impl Config {
    /// A BERT of these sizes, whose feed-forward blocks are four times as wide as it is.
    pub fn sized(hidden_size: usize, num_attention_heads: usize, num_hidden_layers: usize) -> Self {
        let intermediate_size = 4 * hidden_size;
        Self {
            hidden_size,
            num_attention_heads,
            num_hidden_layers,
            intermediate_size,
            ..Self::default()
        }
    }

    pub fn parse(json: &[u8]) -> Result<Self> {
        let config: Self = serde_json::from_slice(json).map_err(Error::model)?;
        let bert = Self::default();
        if config.model_type != bert.model_type && !config.is_mpnet() {
            return Err(Error::model(format_args!(
                "model_type is {:?}, and goalsum supports only \"bert\" and \"mpnet\"",
                config.model_type
            )));
        }
        for (field, found, supported) in [
            ("hidden_act", &config.hidden_act, &bert.hidden_act),
            (
                "position_embedding_type",
                &config.position_embedding_type,
                &bert.position_embedding_type,
            ),
            ("is_decoder", &config.is_decoder.to_string(), &bert.is_decoder.to_string()),
        ] {
            if found != supported {
                let cause =
                    format_args!("{field} is {found:?}, and goalsum supports only {supported:?}");
                return Err(Error::model(cause));
            }
        }
        for (field, size, range) in [
            ("vocab_size", config.vocab_size, 1..=1 << 22),
            ("hidden_size", config.hidden_size, 1..=1 << 14),
            ("num_hidden_layers", config.num_hidden_layers, 1..=256),
            ("num_attention_heads", config.num_attention_heads, 1..=256),
            ("intermediate_size", config.intermediate_size, 1..=1 << 16),
            (
                "max_position_embeddings",
                config.max_position_embeddings,
                config.first_position() + 1..=1 << 20,
            ),
            // Sentences alternate between two segments.
            ("type_vocab_size", config.type_vocab_size, 2..=256),
        ] {
            if !range.contains(&size) {
                let (least, most) = range.into_inner();
                return Err(Error::model(format_args!(
                    "{field} is {size}, not from {least} to {most}"
                )));
            }
        }
        if !config.hidden_size.is_multiple_of(config.num_attention_heads) {
            return Err(Error::model("hidden_size is not a multiple of num_attention_heads"));
        }
        Ok(config)
    }

    pub fn is_mpnet(&self) -> bool {
        self.model_type == "mpnet"
    }

    /// The entry of a window's first token in the position table. MPNet keeps two for padding.
    pub fn first_position(&self) -> usize {
        if self.is_mpnet() { 2 } else { 0 }
    }

    /// The most tokens in a window.
    pub fn positions(&self) -> usize {
        self.max_position_embeddings - self.first_position()
    }

    /// The tokens that open and close a sentence.
    pub fn markers(&self) -> [&'static str; 2] {
        if self.is_mpnet() { ["<s>", "</s>"] } else { ["[CLS]", "[SEP]"] }
    }

    /// The class of `transformers` that loads it.
    pub fn architecture(&self) -> &'static str {
        if self.is_mpnet() { "MPNetModel" } else { "BertModel" }
    }

    pub fn head_size(&self) -> usize {
        self.hidden_size / self.num_attention_heads
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_supported_is_named() {
        for (json, cause) in [
            (r#"{"model_type": "roberta"}"#, "model_type is \"roberta\""),
            (r#"{"hidden_act": "gelu_new"}"#, "hidden_act is \"gelu_new\""),
            (r#"{"position_embedding_type": "relative_key"}"#, "position_embedding_type is"),
            (r#"{"type_vocab_size": 1}"#, "type_vocab_size is 1, not from 2"),
            (r#"{"num_attention_heads": 0}"#, "num_attention_heads is 0"),
            (r#"{"num_attention_heads": 7}"#, "not a multiple"),
        ] {
            let message = Config::parse(json.as_bytes()).unwrap_err().to_string();
            assert!(message.contains(cause), "{message:?} lacks {cause:?}");
        }
    }
}
