//! The training loop.
//!
//! A checkpoint is written before each validation, and a resumed run repeats that validation. So
//! wherever a run is killed, the folder ends as an unbroken run's would.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use goalsum_backend::DeviceOptions;
use goalsum_base::{Error, Result};

use super::checkpoint::{self, Checkpoint, Position};
use super::folder::{self, Found};
use super::learner::{Learner, MicroBatch};
use super::progress::Progress;
use super::task::{Snapshot, Task, Validation};
use super::trace::{Trace, TracedStep};
use super::{diverged, stream};

/// What may differ between the starts of one run.
pub struct Control {
    pub out: PathBuf,
    pub device: DeviceOptions,
    pub max_steps: Option<usize>,
    pub checkpoint_every: Duration,
    pub trace: Option<PathBuf>,
}

/// How one start of a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    FinishedBefore,
    Paused,
    /// The model does no better than chance. The checkpoint stays, so that the same command says
    /// so again, and never that the run is finished.
    LearnedNothing,
}

/// Trains, or goes on training, and leaves the best epoch's model in `control.out`.
pub fn train<T: Task>(task: &T, control: &Control) -> Result<Ending> {
    let (_lock, found) = folder::claim(task, &control.out)?;
    let checkpoint = match found {
        Found::Nothing => None,
        Found::Checkpoint(checkpoint) => Some(*checkpoint),
        Found::FinishedModel => {
            tracing::info!("{} holds this run's finished model already", control.out.display());
            return Ok(Ending::FinishedBefore);
        }
    };
    Loop::start(task, control, checkpoint)?.finish()
}

struct Loop<'a, T: Task> {
    task: &'a T,
    control: &'a Control,
    learner: Learner<T::Batch>,
    position: Position,
    checkpointed: Instant,
    progress: Progress,
    trace: Option<Trace>,
}

impl<'a, T: Task> Loop<'a, T> {
    fn start(task: &'a T, control: &'a Control, checkpoint: Option<Checkpoint>) -> Result<Self> {
        let open = |values| task.learner(values, control.device);
        let (mut learner, position) = match checkpoint {
            Some(Checkpoint { position, values, means, variances }) => {
                let mut learner = open(values)?;
                learner.restore(&means, &variances)?;
                tracing::info!("resuming after step {}", position.step);
                (learner, position)
            }
            None => (open(task.initial()?)?, Position::start(task.manifest())),
        };
        let (steps, info) = (task.plan().steps, learner.info());
        match task.plan().tokens {
            0 => tracing::info!("training for {steps} steps on {info}"),
            tokens => tracing::info!("training for {steps} steps, {tokens} tokens, on {info}"),
        }
        let start_trace = |folder| Trace::start(folder, task, &mut learner);
        let trace = control.trace.as_deref().map(start_trace).transpose()?;
        let (progress, checkpointed) = (Progress::new(position.step, steps), Instant::now());
        Ok(Self { task, control, learner, position, checkpointed, progress, trace })
    }

    fn finish(mut self) -> Result<Ending> {
        let (task, out) = (self.task, &self.control.out);
        for (epoch, steps) in task.plan().left_after(self.position.step) {
            let allowed = self.control.max_steps.unwrap_or(usize::MAX);
            let allowed = allowed.saturating_sub(self.position.step);
            for batches in task.steps(epoch, steps.clone()).take(allowed) {
                self.step(&batches?)?;
                if self.checkpointed.elapsed() >= self.control.checkpoint_every {
                    self.checkpoint()?;
                }
            }
            if allowed < steps.len() {
                return self.pause();
            }
            if task.validates_each_epoch() || epoch + 1 == task.plan().epochs() {
                self.checkpoint()?;
                self.keep_if_best(epoch)?;
            }
        }
        if self.position.is_at_chance {
            return Ok(Ending::LearnedNothing);
        }
        self.progress.say(format_args!("the model is in {}", out.display()));
        std::fs::remove_file(checkpoint::path(out)).map_err(Error::io(out))?;
        Ok(Ending::Finished)
    }

    fn step(&mut self, batches: &[T::Batch]) -> Result<()> {
        let (optimization, step) = (self.task.optimization(), self.position.step + 1);
        let (started, mut keys) = (Instant::now(), stream(!optimization.seed, step as u64));
        batches.iter().try_for_each(|batch| self.learner.accumulate(batch, Some(keys.u32(..))))?;
        if let Some(trace) = &mut self.trace {
            trace.gradients(&mut self.learner)?;
        }
        let rate = optimization.rate_at(step, self.task.plan().steps);
        let gradient_norm = self.learner.step(step, rate)?;
        let loss = self.learner.take_loss()?;
        if !(loss + gradient_norm).is_finite() {
            return Err(diverged(step));
        }
        self.position.step = step;
        tracing::debug!(step, loss, gradient_norm);
        let seconds = started.elapsed().as_secs_f64();
        self.progress.step(loss, batches.iter().map(MicroBatch::tokens).sum(), seconds);
        self.trace.iter_mut().try_for_each(|trace| {
            let batches = batches.iter().map(MicroBatch::traced).collect();
            trace.step(&TracedStep { step, rate, loss, gradient_norm, seconds, batches })
        })
    }

    fn checkpoint(&mut self) -> Result<()> {
        checkpoint::save(&self.control.out, &self.position, |buffer| self.learner.read(buffer))?;
        self.checkpointed = Instant::now();
        Ok(())
    }

    fn snapshot(&mut self) -> Result<Snapshot<T::Model>> {
        self.task.snapshot(&mut self.learner, self.position.step, self.control.device)
    }

    /// Without validation, the latest model is the best.
    fn keep_if_best(&mut self, epoch: usize) -> Result<()> {
        let Snapshot { model, validation, is_at_chance } = self.snapshot()?;
        let figure = validation.as_ref().map(|validation| validation.figure);
        let is_best =
            figure.zip(self.position.best).is_none_or(|(it, best)| T::is_no_worse(it, best));
        if is_best {
            self.task.save(&model, &self.control.out)?;
            (self.position.best, self.position.is_at_chance) = (figure, is_at_chance);
        }
        if let Some(Validation { summary, .. }) = validation {
            let saved = if is_best { " (saved)" } else { "" };
            self.progress.say(format_args!("epoch {}: validation {summary}{saved}", epoch + 1));
        }
        Ok(())
    }

    /// Leaves a model to try even if no epoch has ended. It never counts as the best.
    fn pause(mut self) -> Result<Ending> {
        self.checkpoint()?;
        if self.position.best.is_none() {
            let model = self.snapshot()?.model;
            self.task.save(&model, &self.control.out)?;
        }
        let step = self.position.step;
        self.progress
            .say(format_args!("stopped after step {step}; without --max-steps it goes on"));
        Ok(Ending::Paused)
    }
}
