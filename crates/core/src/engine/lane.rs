//! One caller's way onto the device: windows go in, and their scores come out in order.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use goalsum_base::{Error, Result};
use tokio::sync::oneshot;

use super::queue::{Job, Queue};
use super::turns::LaneId;
use super::{Caller, Tokens};

/// Dropping a lane withdraws the windows that have not reached the device.
pub struct Lane {
    queue: Arc<Queue>,
    id: LaneId,
    caller: Caller,
    /// The tokens and the reply of each window whose scores are unread.
    unread: VecDeque<(usize, oneshot::Receiver<Vec<f32>>)>,
    tokens: usize,
    budget: usize,
}

impl Lane {
    pub(super) fn new(queue: Arc<Queue>, caller: Caller, budget: usize) -> Self {
        Self { id: queue.open_lane(), queue, caller, unread: VecDeque::new(), tokens: 0, budget }
    }

    pub fn has_room(&self) -> bool {
        self.tokens < self.budget
    }

    pub fn is_empty(&self) -> bool {
        self.unread.is_empty()
    }

    pub fn submit(&mut self, sentences: Vec<Tokens>) {
        assert!(self.has_room(), "scores are read before more windows are submitted");
        let tokens = sentences.iter().map(|sentence| sentence.len()).sum();
        let (reply, receiver) = oneshot::channel();
        let (caller, queued) = (self.caller.clone(), Instant::now());
        self.queue.push(self.id, Job { sentences, tokens, caller, queued, reply });
        self.unread.push_back((tokens, receiver));
        self.tokens += tokens;
    }

    /// The oldest window's `[sentence][label]` scores, or `None` if every window has been read.
    pub fn poll_scores(&mut self, context: &mut Context) -> Poll<Option<Result<Vec<f32>>>> {
        let Some((tokens, receiver)) = self.unread.front_mut() else { return Poll::Ready(None) };
        let reply = ready!(Pin::new(receiver).poll(context));
        self.tokens -= *tokens;
        self.unread.pop_front();
        Poll::Ready(Some(match reply {
            Ok(scores) if scores.iter().all(|score| score.is_finite()) => Ok(scores),
            // Comparisons would quietly read these as "not selected".
            Ok(_) => Err(Error::model("the model gave a score that is not a number")),
            Err(_) => {
                Err(self.queue.reason_closed().unwrap_or(Error::device("the device has crashed")))
            }
        }))
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        self.queue.cancel(self.id);
    }
}
