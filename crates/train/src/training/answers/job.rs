//! BART with its examples, as a task for the training loop.

use std::cell::RefCell;
use std::ops::Range;
use std::path::{Path, PathBuf};

use goalsum_backend::{DeviceOptions, Precision, on_backend};
use goalsum_base::Result;
use goalsum_base::files::{hex, write_json};
use goalsum_core::meeting::{Cache, Encoders, Fit, Meeting, MeetingExamples, Spans};
use goalsum_core::model::bart::{Bart, Examples, Frozen, Loss, Manifest};
use goalsum_core::model::tensors::Tensors;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::network::{BartNetwork, Weighted};
use super::{Recipe, Shown};
use crate::training::learner::{self, Buffer, Learner};
use crate::training::optimization::Optimization;
use crate::training::plan::{Budget, Plan};
use crate::training::run::{self, Ending};
use crate::training::task::{Snapshot, Task, Validation};
use crate::training::{Control, diverged, record};

/// What a fine-tune works from.
pub struct Inputs {
    /// The model to start from, with the settings for generation that are to be saved.
    pub bart: Bart,
    pub meetings: Vec<Meeting>,
    /// If there are any, the epoch with the least loss on them is kept, and otherwise the last.
    pub validation: Option<Vec<Meeting>>,
    pub encoders: Encoders,
    /// Where a frozen encoder's outputs are kept.
    pub cache: Option<PathBuf>,
}

/// Trains, or goes on training, and leaves the model in `control.out`.
pub fn train(recipe: Recipe, inputs: Inputs, control: &Control) -> Result<()> {
    let (job, out) = (Job::new(recipe, inputs, control.device)?, &control.out);
    if run::train(&job, control)? == Ending::FinishedBefore {
        // The settings for generation are no part of the run, and may have changed.
        write_json(
            &out.join(Manifest::FILE),
            &Manifest::load(out)?.writing_as(&job.bart.manifest),
        )?;
    }
    if let (inputs @ 1.., tokens) = job.examples.borrow().cut() {
        tracing::warn!(
            "truncation cut {tokens} tokens from {inputs} of the examples seen since this start"
        );
    }
    Ok(())
}

struct Job {
    recipe: Recipe,
    /// The model to start from, under the manifest to save.
    bart: Bart,
    plan: Plan,
    examples: RefCell<MeetingExamples>,
    validation: Option<RefCell<MeetingExamples>>,
    cache: Option<PathBuf>,
}

impl Job {
    fn new(recipe: Recipe, inputs: Inputs, device: DeviceOptions) -> Result<Self> {
        let Inputs { mut bart, mut meetings, mut validation, encoders, cache } = inputs;
        for meeting in meetings.iter_mut().chain(validation.iter_mut().flatten()) {
            meeting.queries.retain(|query| !query.is_unanswered);
        }
        let mut digest = Sha256::new_with_prefix(json!([meetings, validation]).to_string());
        record::hash_tensors(bart.tuned(), &mut digest);
        if let Some(reader) = &bart.reader {
            record::hash_tensors(&reader.tuned, &mut digest);
            digest.update(json!(bart.manifest.grounding).to_string());
        }
        let Recipe { spans, max_tokens, truncate, .. } = recipe;
        let grounding = bart.manifest.grounding.as_ref().filter(|_| spans == Spans::Located);
        let fit =
            Fit { spans, max_tokens, truncate, calibration: grounding.map(|it| it.calibration) };
        let showing = recipe.history.showing();
        let examples_of = |meetings| {
            MeetingExamples::new(meetings, &bart, fit, showing, encoders.clone(), device)
                .map(RefCell::new)
        };
        let (examples, validation) =
            (examples_of(meetings)?, validation.map(examples_of).transpose()?);
        let count = examples.borrow().count();
        let steps_an_epoch = recipe.order(0, count).len().div_ceil(recipe.batch);
        let plan = Plan::new(Budget::Epochs(recipe.epochs), |_| vec![0; steps_an_epoch])?;

        let sha256 = bart.fingerprints()?.checkpoint;
        let manifest = &mut bart.manifest;
        manifest.checkpoint.sha256 = Some(sha256);
        manifest.max_tokens = recipe.max_tokens;
        manifest.history = recipe.history != Shown::Off;
        manifest.training = json!({
            "recipe": record::as_typed(&recipe),
            "encoders": encoders,
            "queries": count,
            "from": manifest.training,
            "digest": hex(&digest.finalize()[..8]),
        });
        Ok(Self { recipe, bart, plan, examples, validation, cache })
    }

    /// What an earlier run tuned, and this one does not, stays as it is.
    fn model(&self, trained: Tensors) -> Result<Bart> {
        self.bart.retuned(self.bart.tuned().clone().into_iter().chain(trained).collect())
    }

    fn frozen(&self, layers: usize, device: DeviceOptions) -> Result<Frozen> {
        let lower = self.bart.with_encoder_layers(layers);
        let mut encoder = lower.encoder(device)?;
        if let Some(folder) = &self.cache {
            let precision = lower.device_info(device)?.precision;
            let cache = Cache::new(folder, &lower.fingerprints()?, precision);
            encoder = cache.before(encoder, lower.config().d_model);
        }
        Ok(Frozen { encoder, layers })
    }
}

impl Task for Job {
    type Batch = Weighted;
    type Model = Bart;

    const MANIFEST: &str = Manifest::FILE;

    fn manifest(&self) -> Value {
        record::as_typed(&self.bart.manifest)
    }

    fn optimization(&self) -> Optimization {
        self.recipe.optimization()
    }

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn traced_settings(&self) -> Value {
        json!({"tune": self.recipe.tune})
    }

    fn initial(&self) -> Result<Tensors> {
        let (config, earlier) = (self.bart.config(), self.bart.tuned().clone());
        let mut values = self.recipe.initial(config);
        values.extend(earlier.into_iter().filter(|(name, _)| self.recipe.trains(config, name)));
        Ok(values)
    }

    fn learner(&self, values: Tensors, device: DeviceOptions) -> Result<Learner<Weighted>> {
        let layers = self.recipe.frozen_layers(self.bart.config());
        let frozen = layers.map(|layers| self.frozen(layers, device)).transpose()?;
        // A frozen encoder may run in int8, under a decoder in f32.
        let precision = device.precision.filter(|&it| layers.is_none() || it != Precision::Int8);
        let all = self.validation.iter().chain([&self.examples]);
        let longest = all.map(|it| it.borrow().longest_target()).max().unwrap_or_default();
        let (bart, recipe) = (self.model(values)?, &self.recipe);
        on_backend!(bart.open_for_training(DeviceOptions { precision, ..device })?, |backend| {
            let trains = |name: &str| recipe.trains(bart.config(), name);
            let loss = Loss::new(&backend, &bart, longest, &trains, frozen)?;
            learner::new(BartNetwork::new(loss), backend, self.optimization())
        })
    }

    /// A step's loss is the mean over its targets' tokens.
    fn steps(
        &self,
        epoch: usize,
        steps: Range<usize>,
    ) -> impl Iterator<Item = Result<Vec<Weighted>>> {
        let order = self.recipe.order(epoch, self.examples.borrow().count());
        steps.map(move |step| {
            let indices = order.iter().skip(step * self.recipe.batch).take(self.recipe.batch);
            let examples = indices.map(|&index| self.examples.borrow_mut().get(index));
            let examples: Vec<_> = examples.collect::<Result<_>>()?;
            let targets: usize = examples.iter().map(|example| example.target.len()).sum();
            let weight = Some(1.0 / targets as f32);
            Ok(examples.into_iter().map(|example| Weighted { example, weight }).collect())
        })
    }

    fn validates_each_epoch(&self) -> bool {
        true
    }

    fn snapshot(
        &self,
        learner: &mut Learner<Weighted>,
        step: usize,
        _: DeviceOptions,
    ) -> Result<Snapshot<Bart>> {
        let mut model = self.model(learner.read(Buffer::Values)?)?;
        model.manifest.training["steps"] = step.into();
        // A pause within an epoch has no use for a loss, which takes long to measure.
        let examples = self.validation.as_ref().filter(|_| self.plan.ends_epoch(step));
        let loss = examples.map(|it| mean_loss(learner, &mut it.borrow_mut())).transpose()?;
        if loss.is_some_and(|loss| !loss.is_finite()) {
            return Err(diverged(step));
        }
        let validation =
            loss.map(|figure| Validation { figure, summary: format!("loss {figure:.4}") });
        Ok(Snapshot { model, validation, is_at_chance: false })
    }

    fn is_no_worse(loss: f64, best: f64) -> bool {
        loss <= best
    }

    fn save(&self, model: &Bart, out: &Path) -> Result<()> {
        model.save(out, self.recipe.save_as)
    }
}

/// Over the tokens of all the targets.
fn mean_loss(learner: &mut Learner<Weighted>, examples: &mut MeetingExamples) -> Result<f64> {
    let (mut sum, mut tokens) = (0.0, 0);
    for index in 0..examples.count() {
        let example = examples.get(index)?;
        tokens += example.target.len();
        learner.accumulate(&Weighted { example, weight: None }, None)?;
        sum += f64::from(learner.take_loss()?);
    }
    Ok(sum / tokens as f64)
}
