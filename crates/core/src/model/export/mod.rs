//! A model as plain files, which transformers, sentence-transformers and goalsum all load.

mod sentence_transformers;

use std::fs;
use std::path::{Path, PathBuf};

use goalsum_backend::Pooling;
use goalsum_base::files::{write_atomically, write_json};
use goalsum_base::{Error, Result};

use super::encoder::{CONFIG, TOKENIZER, WEIGHTS, casing, pooling};
use super::folder::save_heads;
use super::network::Parameters;
use super::tensors::{self, Storage, Tensor, Tensors};
use super::{Manifest, Member, Model, Weights, names};

/// What another model may have left in a folder that would change how an export there is read.
const STALE: [&str; 5] =
    [Manifest::FILE, casing::SENTENCE_CONFIG, pooling::MODULES, pooling::POOLING, pooling::PROMPTS];

impl Model {
    /// The folders that its encoders were read from.
    pub fn encoder_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.members.iter().filter_map(|it| Some(it.encoder.checkpoint.as_ref()?.folder()))
    }

    /// The folders that [`Self::export`] writes into.
    pub fn export_folders(&self, folder: &Path) -> Vec<PathBuf> {
        let members = 0..if self.members.len() > 1 { self.members.len() } else { 0 };
        let members = members.map(|nth| folder.join(self.member_folder(nth)));
        [folder.to_owned()].into_iter().chain(members).collect()
    }

    /// A file in `folder` that an export would replace, or weights that it would be taken for.
    pub fn in_the_way_of_export(folder: &Path) -> Option<PathBuf> {
        let own = [CONFIG, TOKENIZER, casing::TOKENIZER_CONFIG].into_iter().chain(STALE);
        let is_weights = |path: &PathBuf| {
            path.extension().is_some_and(|it| it == "safetensors")
                || path.file_name().is_some_and(|it| it == "pytorch_model.bin")
        };
        let entries = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
        let own = own.map(|name| folder.join(name)).filter(|path| path.exists());
        own.chain(entries.filter(is_weights)).next()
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

    /// The large file goes first, so that a full disk leaves an older model whole. The manifest is
    /// absent from then until the end, so that a mixture of the two never loads.
    fn export_member(&self, nth: usize, folder: &Path) -> Result<Manifest> {
        let Member { encoder, weights } = &self.members[nth];
        let manifest = self.manifest.of_member(nth).self_contained();
        let pooling = encoder.checkpoint.as_ref().map(pooling::supported).transpose()?.flatten();
        let tokenizer = self.tokenizer().to_json()?;
        let tokenizer_config = casing::tokenizer_config(self.tokenizer(), &weights.config)?;

        tensors::save(&folder.join(WEIGHTS), &merged(weights)?, Storage::F32, None)?;
        for stale in STALE.map(|name| folder.join(name)).iter().filter(|path| path.exists()) {
            fs::remove_file(stale).map_err(Error::io(stale))?;
        }
        write_json(&folder.join(CONFIG), &weights.config.to_json())?;
        write_atomically(&folder.join(TOKENIZER), tokenizer.as_bytes())?;
        write_json(&folder.join(casing::TOKENIZER_CONFIG), &tokenizer_config)?;
        if pooling == Some(Pooling::Cls) {
            let width = weights.config.hidden_size;
            write_json(&folder.join(pooling::POOLING), &pooling::file(Pooling::Cls, width))?;
        }
        sentence_transformers::write(folder, &manifest, weights)?;
        save_heads(folder, &manifest.members()[0], weights.tuned(), Storage::F32)?;
        manifest.save(folder).map(|()| manifest)
    }
}

fn merged(weights: &Weights) -> Result<Tensors> {
    let mut tensors = Tensors::new();
    for (name, shape) in names::encoder(&weights.config) {
        let mut parts = names::unfused(&weights.config, &name);
        // Training may have set apart the two segments that were read from one row.
        parts.dedup();
        let values = weights.merged(&name, &shape)?;
        let shape = names::part_shape(&shape, parts.len());
        for (name, values) in parts.into_iter().zip(values.chunks(shape.iter().product())) {
            tensors.insert(name, Tensor { shape: shape.clone(), values: values.to_vec() });
        }
    }
    Ok(tensors)
}
