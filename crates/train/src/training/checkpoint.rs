//! All that a run needs to go on, in one file that is replaced atomically.

use std::path::{Path, PathBuf};

use goalsum_base::{Error, Result};
use goalsum_core::model::tensors::{self, Storage, TensorFile, Tensors};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::learner::Buffer;

const FORMAT_VERSION: u32 = 2;
const GROUPS: [(&str, Buffer); 3] =
    [("values/", Buffer::Values), ("mean/", Buffer::Mean), ("variance/", Buffer::Variance)];

/// How far a run has come.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Position {
    format_version: u32,
    /// The run's manifest before its first step. Format 1 has none.
    pub manifest: Option<Value>,
    pub step: usize,
    /// The best validation figure of the epochs that ended before this step.
    pub best: Option<f64>,
    /// Whether the model in the folder does no better than chance.
    #[serde(default)]
    pub is_at_chance: bool,
}

impl Position {
    pub fn start(manifest: Value) -> Self {
        let (format_version, manifest) = (FORMAT_VERSION, Some(manifest));
        Self { format_version, manifest, step: 0, best: None, is_at_chance: false }
    }

    /// The same place in the run of this manifest, in today's format.
    pub fn under(self, manifest: Value) -> Self {
        Self { format_version: FORMAT_VERSION, manifest: Some(manifest), ..self }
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

/// A folder's checkpoint, with its tensors still unread.
pub fn open(folder: &Path) -> Result<Option<(Position, TensorFile)>> {
    let path = path(folder);
    if !path.exists() {
        return Ok(None);
    }
    let file = TensorFile::open(&path)?;
    let position = serde_json::from_str(file.note().unwrap_or_default()).ok();
    let position = position.filter(|it: &Position| it.format_version <= FORMAT_VERSION);
    let position = position.ok_or_else(|| {
        Error::model(format_args!("{} is no checkpoint that this goalsum reads", path.display()))
    })?;
    Ok(Some((position, file)))
}

pub fn read(position: Position, file: &TensorFile) -> Result<Checkpoint> {
    let mut all = file.tensors()?;
    let [values, means, variances] = GROUPS.map(|(prefix, _)| {
        let group = all.extract_if(.., |name, _| name.starts_with(prefix));
        group.map(|(name, tensor)| (name[prefix.len()..].to_owned(), tensor)).collect()
    });
    Ok(Checkpoint { position, values, means, variances })
}
