//! A job as a task for the training loop.

use std::ops::Range;
use std::path::Path;

use goalsum_backend::{DeviceOptions, Precision};
use goalsum_base::Result;
use goalsum_core::model::tensors::Tensors;
use goalsum_core::model::{Manifest, Model};
use serde_json::{Value, json};

use super::adaptive::ENOUGH_STEPS;
use super::targets::LabelledBatch;
use super::{Job, Validate, initial, network, validation};
use crate::training::learner::{Buffer, Learner};
use crate::training::optimization::Optimization;
use crate::training::plan::Plan;
use crate::training::record;
use crate::training::task::{Snapshot, Task};

impl Task for Job {
    type Batch = LabelledBatch;
    type Model = Model;

    const MANIFEST: &str = Manifest::FILE;

    fn manifest(&self) -> Value {
        record::as_typed(&self.manifest)
    }

    fn optimization(&self) -> Optimization {
        self.recipe.optimization()
    }

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn traced_settings(&self) -> Value {
        json!({
            "encoder_folder": self.encoder_folder.to_string_lossy(),
            "method": self.recipe.method,
            "pooling": self.recipe.pooling,
        })
    }

    fn initial(&self) -> Result<Tensors> {
        let (config, labels) =
            (self.manifest.cut(&self.encoder.weights.config)?, self.manifest.labels.count());
        let mut initial = initial::tensors(&config, labels, &self.recipe);
        if self.recipe.base_rate_start {
            initial::start_at_base_rates(&mut initial, &self.data, labels);
        }
        initial.extend(self.earlier.first().cloned().unwrap_or_default());
        Ok(initial)
    }

    fn learner(&self, values: Tensors, device: DeviceOptions) -> Result<Learner<LabelledBatch>> {
        let model = Model::new(self.manifest.clone(), &self.encoder, values)?;
        network::open(&model, &self.recipe, device)
    }

    fn steps(
        &self,
        epoch: usize,
        steps: Range<usize>,
    ) -> impl Iterator<Item = Result<Vec<LabelledBatch>>> {
        let all = self.data.epoch(&self.recipe, epoch).into_iter();
        all.take(steps.end).skip(steps.start).map(|step| Ok(step.batches()))
    }

    fn validates_each_epoch(&self) -> bool {
        self.recipe.validate == Validate::Epochs
    }

    fn snapshot(
        &self,
        learner: &mut Learner<LabelledBatch>,
        step: usize,
        device: DeviceOptions,
    ) -> Result<Snapshot<Model>> {
        let model = validation::finished(self, learner.read(Buffer::Values)?, step)?;
        // Whoever asks for a few steps is trying things out, and expects no more of them.
        let is_trial = self.plan.steps < ENOUGH_STEPS && !self.recipe.adaptive.epochs;
        let is_judged = self.must_learn && !is_trial && self.plan.steps > 0;
        let is_validated = self.recipe.validate != Validate::Never;
        let is_scored = is_validated || is_judged && step >= self.plan.steps;
        if !is_scored {
            return Ok(Snapshot { model, validation: None, is_at_chance: false });
        }
        let info = learner.info();
        // bf16 is a precision for training only.
        let precision = Some(info.precision).filter(|&precision| precision != Precision::Bf16);
        let device = DeviceOptions { device: info.device.parse()?, precision, ..device };
        let scored = validation::Scored::new(model, &self.validation, device)?;
        let is_at_chance = self.plan.steps > 0 && scored.is_at_chance();
        if is_at_chance && !is_judged && step >= self.plan.steps {
            tracing::warn!("after {step} steps, the model does no better than chance");
        }
        let (model, validation) = match is_validated {
            true => scored.fitted().map(|(model, validation)| (model, Some(validation)))?,
            false => (scored.model, None),
        };
        Ok(Snapshot { model, validation, is_at_chance: is_at_chance && is_judged })
    }

    fn is_no_worse(micro_f1: f64, best: f64) -> bool {
        micro_f1 >= best
    }

    fn save(&self, model: &Model, out: &Path) -> Result<()> {
        model.save(out, self.recipe.save_as)
    }
}
