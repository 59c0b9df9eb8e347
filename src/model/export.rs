//! A model as plain files, which `AutoModel.from_pretrained` and goalsum both load.

use std::path::Path;

use super::files::{write_atomically, write_json};
use super::network::Parameters;
use super::tensors::{self, Storage, Tensor, Tensors};
use super::{Manifest, Model, encoder, names};
use crate::error::Result;

impl Model {
    /// The files that [`Self::export`] writes.
    pub const EXPORTED: [&str; 5] =
        [encoder::CONFIG, encoder::TOKENIZER, encoder::WEIGHTS, Manifest::HEADS, Manifest::FILE];

    pub fn export(&self, folder: &Path) -> Result<()> {
        let merged = self.merged_encoder()?;
        let mut config = serde_json::json!(self.weights.config);
        config["architectures"] = serde_json::json!([self.weights.config.architecture()]);
        write_json(&folder.join(encoder::CONFIG), &config)?;
        write_atomically(&folder.join(encoder::TOKENIZER), self.tokenizer().to_json()?.as_bytes())?;
        tensors::save(&folder.join(encoder::WEIGHTS), &merged, Storage::F32, None)?;
        self.save_heads(&folder.join(Manifest::HEADS), Storage::F32)?;
        self.manifest.clone().self_contained().save(folder)
    }

    fn merged_encoder(&self) -> Result<Tensors> {
        let mut tensors = Tensors::new();
        for (name, shape) in names::encoder(&self.weights.config) {
            let parts = names::unfused(&self.weights.config, &name);
            let values = self.weights.merged(&name, &shape)?;
            let shape = names::part_shape(&shape, parts.len());
            for (name, values) in parts.into_iter().zip(values.chunks(shape.iter().product())) {
                tensors.insert(name, Tensor { shape: shape.clone(), values: values.to_vec() });
            }
        }
        Ok(tensors)
    }
}
