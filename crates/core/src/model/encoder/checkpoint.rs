//! A pretrained network's files, in a folder or on the hub, where each is fetched when asked for.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use goalsum_base::files::read_json;
use goalsum_base::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{CONFIG, TOKENIZER, WEIGHTS};
use crate::model::hub::{self, Snapshot};
use crate::model::tensors::TensorFile;

const SHARD_INDEX: &str = "model.safetensors.index.json";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "an encoder is a repository with its revision, or a folder")]
pub enum Place {
    Hub {
        repository: String,
        revision: String,
    },
    /// Counted from the model's folder, unless it is absolute.
    Local {
        folder: PathBuf,
    },
}

impl Place {
    /// A folder if there is one of this name, and otherwise `REPOSITORY[@REVISION]` on the hub.
    pub fn named(name: impl AsRef<Path>) -> Result<Self> {
        let path = name.as_ref();
        let name = path.to_str().map(|name| name.split_once('@').unwrap_or((name, "main")));
        let is_repository = |name: &str| hub::is_plain(name) && name.matches('/').count() < 2;
        let Some((repository, revision)) = name.filter(|it| is_repository(it.0) && !path.exists())
        else {
            return Ok(Self::Local { folder: path.canonicalize().map_err(Error::io(path))? });
        };
        let no_folder = |error: Error| error.within(format_args!("there is no folder {path:?}"));
        let snapshot = Snapshot::of(repository, revision).map_err(no_folder)?;
        Ok(Self::Hub { repository: repository.into(), revision: snapshot.commit })
    }

    /// Whether all that an encoder needs is on this machine. It asks no hub.
    pub fn is_cached(&self) -> bool {
        let Self::Hub { repository, revision } = self else { return true };
        Snapshot::cached(repository, revision).map(Checkpoint::Hub).is_some_and(|found| {
            !found.needs_weights() && found.holds(CONFIG) && found.holds(TOKENIZER)
        })
    }

    pub fn checkpoint(&self, model_folder: &Path) -> Result<Checkpoint> {
        Ok(match self {
            Self::Hub { repository, revision } => {
                Checkpoint::Hub(Snapshot::of(repository, revision)?)
            }
            Self::Local { folder } => {
                Checkpoint::Folder(model_folder.join(folder).components().collect())
            }
        })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hub { repository, .. } => f.write_str(repository),
            Self::Local { folder } if folder == Path::new(".") => f.write_str("its own encoder"),
            Self::Local { folder } => folder.display().fmt(f),
        }
    }
}

#[derive(Clone)]
pub enum Checkpoint {
    Folder(PathBuf),
    Hub(Snapshot),
}

impl Checkpoint {
    /// As [`Place::named`].
    pub fn named(name: &Path) -> Result<Self> {
        match name.exists() {
            true => Ok(Self::Folder(name.into())),
            false => Place::named(name)?.checkpoint(Path::new(".")),
        }
    }

    pub fn folder(&self) -> PathBuf {
        match self {
            Self::Folder(folder) => folder.clone(),
            Self::Hub(snapshot) => snapshot.folder(),
        }
    }

    pub fn file(&self, name: &str) -> Result<PathBuf> {
        match self {
            Self::Folder(folder) => Ok(folder.join(name)),
            Self::Hub(snapshot) => snapshot.file(name),
        }
    }

    /// A file that it may lack. Ask before the weights come, so that a snapshot that has those
    /// never needs the hub again.
    pub fn optional(&self, name: &str) -> Result<Option<PathBuf>> {
        match self {
            Self::Folder(folder) => Ok(Some(folder.join(name)).filter(|path| path.exists())),
            Self::Hub(snapshot) if self.needs_weights() => snapshot.optional(name),
            Self::Hub(snapshot) => Ok(snapshot.optional_if_reachable(name)),
        }
    }

    /// What `apply` makes of an optional JSON file, which any error names.
    pub fn settings<S: DeserializeOwned, T>(
        &self,
        name: &str,
        apply: impl FnOnce(S) -> Result<T>,
    ) -> Result<Option<T>> {
        self.optional(name)?.map(|path| parse_file(&path, apply)).transpose()
    }

    /// Whether the large download is still ahead.
    pub fn needs_weights(&self) -> bool {
        matches!(self, Self::Hub(_)) && !self.holds(WEIGHTS) && !self.holds(SHARD_INDEX)
    }

    pub fn weights(&self) -> Result<TensorFile> {
        let index = match self {
            _ if self.holds(WEIGHTS) => None,
            Self::Hub(snapshot)
                if self.needs_weights() && snapshot.optional(WEIGHTS)?.is_some() =>
            {
                None
            }
            _ => self.optional(SHARD_INDEX)?,
        };
        let Some(index) = index else { return TensorFile::open(&self.file(WEIGHTS)?) };
        let shards = parse_file(&index, ShardIndex::files)?;
        let shards: Vec<_> = shards.iter().map(|name| self.file(name)).collect::<Result<_>>()?;
        TensorFile::open_shards(&index, &shards)
    }

    fn holds(&self, name: &str) -> bool {
        self.folder().join(name).exists()
    }
}

#[derive(Deserialize)]
struct ShardIndex {
    weight_map: BTreeMap<String, String>,
}

impl ShardIndex {
    fn files(self) -> Result<BTreeSet<String>> {
        self.weight_map.into_values().map(within_checkpoint).collect()
    }
}

/// A path that one of a checkpoint's files gives for another.
pub fn within_checkpoint(name: String) -> Result<String> {
    match hub::is_plain(&name) {
        true => Ok(name),
        false => Err(Error::model(format_args!("{name:?} is not a file of the checkpoint"))),
    }
}

/// What `apply` makes of a JSON file, which any error names.
pub fn parse_file<S: DeserializeOwned, T>(
    path: &Path,
    apply: impl FnOnce(S) -> Result<T>,
) -> Result<T> {
    let json = serde_json::from_slice::<serde_json::Value>(&read_json(path)?).map_err(Error::model);
    let fields = json.and_then(|json| serde_path_to_error::deserialize(json).map_err(Error::model));
    fields.and_then(apply).map_err(|error| error.within(path.display()))
}
