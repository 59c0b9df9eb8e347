//! Batches windows from many callers onto one device. May import `model` and `backend`.
//!
//! Each caller has a [`Lane`]. One thread owns the device, and fills each batch with a window from
//! every lane in turn, so that a long document cannot starve a short one. A lane holds a bounded
//! number of tokens, results unread included, so a caller that stops reading stalls only itself.

mod lane;
mod queue;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod worker;

use std::sync::Arc;
use std::thread::JoinHandle;

pub use lane::Lane;

use crate::backend::DeviceInfo;
use crate::error::{Error, Result};
use crate::model::Scorer;
use queue::Queue;

/// A sentence as `[CLS] pieces [SEP]`, shared by all the windows that hold it.
pub type Tokens = Arc<[u32]>;

/// A running device. Dropping it stops the device once its batches in flight are done.
pub struct Engine {
    queue: Arc<Queue>,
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
        Ok(Self { queue, info, worker: Some(worker) })
    }

    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// The tokens that one lane may hold: enough to keep the device full by itself.
    pub fn lane_tokens(&self) -> usize {
        self.info.batch_tokens * (self.info.batches_in_flight + 1)
    }

    pub fn lane(&self) -> Lane {
        Lane::new(self.queue.clone(), self.lane_tokens())
    }

    /// Waits until the device has failed. It does not recover.
    pub async fn failure(&self) -> Error {
        self.queue.closed().await
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.queue.close(Error::device("the engine has stopped"));
        // A panic there has been reported to every lane already.
        let _ = self.worker.take().map(JoinHandle::join);
    }
}
