//! The windows that wait for the device, lane by lane.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use tokio::sync::{SetOnce, oneshot};

use super::Tokens;
use crate::error::Error;

/// One window, and the way back for its `[sentence][label]` scores.
pub struct Job {
    pub sentences: Vec<Tokens>,
    pub tokens: usize,
    pub reply: oneshot::Sender<Vec<f32>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LaneId(u64);

/// The lanes that have work, in the order of their turns.
type Turns = VecDeque<(LaneId, VecDeque<Job>)>;

#[derive(Default)]
pub struct Queue {
    turns: Mutex<Turns>,
    changed: Condvar,
    lanes_opened: AtomicU64,
    /// Why no more work is taken. Set while `turns` is locked.
    closed: SetOnce<Error>,
}

impl Queue {
    pub fn open_lane(&self) -> LaneId {
        LaneId(self.lanes_opened.fetch_add(1, Ordering::Relaxed))
    }

    /// Adds a job. A closed queue drops it, which its lane sees.
    pub fn push(&self, lane: LaneId, job: Job) {
        let mut turns = self.lock();
        if self.closed.initialized() {
            return;
        }
        match turns.iter_mut().rfind(|(id, _)| *id == lane) {
            Some((_, jobs)) => jobs.push_back(job),
            None => turns.push_back((lane, [job].into())),
        }
        self.changed.notify_one();
    }

    pub fn cancel(&self, lane: LaneId) {
        self.lock().retain(|(id, _)| *id != lane);
    }

    /// Waits for work, and says `false` if none will ever come.
    pub fn wait(&self) -> bool {
        let idle = |turns: &mut Turns| turns.is_empty() && !self.closed.initialized();
        drop(self.changed.wait_while(self.lock(), idle));
        !self.closed.initialized()
    }

    /// Takes a window from each lane in turn, until the next would pass `budget` tokens.
    pub fn take(&self, budget: usize) -> Vec<Job> {
        let (mut turns, mut batch, mut tokens) = (self.lock(), Vec::new(), 0);
        while let Some((lane, mut jobs)) = turns.pop_front() {
            tokens += jobs[0].tokens;
            if tokens > budget && !batch.is_empty() {
                turns.push_front((lane, jobs));
                break;
            }
            batch.extend(jobs.pop_front());
            if !jobs.is_empty() {
                turns.push_back((lane, jobs));
            }
        }
        batch
    }

    /// Drops all waiting work and refuses more. The first reason stands.
    pub fn close(&self, reason: Error) {
        let mut turns = self.lock();
        let _ = self.closed.set(reason);
        turns.clear();
        self.changed.notify_one();
    }

    pub async fn closed(&self) -> Error {
        self.closed.wait().await.clone()
    }

    pub fn reason_closed(&self) -> Option<Error> {
        self.closed.get().cloned()
    }

    fn lock(&self) -> MutexGuard<'_, Turns> {
        self.turns.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
