//! A run's folder: who may write to it, and what an earlier start left there.

use std::fs::File;
use std::path::Path;

use goalsum_base::files;
use goalsum_base::{Error, Result};
use serde_json::Value;

use super::checkpoint::{self, Checkpoint};

pub enum Found {
    Nothing,
    Checkpoint(Checkpoint),
    FinishedModel,
}

/// Keeps other runs out of the folder, and clears what a killed one left half written.
pub fn claim(out: &Path) -> Result<File> {
    std::fs::create_dir_all(out).map_err(Error::io(out))?;
    let folder = File::open(out).map_err(Error::io(out))?;
    if let Err(std::fs::TryLockError::WouldBlock) = folder.try_lock() {
        return Err(Error::usage(format_args!("another run is writing to {}", out.display())));
    }
    for entry in out.read_dir().map_err(Error::io(out))?.flatten() {
        if entry.file_name().to_string_lossy().starts_with(files::UNFINISHED) {
            std::fs::remove_file(entry.path()).map_err(Error::io(&entry.path()))?;
        }
    }
    Ok(folder)
}

/// What this run left, or an error if another did. `training` reads that part of the `manifest`.
pub fn find(
    out: &Path,
    run: &str,
    manifest: &str,
    training: impl FnOnce() -> Result<Value>,
) -> Result<Found> {
    match checkpoint::load(out)? {
        Some(checkpoint) if checkpoint.position.run == run => Ok(Found::Checkpoint(checkpoint)),
        None if !out.join(manifest).exists() => Ok(Found::Nothing),
        None if training()?["run"] == run => Ok(Found::FinishedModel),
        _ => Err(Error::usage(format_args!(
            "{} holds a model or a checkpoint of another recipe, encoder, model or data; \
             repeat that command to resume it, or choose another --out",
            out.display()
        ))),
    }
}
