//! Batches windows from many callers onto one device. May import `model` and `backend`.
//!
//! Each document has a [`Lane`]. One thread owns the device. It fills each batch so that tenants
//! get equal shares of the tokens, and a tenant's lanes take turns: neither a long document nor a
//! flood of them can starve a short one. A lane holds a bounded number of tokens, results unread
//! included, so a caller that stops reading stalls only itself.

mod caller;
mod lane;
mod queue;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;
mod turns;
mod worker;

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Instant;

pub use caller::{BatchReport, Caller, Observer, Step};
pub use lane::Lane;
pub use turns::TenantId;

use crate::model::Scorer;
use goalsum_backend::DeviceInfo;
use goalsum_base::{Error, Result};
use queue::Queue;
use turns::{LaneId, Turns};

/// A sentence as `[CLS] pieces [SEP]`, shared by all the windows that hold it.
pub type Tokens = Arc<[u32]>;

type Chore = Box<dyn FnOnce() + Send>;

/// A running device, as one caller sees it.
pub struct Engine {
    device: Arc<Device>,
    caller: Caller,
}

/// Dropping it stops the device once its batches in flight are done.
struct Device {
    queue: Arc<Queue>,
    chores: Arc<Mutex<Turns<Chore>>>,
    info: DeviceInfo,
    worker: Option<JoinHandle<()>>,
}

impl Engine {
    /// Starts the device's thread, and waits for `open` to make the scorer there.
    pub fn start(open: impl FnOnce() -> Result<Box<dyn Scorer>> + Send + 'static) -> Result<Self> {
        let queue = Arc::new(Queue::default());
        let (report, opened) = std::sync::mpsc::sync_channel(1);
        let work = {
            let queue = queue.clone();
            move || match open() {
                Ok(scorer) => {
                    let _ = report.send(Ok(scorer.info().clone()));
                    worker::run(scorer, &queue);
                }
                Err(error) => drop(report.send(Err(error))),
            }
        };
        let worker = std::thread::Builder::new().name("device".into()).spawn(work);
        let worker = worker.map_err(|cause| Error::device(cause).within("the device's thread"))?;
        let info = opened.recv().map_err(|_| Error::device("the device crashed on opening"))??;
        let device = Device { queue, chores: Arc::default(), info, worker: Some(worker) };
        Ok(Self { device: Arc::new(device), caller: Caller::default() })
    }

    /// The same device, for another caller.
    pub fn for_caller(&self, caller: Caller) -> Self {
        Self { device: self.device.clone(), caller }
    }

    pub fn info(&self) -> &DeviceInfo {
        &self.device.info
    }

    /// The tokens that one lane may hold: enough to keep the device full by itself.
    pub fn lane_tokens(&self) -> usize {
        self.info().batch_tokens * (self.info().batches_in_flight + 1)
    }

    pub fn lane(&self) -> Lane {
        Lane::new(self.device.queue.clone(), self.caller.clone(), self.lane_tokens())
    }

    /// Has a pool of threads tokenize `bytes` of text. Tenants share it as they do the device,
    /// or a flood would hold others up before they reached their fair turn there.
    pub fn prepare(&self, bytes: usize, work: impl FnOnce() + Send + 'static) {
        let (chores, caller, began) =
            (self.device.chores.clone(), self.caller.clone(), Instant::now());
        let chore = Box::new(move || {
            work();
            caller.tell(Step::Tokenize, began);
        });
        let mut turns = chores.lock().unwrap_or_else(PoisonError::into_inner);
        turns.push(self.caller.tenant, LaneId::default(), bytes, chore);
        drop(turns);
        rayon::spawn_fifo(move || {
            let next = chores.lock().unwrap_or_else(PoisonError::into_inner).pop(usize::MAX);
            next.expect("each task comes with a chore")();
        });
    }

    /// Has `observe` told of every batch, on the device's thread. The first observer stays.
    pub fn on_batch(&self, observe: impl Fn(BatchReport) + Send + Sync + 'static) {
        let _ = self.device.queue.on_batch.set(Box::new(observe));
    }

    /// The windows of all callers that wait for a batch.
    pub fn queued_windows(&self) -> usize {
        self.device.queue.windows()
    }

    pub fn has_failed(&self) -> bool {
        self.device.queue.reason_closed().is_some()
    }

    /// Waits until the device has failed. It does not recover.
    pub async fn failure(&self) -> Error {
        self.device.queue.closed().await
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        self.queue.close(Error::device("the engine has stopped"));
        // A panic there has been reported to every lane already.
        let _ = self.worker.take().map(JoinHandle::join);
    }
}
