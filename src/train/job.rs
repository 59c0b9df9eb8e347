//! What a run works from: its files read and tokenized, and a name for exactly this run.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::epochs::{Data, Pool};
use super::examples::{Example, Reader};
use super::{Recipe, initial};
use crate::corpus::{Corpus, passages};
use crate::error::{Error, Result};
use crate::model::tensors::Tensors;
use crate::model::{Encoder, Manifest, Model, Place, Source, files};

/// A table of loose passages, and the share of them that each epoch takes.
#[derive(Clone, Debug)]
pub struct Passages {
    pub path: PathBuf,
    pub percent: usize,
}

pub struct Job {
    pub recipe: Recipe,
    pub data: Data,
    pub validation: Corpus,
    pub encoder: Encoder,
    pub encoder_folder: PathBuf,
    /// The heads and adapters before the first step.
    pub initial: Tensors,
    /// Its `training` says how the model was made, and `training.run` names the run.
    pub manifest: Manifest,
}

impl Job {
    pub fn new(
        recipe: Recipe,
        corpus: &Corpus,
        validation: Corpus,
        passages: &[Passages],
        place: Place,
        from: Option<&Path>,
    ) -> Result<Self> {
        if recipe.batch_tokens < recipe.max_tokens {
            return Err(Error::usage("--batch-tokens must be at least --max-tokens"));
        }
        let labels = &corpus.labels;
        let tables = passages.iter().map(|file| passages::load(&file.path, labels));
        let tables: Vec<_> = tables.collect::<Result<_>>()?;
        let encoder_folder = place.locate(Path::new("."))?;
        let encoder = Encoder::open(&encoder_folder)?;

        let (tokenizer, max_tokens) = (&encoder.tokenizer, recipe.max_tokens);
        let reader = Reader { tokenizer, max_tokens, labels: labels.count() };
        let pools = tables.iter().zip(passages).map(|(table, file)| {
            let passages = table.par_iter().map(|it| reader.passage(it)).collect::<Result<_>>()?;
            Ok(Pool { passages, percent: file.percent })
        });
        let data = Data {
            documents: corpus
                .documents
                .iter()
                .map(|it| reader.document(it))
                .collect::<Result<_>>()?,
            pools: pools.collect::<Result<_>>()?,
        };

        let source = Source { place, sha256: Some(encoder.sha256.clone()) };
        let mut manifest = Manifest::new(labels.clone(), recipe.pooling, max_tokens, recipe.stride)
            .over(source, recipe.tune != super::Tuning::Heads);
        let tables = passages.iter().zip(&tables).map(|(Passages { path, percent }, table)| {
            let file = path.file_name().unwrap_or_default().to_string_lossy();
            json!({"file": file, "passages": table.len(), "percent": percent})
        });
        manifest.training = json!({
            "recipe": recipe,
            "documents": corpus.documents.len(),
            "sentences": corpus.sentences(),
            "passages": tables.collect::<Value>(),
        });
        let mut initial = initial::tensors(&encoder.weights.config, labels.count(), &recipe);
        if let Some(folder) = from {
            let earlier = initial::earlier_model(folder, &encoder_folder, labels, recipe.tune)?;
            initial.extend(earlier.weights().tuned().clone());
            manifest.training["from"] = earlier.manifest().training.clone();
            manifest.training["from_fingerprint"] = earlier.fingerprint().into();
        }
        let mut job = Self { recipe, data, validation, encoder, encoder_folder, initial, manifest };
        job.manifest.training["run"] = job.hash().into();
        Ok(job)
    }

    pub fn run(&self) -> &str {
        self.manifest.training["run"].as_str().unwrap_or_default()
    }

    /// The steps of all epochs, and the tokens that they put through the encoder.
    pub fn size(&self) -> (usize, usize) {
        let steps = (0..self.recipe.epochs).flat_map(|epoch| self.data.epoch(&self.recipe, epoch));
        steps.fold((0, 0), |(steps, tokens), step| (steps + 1, tokens + step.tokens()))
    }

    pub fn model(&self, tuned: Tensors) -> Result<Model> {
        Model::new(self.manifest.clone(), &self.encoder, tuned)
    }

    fn hash(&self) -> String {
        let settings = json!([self.manifest.training, self.manifest.labels]).to_string();
        let mut hasher = Sha256::new_with_prefix(self.encoder.digest).chain_update(settings);
        for Example { ids, targets, weights } in self.data.examples() {
            hasher.update(bytemuck::cast_slice::<u32, u8>(ids));
            hasher.update(bytemuck::cast_slice::<f32, u8>(targets));
            hasher.update(bytemuck::cast_slice::<f32, u8>(weights));
        }
        for document in &self.validation.documents {
            hasher.update(json!([document.sentences, document.targets]).to_string());
        }
        files::hex(&hasher.finalize()[..8])
    }
}
