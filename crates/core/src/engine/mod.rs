//! The scheduler's scoring side: batches windows from many documents onto one or more devices.
//! May import `scheduler`, `model` and `backend`.
//!
//! Each document has a [`Lane`], and a window costs its tokens. So neither a long document nor a
//! flood of them can starve a short one.

mod lane;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;
mod worker;

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use goalsum_backend::{DeviceInfo, DeviceOptions};
use goalsum_base::{Error, Result};
pub use lane::Lane;
pub use worker::BatchReport;
use worker::{Batcher, OnBatch};

use crate::model::Scorer;
pub use crate::scheduler::{Caller, Observer, Step, TenantId};
use crate::scheduler::{Pool, Scheduler};

/// A sentence as `[CLS] pieces [SEP]`, shared by all the windows that hold it.
pub type Tokens = Arc<[u32]>;
/// A window's, as `[sentence][label]`.
pub type Scores = Vec<f32>;

/// Sentences that are encoded together.
pub struct Window {
    pub sentences: Vec<Tokens>,
    /// Those whose scores will be read. The others' come back as zeros.
    pub wanted: Range<usize>,
}

impl From<Vec<Tokens>> for Window {
    fn from(sentences: Vec<Tokens>) -> Self {
        Self { wanted: 0..sentences.len(), sentences }
    }
}

/// Running devices, as one caller sees them. They stop when the last is dropped.
pub struct Engine {
    shared: Arc<Shared>,
    caller: Caller,
}

struct Shared {
    scheduler: Scheduler<Window, Scores>,
    tokenizing: Pool,
    on_batch: Arc<OnBatch>,
    info: DeviceInfo,
}

impl Engine {
    /// Has `open` make a scorer for each device that `options` names, on that device's thread.
    pub fn start_on(
        options: DeviceOptions,
        open: impl Fn(DeviceOptions) -> Result<Box<dyn Scorer>> + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::start_all(openers(options, open)?)
    }

    /// On the one device that `open` gives.
    pub fn start(open: impl FnOnce() -> Result<Box<dyn Scorer>> + Send + 'static) -> Result<Self> {
        Self::start_all(vec![open])
    }

    fn start_all(
        openers: Vec<impl FnOnce() -> Result<Box<dyn Scorer>> + Send + 'static>,
    ) -> Result<Self> {
        let on_batch = Arc::new(OnBatch::new());
        let openers = openers.into_iter().map(|open| {
            let on_batch = on_batch.clone();
            move || {
                let scorer = open()?;
                let info = scorer.info().clone();
                Ok((Batcher::new(scorer, on_batch), info))
            }
        });
        let (scheduler, infos) = Scheduler::start("device", openers.collect())?;
        let shared =
            Shared { scheduler, tokenizing: Pool::default(), on_batch, info: joined(infos) };
        Ok(Self { shared: Arc::new(shared), caller: Caller::default() })
    }

    /// The same devices, for another caller.
    pub fn for_caller(&self, caller: Caller) -> Self {
        Self { shared: self.shared.clone(), caller }
    }

    /// Of all its devices together.
    pub fn info(&self) -> &DeviceInfo {
        &self.shared.info
    }

    /// The tokens that one lane may hold: enough to keep every device full by itself.
    pub fn lane_tokens(&self) -> usize {
        self.info().batch_tokens * (self.info().batches_in_flight + 1)
    }

    pub fn lane(&self) -> Lane {
        Lane(self.shared.scheduler.lane(self.caller.clone(), self.lane_tokens()))
    }

    /// Has the host's threads tokenize `bytes` of text, out of the tenant's share.
    pub fn prepare(&self, bytes: usize, work: impl FnOnce() + Send + 'static) {
        let (caller, began) = (self.caller.clone(), Instant::now());
        self.shared.tokenizing.spawn(caller.tenant, bytes, move || {
            work();
            caller.tell(Step::Tokenize, began);
        });
    }

    /// Has `observe` told of every batch, on its device's thread. The first observer stays.
    pub fn on_batch(&self, observe: impl Fn(BatchReport) + Send + Sync + 'static) {
        let _ = self.shared.on_batch.set(Box::new(observe));
    }

    /// The windows of all callers that wait for a batch.
    pub fn queued_windows(&self) -> usize {
        self.shared.scheduler.queued()
    }

    pub fn has_failed(&self) -> bool {
        self.shared.scheduler.has_failed()
    }

    /// Waits until the last device has failed. None recovers.
    pub async fn failure(&self) -> Error {
        self.shared.scheduler.failure().await
    }
}

/// A call of `open` for each device that `options` names. What `open` holds is freed after the last.
pub(crate) fn openers<T, F: Fn(DeviceOptions) -> T + Send + Sync>(
    options: DeviceOptions,
    open: F,
) -> Result<Vec<impl FnOnce() -> T + Send>> {
    let open = Arc::new(open);
    let opener = |device| {
        let open = open.clone();
        move || open(device)
    };
    Ok(options.each()?.into_iter().map(opener).collect())
}

/// Several devices as one, named as `--device` takes them.
pub(crate) fn joined(infos: Vec<DeviceInfo>) -> DeviceInfo {
    let join = |mut all: DeviceInfo, next: DeviceInfo| {
        all.device = format!("{},{}", all.device, next.device.trim_start_matches("cuda:"));
        if !all.description.contains(&next.description) {
            all.description = format!("{}; {}", all.description, next.description);
        }
        all.batch_tokens = all.batch_tokens.max(next.batch_tokens);
        all.batches_in_flight += next.batches_in_flight;
        all
    };
    infos.into_iter().reduce(join).expect("there is a device")
}
