//! How an encoder's makers turn a sentence's rows into a vector, as sentence-transformers saves it.

use std::path::Path;

use goalsum_backend::Pooling;
use goalsum_base::{Error, ErrorKind, Result};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::checkpoint::{Checkpoint, parse_file, within_checkpoint};

pub const MODULES: &str = "modules.json";
pub const POOLING: &str = "1_Pooling/config.json";
pub const PROMPTS: &str = "config_sentence_transformers.json";
/// The folder of the modules that give an export's scores. They are no part of its encoder.
pub const EXPORTED_MODULES: &str = "scoring";

/// The mean, if it states none.
pub fn stated(checkpoint: &Checkpoint) -> Result<Pooling> {
    checkpoint.settings(PROMPTS, refuse_default_prompt)?;
    let file = match checkpoint.settings(MODULES, pooling_file)?.flatten() {
        Some(listed) => Some(checkpoint.file(&listed)?),
        None => checkpoint.optional(POOLING)?,
    };
    file.map_or(Ok(Pooling::Mean), |file| parse_file(&file, mode))
}

/// As [`stated`], with `None` for what goalsum does not run. That bars nothing but plain vectors.
pub fn supported(checkpoint: &Checkpoint) -> Result<Option<Pooling>> {
    match stated(checkpoint) {
        Err(error) if error.kind() == ErrorKind::Model => Ok(None),
        other => other.map(Some),
    }
}

/// A [`POOLING`] file, in the older form that every release reads.
pub fn file(pooling: Pooling, width: usize) -> Value {
    json!({"word_embedding_dimension": width, "pooling_mode_cls_token": pooling == Pooling::Cls,
        "pooling_mode_mean_tokens": pooling == Pooling::Mean})
}

fn refuse_default_prompt(settings: Value) -> Result<()> {
    let prompt = settings["default_prompt_name"].as_str().map(|name| &settings["prompts"][name]);
    match prompt.and_then(Value::as_str).filter(|prompt| !prompt.is_empty()) {
        Some(prompt) => Err(Error::model(format_args!(
            "default_prompt_name puts {prompt:?} before every text, which goalsum does not do"
        ))),
        None => Ok(()),
    }
}

#[derive(Deserialize)]
struct Module {
    #[serde(rename = "type")]
    class: String,
    #[serde(default)]
    path: String,
}

fn pooling_file(modules: Vec<Module>) -> Result<Option<String>> {
    let mut file = None;
    for Module { class, path } in modules {
        let own = class.strip_prefix("sentence_transformers.").and_then(|it| it.rsplit('.').next());
        match own {
            _ if Path::new(&path).starts_with(EXPORTED_MODULES) => {}
            // Vectors are only ever compared by their cosine.
            Some("Transformer" | "Normalize") => {}
            Some("Pooling") => file = Some(within_checkpoint(format!("{path}/config.json"))?),
            _ => {
                let cause = format_args!("its vectors pass through {class:?}, which goalsum lacks");
                return Err(Error::model(cause));
            }
        }
    }
    Ok(file)
}

/// Newer files name the modes in `pooling_mode`, and older ones have a flag for each.
fn mode(settings: Map<String, Value>) -> Result<Pooling> {
    let modes: Vec<&str> = match settings.get("pooling_mode") {
        Some(Value::String(mode)) => vec![mode],
        Some(Value::Array(modes)) => modes.iter().filter_map(Value::as_str).collect(),
        _ => (settings.iter().filter(|(_, is_on)| **is_on == true))
            .filter_map(|(flag, _)| flag.strip_prefix("pooling_mode_"))
            .collect(),
    };
    match modes[..] {
        ["cls" | "cls_token"] => Ok(Pooling::Cls),
        // The last differs from the mean only in length.
        ["mean" | "mean_tokens" | "mean_sqrt_len_tokens"] => Ok(Pooling::Mean),
        _ => Err(Error::model(format_args!(
            "its pooling is {modes:?}, and goalsum supports only \"mean\" or \"cls\""
        ))),
    }
}
