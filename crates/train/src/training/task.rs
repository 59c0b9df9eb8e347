//! What the training loop asks of the thing that it trains.

use std::ops::Range;
use std::path::Path;

use goalsum_backend::DeviceOptions;
use goalsum_base::Result;
use goalsum_core::model::tensors::Tensors;
use serde_json::Value;

use super::learner::{Learner, MicroBatch};
use super::optimization::Optimization;
use super::plan::Plan;

/// A network, its data, and how its weights become a model.
pub trait Task {
    type Batch: MicroBatch;
    type Model;

    /// The name of the model's manifest.
    const MANIFEST: &str;

    /// The manifest before the first step, which holds the run's [record](super::record).
    fn manifest(&self) -> Value;

    fn optimization(&self) -> Optimization;

    fn plan(&self) -> &Plan;

    /// What the reference needs, beside the optimiser's settings, to repeat a traced run.
    fn traced_settings(&self) -> Value;

    /// The weights that training adds, before the first step.
    fn initial(&self) -> Result<Tensors>;

    fn learner(&self, values: Tensors, device: DeviceOptions) -> Result<Learner<Self::Batch>>;

    /// The batches of some of an epoch's steps. They follow from the seed and the epoch's number
    /// alone, so a resumed run needs no random state.
    fn steps(
        &self,
        epoch: usize,
        steps: Range<usize>,
    ) -> impl Iterator<Item = Result<Vec<Self::Batch>>>;

    /// Whether a snapshot follows every epoch, and not only the last.
    fn validates_each_epoch(&self) -> bool;

    /// The weights after `step` as a model, validated if the task has data for that.
    fn snapshot(
        &self,
        learner: &mut Learner<Self::Batch>,
        step: usize,
        device: DeviceOptions,
    ) -> Result<Snapshot<Self::Model>>;

    /// Whether a validation figure is at least as good as the best so far.
    fn is_no_worse(figure: f64, best: f64) -> bool;

    fn save(&self, model: &Self::Model, out: &Path) -> Result<()>;
}

pub struct Snapshot<Model> {
    pub model: Model,
    pub validation: Option<Validation>,
    /// Whether the model was shown to do no better than chance.
    pub is_at_chance: bool,
}

pub struct Validation {
    /// What picks the best epoch.
    pub figure: f64,
    /// For the log.
    pub summary: String,
}
