//! How a text is searched for: a checkpoint's generation settings, and what may replace them.

use goalsum_base::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::config::{Config, Side, refuse_other_than};

pub const MAX_BEAMS: usize = 16;
pub const MAX_LENGTH: usize = 384;

/// The fields of Hugging Face's `GenerationConfig` that goalsum follows. Lengths count the start
/// token and the end token.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub num_beams: usize,
    pub min_length: usize,
    pub max_length: usize,
    /// A finished text's score is divided by this power of its length.
    pub length_penalty: f32,
    /// No run of this many tokens comes twice; 0 allows any.
    pub no_repeat_ngram_size: usize,
    pub early_stopping: EarlyStopping,
    pub decoder_start_token_id: u32,
    pub eos_token_id: u32,
    pub forced_bos_token_id: Option<u32>,
    pub forced_eos_token_id: Option<u32>,
}

/// When a search ends, once each beam has finished a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EarlyStopping {
    /// When no running text could win, however long it grew.
    Never,
    /// At once, or else when no running text would win if it ended now.
    #[serde(untagged)]
    Flag(bool),
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            num_beams: 1,
            min_length: 0,
            max_length: 142,
            length_penalty: 1.0,
            no_repeat_ngram_size: 0,
            early_stopping: EarlyStopping::Flag(false),
            decoder_start_token_id: 2,
            eos_token_id: 2,
            forced_bos_token_id: None,
            forced_eos_token_id: None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Overrides {
    /// The beams of the search; 1 is greedy.
    pub beams: Option<usize>,
    /// The fewest tokens in an answer.
    pub min_length: Option<usize>,
    /// The most tokens in an answer.
    pub max_length: Option<usize>,
    /// Higher values favour longer answers.
    pub length_penalty: Option<f32>,
}

impl Overrides {
    pub fn check(&self) -> Result<()> {
        let cause = if self.beams.is_some_and(|beams| !(1..=MAX_BEAMS).contains(&beams)) {
            format!("the beams are from 1 to {MAX_BEAMS}")
        } else if self.max_length.is_some_and(|length| !(3..=MAX_LENGTH).contains(&length)) {
            format!("the maximum length is from 3 to {MAX_LENGTH} tokens")
        } else if self.min_length > self.max_length.or(Some(MAX_LENGTH)) {
            "the minimum length is over the maximum".into()
        } else if self.length_penalty.is_some_and(|power| !(-10.0..=10.0).contains(&power)) {
            "the length penalty is from -10 to 10".into()
        } else {
            return Ok(());
        };
        Err(Error::usage(cause))
    }
}

/// With [`Settings::for_source`], a text is made to have no more than a token for this many read.
const READ_PER_FORCED_TOKEN: usize = 16;

impl Settings {
    /// With a least length that does not pad the answer to a short source.
    pub fn for_source(self, tokens: usize) -> Self {
        Self { min_length: self.min_length.min(tokens / READ_PER_FORCED_TOKEN), ..self }
    }

    pub fn parse(mut json: Value, config: &Config) -> Result<Self> {
        refuse_other_than(&unapplied(), &json)?;
        if json["force_bos_token_to_be_generated"] == true {
            json["forced_bos_token_id"] = json["bos_token_id"].clone();
        }
        if let Some(fields) = json.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
            for field in ["decoder_start_token_id", "eos_token_id", "forced_eos_token_id"] {
                let Some(Value::Array(ids)) = fields.get(field) else { continue };
                let [id] = &ids[..] else {
                    let cause =
                        format_args!("{field} has {} ids, and goalsum takes one", ids.len());
                    return Err(Error::model(cause));
                };
                fields[field] = id.clone();
            }
            // These two leave out the start token.
            if let Some(new) = fields.get("max_new_tokens").and_then(Value::as_u64) {
                fields.insert("max_length".into(), new.saturating_add(1).into());
            }
            if let Some(new) = fields.get("min_new_tokens").and_then(Value::as_u64) {
                fields.insert("min_length".into(), new.saturating_add(1).into());
            }
        }
        let settings: Self = serde_path_to_error::deserialize(json).map_err(Error::model)?;
        let ids = [settings.decoder_start_token_id, settings.eos_token_id].into_iter();
        let mut ids = ids.chain(settings.forced_bos_token_id).chain(settings.forced_eos_token_id);
        match ids.find(|&id| id as usize >= config.vocab_size) {
            Some(id) => Err(Error::model(format_args!("the network lacks the token {id}"))),
            None => Ok(settings),
        }
    }

    /// A length that is given moves the other one if it must.
    pub fn with(self, overrides: &Overrides) -> Result<Self> {
        overrides.check()?;
        let min_length = overrides.min_length.unwrap_or(self.min_length);
        let max_length = overrides.max_length.unwrap_or(self.max_length.max(min_length));
        Ok(Self {
            num_beams: overrides.beams.unwrap_or(self.num_beams),
            min_length: min_length.min(max_length),
            max_length,
            length_penalty: overrides.length_penalty.unwrap_or(self.length_penalty),
            ..self
        })
    }

    /// Whether this network can search so.
    pub fn check(&self, config: &Config) -> Result<()> {
        Overrides::from(*self).check()?;
        match config.sizes(Side::Decoder).positions {
            most if self.max_length > most => {
                Err(Error::usage(format_args!("this model's maximum length is at most {most}")))
            }
            _ => Ok(()),
        }
    }
}

/// Every other setting by which transformers would write other tokens, with the value at which it
/// does nothing. Those that only steer sampling are covered by `do_sample`.
fn unapplied() -> Value {
    json!({
        "do_sample": false, "num_beam_groups": 1, "penalty_alpha": 0.0, "guidance_scale": 1.0,
        "dola_layers": null, "num_return_sequences": 1, "renormalize_logits": false,
        "repetition_penalty": 1.0, "encoder_repetition_penalty": 1.0,
        "encoder_no_repeat_ngram_size": 0, "exponential_decay_length_penalty": null,
        "bad_words_ids": null, "suppress_tokens": null, "begin_suppress_tokens": null,
        "sequence_bias": null, "force_words_ids": null, "forced_decoder_ids": null,
        "constraints": null, "stop_strings": null, "max_time": null, "token_healing": false,
        "watermarking_config": null,
    })
}

impl From<Settings> for Overrides {
    fn from(settings: Settings) -> Self {
        Self {
            beams: Some(settings.num_beams),
            min_length: Some(settings.min_length),
            max_length: Some(settings.max_length),
            length_penalty: Some(settings.length_penalty),
        }
    }
}
