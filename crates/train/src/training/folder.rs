//! A run's folder: who may write to it, and what an earlier start left there.

use std::fs::File;
use std::path::{Path, PathBuf};

use goalsum_base::{Error, Result, files};
use serde_json::Value;

use super::checkpoint::{self, Checkpoint, Position};
use super::task::Task;
use super::{record, released};

pub enum Found {
    Nothing,
    Checkpoint(Box<Checkpoint>),
    FinishedModel,
}

/// Keeps other runs out of the folder while the lock lives, and gives what this run left there.
/// Another run's folder, and one with any other weights, is refused.
pub fn claim<T: Task>(task: &T, out: &Path) -> Result<(File, Found)> {
    std::fs::create_dir_all(out).map_err(Error::io(out))?;
    let lock = File::open(out).map_err(Error::io(out))?;
    if let Err(std::fs::TryLockError::WouldBlock) = lock.try_lock() {
        return Err(Error::usage(format_args!("another run is writing to {}", out.display())));
    }
    let found = find(task, out)?;
    let is_unfinished = |path: &&PathBuf| {
        path.file_name().is_some_and(|it| it.to_string_lossy().starts_with(files::UNFINISHED))
    };
    for path in entries(out)?.iter().filter(is_unfinished).filter(|path| path.is_file()) {
        std::fs::remove_file(path).map_err(Error::io(path))?;
    }
    Ok((lock, found))
}

/// The manifest of the run in a folder, if it holds one: null if that run has recorded nothing.
pub fn stored_manifest(out: &Path, name: &str) -> Result<Option<Value>> {
    let path = out.join(name);
    let mut manifest = match checkpoint::open(out)? {
        Some((Position { manifest: Some(manifest), .. }, _)) => manifest,
        _ if path.exists() => serde_json::from_slice(&files::read_json(&path)?)
            .map_err(|cause| Error::model(cause).within(path.display()))?,
        Some(_) => Value::Null,
        None => return Ok(None),
    };
    released::upgrade(&mut manifest);
    Ok(Some(manifest))
}

fn find<T: Task>(task: &T, out: &Path) -> Result<Found> {
    let Some(stored) = stored_manifest(out, T::MANIFEST)? else {
        return check_holds_no_weights(out).map(|()| Found::Nothing);
    };
    let another = |difference: &str| {
        Error::usage(format_args!(
            "{} holds a model or a checkpoint of another recipe, encoder, model or data (it \
             differs in {difference}); repeat that command to resume it, or choose another --out",
            out.display()
        ))
    };
    let (ours, checkpoint) = (task.manifest(), checkpoint::open(out)?);
    let is_unrecorded = stored.is_null() && checkpoint.is_some();
    if let Some(difference) = record::difference(&stored, &ours).filter(|_| !is_unrecorded) {
        return Err(another(&difference));
    }
    let Some((position, file)) = checkpoint else { return Ok(Found::FinishedModel) };
    let checkpoint = checkpoint::read(position.under(ours), &file)?;
    if is_unrecorded {
        if !released::has_same_shapes(&checkpoint.values, &task.initial()?) {
            return Err(another("the shapes of its weights"));
        }
        tracing::warn!(
            "an earlier goalsum left this checkpoint without its recipe and data, so they are \
             taken to be this command's"
        );
    }
    Ok(Found::Checkpoint(checkpoint.into()))
}

fn check_holds_no_weights(out: &Path) -> Result<()> {
    entries(out)?.into_iter().find(|path| files::is_named_as_weights(path)).map_or(Ok(()), |path| {
        let cause = "holds weights that are not this run's; choose another --out";
        Err(Error::usage(format_args!("{} {cause}", path.display())))
    })
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = folder.read_dir().and_then(|entries| entries.map(|it| Ok(it?.path())).collect());
    paths.map_err(Error::io(folder))
}
