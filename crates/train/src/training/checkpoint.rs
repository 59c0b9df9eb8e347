//! All that a run needs to go on, in one file that is replaced atomically.

use std::path::{Path, PathBuf};

use goalsum_base::{Error, Result};
use goalsum_core::model::tensors::{self, Storage, TensorFile, Tensors};
use serde::{Deserialize, Serialize};

use super::optimizer::Buffer;

const FORMAT_VERSION: u32 = 1;
const GROUPS: [(&str, Buffer); 3] =
    [("values/", Buffer::Values), ("mean/", Buffer::Mean), ("variance/", Buffer::Variance)];

/// How far a run has come.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Position {
    format_version: u32,
    /// A hash of the recipe, the data and the encoder.
    pub run: String,
    pub step: usize,
    /// The best validation figure of the epochs that ended before this step.
    pub best: Option<f64>,
}

impl Position {
    pub fn start(run: String) -> Self {
        Self { format_version: FORMAT_VERSION, run, step: 0, best: None }
    }
}

pub struct Checkpoint {
    pub position: Position,
    pub values: Tensors,
    pub means: Tensors,
    pub variances: Tensors,
}

pub fn path(folder: &Path) -> PathBuf {
    folder.join("checkpoint.safetensors")
}

pub fn save(
    folder: &Path,
    position: &Position,
    mut read: impl FnMut(Buffer) -> Result<Tensors>,
) -> Result<()> {
    let mut all = Tensors::new();
    for (prefix, buffer) in GROUPS {
        let group = read(buffer)?.into_iter();
        all.extend(group.map(|(name, tensor)| (format!("{prefix}{name}"), tensor)));
    }
    // A step can overflow the weights though its own loss was finite.
    if !all.values().flat_map(|tensor| &tensor.values).all(|value| value.is_finite()) {
        return Err(super::diverged(position.step));
    }
    tensors::save(&path(folder), &all, Storage::F32, Some(serde_json::json!(position).to_string()))
}

pub fn load(folder: &Path) -> Result<Option<Checkpoint>> {
    let path = path(folder);
    if !path.exists() {
        return Ok(None);
    }
    let file = TensorFile::open(&path)?;
    let position = serde_json::from_str(file.note().unwrap_or_default()).ok();
    let position = position.filter(|it: &Position| it.format_version == FORMAT_VERSION);
    let position = position.ok_or_else(|| {
        Error::model(format_args!("{} is no checkpoint of format {FORMAT_VERSION}", path.display()))
    })?;
    let mut all = file.tensors()?;
    let [values, means, variances] = GROUPS.map(|(prefix, _)| {
        let group = all.extract_if(.., |name, _| name.starts_with(prefix));
        group.map(|(name, tensor)| (name[prefix.len()..].to_owned(), tensor)).collect()
    });
    Ok(Some(Checkpoint { position, values, means, variances }))
}
