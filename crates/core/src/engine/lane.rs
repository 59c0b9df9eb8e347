//! One document's way onto the devices: windows go in, and their scores come out in order.

use std::task::{Context, Poll};

use goalsum_base::Result;

use super::{Scores, Window};
use crate::scheduler;

/// Dropping a lane withdraws the windows that have not reached a device.
pub struct Lane(pub(super) scheduler::Lane<Window, Scores>);

impl Lane {
    pub fn has_room(&self) -> bool {
        self.0.has_room()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn submit(&mut self, window: impl Into<Window>) {
        let (window, tokens) = with_tokens(window.into());
        self.0.submit(window, tokens);
    }

    /// Submits what `next` gives while there is room, for less than one by one would cost.
    pub fn fill<W: Into<Window>>(&mut self, mut next: impl FnMut() -> Option<W>) {
        self.0.fill(|| next().map(|window| with_tokens(window.into())));
    }

    /// The oldest window's scores, or `None` if every window has been read.
    pub fn poll_scores(&mut self, context: &mut Context) -> Poll<Option<Result<Scores>>> {
        self.0.poll_next(context)
    }
}

fn with_tokens(window: Window) -> (Window, usize) {
    let tokens = window.sentences.iter().map(|sentence| sentence.len()).sum();
    (window, tokens)
}
