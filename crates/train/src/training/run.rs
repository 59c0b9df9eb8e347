//! The training loop, and what it leaves in its folder.
//!
//! A checkpoint is written before each validation, and a resumed run repeats that validation. So
//! wherever a run is killed, the folder ends as an unbroken run's would.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use goalsum_backend::DeviceOptions;
use goalsum_base::{Error, Result};
use goalsum_core::model::{Manifest, Model};

use super::checkpoint::{self, Checkpoint, Position};
use super::epochs::{Step, stream};
use super::folder::{self, Found};
use super::learner::{self, Learner};
use super::optimizer::Buffer;
use super::plan::Plan;
use super::progress::Progress;
use super::trace::Trace;
use super::validation::{finished, validate};
use super::{Job, Validate, diverged, members};

/// What may differ between the starts of one run.
pub struct Control {
    pub out: PathBuf,
    pub device: DeviceOptions,
    pub max_steps: Option<usize>,
    pub checkpoint_every: Duration,
    pub trace: Option<PathBuf>,
}

/// Trains, or goes on training, and leaves the best epoch's model in `control.out`.
pub fn train(job: &Job, control: &Control) -> Result<()> {
    let out = &control.out;
    let _lock = folder::claim(out)?;
    match folder::find(out, job.run(), Manifest::FILE, || Ok(Manifest::load(out)?.training))? {
        _ if job.encoders() > 1 => members::train(job, control),
        Found::Nothing => Run::start(job, control, None)?.finish(),
        Found::Checkpoint(checkpoint) => Run::start(job, control, Some(checkpoint))?.finish(),
        Found::FinishedModel => {
            tracing::info!("{} holds this run's finished model already", out.display());
            Ok(())
        }
    }
}

struct Run<'a> {
    job: &'a Job,
    control: &'a Control,
    learner: Box<dyn Learner>,
    position: Position,
    checkpointed: Instant,
    progress: Progress,
    trace: Option<Trace>,
}

impl<'a> Run<'a> {
    fn start(job: &'a Job, control: &'a Control, checkpoint: Option<Checkpoint>) -> Result<Self> {
        let Job { recipe, plan: Plan { steps, tokens, .. }, .. } = job;
        let open = |values| learner::open(&job.model(values)?, recipe, control.device);
        let (mut learner, position) = match checkpoint {
            Some(Checkpoint { position, values, means, variances }) => {
                let mut learner = open(values)?;
                learner.restore(&means, &variances)?;
                tracing::info!("resuming after step {}", position.step);
                (learner, position)
            }
            None => (open(job.initial())?, Position::start(job.run().into())),
        };
        tracing::info!("training for {steps} steps, {tokens} tokens, on {}", learner.info());
        let start_trace = |folder| Trace::start(folder, &job.encoder_folder, recipe, &mut *learner);
        let trace = control.trace.as_deref().map(start_trace).transpose()?;
        let (progress, checkpointed) = (Progress::new(position.step, *steps), Instant::now());
        Ok(Self { job, control, learner, position, checkpointed, progress, trace })
    }

    fn finish(mut self) -> Result<()> {
        let (Job { data, recipe, plan, .. }, out) = (self.job, &self.control.out);
        let first = plan.epoch_ends.partition_point(|&end| end < self.position.step);
        for (epoch, &end) in plan.epoch_ends.iter().enumerate().skip(first) {
            let start = plan.epoch_ends[..epoch].last().unwrap_or(&0);
            for step in &data.epoch(recipe, epoch)[self.position.step - start..end - start] {
                if self.control.max_steps.is_some_and(|most| self.position.step >= most) {
                    return self.pause();
                }
                self.step(step)?;
                if self.checkpointed.elapsed() >= self.control.checkpoint_every {
                    self.checkpoint()?;
                }
            }
            if recipe.validate == Validate::Epochs || end == plan.steps {
                self.checkpoint()?;
                self.keep_if_best(epoch)?;
            }
        }
        self.progress.say(format_args!("the model is in {}", out.display()));
        std::fs::remove_file(checkpoint::path(out)).map_err(Error::io(out))
    }

    fn step(&mut self, step: &Step<'_>) -> Result<()> {
        let (recipe, number) = (&self.job.recipe, self.position.step + 1);
        let (started, batches) = (Instant::now(), step.batches());
        let mut keys = stream(!recipe.seed, number as u64);
        batches.iter().try_for_each(|batch| self.learner.accumulate(batch, keys.u32(..)))?;
        if let Some(trace) = &mut self.trace {
            trace.gradients(&mut *self.learner)?;
        }
        let rate = recipe.rate_at(number, self.job.plan.steps);
        let outcome = self.learner.step(number, rate)?;
        if !(outcome.loss + outcome.gradient_norm).is_finite() {
            return Err(diverged(number));
        }
        self.position.step = number;
        let seconds = started.elapsed().as_secs_f64();
        self.progress.step(outcome.loss, batches.iter().map(|it| it.batch.tokens()).sum(), seconds);
        self.trace.iter_mut().try_for_each(|it| it.step(number, rate, seconds, &batches, outcome))
    }

    fn checkpoint(&mut self) -> Result<()> {
        checkpoint::save(&self.control.out, &self.position, |buffer| self.learner.read(buffer))?;
        self.checkpointed = Instant::now();
        Ok(())
    }

    /// The weights so far as a model, with its micro and macro F1 if the recipe validates.
    fn model(&mut self) -> Result<(Model, Option<(f64, f64)>)> {
        let (info, values) = (self.learner.info(), self.learner.read(Buffer::Values)?);
        let model = finished(self.job, values, self.position.step)?;
        if self.job.recipe.validate == Validate::Never {
            return Ok((model, None));
        }
        let (device, precision) = (info.device.parse()?, Some(info.precision));
        let device = DeviceOptions { device, precision, ..self.control.device };
        validate(model, &self.job.validation, device).map(|(model, f1s)| (model, Some(f1s)))
    }

    fn keep_if_best(&mut self, epoch: usize) -> Result<()> {
        let (model, f1s) = self.model()?;
        let Some((micro_f1, macro_f1)) = f1s else {
            return model.save(&self.control.out, self.job.recipe.save_as);
        };
        let is_best = self.position.best.is_none_or(|best| micro_f1 >= best);
        if is_best {
            model.save(&self.control.out, self.job.recipe.save_as)?;
            self.position.best = Some(micro_f1);
        }
        self.progress.say(format_args!(
            "epoch {}: validation micro F1 {micro_f1:.3}, macro F1 {macro_f1:.3}{}",
            epoch + 1,
            if is_best { " (saved)" } else { "" }
        ));
        Ok(())
    }

    /// Leaves a model to try even if no epoch has ended. It never counts as the best.
    fn pause(mut self) -> Result<()> {
        self.checkpoint()?;
        if self.position.best.is_none() {
            self.model()?.0.save(&self.control.out, self.job.recipe.save_as)?;
        }
        let step = self.position.step;
        self.progress
            .say(format_args!("stopped after step {step}; without --max-steps it goes on"));
        Ok(())
    }
}
