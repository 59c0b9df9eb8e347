//! What lanes and workers share: the jobs that wait, and whether anyone is left to do them.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::task::Waker;

use goalsum_base::Error;
use tokio::sync::SetOnce;

use super::fair_queue::{FairQueue, LaneId};
use super::lane::{Job, Mailbox};
use super::lock;

pub struct Queue<J, R> {
    state: Mutex<State<J, R>>,
    changed: Condvar,
    lanes_opened: AtomicU64,
    /// Why no more work is taken. Set while `state` is locked.
    pub closed: SetOnce<Error>,
}

struct State<J, R> {
    jobs: FairQueue<Job<J, R>>,
    workers: usize,
    /// Notifying is a system call even when nobody waits.
    has_sleepers: bool,
}

impl<J, R> Queue<J, R> {
    pub fn new(workers: usize) -> Self {
        Self {
            state: Mutex::new(State { jobs: FairQueue::default(), workers, has_sleepers: false }),
            changed: Condvar::new(),
            lanes_opened: AtomicU64::new(0),
            closed: SetOnce::new(),
        }
    }

    pub fn open_lane(&self) -> LaneId {
        LaneId(self.lanes_opened.fetch_add(1, Ordering::Relaxed))
    }

    pub fn len(&self) -> usize {
        lock(&self.state).jobs.len()
    }

    /// Adds one or more jobs of a lane. A closed queue fails them.
    pub fn push(&self, from: &Mailbox<R>, jobs: impl IntoIterator<Item = Job<J, R>>) {
        let mut state = lock(&self.state);
        if let Some(reason) = self.closed.get() {
            drop(state);
            return fail(jobs, reason);
        }
        let lane = state.jobs.lane(from.caller.tenant, from.lane);
        lane.extend(jobs.into_iter().map(|job| (job.cost, job)));
        self.wake_workers(state);
    }

    pub fn cancel(&self, from: &Mailbox<R>) {
        // Named, so that the jobs are freed after the lock is.
        let _jobs = lock(&self.state).jobs.cancel(from.caller.tenant, from.lane);
    }

    /// Waits until there is a job, or the queue has closed.
    pub fn wait(&self) {
        let is_idle = |state: &mut State<J, R>| {
            let is_idle = state.jobs.is_empty() && !self.closed.initialized();
            state.has_sleepers |= is_idle;
            is_idle
        };
        let state = self.changed.wait_while(lock(&self.state), is_idle);
        drop(state.unwrap_or_else(PoisonError::into_inner));
    }

    /// Moves jobs in their fair order, until one does not fit.
    pub fn take(&self, into: &mut VecDeque<Job<J, R>>, mut fits: impl FnMut(&Job<J, R>) -> bool) {
        let mut state = lock(&self.state);
        into.extend(std::iter::from_fn(|| state.jobs.pop_if(&mut fits)));
    }

    /// A worker has failed. Its jobs go back to the front of their lanes, unless this was their
    /// second try or it was the last worker.
    pub fn retire(&self, jobs: VecDeque<Job<J, R>>, reason: Error) {
        let mut state = lock(&self.state);
        state.workers -= 1;
        let left = state.workers;
        if left == 0 || self.closed.initialized() {
            drop(state);
            // First, so that a caller who has the error finds the scheduler failed.
            self.close(reason.clone());
            return fail(jobs, &reason);
        }
        let (lost, retried): (Vec<_>, _) =
            jobs.into_iter().partition(|job| job.is_retry || job.is_cancelled());
        for mut job in retried.into_iter().rev() {
            job.is_retry = true;
            state.jobs.lane(job.caller().tenant, job.mailbox.lane).push_front((job.cost, job));
        }
        self.wake_workers(state);
        tracing::error!("{reason}; going on with {left} of the devices");
        fail(lost, &reason);
    }

    /// Fails all waiting jobs and refuses more. The first reason stands.
    pub fn close(&self, reason: Error) {
        let mut state = lock(&self.state);
        let _ = self.closed.set(reason.clone());
        let mut jobs = std::mem::take(&mut state.jobs);
        self.wake_workers(state);
        fail(std::iter::from_fn(|| jobs.pop_if(|_| true)), &reason);
    }

    fn wake_workers(&self, mut state: MutexGuard<'_, State<J, R>>) {
        let has_sleepers = std::mem::take(&mut state.has_sleepers);
        drop(state);
        if has_sleepers {
            self.changed.notify_all();
        }
    }
}

fn fail<J, R>(jobs: impl IntoIterator<Item = Job<J, R>>, reason: &Error) {
    jobs.into_iter().filter_map(|job| job.deliver(Err(reason.clone()))).for_each(Waker::wake);
}
