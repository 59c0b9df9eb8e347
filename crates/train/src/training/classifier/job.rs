//! What a run works from: its files read and tokenized, its recipe fitted to them, and its record.

use std::path::{Path, PathBuf};

use goalsum_base::{Error, Result, files};
use goalsum_core::labels::Labels;
use goalsum_core::model::tensors::Tensors;
use goalsum_core::model::{Encoder, Manifest, Method, Model, Place, Source};
use rayon::prelude::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::epochs::{Data, Pool};
use super::examples::{Example, ExampleMaker};
use super::teacher::Reading;
use super::{Adaptive, Recipe, Teachers, Tuning, Validate, initial, validation};
use crate::corpus::passages::Passage;
use crate::corpus::{Corpus, passages, sentences_of};
use crate::training::plan::Plan;
use crate::training::{folder, record};

/// In the record of every run but those begun by release 0.1.0, whose defaults were fixed.
const ADAPTIVE: &str = "adaptive_defaults";

/// A table of loose passages, and the share of them that each epoch takes.
#[derive(Clone, Debug)]
pub struct Passages {
    pub path: PathBuf,
    pub percent: usize,
}

pub struct Inputs<'a> {
    pub corpus: &'a Corpus,
    pub validation: Corpus,
    pub passages: &'a [Passages],
    pub encoder: Place,
    /// An earlier model to start from.
    pub from: Option<&'a Path>,
    /// Where an earlier start of this run would be.
    pub out: Option<&'a Path>,
    pub teachers: Option<Teachers>,
    /// Those that the model is to state, in place of an earlier model's.
    pub languages: &'a [String],
}

pub struct Job {
    pub recipe: Recipe,
    pub encoder: Encoder,
    /// Whether a model that does no better than chance is a failure, or just a result.
    pub must_learn: bool,
    pub(super) data: Data,
    pub(super) plan: Plan,
    /// What a model is scored on: the validation tables, or without any a sample of the corpus.
    pub(super) validation: Corpus,
    pub(super) encoder_folder: PathBuf,
    /// What each encoder takes over from an earlier model, if there is one.
    pub(super) earlier: Vec<Tensors>,
    /// For one-vs-rest, it lists the members only once they are trained.
    pub(super) manifest: Manifest,
}

impl Job {
    pub fn new(mut recipe: Recipe, inputs: Inputs<'_>) -> Result<Self> {
        let Inputs {
            corpus,
            mut validation,
            passages,
            encoder: place,
            from,
            out,
            teachers,
            languages,
        } = inputs;
        recipe.check()?;
        if recipe.method == Method::Span && !passages.is_empty() {
            return Err(Error::usage("span learns from whole reports, so it takes no --passages"));
        }
        if teachers.is_some() && !recipe.has_shared_heads() {
            return Err(Error::usage(
                "--teacher needs simple or transformer, without --one-vs-rest",
            ));
        }
        let labels = &corpus.labels;
        if recipe.supervision.details.targets && !labels.are_sdgs() {
            return Err(Error::usage("--targets needs the goals as labels"));
        }
        let tables = passages.iter().map(|file| passages::load(&file.path, labels));
        let tables: Vec<_> = tables.collect::<Result<_>>()?;
        let encoder_folder = place.locate(Path::new("."))?;
        let encoder = Encoder::open(&encoder_folder)?;
        let load = |it| initial::earlier_model(it, (&encoder_folder, &encoder), labels, &recipe);
        let earlier = from.map(load).transpose()?;
        let source = encoder.source(place);
        let plain = manifest(&recipe, labels, source.clone());

        let maker = ExampleMaker::new(&recipe, &plain, &encoder)?;
        let pools = tables.iter().zip(passages).map(|(table, file)| {
            let passages = table.par_iter().map(|it| maker.passage(it)).collect::<Result<_>>()?;
            Ok(Pool { passages, percent: file.percent })
        });
        let documents = corpus.documents.iter().map(|it| maker.document(it));
        let (documents, pools) = (documents.collect::<Result<_>>()?, pools.collect::<Result<_>>()?);
        let data = Data { documents, pools, queries: maker.queries };

        let described = passages.iter().zip(&tables).map(|(Passages { path, percent }, table)| {
            let file = path.file_name().unwrap_or_default().to_string_lossy();
            json!({"file": file, "passages": table.len(), "percent": percent})
        });
        let mut training = json!({
            "recipe": null,
            "documents": corpus.documents.len(),
            "sentences": corpus.sentences(),
            "passages": described.collect::<Value>(),
        });
        match out.map(|out| has_fixed_defaults(out, &plain)).transpose()? {
            Some(true) => recipe.adaptive = Adaptive::NONE,
            _ => training[ADAPTIVE] = true.into(),
        }
        let before = earlier.as_ref().map(Model::manifest);
        follow(&mut recipe, before, &encoder)?;
        recipe.fit_to_size(&data);

        let mut manifest = manifest(&recipe, labels, source);
        manifest.set_untrained(&untrained(&data, labels, before));
        if let Some(before) = before {
            manifest.set_languages(before.languages());
            training["from"] = before.training.clone();
        }
        if !languages.is_empty() {
            manifest.set_languages(languages.into());
        }
        match &teachers {
            Some(teachers) => training["teachers"] = teachers.fingerprints().into(),
            None => data.check_details(recipe.supervision.details, labels.count())?,
        }
        manifest.training = training;
        if recipe.validate == Validate::Never {
            validation = validation::sample(corpus);
        }
        let (plan, must_learn) = (data.plan(&recipe)?, true);
        let config = manifest.cut(&encoder.weights.config)?;
        let earlier =
            earlier.iter().flat_map(|it| initial::inherited(it, &config, &recipe)).collect();
        let job = Self {
            recipe,
            encoder,
            must_learn,
            data,
            plan,
            validation,
            encoder_folder,
            earlier,
            manifest,
        };
        // Recorded first, since another device would round the teachers' scores otherwise.
        let mut job = job.recorded();
        if let Some(teachers) = teachers {
            let readings = readings(corpus, &tables, &mut job.data);
            teachers.teach(&job.manifest, &job.recipe.supervision, readings)?;
        }
        Ok(job)
    }

    /// One label's part of a one-vs-rest run, which is the run of a corpus with that label alone.
    pub(super) fn member(&self, column: usize) -> Result<Self> {
        let recipe = Recipe { one_vs_rest: false, ..self.recipe.clone() };
        let labels = self.manifest.labels.subset(&[self.manifest.labels.goal(column)])?;
        let mut manifest = manifest(&recipe, &labels, self.manifest.members()[0].encoder.clone());
        manifest.training = self.manifest.training.clone();
        manifest.set_languages(self.manifest.languages());
        if self.manifest.untrained().contains(&column) {
            manifest.set_untrained(&[0]);
        }
        let member = Self {
            recipe,
            encoder: self.encoder.clone(),
            must_learn: self.must_learn,
            data: self.data.of_label(column),
            plan: self.plan.clone(),
            validation: self.validation.clone().select(&labels)?,
            encoder_folder: self.encoder_folder.clone(),
            earlier: self.earlier.get(column).into_iter().cloned().collect(),
            manifest,
        };
        Ok(member.recorded())
    }

    /// How many encoders are trained, one after another.
    pub fn encoders(&self) -> usize {
        if self.recipe.one_vs_rest { self.manifest.labels.count() } else { 1 }
    }

    /// What all the encoders read.
    pub fn tokens(&self) -> usize {
        self.encoders() * self.plan.tokens
    }

    /// The names of the labels that the model will never select.
    pub fn untrained(&self) -> impl Iterator<Item = &String> {
        self.manifest.untrained().into_iter().map(|column| &self.manifest.labels.names()[column])
    }

    /// Settles what under one-vs-rest is each member's own, and completes the record.
    fn recorded(mut self) -> Self {
        if (0..self.manifest.labels.count()).all(|column| self.data.positives(column) == 0) {
            self.plan = Plan::empty();
        } else if self.encoders() == 1 {
            self.recipe.fit_to_labels(&self.data, self.manifest.labels.count());
        }
        let mut recipe = record::as_typed(&self.recipe);
        let Recipe { tokens, steps, warmup_steps, .. } = self.recipe;
        for (overruled, by) in [("epochs", tokens.or(steps)), ("warmup", warmup_steps)] {
            recipe.as_object_mut().filter(|_| by.is_some()).map(|it| it.shift_remove(overruled));
        }
        self.manifest.training["recipe"] = recipe;
        self.manifest.training["digest"] = self.digest().into();
        self
    }

    /// Of the examples, the validation tables and the weights to start from.
    fn digest(&self) -> String {
        let mut digest = Sha256::new();
        for Example { ids, targets, weights, .. } in self.data.examples() {
            digest.update(bytemuck::cast_slice::<u32, u8>(ids));
            digest.update(bytemuck::cast_slice::<f32, u8>(targets));
            digest.update(bytemuck::cast_slice::<f32, u8>(weights));
        }
        let tables = &self.validation.documents;
        for document in tables.iter().filter(|_| self.recipe.validate != Validate::Never) {
            digest.update(json!([document.sentences, document.targets]).to_string());
        }
        self.earlier.iter().for_each(|tensors| record::hash_tensors(tensors, &mut digest));
        files::hex(&digest.finalize()[..8])
    }
}

fn readings<'a>(
    corpus: &Corpus,
    tables: &'a [Vec<Passage>],
    data: &'a mut Data,
) -> Vec<Reading<'a>> {
    let documents = corpus.documents.iter().map(|document| (document.as_read(), None));
    let passages = tables.iter().flatten().map(|it| (sentences_of(&it.text), it.language.as_ref()));
    let pools = data.pools.iter_mut().flat_map(|pool| &mut pool.passages);
    let texts = documents.chain(passages).zip(data.documents.iter_mut().chain(pools));
    texts
        .map(|((sentences, language), examples)| Reading { sentences, language, examples })
        .collect()
}

fn manifest(recipe: &Recipe, labels: &Labels, encoder: Source) -> Manifest {
    let mut manifest =
        Manifest::new(labels.clone(), recipe.pooling, recipe.max_tokens, recipe.stride);
    manifest.set_context(!recipe.no_context);
    manifest.set_layers(recipe.layers);
    manifest.set_details(recipe.supervision.details);
    manifest.with_method(recipe.method).over(encoder, recipe.tune != Tuning::Heads)
}

/// Whether the run in `out` was begun under fixed defaults, which it then keeps to its end. Until
/// a one-vs-rest run has ended, only its members say so.
fn has_fixed_defaults(out: &Path, manifest: &Manifest) -> Result<bool> {
    let stored = match folder::stored_manifest(out, Manifest::FILE)? {
        None => folder::stored_manifest(&out.join(manifest.member_folder(0)), Manifest::FILE)?,
        stored => stored,
    };
    Ok(stored.is_some_and(|stored| stored["training"][ADAPTIVE].is_null()))
}

/// Takes the settings that weights were trained under from whatever the run starts from.
fn follow(recipe: &mut Recipe, earlier: Option<&Manifest>, encoder: &Encoder) -> Result<()> {
    if recipe.adaptive.pooling {
        let advice = |cause: Error| Error::usage(format_args!("{cause}; --pooling overrules it"));
        recipe.pooling =
            earlier.map_or_else(|| encoder.pooling().map_err(advice), |it| Ok(it.pooling))?;
    }
    recipe.layers = recipe.layers.or(earlier.and_then(Manifest::layers));
    if let Some(earlier) = earlier.filter(|_| recipe.adaptive.context) {
        (recipe.no_context, recipe.adaptive.context) = (!earlier.has_context(), false);
    }
    Ok(())
}

/// The columns of the labels of which neither this run nor an earlier one has seen an example.
fn untrained(data: &Data, labels: &Labels, earlier: Option<&Manifest>) -> Vec<usize> {
    let mut columns = earlier.map_or_else(|| (0..labels.count()).collect(), Manifest::untrained);
    columns.retain(|&column| data.positives(column) == 0);
    columns
}
