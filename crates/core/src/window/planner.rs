//! Cuts a stream of sentence lengths into windows, holding only the lengths it still needs.

use std::collections::VecDeque;
use std::ops::Range;

use super::Stride;

/// A run of whole sentences that is encoded together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Window {
    pub sentences: Range<usize>,
    /// Where the next window starts, or the document ends. No later window holds an earlier
    /// sentence, so those are final once this one is scored.
    pub next: usize,
}

/// Plans windows as sentences arrive.
#[derive(Clone, Debug)]
pub struct Planner {
    max_tokens: usize,
    stride: Stride,
    /// The next window's first sentence.
    start: usize,
    /// The lengths of the sentences from `start` on.
    lengths: VecDeque<usize>,
    ended: bool,
}

impl Planner {
    pub fn new(max_tokens: usize, stride: Stride) -> Self {
        Self { max_tokens, stride, start: 0, lengths: VecDeque::new(), ended: false }
    }

    /// Adds a sentence of this many tokens, markers included.
    pub fn push(&mut self, tokens: usize) {
        assert!(tokens <= self.max_tokens, "a long sentence is cut into parts before planning");
        self.lengths.push_back(tokens);
    }

    /// Marks the end of the document, which closes the open window.
    pub fn end(&mut self) {
        self.ended = true;
    }

    /// The next window that later sentences cannot change, if there is one yet.
    pub fn pop(&mut self) -> Option<Window> {
        let window = self.peek()?;
        self.lengths.drain(..window.next - self.start);
        self.start = window.next;
        Some(window)
    }

    /// What [`Self::pop`] would give.
    pub fn peek(&self) -> Option<Window> {
        let mut tokens = 0;
        let overflow = self.lengths.iter().position(|length| {
            tokens += length;
            tokens > self.max_tokens
        });
        let (count, step) = match overflow {
            Some(count) => (count, self.stride.step(count)),
            None if self.ended && !self.lengths.is_empty() => {
                (self.lengths.len(), self.lengths.len())
            }
            None => return None,
        };
        Some(Window { sentences: self.start..self.start + count, next: self.start + step })
    }

    /// The sentences that a window still to come will hold.
    pub fn open(&self) -> Range<usize> {
        self.start..self.start + self.lengths.len()
    }
}

/// The windows of a whole document, given each sentence's tokens (at most `max_tokens`).
pub fn plan(lengths: &[usize], max_tokens: usize, stride: Stride) -> Vec<Range<usize>> {
    let mut planner = Planner::new(max_tokens, stride);
    lengths.iter().for_each(|&tokens| planner.push(tokens));
    planner.end();
    std::iter::from_fn(|| planner.pop()).map(|window| window.sentences).collect()
}
