//! A run's record: the fields of its manifest that tell it from any other run.

use goalsum_core::model::tensors::Tensors;
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

/// Where each field is in a manifest of either kind, and what a message calls it.
const FIELDS: [(&str, &str); 10] = [
    ("/members/0/encoder/sha256", "encoder"),
    ("/checkpoint/sha256", "pretrained checkpoint"),
    ("/training/encoders", "encoders beside BART"),
    ("/labels", "labels"),
    ("/training/from", "model to start from"),
    ("/training/documents", "number of documents"),
    ("/training/sentences", "number of sentences"),
    ("/training/passages", "passages"),
    ("/training/teachers", "teachers"),
    ("/training/queries", "number of queries"),
];

/// The first thing in which a stored run differs from ours.
pub fn difference(stored: &Value, ours: &Value) -> Option<String> {
    if let Some((_, name)) = FIELDS.iter().find(|(at, _)| stored.pointer(at) != ours.pointer(at)) {
        return Some(format!("the {name}"));
    }
    let [stored, ours] = [stored, ours].map(|manifest| &manifest["training"]);
    // Release 0.1.0 kept no digest.
    if stored.get("digest").is_some_and(|digest| *digest != ours["digest"]) {
        return Some("the data".into());
    }
    let recipes = [&stored["recipe"], &ours["recipe"]];
    let mut settings = recipes.iter().filter_map(|it| it.as_object()).flat_map(|it| it.keys());
    let setting = settings.find(|&setting| recipes[0][setting] != recipes[1][setting])?;
    Some(format!("the recipe's {setting}"))
}

/// JSON whose numbers read as they were typed, which those of `json!` do not.
pub fn as_typed(value: &impl Serialize) -> Value {
    serde_json::to_string(value).and_then(|text| text.parse()).expect("plain data")
}

/// Adds the weights that a run starts from to its digest.
pub fn hash_tensors(tensors: &Tensors, digest: &mut Sha256) {
    for (name, tensor) in tensors {
        digest.update(name);
        digest.update(bytemuck::cast_slice::<f32, u8>(&tensor.values));
    }
}
