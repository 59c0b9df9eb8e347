//! Letter case and accents, on which two files beside `tokenizer.json` overrule it in Python.

use goalsum_base::{Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::checkpoint::{Checkpoint, parse_file};
use crate::model::Tokenizer;
use crate::model::config::{Config, Family};

pub const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
pub const SENTENCE_CONFIG: &str = "sentence_bert_config.json";

/// The classes of transformers that take `tokenizer.json` as it is.
const PLAIN_CLASSES: [&str; 2] = ["PreTrainedTokenizerFast", "TokenizersBackend"];

/// The fields of a `BertNormalizer`, each after its name in [`TOKENIZER_CONFIG`].
const FIELDS: [(&str, &str); 3] = [
    ("do_lower_case", "lowercase"),
    ("strip_accents", "strip_accents"),
    ("tokenize_chinese_chars", "handle_chinese_chars"),
];

/// Of `tokenizer.json`, without its large vocabulary.
#[derive(Deserialize)]
struct Outline {
    #[serde(default)]
    normalizer: Value,
    #[serde(default)]
    pre_tokenizer: Value,
    model: OutlineModel,
}

#[derive(Deserialize)]
struct OutlineModel {
    unk_token: Option<String>,
    /// Only WordPiece has it, and older files do not state their type.
    max_input_chars_per_word: Option<u64>,
}

impl Outline {
    fn is_word_piece(&self) -> bool {
        self.model.max_input_chars_per_word.is_some()
    }
}

/// The normalizer that the checkpoint's settings call for, if it is not `tokenizer.json`'s own.
pub fn overruling_normalizer(checkpoint: &Checkpoint, tokenizer: &[u8]) -> Result<Option<Value>> {
    // Whoever parses it next says what is wrong with it.
    let Ok(outline) = serde_json::from_slice::<Outline>(tokenizer) else { return Ok(None) };
    let mut normalizer = outline.normalizer.clone();
    if let Some(file) = checkpoint.optional(TOKENIZER_CONFIG)?.filter(|_| outline.is_word_piece()) {
        parse_file(&file, |settings| overrule(&mut normalizer, &settings))?;
    }
    let asks = |settings: Value| Ok(settings["do_lower_case"] == true);
    if checkpoint.settings(SENTENCE_CONFIG, asks)? == Some(true) {
        lower_case(&mut normalizer);
    }
    Ok(Some(normalizer).filter(|normalizer| *normalizer != outline.normalizer))
}

/// What the settings leave out stays as `tokenizer.json` has it.
fn overrule(normalizer: &mut Value, settings: &Value) -> Result<()> {
    if PLAIN_CLASSES.iter().any(|class| settings["tokenizer_class"] == *class) {
        return Ok(());
    }
    if is_bert(normalizer) {
        for (setting, field) in FIELDS {
            match settings.get(setting) {
                Some(value @ Value::Bool(_)) => normalizer[field] = value.clone(),
                // Accents then go with the letter case.
                Some(Value::Null) if field == "strip_accents" && !normalizer[field].is_null() => {
                    normalizer[field] = Value::Null;
                }
                None | Some(Value::Null) => {}
                Some(other) => {
                    return Err(Error::model(format_args!("{setting} is {other}, not a boolean")));
                }
            }
        }
    } else if settings["do_lower_case"].as_bool().is_some_and(|it| it != lowers(normalizer)) {
        // As BERT's class does, which builds its own normalizer whatever the file has.
        *normalizer = json!({"type": "BertNormalizer", "clean_text": true,
            "handle_chinese_chars": true, "strip_accents": null, "lowercase": true});
        return overrule(normalizer, settings);
    }
    Ok(())
}

/// sentence-transformers lowers the text before the tokenizer sees it, and leaves its accents.
fn lower_case(normalizer: &mut Value) {
    let lowercase = json!({"type": "Lowercase"});
    if lowers(normalizer) {
        return;
    }
    if is_bert(normalizer) {
        normalizer["strip_accents"] = (normalizer["strip_accents"] == true).into();
        normalizer["lowercase"] = true.into();
    } else if normalizer.is_null() {
        *normalizer = lowercase;
    } else {
        *normalizer = json!({"type": "Sequence", "normalizers": [lowercase, normalizer.take()]});
    }
}

fn is_bert(normalizer: &Value) -> bool {
    normalizer["type"] == "BertNormalizer"
}

fn lowers(normalizer: &Value) -> bool {
    let mut parts = normalizer["normalizers"].as_array().into_iter().flatten();
    normalizer["type"] == "Lowercase" || normalizer["lowercase"] == true || parts.any(lowers)
}

/// A `tokenizer.json` with another normalizer.
pub fn with_normalizer(tokenizer: &[u8], normalizer: &Value) -> Result<Vec<u8>> {
    let mut json: serde_json::Map<_, _> =
        serde_json::from_slice(tokenizer).map_err(Error::model)?;
    json.insert("normalizer".into(), normalizer.clone());
    serde_json::to_vec(&json).map_err(Error::model)
}

/// The [`TOKENIZER_CONFIG`] under which `AutoTokenizer` gives this `tokenizer.json`'s ids.
pub fn tokenizer_config(tokenizer: &Tokenizer, config: &Config) -> Result<Value> {
    let outline: Outline = serde_json::from_str(&tokenizer.to_json()?).map_err(Error::model)?;
    let Outline { normalizer, pre_tokenizer, model } = &outline;
    // These classes keep only the vocabulary of the file, and build the rest from their settings.
    let is_standard = normalizer["clean_text"] == true
        && pre_tokenizer["type"] == "BertPreTokenizer"
        && model.max_input_chars_per_word == Some(100);
    let class = match (is_standard, config.family) {
        (true, Family::MpNet) => "MPNetTokenizer",
        (true, Family::DistilBert) => "DistilBertTokenizer",
        (true, Family::Bert) => "BertTokenizer",
        _ => PLAIN_CLASSES[0],
    };
    let [cls, sep] = tokenizer.markers();
    let mut settings = json!({"tokenizer_class": class, "model_max_length": config.positions(),
        "do_lower_case": lowers(normalizer), "cls_token": cls, "sep_token": sep,
        "pad_token": tokenizer.padding()});
    if let Some(unknown) = &model.unk_token {
        settings["unk_token"] = json!(unknown);
    }
    if is_standard {
        FIELDS.iter().for_each(|&(setting, field)| settings[setting] = normalizer[field].clone());
    }
    Ok(settings)
}
