//! The training loop, and what it leaves in its folder.
//!
//! A checkpoint is written before each validation, and a resumed run repeats that validation. So
//! wherever a run is killed, the folder ends as an unbroken run's would.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::checkpoint::{self, Checkpoint, Position};
use super::epochs::{Step, stream};
use super::learner::{self, Buffer, Learner};
use super::progress::Progress;
use super::trace::Trace;
use super::validation::{Validated, validate};
use super::{Job, diverged};
use crate::backend::DeviceOptions;
use crate::error::{Error, Result};
use crate::model::{Manifest, files};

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
    let _lock = claim(out)?;
    let checkpoint = checkpoint::load(out)?;
    let found = match &checkpoint {
        Some(checkpoint) => Some(checkpoint.position.run.as_str().into()),
        None if out.join(Manifest::FILE).exists() => {
            Some(Manifest::load(out)?.training["run"].clone())
        }
        None => None,
    };
    match found {
        Some(run) if run != job.run() => Err(Error::usage(format_args!(
            "{} holds a model or a checkpoint of another recipe, encoder or data; \
             repeat that command to resume it, or choose another --out",
            out.display()
        ))),
        Some(_) if checkpoint.is_none() => {
            tracing::info!("{} holds this run's finished model already", out.display());
            Ok(())
        }
        _ => Run::start(job, control, checkpoint)?.finish(),
    }
}

/// Keeps other runs out of the folder, and clears what a killed one left half written.
fn claim(out: &Path) -> Result<File> {
    std::fs::create_dir_all(out).map_err(Error::io(out))?;
    let folder = File::open(out).map_err(Error::io(out))?;
    if let Err(std::fs::TryLockError::WouldBlock) = folder.try_lock() {
        return Err(Error::usage(format_args!("another run is writing to {}", out.display())));
    }
    for entry in out.read_dir().map_err(Error::io(out))?.flatten() {
        if entry.file_name().to_string_lossy().starts_with(files::UNFINISHED) {
            std::fs::remove_file(entry.path()).map_err(Error::io(&entry.path()))?;
        }
    }
    Ok(folder)
}

struct Run<'a> {
    job: &'a Job,
    control: &'a Control,
    learner: Box<dyn Learner>,
    position: Position,
    /// The step at which each epoch ends.
    epoch_ends: Vec<usize>,
    checkpointed: Instant,
    progress: Progress,
    trace: Option<Trace>,
}

impl<'a> Run<'a> {
    fn start(job: &'a Job, control: &'a Control, checkpoint: Option<Checkpoint>) -> Result<Self> {
        let Job { recipe, data, .. } = job;
        let open = |values| learner::open(&job.model(values)?, recipe, control.device);
        let (mut learner, position) = match checkpoint {
            Some(Checkpoint { position, values, means, variances }) => {
                let mut learner = open(values)?;
                learner.restore(&means, &variances)?;
                tracing::info!("resuming after step {}", position.step);
                (learner, position)
            }
            None => (open(job.initial.clone())?, Position::start(job.run().into())),
        };
        let mut steps = 0;
        let epoch_ends = (0..recipe.epochs).map(|epoch| {
            steps += data.epoch(recipe, epoch).len();
            steps
        });
        let epoch_ends = epoch_ends.collect();
        tracing::info!("training for {steps} steps on {}", learner.info());
        let start_trace = |folder| Trace::start(folder, &job.encoder_folder, recipe, &mut *learner);
        let trace = control.trace.as_deref().map(start_trace).transpose()?;
        let (progress, checkpointed) = (Progress::new(position.step, steps), Instant::now());
        Ok(Self { job, control, learner, position, epoch_ends, checkpointed, progress, trace })
    }

    fn finish(mut self) -> Result<()> {
        let (Job { data, recipe, .. }, out) = (self.job, &self.control.out);
        let first = self.epoch_ends.partition_point(|&end| end < self.position.step);
        for epoch in first..recipe.epochs {
            let steps = data.epoch(recipe, epoch);
            let left = self.epoch_ends[epoch] - self.position.step;
            for step in &steps[steps.len() - left..] {
                if self.control.max_steps.is_some_and(|most| self.position.step >= most) {
                    return self.pause();
                }
                self.step(step)?;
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

    fn step(&mut self, step: &Step<'_>) -> Result<()> {
        let (recipe, number) = (&self.job.recipe, self.position.step + 1);
        let (started, batches) = (Instant::now(), step.batches());
        let mut keys = stream(!recipe.seed, number as u64);
        batches.iter().try_for_each(|batch| self.learner.accumulate(batch, keys.u32(..)))?;
        if let Some(trace) = &mut self.trace {
            trace.gradients(&mut *self.learner)?;
        }
        let rate = recipe.rate_at(number, self.epoch_ends[recipe.epochs - 1]);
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
        checkpoint::save(&self.control.out, &self.position, &mut *self.learner)?;
        self.checkpointed = Instant::now();
        Ok(())
    }

    fn validate(&mut self) -> Result<Validated> {
        let (info, values) = (self.learner.info(), self.learner.read(Buffer::Values)?);
        let (device, precision) = (info.device.parse()?, Some(info.precision));
        let device = DeviceOptions { device, precision, ..self.control.device };
        validate(self.job, values, self.position.step, device)
    }

    fn keep_if_best(&mut self, epoch: usize) -> Result<()> {
        let Validated { model, micro_f1, macro_f1 } = self.validate()?;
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
            self.validate()?.model.save(&self.control.out, self.job.recipe.save_as)?;
        }
        let step = self.position.step;
        self.progress
            .say(format_args!("stopped after step {step}; without --max-steps it goes on"));
        Ok(())
    }
}
