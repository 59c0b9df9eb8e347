//! A BART checkpoint's `config.json`.

use goalsum_base::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The fields of Hugging Face's `BartConfig` that decide the network.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    pub vocab_size: usize,
    pub d_model: usize,
    pub max_position_embeddings: usize,
    encoder_layers: usize,
    encoder_attention_heads: usize,
    encoder_ffn_dim: usize,
    decoder_layers: usize,
    decoder_attention_heads: usize,
    decoder_ffn_dim: usize,
}

/// One of BART's two stacks of layers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Encoder,
    Decoder,
}

#[derive(Clone, Copy)]
pub struct Sizes {
    pub layers: usize,
    pub heads: usize,
    pub head_size: usize,
    pub feed_forward: usize,
    pub positions: usize,
}

/// The encoder's positions. Those past the checkpoint's own start as copies of them.
pub const MAX_SOURCE_TOKENS: usize = 2048;

impl Config {
    pub fn parse(json: &Value) -> Result<Self> {
        let supported = json!({"model_type": "bart", "activation_function": "gelu",
            "scale_embedding": false, "tie_word_embeddings": true});
        refuse_other_than(&supported, json)?;
        let config: Self = serde_path_to_error::deserialize(json).map_err(Error::model)?;
        for (field, size, most) in [
            ("vocab_size", config.vocab_size, 1 << 19),
            ("d_model", config.d_model, 1 << 13),
            ("max_position_embeddings", config.max_position_embeddings, 1 << 16),
            ("encoder_layers", config.encoder_layers, 256),
            ("decoder_layers", config.decoder_layers, 256),
            ("encoder_attention_heads", config.encoder_attention_heads, 256),
            ("decoder_attention_heads", config.decoder_attention_heads, 256),
            ("encoder_ffn_dim", config.encoder_ffn_dim, 1 << 16),
            ("decoder_ffn_dim", config.decoder_ffn_dim, 1 << 16),
        ] {
            if !(1..=most).contains(&size) {
                return Err(Error::model(format_args!("{field} is {size}, not from 1 to {most}")));
            }
        }
        let heads = [config.encoder_attention_heads, config.decoder_attention_heads];
        if !heads.iter().all(|&heads| config.d_model.is_multiple_of(heads)) {
            return Err(Error::model("d_model is not a multiple of the attention heads"));
        }
        Ok(config)
    }

    pub fn sizes(&self, side: Side) -> Sizes {
        let (layers, heads, feed_forward, positions) = match side {
            Side::Encoder => (
                self.encoder_layers,
                self.encoder_attention_heads,
                self.encoder_ffn_dim,
                usize::MAX,
            ),
            Side::Decoder => {
                let positions = self.max_position_embeddings;
                (self.decoder_layers, self.decoder_attention_heads, self.decoder_ffn_dim, positions)
            }
        };
        let positions = positions.min(MAX_SOURCE_TOKENS);
        Sizes { layers, heads, head_size: self.d_model / heads, feed_forward, positions }
    }

    pub fn with_encoder_layers(&self, encoder_layers: usize) -> Self {
        Self { encoder_layers, ..self.clone() }
    }

    /// The vocabulary, filled up to a width that every device takes.
    pub fn padded_vocabulary(&self) -> usize {
        self.vocab_size.next_multiple_of(8)
    }
}

/// Fails if `json` gives one of `supported`'s fields another value. An empty list says nothing.
pub fn refuse_other_than(supported: &Value, json: &Value) -> Result<()> {
    for (field, supported) in supported.as_object().into_iter().flatten() {
        let found = &json[field];
        let is_unset = [Value::Null, json!([]), json!({})].contains(found);
        let is_same_number = found.is_number() && found.as_f64() == supported.as_f64();
        if is_unset || found == supported || is_same_number {
            continue;
        }
        return Err(Error::model(match supported {
            Value::Null => format!("{field} is set, and goalsum does not apply it"),
            _ => format!("{field} is {found}, and goalsum supports only {supported}"),
        }));
    }
    Ok(())
}
