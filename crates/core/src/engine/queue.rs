//! The windows that wait for the device.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use goalsum_base::Error;
use tokio::sync::{SetOnce, oneshot};

use super::turns::{LaneId, Turns};
use super::{BatchReport, Caller, Tokens};

/// One window, and the way back for its `[sentence][label]` scores.
pub struct Job {
    pub sentences: Vec<Tokens>,
    pub tokens: usize,
    pub caller: Caller,
    pub queued: Instant,
    pub reply: oneshot::Sender<Vec<f32>>,
}

#[derive(Default)]
pub struct Queue {
    turns: Mutex<Turns<Job>>,
    changed: Condvar,
    lanes_opened: AtomicU64,
    /// Why no more work is taken. Set while `turns` is locked.
    closed: SetOnce<Error>,
    pub on_batch: OnceLock<Box<dyn Fn(BatchReport) + Send + Sync>>,
}

impl Queue {
    pub fn open_lane(&self) -> LaneId {
        LaneId(self.lanes_opened.fetch_add(1, Ordering::Relaxed))
    }

    /// Adds a job. A closed queue drops it, which its lane sees.
    pub fn push(&self, lane: LaneId, job: Job) {
        let mut turns = self.lock();
        if !self.closed.initialized() {
            turns.push(job.caller.tenant, lane, job.tokens, job);
            self.changed.notify_one();
        }
    }

    pub fn cancel(&self, lane: LaneId) {
        self.lock().cancel(lane);
    }

    pub fn windows(&self) -> usize {
        self.lock().len()
    }

    /// Waits for work, and says `false` if none will ever come.
    pub fn wait(&self) -> bool {
        let idle = |turns: &mut Turns<Job>| turns.is_empty() && !self.closed.initialized();
        drop(self.changed.wait_while(self.lock(), idle));
        !self.closed.initialized()
    }

    /// Takes windows in turn, until the next would pass `budget` tokens.
    pub fn take(&self, budget: usize) -> Vec<Job> {
        let (mut turns, mut batch, mut tokens) = (self.lock(), Vec::new(), 0);
        let mut room = usize::MAX;
        while let Some(job) = turns.pop(room) {
            tokens += job.tokens;
            room = budget.saturating_sub(tokens);
            batch.push(job);
        }
        batch
    }

    /// Drops all waiting work and refuses more. The first reason stands.
    pub fn close(&self, reason: Error) {
        let mut turns = self.lock();
        let _ = self.closed.set(reason);
        *turns = Turns::default();
        self.changed.notify_one();
    }

    pub async fn closed(&self) -> Error {
        self.closed.wait().await.clone()
    }

    pub fn reason_closed(&self) -> Option<Error> {
        self.closed.get().cloned()
    }

    fn lock(&self) -> MutexGuard<'_, Turns<Job>> {
        self.turns.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
