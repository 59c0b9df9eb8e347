//! Finds sentences in text that arrives in pieces.
//!
//! Each decision is made on a view whose bounds depend on the text alone, and waits until that
//! view is complete. So the sentences are the same however the text was cut, the work is linear,
//! and a stray quotation mark cannot erase boundaries far from it.

use std::collections::VecDeque;

use goalsum_base::Result;

use super::boundaries::{is_blank, line_end, paragraph_end, sentence_ends};
use super::wrapping::unwrap_lines;
use super::{Sentence, check_length};

/// A view settles this many bytes, and shows up to as many on either side of them.
const STEP: usize = 1 << 10;
/// Prose that runs this far without a boundary is cut.
pub(super) const FORCED_CUT: usize = 64 << 10;

/// What ends a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Splitting {
    /// Punctuation, a list item, or a blank line.
    Prose,
    /// The end of a line.
    Lines,
}

/// Takes text and gives sentences, holding only the text that is not yet split.
#[derive(Clone, Debug)]
pub struct Splitter {
    splitting: Splitting,
    text: String,
    /// Where `text` starts in the document.
    offset: usize,
    /// Where the open sentence starts in `text`.
    start: usize,
    /// How many bytes of the open sentence are known to hold no boundary.
    settled: usize,
    found: VecDeque<Sentence>,
    ended: bool,
}

impl Splitter {
    /// A splitter for the text from byte `offset` of a document on.
    pub fn new(splitting: Splitting, offset: usize) -> Self {
        let (text, found) = Default::default();
        Self { splitting, text, offset, start: 0, settled: 0, found, ended: false }
    }

    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
    }

    /// Marks the end of the document, which closes the open sentence.
    pub fn end(&mut self) {
        self.ended = true;
    }

    /// The next sentence that later text cannot change, if there is one yet.
    pub fn pop(&mut self) -> Result<Option<Sentence>> {
        while self.found.is_empty() {
            self.skip_blanks();
            let ends = match self.splitting {
                _ if self.open().is_empty() => None,
                Splitting::Prose => self.settle_prose(sentence_ends),
                Splitting::Lines => self.settle_line()?.map(|end| vec![end]),
            };
            let Some(ends) = ends else {
                self.forget_split_text();
                break;
            };
            let base = self.start;
            ends.into_iter().for_each(|end| self.close(base + end));
        }
        Ok(self.found.pop_front())
    }

    fn open(&self) -> &str {
        &self.text[self.start..]
    }

    fn forget_split_text(&mut self) {
        self.text.drain(..self.start);
        self.text.shrink_to(2 * self.text.len() + FORCED_CUT);
        self.offset += std::mem::take(&mut self.start);
    }

    fn skip_blanks(&mut self) {
        self.start = self.text.len() - self.open().trim_start_matches(is_blank).len();
    }

    /// The sentence ends that the next view settles, or `None` until that view is complete.
    pub(super) fn settle_prose(&mut self, find_ends: fn(&str) -> Vec<usize>) -> Option<Vec<usize>> {
        let (open, settled) = (self.open(), self.settled);
        let from = open.floor_char_boundary(settled.saturating_sub(STEP));
        let to = open.floor_char_boundary(settled + 2 * STEP);
        let (to, limit) = match paragraph_end(&open[from..to]) {
            Some(end) => (from + end, None),
            None if open.len() > settled + 2 * STEP => (to, Some(settled + STEP)),
            None if self.ended => (to, None),
            None => return None,
        };
        let mut ends = find_ends(&open[from..to]);
        ends.iter_mut().for_each(|end| *end += from);
        ends.retain(|&end| end > settled && limit.is_none_or(|limit| end <= limit));
        match limit {
            None => ends.push(to),
            Some(FORCED_CUT) if ends.is_empty() => {
                let longest = &open[..open.floor_char_boundary(FORCED_CUT)];
                let between_words = longest.rfind(is_blank).filter(|&at| at > FORCED_CUT / 2);
                ends.push(between_words.unwrap_or(longest.len()));
            }
            Some(limit) => self.settled = limit,
        }
        Some(ends)
    }

    fn settle_line(&mut self) -> Result<Option<usize>> {
        let open = self.open();
        let end = line_end(&open[self.settled..]).map(|at| self.settled + at);
        check_length(&open[..end.unwrap_or(open.len())])?;
        let end = end.or(self.ended.then_some(open.len()));
        self.settled = open.len();
        Ok(end)
    }

    /// Ends the open sentence at this byte of `text`.
    fn close(&mut self, end: usize) {
        let rest = self.text[self.start..end].trim_start_matches(is_blank);
        let (start, words) = (self.offset + end - rest.len(), rest.trim_end_matches(is_blank));
        if !words.is_empty() {
            let (span, anchor) = (start..start + words.len(), self.found.is_empty());
            self.found.push_back(Sentence { text: unwrap_lines(words), span, anchor });
        }
        (self.start, self.settled) = (end, 0);
    }
}
