//! One caller's way to the workers: jobs go in, and their results come out.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use goalsum_base::Result;

use super::fair_queue::LaneId;
use super::queue::Queue;
use super::{Caller, lock};

/// Dropping a lane cancels its jobs.
pub struct Lane<J, R> {
    queue: Arc<Queue<J, R>>,
    mailbox: Arc<Mailbox<R>>,
    /// In the order of submission.
    unread: VecDeque<Unread<R>>,
    submitted: u64,
    cost: usize,
    budget: usize,
}

struct Unread<R> {
    number: u64,
    cost: usize,
    result: Option<Result<R>>,
}

/// What a lane shares with its jobs, so that a job needs no channel of its own.
pub(super) struct Mailbox<R> {
    pub lane: LaneId,
    pub caller: Caller,
    is_cancelled: AtomicBool,
    delivered: Mutex<Delivered<R>>,
}

struct Delivered<R> {
    results: Vec<(u64, Result<R>)>,
    reader: Option<Waker>,
}

/// Some work, and the way back for its result.
pub struct Job<J, R> {
    pub work: J,
    pub cost: usize,
    pub queued: Instant,
    /// Whether a worker has failed while it held this job.
    pub(super) is_retry: bool,
    pub(super) mailbox: Arc<Mailbox<R>>,
    number: u64,
}

impl<J, R> Job<J, R> {
    pub fn caller(&self) -> &Caller {
        &self.mailbox.caller
    }

    pub fn is_cancelled(&self) -> bool {
        self.mailbox.is_cancelled.load(Ordering::Relaxed)
    }

    /// Returns the lane's reader if it is asleep.
    #[must_use]
    pub(super) fn deliver(self, result: Result<R>) -> Option<Waker> {
        let mut delivered = lock(&self.mailbox.delivered);
        delivered.results.push((self.number, result));
        delivered.reader.take()
    }
}

impl<J, R> Lane<J, R> {
    pub(super) fn new(queue: Arc<Queue<J, R>>, caller: Caller, budget: usize) -> Self {
        let mailbox = Arc::new(Mailbox {
            lane: queue.open_lane(),
            caller,
            is_cancelled: AtomicBool::new(false),
            delivered: Mutex::new(Delivered { results: Vec::new(), reader: None }),
        });
        Self { queue, mailbox, unread: VecDeque::new(), submitted: 0, cost: 0, budget }
    }

    pub fn has_room(&self) -> bool {
        self.cost < self.budget
    }

    pub fn is_empty(&self) -> bool {
        self.unread.is_empty()
    }

    pub fn submit(&mut self, work: J, cost: usize) {
        assert!(self.has_room(), "results are read before more jobs are submitted");
        let job = self.job(work, cost, Instant::now());
        self.queue.push(&self.mailbox, [job]);
    }

    /// Submits what `next` gives while there is room, for one lock and at most one wake-up.
    pub fn fill(&mut self, mut next: impl FnMut() -> Option<(J, usize)>) {
        let (mut jobs, mut now) = (Vec::new(), None);
        while self.has_room()
            && let Some((work, cost)) = next()
        {
            jobs.push(self.job(work, cost, *now.get_or_insert_with(Instant::now)));
        }
        if !jobs.is_empty() {
            self.queue.push(&self.mailbox, jobs);
        }
    }

    /// The oldest job's result, or `None` if every result has been read.
    pub fn poll_next(&mut self, context: &mut Context) -> Poll<Option<Result<R>>> {
        self.poll_among(1, context)
    }

    /// As [`Self::poll_next`], for whichever job is done.
    pub fn poll_any(&mut self, context: &mut Context) -> Poll<Option<Result<R>>> {
        self.poll_among(usize::MAX, context)
    }

    fn poll_among(&mut self, oldest: usize, context: &mut Context) -> Poll<Option<Result<R>>> {
        let done = |unread: &VecDeque<Unread<R>>| {
            unread.iter().take(oldest).position(|it| it.result.is_some())
        };
        if self.unread.is_empty() {
            return Poll::Ready(None);
        }
        let at = done(&self.unread).or_else(|| {
            let mut delivered = lock(&self.mailbox.delivered);
            for (number, result) in delivered.results.drain(..) {
                let at = self.unread.partition_point(|it| it.number < number);
                self.unread[at].result = Some(result);
            }
            let at = done(&self.unread);
            delivered.reader = at.is_none().then(|| context.waker().clone());
            at
        });
        let Some(read) = at.and_then(|at| self.unread.remove(at)) else { return Poll::Pending };
        self.cost -= read.cost;
        Poll::Ready(read.result)
    }

    fn job(&mut self, work: J, cost: usize, queued: Instant) -> Job<J, R> {
        let number = self.submitted;
        self.submitted += 1;
        self.cost += cost;
        self.unread.push_back(Unread { number, cost, result: None });
        Job { work, cost, queued, is_retry: false, mailbox: self.mailbox.clone(), number }
    }
}

impl<J, R> Drop for Lane<J, R> {
    fn drop(&mut self) {
        if !self.is_empty() {
            // First, so that a failed worker does not put jobs back once the queue is cleared.
            self.mailbox.is_cancelled.store(true, Ordering::Relaxed);
            self.queue.cancel(&self.mailbox);
        }
    }
}
