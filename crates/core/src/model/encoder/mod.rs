//! A pretrained encoder: how a model names it, and its files once read.

pub(super) mod casing;
mod checkpoint;
pub(super) mod pooling;

use std::path::{Path, PathBuf};

use goalsum_backend::Pooling;
use goalsum_base::Result;
use goalsum_base::files::read_json;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::tensors::TensorFile;
use super::{Config, Tokenizer, Weights};

pub use checkpoint::{Checkpoint, Place, parse_file};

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
    /// Of the weights. An adapter is worthless on any others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    /// What training read its text through, if that was not `tokenizer.json`'s own normalizer.
    #[serde(skip_serializing_if = "Option::is_none")]
    normalizer: Option<Value>,
}

impl Source {
    /// Whatever weights and settings are found there.
    pub fn unpinned(place: Place) -> Self {
        Self { place, sha256: None, normalizer: None }
    }
}

impl Place {
    /// The folder with an encoder's files, which are downloaded if they must be.
    pub fn locate(&self, model_folder: &Path) -> Result<PathBuf> {
        let checkpoint = self.checkpoint(model_folder)?;
        if let Self::Hub { .. } = self {
            SmallFiles::read(&checkpoint)?;
            fetch_settings(&checkpoint)?;
            checkpoint.weights()?;
        }
        Ok(checkpoint.folder())
    }
}

struct SmallFiles {
    config: Config,
    tokenizer: Vec<u8>,
}

impl SmallFiles {
    /// An encoder that goalsum cannot run is refused here, before its weights come.
    fn read(checkpoint: &Checkpoint) -> Result<Self> {
        let path = checkpoint.file(CONFIG)?;
        let config = Config::parse(&read_json(&path)?).map_err(|e| e.within(path.display()))?;
        let path = checkpoint.file(TOKENIZER)?;
        let tokenizer = read_json(&path)?;
        if checkpoint.needs_weights() {
            parse_tokenizer(&config, (&path, &tokenizer))?;
            fetch_settings(checkpoint)?;
        }
        Ok(Self { config, tokenizer })
    }
}

fn fetch_settings(checkpoint: &Checkpoint) -> Result<()> {
    checkpoint.optional(casing::TOKENIZER_CONFIG)?;
    checkpoint.optional(casing::SENTENCE_CONFIG)?;
    pooling::supported(checkpoint).map(drop)
}

fn parse_tokenizer(config: &Config, (path, json): (&Path, &[u8])) -> Result<Tokenizer> {
    let tokenizer = Tokenizer::parse(json, config.vocab_size, &config.markers());
    tokenizer.map_err(|error| error.within(path.display()))
}

#[derive(Clone)]
pub struct Encoder {
    pub weights: Weights,
    pub tokenizer: Tokenizer,
    /// Of the weights.
    pub sha256: String,
    /// Of the weights, the configuration and the tokenizer.
    pub digest: [u8; 32],
    /// Of the tokenizer.
    vocabulary: [u8; 32],
    /// In place of `tokenizer.json`'s own.
    normalizer: Option<Value>,
    /// `None` for one that was made in memory.
    pub(super) checkpoint: Option<Checkpoint>,
}

impl Encoder {
    /// A folder, or `REPOSITORY[@REVISION]` on the hub.
    pub fn named(name: impl AsRef<Path>) -> Result<Self> {
        Self::load(Checkpoint::named(name.as_ref())?, None)
    }

    pub fn open(folder: &Path) -> Result<Self> {
        Self::load(Checkpoint::Folder(folder.into()), None)
    }

    /// A model that was trained on this encoder, and so pins it in `source`, reads text as it did
    /// then. For any other, the checkpoint's settings decide.
    pub(super) fn load(checkpoint: Checkpoint, source: Option<&Source>) -> Result<Self> {
        let SmallFiles { config, mut tokenizer } = SmallFiles::read(&checkpoint)?;
        let path = checkpoint.folder().join(TOKENIZER);
        let normalizer = match source.filter(|source| source.sha256.is_some()) {
            Some(pinned) => pinned.normalizer.clone(),
            None => casing::overruling_normalizer(&checkpoint, &tokenizer)?,
        };
        if let Some(normalizer) = &normalizer {
            let changed = casing::with_normalizer(&tokenizer, normalizer);
            tokenizer = changed.map_err(|error| error.within(path.display()))?;
        }
        let encoder = Self::new(config, (&path, &tokenizer), checkpoint.weights()?)?;
        Ok(Self { normalizer, checkpoint: Some(checkpoint), ..encoder })
    }

    pub fn new(config: Config, (path, json): (&Path, &[u8]), weights: TensorFile) -> Result<Self> {
        let (sha256, tokenizer) =
            rayon::join(|| weights.sha256(), || parse_tokenizer(&config, (path, json)));
        let (sha256, tokenizer) = (sha256?, tokenizer?);
        let shape = serde_json::json!(config).to_string();
        let digest = Sha256::new_with_prefix(&sha256).chain_update(shape).chain_update(json);
        let weights = Weights::new(config, weights)?;
        let (digest, vocabulary) = (digest.finalize().into(), Sha256::digest(json).into());
        let (normalizer, checkpoint) = (None, None);
        Ok(Self { weights, tokenizer, sha256, digest, vocabulary, normalizer, checkpoint })
    }

    /// How a model that is trained on this encoder, found at `place`, names it.
    pub fn source(&self, place: Place) -> Source {
        Source { place, sha256: Some(self.sha256.clone()), normalizer: self.normalizer.clone() }
    }

    /// Whether it serves a model that names it so, without being loaded again.
    pub(super) fn reads_text_as(&self, source: &Source) -> bool {
        source.sha256.is_none() || source.normalizer == self.normalizer
    }

    /// How its makers turn a sentence's rows into one vector.
    pub fn pooling(&self) -> Result<Pooling> {
        self.checkpoint.as_ref().map_or(Ok(Pooling::Mean), pooling::stated)
    }

    /// Downloads the settings that only some uses read, so that none needs the hub later.
    pub fn fetch_settings(&self) -> Result<()> {
        self.checkpoint.as_ref().map_or(Ok(()), fetch_settings)
    }

    /// Whether one batch, and one set of buffers, will do for both.
    pub fn reads_as(&self, other: &Self) -> bool {
        self.weights.config == other.weights.config && self.vocabulary == other.vocabulary
    }
}
