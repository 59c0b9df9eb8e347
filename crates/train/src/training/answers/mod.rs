//! Fine-tuning BART on queries and their answers.
//!
//! A step depends only on the checkpoint and its own number. So wherever a run is killed, the
//! folder ends as an unbroken run's would.

mod learner;
mod recipe;

use std::path::Path;
use std::time::Instant;

use serde_json::json;

use learner::Learner;
pub use recipe::{Recipe, RecipeArgs, Shown, Tuning};

use super::checkpoint::{self, Position};
use super::epochs::stream;
use super::folder::{self, Found};
use super::optimizer::Buffer;
use super::progress::Progress;
use super::recipe::{Schedule, peak_step};
use super::{Control, diverged};
use goalsum_backend::{DeviceOptions, Precision};
use goalsum_base::files::write_json;
use goalsum_base::{Error, Result};
use goalsum_core::model::bart::{Bart, Encoder, Example, Examples, Manifest};
use goalsum_core::model::tensors::{self, Storage, Tensors};

pub struct Job<'a> {
    /// The model to start from, under the manifest to save. Its `training.run` names the run.
    pub bart: Bart,
    pub recipe: Recipe,
    pub examples: &'a mut dyn Examples,
    /// If there are any, the epoch with the least loss on them is kept, and otherwise the last.
    pub validation: Option<&'a mut dyn Examples>,
}

/// Trains, or goes on training, and leaves the model in `control.out`. `encoder` gives the encoder,
/// if that is not trained.
pub fn train(
    job: Job,
    control: &Control,
    encoder: impl FnOnce() -> Result<Box<dyn Encoder>>,
) -> Result<()> {
    let (out, manifest) = (&control.out, &job.bart.manifest);
    let _lock = folder::claim(out)?;
    let run = manifest.training["run"].as_str().unwrap_or_default();
    let found = folder::find(out, run, Manifest::FILE, || Ok(Manifest::load(out)?.training))?;
    let (position, values, moments) = match found {
        Found::Nothing => (Position::start(run.into()), job.first_values()?, None),
        Found::Checkpoint(it) => (it.position, it.values, Some((it.means, it.variances))),
        Found::FinishedModel => {
            tracing::info!("{} holds this run's finished model already", out.display());
            // The settings for generation are no part of the run, and may have changed.
            let kept = Manifest::load(out)?.writing_as(manifest);
            return write_json(&out.join(Manifest::FILE), &kept);
        }
    };
    let frozen = (job.recipe.tune == Tuning::Decoder).then(encoder).transpose()?;
    // A frozen encoder may run in int8, under a decoder in f32.
    let precision =
        control.device.precision.filter(|&it| frozen.is_none() || it != Precision::Int8);
    let device = DeviceOptions { precision, ..control.device };
    let longest = job
        .examples
        .longest_target()
        .max(job.validation.as_ref().map_or(0, |it| it.longest_target()));
    let mut learner =
        learner::open(&job.bart.retuned(values)?, &job.recipe, longest, frozen, device)?;
    if let Some((means, variances)) = moments {
        learner.restore(&means, &variances)?;
        tracing::info!("resuming after step {}", position.step);
    }
    let steps_an_epoch = job.recipe.order(0, job.examples.count()).len().div_ceil(job.recipe.batch);
    let steps = steps_an_epoch * job.recipe.epochs;
    tracing::info!("training for {steps} steps on {}", learner.info());
    let progress = Progress::new(position.step, steps);
    Run { job, control, learner, position, steps_an_epoch, progress, checkpointed: Instant::now() }
        .finish()
}

impl Job<'_> {
    fn first_values(&self) -> Result<Tensors> {
        if !self.bart.tuned().keys().all(|name| self.recipe.trains(name)) {
            return Err(Error::usage(
                "the model to start from has tuned more than this --tune would",
            ));
        }
        let mut values = self.recipe.initial(self.bart.config());
        values.extend(self.bart.tuned().clone());
        Ok(values)
    }
}

struct Run<'a, 'b> {
    job: Job<'a>,
    control: &'b Control,
    learner: Box<dyn Learner>,
    /// Its `best` is the least validation loss.
    position: Position,
    steps_an_epoch: usize,
    progress: Progress,
    checkpointed: Instant,
}

impl Run<'_, '_> {
    fn finish(mut self) -> Result<()> {
        let out = &self.control.out;
        // A run that stopped at an epoch's end judges that epoch again.
        for epoch in
            self.position.step.saturating_sub(1) / self.steps_an_epoch..self.job.recipe.epochs
        {
            let order = self.job.recipe.order(epoch, self.job.examples.count());
            let done = self.position.step - epoch * self.steps_an_epoch;
            for batch in order.chunks(self.job.recipe.batch).skip(done) {
                if self.control.max_steps.is_some_and(|most| self.position.step >= most) {
                    return self.pause();
                }
                self.step(batch)?;
                if self.checkpointed.elapsed() >= self.control.checkpoint_every {
                    self.checkpoint()?;
                }
            }
            self.checkpoint()?;
            self.keep_if_best(epoch)?;
        }
        self.progress.say(format_args!("the model is in {}", out.display()));
        std::fs::remove_file(checkpoint::path(out)).map_err(Error::io(out))
    }

    fn step(&mut self, batch: &[usize]) -> Result<()> {
        let (recipe, number, started) = (&self.job.recipe, self.position.step + 1, Instant::now());
        let examples: Vec<_> =
            batch.iter().map(|&it| self.job.examples.get(it)).collect::<Result<_>>()?;
        let targets: usize = examples.iter().map(|example| example.target.len()).sum();
        let (mut keys, mut loss) = (stream(!recipe.seed, number as u64), 0.0);
        for example in &examples {
            loss += self.learner.accumulate(example, 1.0 / targets as f32, keys.u32(..))?;
        }
        if let Some(folder) = &self.control.trace {
            trace(folder, &mut *self.learner, &examples, loss)?;
        }
        let steps = self.steps_an_epoch * recipe.epochs;
        let peak = peak_step(recipe.warmup, steps);
        let norm = self.learner.step(number, Schedule::Linear.rate_at(peak, number, steps))?;
        if !(loss + norm).is_finite() {
            return Err(diverged(number));
        }
        self.position.step = number;
        tracing::debug!(step = number, loss, norm);
        let sources: usize = examples.iter().map(|example| example.source.len()).sum();
        self.progress.step(loss, sources + targets, started.elapsed().as_secs_f64());
        Ok(())
    }

    fn checkpoint(&mut self) -> Result<()> {
        checkpoint::save(&self.control.out, &self.position, |buffer| self.learner.read(buffer))?;
        self.checkpointed = Instant::now();
        Ok(())
    }

    fn keep_if_best(&mut self, epoch: usize) -> Result<()> {
        let Some(examples) = &mut self.job.validation else { return self.save() };
        let (mut sum, mut tokens) = (0.0, 0);
        for index in 0..examples.count() {
            let example = examples.get(index)?;
            sum += f64::from(self.learner.loss(&example)?);
            tokens += example.target.len();
        }
        let loss = sum / tokens as f64;
        if !loss.is_finite() {
            return Err(diverged(self.position.step));
        }
        let is_best = self.position.best.is_none_or(|best| loss <= best);
        if is_best {
            self.save()?;
            self.position.best = Some(loss);
        }
        let saved = if is_best { " (saved)" } else { "" };
        self.progress.say(format_args!("epoch {}: validation loss {loss:.4}{saved}", epoch + 1));
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        let mut tuned = self.job.bart.retuned(self.learner.read(Buffer::Values)?)?;
        tuned.manifest.training["steps"] = self.position.step.into();
        tuned.save(&self.control.out, self.job.recipe.save_as)
    }

    /// Leaves a model to try, unless validation has picked one.
    fn pause(mut self) -> Result<()> {
        self.checkpoint()?;
        if self.position.best.is_none() {
            self.save()?;
        }
        let step = self.position.step;
        self.progress
            .say(format_args!("stopped after step {step}; without --max-steps it goes on"));
        Ok(())
    }
}

/// The latest step's examples, loss, parameters and gradients, for the Python reference to repeat.
fn trace(folder: &Path, learner: &mut dyn Learner, examples: &[Example], loss: f32) -> Result<()> {
    for (name, buffer) in [("values", Buffer::Values), ("gradients", Buffer::Gradient)] {
        tensors::save(
            &folder.join(format!("{name}.safetensors")),
            &learner.read(buffer)?,
            Storage::F32,
            None,
        )?;
    }
    write_json(&folder.join("step.json"), &json!({"examples": examples, "loss": loss}))
}
