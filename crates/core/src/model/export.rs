//! A model as plain files, which `AutoModel.from_pretrained` and goalsum both load.

use std::path::{Path, PathBuf};

use goalsum_base::Result;
use goalsum_base::files::{write_atomically, write_json};

use super::folder::save_heads;
use super::network::Parameters;
use super::tensors::{self, Storage, Tensor, Tensors};
use super::{Manifest, Model, Weights, encoder, names};

impl Model {
    /// The files that [`Self::export`] may write into `folder`.
    pub fn exported(&self, folder: &Path) -> Vec<PathBuf> {
        let files = [
            encoder::CONFIG,
            encoder::TOKENIZER,
            encoder::WEIGHTS,
            Manifest::HEADS,
            Manifest::FILE,
        ];
        let members = 0..if self.members.len() > 1 { self.members.len() } else { 0 };
        let members = members.map(|nth| folder.join(self.member_folder(nth)));
        let folders = [folder.to_owned()].into_iter().chain(members);
        folders.flat_map(|folder| files.map(|file| folder.join(file))).collect()
    }

    /// Of several members, each becomes a model by itself, in a folder within `folder`.
    pub fn export(&self, folder: &Path) -> Result<()> {
        if self.members.len() == 1 {
            return self.export_member(0, folder).map(drop);
        }
        let members = (0..self.members.len()).map(|nth| {
            let own = self.member_folder(nth);
            Ok(self.export_member(nth, &folder.join(&own))?.members()[0].clone().within(&own))
        });
        self.manifest.clone().with_members(members.collect::<Result<_>>()?).save(folder)
    }

    fn member_folder(&self, nth: usize) -> String {
        self.manifest.member_folder(self.manifest.first_column(nth))
    }

    fn export_member(&self, nth: usize, folder: &Path) -> Result<Manifest> {
        let weights = &self.members[nth].weights;
        let (merged, manifest) = (merged(weights)?, self.manifest.of_member(nth).self_contained());
        let mut config = serde_json::json!(weights.config);
        config["architectures"] = serde_json::json!([weights.config.architecture()]);
        write_json(&folder.join(encoder::CONFIG), &config)?;
        write_atomically(&folder.join(encoder::TOKENIZER), self.tokenizer().to_json()?.as_bytes())?;
        tensors::save(&folder.join(encoder::WEIGHTS), &merged, Storage::F32, None)?;
        save_heads(folder, &manifest.members()[0], weights.tuned(), Storage::F32)?;
        manifest.save(folder).map(|()| manifest)
    }
}

fn merged(weights: &Weights) -> Result<Tensors> {
    let mut tensors = Tensors::new();
    for (name, shape) in names::encoder(&weights.config) {
        let parts = names::unfused(&weights.config, &name);
        let values = weights.merged(&name, &shape)?;
        let shape = names::part_shape(&shape, parts.len());
        for (name, values) in parts.into_iter().zip(values.chunks(shape.iter().product())) {
            tensors.insert(name, Tensor { shape: shape.clone(), values: values.to_vec() });
        }
    }
    Ok(tensors)
}
