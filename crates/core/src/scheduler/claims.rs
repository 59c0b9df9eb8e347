//! The jobs that one worker has taken. They are kept here and not in the worker, so that they
//! outlive its failure.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;

use goalsum_base::{Error, Result};

use super::Job;
use super::queue::Queue;

pub struct Claims<J, R> {
    queue: Arc<Queue<J, R>>,
    jobs: VecDeque<Job<J, R>>,
    /// Woken after the step, so that a reader finds all of a batch's results at once.
    readers: Vec<Waker>,
}

impl<J, R> Claims<J, R> {
    pub(super) fn new(queue: Arc<Queue<J, R>>) -> Self {
        Self { queue, jobs: VecDeque::new(), readers: Vec::new() }
    }

    /// The oldest first.
    pub fn jobs(&self) -> &VecDeque<Job<J, R>> {
        &self.jobs
    }

    /// Claims waiting jobs in their fair order until one does not fit, and says how many.
    pub fn take_while(&mut self, fits: impl FnMut(&Job<J, R>) -> bool) -> usize {
        let before = self.jobs.len();
        self.queue.take(&mut self.jobs, fits);
        self.jobs.len() - before
    }

    /// Claims the next job if it fits.
    pub fn take_if(&mut self, fits: impl FnOnce(&J) -> bool) -> Option<&mut J> {
        let mut fits = Some(fits);
        let taken = self.take_while(|job| fits.take().is_some_and(|fits| fits(&job.work)));
        self.jobs.back_mut().filter(|_| taken == 1).map(|job| &mut job.work)
    }

    /// Ends the job at this place in [`Self::jobs`].
    pub fn finish(&mut self, at: usize, result: Result<R>) {
        self.readers.extend(self.jobs.remove(at).expect("it is claimed").deliver(result));
    }

    /// Gives up a job whose lane has gone, if there is one.
    pub fn pop_cancelled(&mut self) -> Option<J> {
        let at = self.jobs.iter().position(Job::is_cancelled)?;
        self.jobs.remove(at).map(|job| job.work)
    }

    /// Waits for something to do, and says `false` if the queue has closed.
    pub(super) fn wait(&mut self) -> bool {
        self.readers.drain(..).for_each(Waker::wake);
        if self.jobs.is_empty() {
            self.queue.wait();
        }
        !self.queue.closed.initialized()
    }

    /// The worker has failed, or else the queue has closed.
    pub(super) fn retire(self, failure: Option<Error>) {
        self.readers.into_iter().for_each(Waker::wake);
        let reason = failure.or_else(|| self.queue.closed.get().cloned());
        self.queue.retire(self.jobs, reason.expect("a worker ends for a reason"));
    }
}
