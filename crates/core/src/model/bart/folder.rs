//! Where BART comes from: a published checkpoint, or a tuned model's files.

use std::path::Path;

use goalsum_base::files::{read_json, write_json};
use goalsum_base::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Bart, Config, Grounding, MAX_SOURCE_TOKENS, Overrides, Settings, Tokenizer, Weights};
use crate::model::encoder::{CONFIG, Checkpoint, TOKENIZER, WEIGHTS, parse_file};
use crate::model::location::parse_versioned;
use crate::model::reader::Reader;
use crate::model::tensors::{self, Storage, Tensors};
use crate::model::{Location, Place, Source};

const FORMAT_VERSION: u32 = 1;
const GENERATION_CONFIG: &str = "generation_config.json";
const ADAPTER: &str = "answers.safetensors";

/// A tuned model's `answers.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    format_version: u32,
    pub checkpoint: Source,
    /// Whether queries are shown a related one, unless the caller says otherwise.
    pub history: bool,
    /// The longest input, unless the caller says otherwise.
    pub max_tokens: usize,
    pub generation: Overrides,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grounding: Option<Grounding>,
    /// How the model was made. `training.run` names the run.
    #[serde(default)]
    pub training: Value,
}

impl Manifest {
    pub const FILE: &str = "answers.json";

    /// That of a checkpoint with nothing tuned.
    pub fn over(checkpoint: Source) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            checkpoint,
            history: false,
            max_tokens: MAX_SOURCE_TOKENS,
            generation: Overrides::default(),
            grounding: None,
            training: Value::Null,
        }
    }

    pub fn writing_as(self, other: &Self) -> Self {
        Self { generation: other.generation, ..self }
    }

    pub fn load(folder: &Path) -> Result<Self> {
        Location::Folder(folder).json(Self::FILE, Self::parse)
    }

    fn parse(json: &[u8]) -> Result<Self> {
        let manifest: Self = parse_versioned(json, FORMAT_VERSION)?;
        manifest.generation.check().map_err(Error::model)?;
        Ok(manifest)
    }
}

impl Bart {
    /// `model` is a tuned model's folder, or a checkpoint's folder or hub name. `copy` is a
    /// folder or a hub name, in place of the checkpoint that is named.
    pub fn named(model: &str, copy: Option<&Path>) -> Result<Self> {
        let home = Path::new(model);
        if home.join(Manifest::FILE).exists() {
            return Self::load(Location::Folder(home), copy);
        }
        let manifest = Manifest::over(Source::unpinned(Place::named(model)?));
        Self::assemble(home, manifest, Tensors::new(), copy)
    }

    /// A tuned model.
    pub fn load(location: Location<'_>, copy: Option<&Path>) -> Result<Self> {
        let manifest = location.json(Manifest::FILE, Manifest::parse)?;
        let reader = manifest.grounding.as_ref().map(|_| Reader::load(location)).transpose()?;
        let tuned = location.tensors(ADAPTER)?.tensors()?;
        Ok(Self { reader, ..Self::assemble(location.home(), manifest, tuned, copy)? })
    }

    fn assemble(
        home: &Path,
        manifest: Manifest,
        tuned: Tensors,
        copy: Option<&Path>,
    ) -> Result<Self> {
        let place = manifest.checkpoint.place.clone();
        let checkpoint = copy.map_or_else(|| place.checkpoint(home), Checkpoint::named)?;
        let bart = Self::open(&checkpoint, manifest)?;
        // A commit on the hub names its files as well as their hash would, and costs no reading.
        if copy.is_some() || matches!(place, Place::Local { .. }) {
            bart.check_weights().map_err(|error| error.within(checkpoint.folder().display()))?;
        }
        bart.retuned(tuned).map_err(|error| error.within(home.display()))
    }

    /// Whether the checkpoint is the one that the model was tuned on, if that is recorded.
    pub fn check_weights(&self) -> Result<()> {
        let Source { place, sha256: Some(wanted), .. } = &self.manifest.checkpoint else {
            return Ok(());
        };
        match *wanted == self.weights.base.sha256()? {
            true => Ok(()),
            false => Err(Error::model(format_args!(
                "{WEIGHTS} does not have the SHA-256 of {place}, which the model was made for"
            ))),
        }
    }

    /// Writes all but the checkpoint, which the manifest names.
    pub fn save(&self, folder: &Path, storage: Storage) -> Result<()> {
        tensors::save(&folder.join(ADAPTER), self.tuned(), storage, None)?;
        self.reader.iter().try_for_each(|reader| reader.copy_to(folder))?;
        write_json(&folder.join(Manifest::FILE), &self.manifest)
    }

    /// The weights last, so that what goalsum cannot run is refused before they are downloaded.
    fn open(checkpoint: &Checkpoint, manifest: Manifest) -> Result<Self> {
        let path = checkpoint.file(CONFIG)?;
        let config = parse_file(&path, |json| Config::parse(&json))?;
        // Older checkpoints keep their settings in their configuration.
        let path = checkpoint.optional(GENERATION_CONFIG)?.unwrap_or(path);
        let settings = parse_file(&path, |json| Settings::parse(json, &config))?;
        let path = checkpoint.file(TOKENIZER)?;
        let tokenizer = Tokenizer::parse(&read_json(&path)?, config.vocab_size);
        let tokenizer = tokenizer.map_err(|error| error.within(path.display()))?;
        let weights = Weights::new(config, checkpoint.weights()?)?;
        Ok(Self { manifest, tokenizer, reader: None, settings, weights })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::tensors::TensorFile;

    #[test]
    fn the_built_in_adapter_fits_bart_large_and_asks_no_more_of_a_caller_than_the_checkpoint() {
        let large = json!({"vocab_size": 50264, "d_model": 1024, "max_position_embeddings": 1024,
            "encoder_layers": 12, "encoder_attention_heads": 16, "encoder_ffn_dim": 4096,
            "decoder_layers": 12, "decoder_attention_heads": 16, "decoder_ffn_dim": 4096});
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../weights/meetings");
        let no_weights = TensorFile::from_tensors("none", &Tensors::new()).unwrap();
        let weights = Weights::new(Config::parse(&large).unwrap(), no_weights).unwrap();
        let adapter = TensorFile::open(&folder.join(ADAPTER)).unwrap().tensors().unwrap();
        // Half of an adapter starts as zeros, so an untrained one has no normal number there.
        let is_trained = |values: &[f32]| values.iter().any(|value| value.is_normal());
        assert!(!adapter.is_empty() && adapter.values().all(|it| is_trained(&it.values)));
        weights.with(adapter).unwrap();

        // History would reorder callers' answers, and a shorter input refuse their long queries.
        let manifest = Manifest::load(&folder).unwrap();
        assert_eq!((manifest.history, manifest.max_tokens), (false, MAX_SOURCE_TOKENS));
    }
}
