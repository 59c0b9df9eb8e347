//! A record of a run's steps, from which `reference/` repeats them in PyTorch.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use goalsum_backend::AdamW;
use goalsum_base::files::write_json;
use goalsum_base::{Error, Result};
use goalsum_core::model::tensors::{self, Storage};
use serde::Serialize;
use serde_json::{Value, json};

use super::learner::{Buffer, Learner};
use super::task::Task;

pub struct Trace {
    folder: PathBuf,
    /// A log, which grows by a line with each step.
    steps: File,
    has_gradients: bool,
}

#[derive(Serialize)]
pub struct TracedStep {
    pub step: usize,
    pub rate: f32,
    pub loss: f32,
    /// Before clipping.
    pub gradient_norm: f32,
    pub seconds: f64,
    pub batches: Vec<Value>,
}

impl Trace {
    pub fn start<T: Task>(
        folder: &Path,
        task: &T,
        learner: &mut Learner<T::Batch>,
    ) -> Result<Self> {
        let (initial, optimization) = (learner.read(Buffer::Values)?, task.optimization());
        tensors::save(&folder.join("initial.safetensors"), &initial, Storage::F32, None)?;
        let groups = initial
            .iter()
            .map(|(name, it)| (name.clone(), json!(optimization.group(name, &it.shape))));
        let AdamW { beta1, beta2, epsilon, max_norm, .. } = optimization.adamw(1);
        let mut settings = task.traced_settings();
        settings["parameters"] = groups.collect();
        for (name, value) in
            [("beta1", beta1), ("beta2", beta2), ("epsilon", epsilon), ("max_norm", max_norm)]
        {
            settings[name] = value.into();
        }
        write_json(&folder.join("recipe.json"), &settings)?;
        let steps = File::create(folder.join("steps.jsonl")).map_err(Error::io(folder))?;
        Ok(Self { folder: folder.into(), steps, has_gradients: false })
    }

    /// Keeps those of the first step traced, which in a resumed run is not step 1.
    pub fn gradients<Batch>(&mut self, learner: &mut Learner<Batch>) -> Result<()> {
        if std::mem::replace(&mut self.has_gradients, true) {
            return Ok(());
        }
        let gradients = learner.read(Buffer::Gradient)?;
        tensors::save(&self.folder.join("gradients.safetensors"), &gradients, Storage::F32, None)
    }

    pub fn step(&mut self, step: &TracedStep) -> Result<()> {
        let line = format!("{}\n", json!(step));
        self.steps.write_all(line.as_bytes()).map_err(Error::io(&self.folder))
    }
}
