//! Loading and saving a model's folder, and the built-in model.

use std::path::Path;

use super::tensors::{self, Storage, TensorFile, Tensors};
use super::{Encoder, Manifest, Model, Place, encoder, names};
use crate::error::{Error, Result};

const BUILT_IN_MANIFEST: &[u8] = include_bytes!("../../weights/model.json");
static BUILT_IN_ADAPTER: &[u8] = include_bytes!("../../weights/adapter.safetensors");
static BUILT_IN_HEADS: &[u8] = include_bytes!("../../weights/heads.safetensors");

impl Model {
    /// The model in `folder`, or the built-in one. `encoder` is a local copy of its base encoder.
    pub fn load(folder: Option<&Path>, encoder: Option<&Path>) -> Result<Self> {
        let manifest = folder.map_or_else(|| Manifest::parse(BUILT_IN_MANIFEST), Manifest::load)?;
        let open = |name: &str, built_in: &'static [u8]| match folder {
            Some(folder) => TensorFile::open(&folder.join(name)),
            None => TensorFile::from_bytes(name, built_in),
        };
        let member = manifest.member();
        let mut tuned = Tensors::new();
        if let Some(adapter) = &member.adapter {
            tuned = open(adapter, BUILT_IN_ADAPTER)?.tensors()?;
        }
        let heads = open(&member.head, BUILT_IN_HEADS)?;
        for kind in ["weight", "bias"] {
            tuned.insert(format!("{}.{kind}", names::HEADS), heads.tensor(kind)?);
        }

        let home = folder.unwrap_or(Path::new("."));
        let found =
            encoder.map_or_else(|| member.encoder.place.locate(home), |it| Ok(it.into()))?;
        let base = Encoder::open(&found)?;
        if member.encoder.sha256.as_ref().is_some_and(|wanted| *wanted != base.sha256) {
            let advice = match (&member.encoder.place, encoder) {
                (Place::Hub { .. }, None) => "; delete it to download it again",
                _ => "",
            };
            return Err(Error::model(format_args!(
                "{} does not have the SHA-256 of {}, which the model was trained on{advice}",
                found.join(encoder::WEIGHTS).display(),
                member.encoder.place
            )));
        }
        Self::new(manifest, &base, tuned).map_err(|error| error.within(home.display()))
    }

    /// Writes all but the base encoder, which the manifest names.
    pub fn save(&self, folder: &Path, storage: Storage) -> Result<()> {
        if let Some(file) = &self.manifest.member().adapter {
            let mut adapter = self.weights.tuned().clone();
            adapter.retain(|name, _| !name.starts_with(names::HEADS));
            tensors::save(&folder.join(file), &adapter, storage, None)?;
        }
        self.save_heads(&folder.join(&self.manifest.member().head), storage)?;
        self.manifest.save(folder)
    }

    pub(super) fn save_heads(&self, path: &Path, storage: Storage) -> Result<()> {
        let heads = self.weights.tuned().iter().filter_map(|(name, tensor)| {
            Some((name.strip_prefix(names::HEADS)?.trim_start_matches('.').into(), tensor.clone()))
        });
        tensors::save(path, &heads.collect(), storage, None)
    }
}
