//! A record of a run from which `reference/` repeats it in PyTorch.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use goalsum_base::files::write_json;
use goalsum_base::{Error, Result};
use goalsum_core::model::tensors::{self, Storage};
use serde_json::{Map, json};

use super::Recipe;
use super::learner::{Learner, Outcome};
use super::optimizer::Buffer;
use super::targets::LabelledBatch;

pub struct Trace {
    folder: PathBuf,
    steps: File,
    has_gradients: bool,
}

impl Trace {
    pub fn start(
        folder: &Path,
        encoder: &Path,
        recipe: &Recipe,
        learner: &mut dyn Learner,
    ) -> Result<Self> {
        let initial = learner.read(Buffer::Values)?;
        tensors::save(&folder.join("initial.safetensors"), &initial, Storage::F32, None)?;
        let treatments = initial
            .iter()
            .map(|(name, it)| (name.clone(), json!(recipe.treatment(name, &it.shape))));
        let settings = json!({
            "encoder_folder": encoder.to_string_lossy(),
            "method": recipe.method,
            "pooling": recipe.pooling,
            "beta1": Recipe::BETAS[0],
            "beta2": Recipe::BETAS[1],
            "epsilon": recipe.epsilon(),
            "max_norm": recipe.clip,
            "parameters": treatments.collect::<Map<_, _>>(),
        });
        write_json(&folder.join("recipe.json"), &settings)?;
        let steps = File::create(folder.join("steps.jsonl")).map_err(Error::io(folder))?;
        Ok(Self { folder: folder.into(), steps, has_gradients: false })
    }

    /// Keeps those of the first step traced, which in a resumed run is not step 1.
    pub fn gradients(&mut self, learner: &mut dyn Learner) -> Result<()> {
        if std::mem::replace(&mut self.has_gradients, true) {
            return Ok(());
        }
        let gradients = learner.read(Buffer::Gradient)?;
        tensors::save(&self.folder.join("gradients.safetensors"), &gradients, Storage::F32, None)
    }

    pub fn step(
        &mut self,
        step: usize,
        rate: f32,
        seconds: f64,
        batches: &[LabelledBatch],
        outcome: Outcome,
    ) -> Result<()> {
        let batches = batches.iter().map(|LabelledBatch { batch, targets, weights, .. }| {
            json!({
                "ids": batch.ids,
                "positions": batch.positions,
                "segments": batch.segments,
                "window_offsets": batch.window_offsets,
                "sentence_offsets": batch.sentence_offsets,
                "targets": targets,
                "weights": weights,
            })
        });
        let line = json!({
            "step": step,
            "rate": rate,
            "loss": outcome.loss,
            "gradient_norm": outcome.gradient_norm,
            "seconds": seconds,
            "batches": batches.collect::<Vec<_>>(),
        });
        self.steps.write_all(format!("{line}\n").as_bytes()).map_err(Error::io(&self.folder))
    }
}
