//! What a run works from: its files read and tokenized, and a name for exactly this run.

use std::path::{Path, PathBuf};

use goalsum_base::files;
use goalsum_base::{Error, Result};
use goalsum_core::labels::Labels;
use goalsum_core::model::tensors::Tensors;
use goalsum_core::model::{Encoder, Manifest, Method, Model, Place, Queries, Source};
use rayon::prelude::*;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::epochs::{Data, Pool};
use super::examples::{Example, Reader};
use super::plan::Plan;
use super::targets::preamble_tokens;
use super::{Recipe, Tuning, initial};
use crate::corpus::{Corpus, passages};

/// A table of loose passages, and the share of them that each epoch takes.
#[derive(Clone, Debug)]
pub struct Passages {
    pub path: PathBuf,
    pub percent: usize,
}

pub struct Job {
    pub recipe: Recipe,
    pub(super) data: Data,
    pub(super) plan: Plan,
    pub(super) validation: Corpus,
    pub encoder: Encoder,
    pub(super) encoder_folder: PathBuf,
    /// What each encoder takes over from an earlier model, if there is one.
    earlier: Vec<Tensors>,
    /// Its `training` says how the model was made, and `training.run` names the run. For
    /// one-vs-rest it lists the members only once they are trained.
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
        recipe.check()?;
        if recipe.method == Method::Span && !passages.is_empty() {
            return Err(Error::usage("span learns from whole reports, so it takes no --passages"));
        }
        let labels = &corpus.labels;
        let tables = passages.iter().map(|file| passages::load(&file.path, labels));
        let tables: Vec<_> = tables.collect::<Result<_>>()?;
        let encoder_folder = place.locate(Path::new("."))?;
        let encoder = Encoder::open(&encoder_folder)?;
        let source = encoder.source(place);
        let mut manifest = manifest(&recipe, labels, source);

        let queries = Queries::new(&manifest, &encoder.tokenizer)?;
        let least = recipe.max_tokens + preamble_tokens(recipe.method, &queries.ids);
        if recipe.batch_tokens < least {
            let cause = "to hold all the queries beside a sentence";
            return Err(Error::usage(format_args!(
                "--batch-tokens must be {least} or more, {cause}"
            )));
        }
        let (tokenizer, max_tokens) = (&encoder.tokenizer, queries.window_tokens);
        let reader = Reader { tokenizer, max_tokens, labels: labels.count() };
        let pools = tables.iter().zip(passages).map(|(table, file)| {
            let passages = table.par_iter().map(|it| reader.passage(it)).collect::<Result<_>>()?;
            Ok(Pool { passages, percent: file.percent })
        });
        let documents = corpus.documents.iter().map(|it| reader.document(it));
        let documents = documents.collect::<Result<_>>()?;
        let data = Data { documents, pools: pools.collect::<Result<_>>()?, queries };

        let tables = passages.iter().zip(&tables).map(|(Passages { path, percent }, table)| {
            let file = path.file_name().unwrap_or_default().to_string_lossy();
            json!({"file": file, "passages": table.len(), "percent": percent})
        });
        manifest.training = json!({
            "recipe": null,
            "documents": corpus.documents.len(),
            "sentences": corpus.sentences(),
            "passages": tables.collect::<Value>(),
        });
        let mut earlier = Vec::new();
        if let Some(folder) = from {
            let model =
                initial::earlier_model(folder, (&encoder_folder, &encoder), labels, &recipe)?;
            earlier.extend(model.tuned().cloned());
            manifest.training["from"] = model.manifest().training.clone();
            manifest.training["from_fingerprint"] = model.fingerprint().into();
        }
        let plan = Plan::new(&data, &recipe)?;
        Ok(Self { recipe, data, plan, validation, encoder, encoder_folder, earlier, manifest }
            .named())
    }

    /// One label's part of a one-vs-rest run, which is the run of a corpus with that label alone.
    pub(super) fn member(&self, column: usize) -> Result<Self> {
        let recipe = Recipe { one_vs_rest: false, ..self.recipe.clone() };
        let labels = self.manifest.labels.subset(&[self.manifest.labels.goal(column)])?;
        let mut manifest = manifest(&recipe, &labels, self.manifest.members()[0].encoder.clone());
        manifest.training = self.manifest.training.clone();
        let member = Self {
            recipe,
            data: self.data.of_label(column),
            plan: self.plan.clone(),
            validation: self.validation.clone().select(&labels)?,
            encoder: self.encoder.clone(),
            encoder_folder: self.encoder_folder.clone(),
            earlier: self.earlier.get(column).into_iter().cloned().collect(),
            manifest,
        };
        Ok(member.named())
    }

    pub fn run(&self) -> &str {
        self.manifest.training["run"].as_str().unwrap_or_default()
    }

    /// How many encoders are trained, one after another.
    pub fn encoders(&self) -> usize {
        if self.recipe.one_vs_rest { self.manifest.labels.count() } else { 1 }
    }

    /// The steps of all encoders, and the tokens that they read.
    pub fn size(&self) -> (usize, usize) {
        (self.encoders() * self.plan.steps, self.encoders() * self.plan.tokens)
    }

    /// The heads and adapters before the first step.
    pub(super) fn initial(&self) -> Tensors {
        let (config, labels) = (&self.encoder.weights.config, self.manifest.labels.count());
        let mut initial = initial::tensors(config, labels, &self.recipe);
        initial.extend(self.earlier.first().cloned().unwrap_or_default());
        initial
    }

    pub(super) fn model(&self, tuned: Tensors) -> Result<Model> {
        Model::new(self.manifest.clone(), &self.encoder, tuned)
    }

    /// Writes the recipe and the run's name into the manifest.
    fn named(mut self) -> Self {
        // Stored checkpoints were named from the recipe's numbers widened to f64. Through text,
        // they read as they were typed.
        self.manifest.training["recipe"] = json!(self.recipe);
        self.manifest.training.as_object_mut().map(|fields| fields.shift_remove("run"));
        self.manifest.training["run"] = self.hash().into();
        let typed =
            serde_json::to_string(&self.recipe).and_then(|text| serde_json::from_str(&text));
        let mut typed: Map<_, _> = typed.expect("a recipe is a JSON object");
        let Recipe { tokens, steps, warmup_steps, .. } = self.recipe;
        for (overruled, by) in [("epochs", tokens.or(steps)), ("warmup", warmup_steps)] {
            typed.retain(|field, _| field != overruled || by.is_none());
        }
        self.manifest.training["recipe"] = typed.into();
        self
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

fn manifest(recipe: &Recipe, labels: &Labels, encoder: Source) -> Manifest {
    Manifest::new(labels.clone(), recipe.pooling, recipe.max_tokens, recipe.stride)
        .with_method(recipe.method)
        .over(encoder, recipe.tune != Tuning::Heads)
}
