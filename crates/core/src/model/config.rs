//! An encoder's `config.json`, and which architectures goalsum runs.

use goalsum_base::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// What DistilBERT calls BERT's fields.
const DISTILBERT_FIELDS: [(&str, &str); 5] = [
    ("hidden_act", "activation"),
    ("hidden_size", "dim"),
    ("num_hidden_layers", "n_layers"),
    ("num_attention_heads", "n_heads"),
    ("intermediate_size", "hidden_dim"),
];

/// A `model_type`. All have BERT's layers, and differ in their embeddings and their tensors' names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    Bert,
    DistilBert,
    Roberta,
    #[serde(rename = "xlm-roberta")]
    XlmRoberta,
    MpNet,
}

/// The fields of Hugging Face's `BertConfig`, or of its family's own, that decide the network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Config {
    #[serde(rename = "model_type")]
    pub family: Family,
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
            family: Family::Bert,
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
        let mut fields: Map<_, _> = serde_json::from_slice(json).map_err(Error::model)?;
        if let Some(name) = fields.get("model_type") {
            let family = Family::deserialize(name).map_err(|_| {
                Error::model(format_args!(
                    "model_type is {name}, and goalsum supports only bert, distilbert, roberta, \
                     xlm-roberta and mpnet"
                ))
            })?;
            family.adapt(&mut fields)?;
        }
        let config = Self::deserialize(fields).map_err(Error::model)?;
        let bert = Self::default();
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
            ("type_vocab_size", config.type_vocab_size, 1..=256),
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

    /// The `config.json` of an export.
    pub fn to_json(&self) -> Value {
        let mut fields = json!(Self { type_vocab_size: self.segments().max(2), ..self.clone() });
        fields["architectures"] = json!([self.family.class()]);
        // Else transformers' `pipeline` would classify, with a random head for two labels.
        fields["id2label"] = json!({});
        if let (Family::DistilBert, Value::Object(fields)) = (self.family, &mut fields) {
            DISTILBERT_FIELDS.into_iter().for_each(|(bert, own)| rename(fields, bert, own));
        }
        fields
    }

    /// The rows of the segment table, if there is one. Sentences alternate between two segments,
    /// so a checkpoint's only row, such as RoBERTa's, is read twice.
    pub fn segments(&self) -> usize {
        match self.family {
            Family::DistilBert | Family::MpNet => 0,
            Family::Bert | Family::Roberta | Family::XlmRoberta => self.type_vocab_size.max(2),
        }
    }

    /// The entry of a window's first token in the position table.
    pub fn first_position(&self) -> usize {
        if self.family.is_from_fairseq() { 2 } else { 0 }
    }

    /// The most tokens in a window.
    pub fn positions(&self) -> usize {
        self.max_position_embeddings - self.first_position()
    }

    /// The tokens that may open and close a sentence, the family's own first. A BERT can have
    /// XLM-R's vocabulary, as the multilingual MiniLM has.
    pub fn markers(&self) -> [[&'static str; 2]; 2] {
        let (bert, fairseq) = (["[CLS]", "[SEP]"], ["<s>", "</s>"]);
        if self.family.is_from_fairseq() { [fairseq, bert] } else { [bert, fairseq] }
    }

    pub fn head_size(&self) -> usize {
        self.hidden_size / self.num_attention_heads
    }
}

impl Family {
    /// Those count positions from after the padding token's id, which is 1.
    fn is_from_fairseq(self) -> bool {
        matches!(self, Self::Roberta | Self::XlmRoberta | Self::MpNet)
    }

    /// Whether its class adds a dense layer over the first row, unless told not to.
    pub fn has_pooler(self) -> bool {
        self != Self::DistilBert
    }

    /// The class of `transformers` that loads it.
    fn class(self) -> &'static str {
        match self {
            Self::Bert => "BertModel",
            Self::DistilBert => "DistilBertModel",
            Self::Roberta => "RobertaModel",
            Self::XlmRoberta => "XLMRobertaModel",
            Self::MpNet => "MPNetModel",
        }
    }

    /// Gives its fields BERT's names.
    fn adapt(self, fields: &mut Map<String, Value>) -> Result<()> {
        match (self, fields.get("pad_token_id")) {
            (Self::Roberta | Self::XlmRoberta, Some(id)) if *id != 1 => {
                let cause = format_args!("pad_token_id is {id}, and goalsum supports only 1");
                return Err(Error::model(cause));
            }
            (Self::DistilBert, _) => {
                DISTILBERT_FIELDS.into_iter().for_each(|(bert, own)| rename(fields, own, bert));
                // Its code fixes that at BERT's value.
                fields.shift_remove("layer_norm_eps");
            }
            _ => {}
        }
        Ok(())
    }
}

fn rename(fields: &mut Map<String, Value>, from: &str, to: &str) {
    if let Some(value) = fields.shift_remove(from) {
        fields.insert(to.into(), value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_supported_is_named() {
        for (json, cause) in [
            (r#"{"model_type": "deberta"}"#, "model_type is \"deberta\""),
            (r#"{"model_type": "roberta", "pad_token_id": 0}"#, "pad_token_id is 0"),
            (r#"{"model_type": "distilbert", "activation": "relu"}"#, "is \"relu\""),
            (r#"{"hidden_act": "gelu_new"}"#, "hidden_act is \"gelu_new\""),
            (r#"{"position_embedding_type": "relative_key"}"#, "position_embedding_type is"),
            (r#"{"type_vocab_size": 0}"#, "type_vocab_size is 0, not from 1"),
            (r#"{"num_attention_heads": 0}"#, "num_attention_heads is 0"),
            (r#"{"num_attention_heads": 7}"#, "not a multiple"),
        ] {
            let message = Config::parse(json.as_bytes()).unwrap_err().to_string();
            assert!(message.contains(cause), "{message:?} lacks {cause:?}");
        }
    }
}
