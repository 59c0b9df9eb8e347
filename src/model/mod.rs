//! Models: their folders, tokenizers and networks. May import `backend`, `window` and `labels`.

mod config;
mod encoder;
mod export;
pub mod files;
mod folder;
mod hub;
mod manifest;
pub mod names;
pub mod network;
mod profile;
mod random;
mod scorer;
pub mod tensors;
mod tokenizer;
mod weights;

use sha2::{Digest, Sha256};

pub use config::Config;
pub use encoder::{Encoder, Place, Source};
pub use manifest::Manifest;
pub use profile::Profile;
pub use random::Preset;
pub use scorer::Scorer;
pub use tokenizer::Tokenizer;
pub use weights::Weights;

use crate::error::{Error, Result};
use tensors::Tensors;

/// A base encoder, what training added to it, and the settings to score with. On no device yet.
#[derive(Clone)]
pub struct Model {
    manifest: Manifest,
    encoder: Encoder,
    weights: Weights,
    fingerprint: String,
}

impl Model {
    /// `tuned` holds the heads, and any adapters and tensors that replace the encoder's.
    pub fn new(manifest: Manifest, encoder: &Encoder, tuned: Tensors) -> Result<Self> {
        manifest.check()?;
        let config = &encoder.weights.config;
        if manifest.max_tokens > config.positions() {
            return Err(Error::model(format_args!(
                "max_tokens is {}, and the encoder has only {} positions",
                manifest.max_tokens,
                config.positions()
            )));
        }
        let weights = encoder.weights.with(tuned);
        weights.check_tuned(manifest.labels.count())?;
        let fingerprint = fingerprint(&manifest, encoder, weights.tuned());
        Ok(Self { manifest, encoder: encoder.clone(), weights, fingerprint })
    }

    /// The same encoder and settings under other tuned tensors.
    pub fn retuned(&self, tuned: Tensors) -> Result<Self> {
        Self::new(self.manifest.clone(), &self.encoder, tuned)
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub fn tokenizer(&self) -> &Tokenizer {
        &self.encoder.tokenizer
    }

    pub fn weights(&self) -> &Weights {
        &self.weights
    }

    /// Differs between any two models that could score or select differently.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// One line for people.
    pub fn describe(&self) -> String {
        let Config { num_hidden_layers, hidden_size, .. } = self.weights.config;
        let (encoder, labels) = (&self.manifest.member().encoder, self.manifest.labels.count());
        format!(
            "{labels} labels on {} ({num_hidden_layers} layers of {hidden_size})",
            encoder.place
        )
    }
}

fn fingerprint(manifest: &Manifest, encoder: &Encoder, tuned: &Tensors) -> String {
    let Manifest { labels, pooling, max_tokens, stride, thresholds, alignments, .. } = manifest;
    let settings = serde_json::json!([labels, pooling, max_tokens, stride, thresholds, alignments]);
    let mut hasher = Sha256::new_with_prefix(encoder.digest).chain_update(settings.to_string());
    for (name, tensor) in tuned {
        hasher.update(name);
        hasher.update(bytemuck::cast_slice::<f32, u8>(&tensor.values));
    }
    files::hex(&hasher.finalize()[..8])
}
