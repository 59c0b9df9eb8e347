//! Where models come from, and what their own files say: folders, the hub, and exports.

#[path = "../common/mod.rs"]
mod common;
mod downloads;
mod export;
mod hub;
mod settings;

use common::{Outcome, Sandbox, assert_contains};
use safetensors::SafeTensors;
use serde_json::json;

const TEXT: &str = "We built Wells for villages. We cut Émissions by half.";

/// Rewrites the encoder's file with each tensor renamed, or left out.
fn rename_tensors(sandbox: &Sandbox, rename: impl Fn(String) -> Option<String>) {
    let path = sandbox.path("model/model.safetensors");
    let bytes = std::fs::read(&path).unwrap();
    let tensors = SafeTensors::deserialize(&bytes).unwrap().tensors().into_iter();
    let renamed = tensors.filter_map(|(name, tensor)| Some((rename(name)?, tensor)));
    safetensors::serialize_to_file(renamed, None, &path).unwrap();
}

fn edit(sandbox: &Sandbox, file: &str, field: &str, value: serde_json::Value) {
    let mut json: serde_json::Value = serde_json::from_str(&sandbox.read(file)).unwrap();
    json[field] = value;
    sandbox.write(file, json.to_string());
}

#[test]
fn old_tensor_names_give_the_same_scores_and_a_missing_one_is_named() {
    let sandbox = Sandbox::new();
    let scores = sandbox.score(TEXT, "");
    rename_tensors(&sandbox, |name| {
        let old = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta");
        Some(format!("bert.{old}"))
    });
    assert_eq!(sandbox.score(TEXT, ""), scores);
    rename_tensors(&sandbox, |name| (!name.ends_with("1.attention.self.key.bias")).then_some(name));
    let log = sandbox.goalsum("info --model model").fails(1);
    assert_contains(&log, "encoder.layer.1.attention.self.key.bias is missing");
}

#[test]
fn an_encoder_or_heads_of_another_shape_are_named() {
    for (file, field, value, cause) in [
        ("config", "intermediate_size", json!(96), "dense.bias has shape [128], not [96]"),
        ("config", "model_type", json!("deberta"), "config.json: model_type is \"deberta\""),
        ("config", "hidden_size", json!(32), "heads.weight has shape [17, 64], not [17, 32]"),
        ("config", "num_hidden_layers", json!(1), "more layers than the 1"),
        ("model", "format_version", json!(9), "model.json: its format is 9"),
    ] {
        let sandbox = Sandbox::new();
        edit(&sandbox, &format!("model/{file}.json"), field, value);
        assert_contains(&sandbox.goalsum("info --model model").fails(1), cause);
    }
}

/// Copies the three files of the tiny model's encoder.
fn copy_encoder(sandbox: &Sandbox, to: &str) {
    for file in ["config.json", "tokenizer.json", "model.safetensors"] {
        let bytes = std::fs::read(sandbox.path(&format!("model/{file}"))).unwrap();
        sandbox.write(&format!("{to}/{file}"), bytes);
    }
}
