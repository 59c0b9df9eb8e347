//! One method on one set of labels with one seed, and the folder that keeps it.

use std::path::{Path, PathBuf};

use goalsum_base::files;
use goalsum_base::{Error, Result};
use goalsum_core::labels::{Goal, Labels};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::learned::{Statement, Trainer};
use super::outcome::Outcome;
use super::{Method, Split, unlearned};
use crate::corpus::Corpus;

/// Raised when the same recipe comes to mean something else, so that older runs are not reused.
const MEANING: u32 = 1;

pub struct Experiment {
    method: Method,
    pub trainer: Option<Trainer>,
    /// The one goal that it is for, under one-vs-rest.
    goal: Option<Goal>,
    pub labels: Labels,
    pub folder: PathBuf,
}

impl Experiment {
    pub fn new(
        method: Method,
        trainer: Option<Trainer>,
        only_column: Option<usize>,
        split: &Split,
        out: &Path,
    ) -> Result<Self> {
        let goal = only_column.map(|column| split.test.labels.goal(column));
        let labels = split.test.labels.subset(goal.as_slice())?;
        let split = split.select(&labels)?;
        let trainer = trainer.map(|trainer| trainer.fitted(&split)).transpose()?;
        let Split { train, validation, test } = split;
        let name = method.learned().map_or_else(|| method.name(), |it| it.name().into());
        let queries: Vec<_> = (0..labels.count()).map(|column| labels.query(column)).collect();
        let recipe = json!([MEANING, name, labels, queries, trainer.as_ref().map(Trainer::key)]);
        let mut hasher = Sha256::new_with_prefix(recipe.to_string());
        for part in train.iter().filter(|_| trainer.is_some()).chain([&validation, &test]) {
            hash(part, &mut hasher);
        }
        let part = goal.map_or_else(String::new, |goal| format!("-goal-{goal}"));
        let folder = out.join(format!("{name}{part}-{}", files::hex(&hasher.finalize()[..8])));
        Ok(Self { method, trainer, goal, labels, folder })
    }

    pub fn statement(&self) -> Option<Statement> {
        self.trainer.as_ref().map(|trainer| trainer.statement(self.goal.is_some()))
    }

    pub fn seed(&self) -> Option<u64> {
        self.trainer.as_ref().map(|trainer| trainer.recipe.seed)
    }

    pub fn is_finished(&self) -> bool {
        Outcome::is_in(&self.folder)
    }

    /// The outcome that is kept, or else a new one, which is then kept.
    pub fn outcome(&self, split: &Split) -> Result<Outcome> {
        let (split, folder) = (split.select(&self.labels)?, &self.folder);
        let seed = self.seed().map_or_else(String::new, |seed| format!(", seed {seed}"));
        let name = format!("{}{seed}", self.method.name());
        if self.is_finished() {
            tracing::info!("{name}: reusing {}", folder.display());
            return Outcome::load(folder, &split.test);
        }
        std::fs::create_dir_all(folder).map_err(|cause| {
            Error::io(folder)(format_args!("{cause}; --out names another folder to work in"))
        })?;
        tracing::info!("{name}: working in {}", folder.display());
        let outcome = match (&self.trainer, self.method) {
            (Some(trainer), _) => trainer.outcome(&split, folder).map_err(|e| e.within(name))?,
            (None, Method::Lead) => unlearned::lead(&split),
            (None, _) => unlearned::mmr(&split),
        };
        outcome.save(folder, &split.test)?;
        Ok(outcome)
    }
}

fn hash(part: &Corpus, hasher: &mut Sha256) {
    hasher.update((part.documents.len() as u64).to_le_bytes());
    for document in &part.documents {
        hasher.update(json!([document.name, document.sentences]).to_string());
        hasher.update(bytemuck::cast_slice::<bool, u8>(&document.targets));
    }
}
