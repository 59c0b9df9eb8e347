//! The models that the binary holds, and that a caller gets by naming none.

use std::path::Path;

use goalsum_base::Result;
#[cfg(feature = "cli")]
use goalsum_core::model::bart::Bart;
use goalsum_core::model::{Location, Model};

static GOALS: [(&str, &[u8]); 3] = [
    ("model.json", include_bytes!("../weights/model.json")),
    ("adapter.safetensors", include_bytes!("../weights/adapter.safetensors")),
    ("heads.safetensors", include_bytes!("../weights/heads.safetensors")),
];

#[cfg(feature = "cli")]
static MEETINGS: [(&str, &[u8]); 2] = [
    ("answers.json", include_bytes!("../weights/meetings/answers.json")),
    ("answers.safetensors", include_bytes!("../weights/meetings/answers.safetensors")),
];

/// The model in `folder`, or the built-in one. `encoder` replaces the base that it names.
pub fn goal_model(folder: Option<&Path>, encoder: Option<&Path>) -> Result<Model> {
    Model::load(folder.map_or(Location::Embedded(&GOALS), Location::Folder), encoder)
}

/// The BART that `model` names, or the built-in one. `copy` replaces the checkpoint that it names.
#[cfg(feature = "cli")]
pub fn answer_model(model: Option<&str>, copy: Option<&Path>) -> Result<Bart> {
    match model {
        Some(model) => Bart::named(model, copy),
        None => Bart::load(Location::Embedded(&MEETINGS), copy),
    }
}
