//! A pretrained encoder: where it comes from, and its three files once read.

use std::fmt;
use std::path::{Path, PathBuf};

use goalsum_backend::Pooling;
use goalsum_base::files::read_json;
use goalsum_base::{Error, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::tensors::TensorFile;
use super::{Config, Tokenizer, Weights, hub};

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const WEIGHTS: &str = "model.safetensors";

pub const MINILM: &str =
    "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41";
pub const BERT_BASE: &str =
    "google-bert/bert-base-uncased@86b5e0934494bd15c9632b12f734a8a67f723594";

/// How a model names its encoder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    #[serde(flatten)]
    pub place: Place,
    /// Of `model.safetensors`. An adapter is worthless on any other weights.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
}

impl Source {
    /// Whatever weights are found there.
    pub fn unpinned(place: Place) -> Self {
        Self { place, sha256: None }
    }
}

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
    pub fn named(name: &str) -> Result<Self> {
        let path = Path::new(name);
        if path.exists() || path.is_absolute() || name.starts_with('.') {
            return Ok(Self::Local { folder: path.canonicalize().map_err(Error::io(path))? });
        }
        let (repository, revision) = name.split_once('@').unwrap_or((name, "main"));
        Ok(Self::Hub {
            repository: repository.into(),
            revision: hub::commit(repository, revision)?,
        })
    }

    /// The folder with the encoder's files, which are downloaded if they must be.
    pub fn locate(&self, model_folder: &Path) -> Result<PathBuf> {
        match self {
            Self::Hub { repository, revision } => {
                hub::fetch(repository, revision, &[CONFIG, TOKENIZER, WEIGHTS])
            }
            Self::Local { folder } => Ok(model_folder.join(folder).components().collect()),
        }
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
pub struct Encoder {
    pub weights: Weights,
    pub tokenizer: Tokenizer,
    /// Of the weights.
    pub sha256: String,
    /// Of all three files.
    pub digest: [u8; 32],
    /// Of the tokenizer's file.
    vocabulary: [u8; 32],
}

impl Encoder {
    /// A folder, or `REPOSITORY[@REVISION]` on the hub.
    pub fn named(name: impl AsRef<Path>) -> Result<Self> {
        Self::open(&Place::named(&name.as_ref().to_string_lossy())?.locate(Path::new("."))?)
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let (config, tokenizer) = (read_json(&folder.join(CONFIG))?, folder.join(TOKENIZER));
        let config = Config::parse(&config).map_err(|e| e.within(folder.join(CONFIG).display()))?;
        let weights = TensorFile::open(&folder.join(WEIGHTS))?;
        Self::new(config, (&tokenizer, &read_json(&tokenizer)?), weights)
    }

    pub fn new(config: Config, (path, json): (&Path, &[u8]), weights: TensorFile) -> Result<Self> {
        let parse = || Tokenizer::parse(json, config.vocab_size, config.markers());
        let (sha256, tokenizer) = rayon::join(|| weights.sha256(), parse);
        let (sha256, tokenizer) = (sha256?, tokenizer.map_err(|e| e.within(path.display()))?);
        let shape = serde_json::json!(config).to_string();
        let digest = Sha256::new_with_prefix(&sha256).chain_update(shape).chain_update(json);
        let weights = Weights::new(config, weights)?;
        let (digest, vocabulary) = (digest.finalize().into(), Sha256::digest(json).into());
        Ok(Self { weights, tokenizer, sha256, digest, vocabulary })
    }

    /// How a model that is trained on this encoder, found at `place`, names it.
    pub fn source(&self, place: Place) -> Source {
        Source { place, sha256: Some(self.sha256.clone()) }
    }

    /// How its makers turn a sentence's rows into one vector.
    pub fn pooling(&self) -> Result<Pooling> {
        Ok(Pooling::Mean)
    }

    /// Whether one batch, and one set of buffers, will do for both.
    pub fn reads_as(&self, other: &Self) -> bool {
        self.weights.config == other.weights.config && self.vocabulary == other.vocabulary
    }
}
