//! BART (Lewis et al., 2020): an encoder that reads a source, and a decoder that writes a text.
//!
//! At inference an [`Encoder`] runs the encoder and a [`Generator`] searches with the decoder.
//! [`Loss`] runs both for training.

mod config;
mod cross;
mod decoder;
mod encoder;
mod folder;
mod generator;
mod grounding;
mod loss;
mod names;
mod search;
mod settings;
mod stack;
mod tokenizer;
mod weights;
mod words;
mod workload;

use sha2::{Digest, Sha256};

pub use config::{Config, MAX_SOURCE_TOKENS, Side};
pub use encoder::Encoder;
pub use folder::Manifest;
pub use generator::{Generated, Generator};
pub use grounding::{Calibration, Coefficients, Grounding};
pub use loss::{Example, Examples, Frozen, Loss};
pub use settings::{Overrides, Settings};
pub use tokenizer::Tokenizer;
use weights::Weights;

use super::network::Parameters;
use super::reader::Reader;
use super::tensors::Tensors;
use goalsum_base::Result;
use goalsum_base::files::hex;

/// A checkpoint, what training added to it, and the settings to write with. On no device yet.
#[derive(Clone)]
pub struct Bart {
    pub manifest: Manifest,
    pub tokenizer: Tokenizer,
    /// A grounded model has one.
    pub reader: Option<Reader>,
    /// The checkpoint's own.
    settings: Settings,
    weights: Weights,
}

/// What tells models apart, for keeping their work.
pub struct Fingerprints {
    /// The SHA-256 of the checkpoint's weights.
    pub checkpoint: String,
    pub encoder: String,
    pub whole: String,
}

impl Bart {
    pub fn config(&self) -> &Config {
        &self.weights.config
    }

    pub fn tuned(&self) -> &Tensors {
        self.weights.tuned()
    }

    /// The same checkpoint under other tuned tensors.
    pub fn retuned(&self, tuned: Tensors) -> Result<Self> {
        Ok(Self { weights: self.weights.with(tuned)?, ..self.clone() })
    }

    /// The same, but that its encoder ends after this many layers.
    pub fn with_encoder_layers(&self, layers: usize) -> Self {
        let mut lower = self.clone();
        lower.weights.config = self.config().with_encoder_layers(layers);
        lower
    }

    /// The checkpoint as it was published.
    pub fn untuned(&self) -> Result<Self> {
        let manifest = Manifest::over(self.manifest.checkpoint.clone());
        Ok(Self { manifest, reader: None, ..self.retuned(Tensors::new())? })
    }

    /// The checkpoint's settings under the tuned model's, under the caller's.
    pub fn settings(&self, overrides: &Overrides) -> Result<Settings> {
        let settings = self.settings.with(&self.manifest.generation)?.with(overrides)?;
        settings.check(self.config()).map(|()| settings)
    }

    /// Reads the whole checkpoint.
    pub fn fingerprints(&self) -> Result<Fingerprints> {
        let checkpoint = self.weights.base.sha256()?;
        let with = |counts: fn(&str) -> bool| {
            let mut hasher = Sha256::new_with_prefix(&checkpoint);
            hasher.update(serde_json::json!(self.config()).to_string());
            for (name, tensor) in self.tuned().iter().filter(|(name, _)| counts(name)) {
                hasher.update(name);
                hasher.update(bytemuck::cast_slice::<f32, u8>(&tensor.values));
            }
            hex(&hasher.finalize()[..8])
        };
        let (encoder, whole) =
            (with(|name| !name.starts_with(Side::Decoder.name())), with(|_| true));
        Ok(Fingerprints { checkpoint, encoder, whole })
    }
}
