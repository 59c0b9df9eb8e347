//! One document's open windows: tokenized sentences in, windows out, and their scores back into
//! sentences. Pure bookkeeping. The planner and the merger count parts; callers count sentences.

use std::collections::VecDeque;
use std::ops::Range;

use serde::Serialize;

use super::source::Sentence;
use super::tokenizing::Prepared;
use super::{ScoredSentence, Settings};
use crate::engine::{self, Tokens};
use crate::window::{Alignment, Merger, Planner, Window, keep_maximum};

/// Enough ordinary sentences for a GPU's batches in flight.
const MAX_OWED_BYTES: usize = 2 << 20;

/// Where a document can be taken up again, to give the same scores as if it had never stopped.
///
/// The first sentence still owed may keep a score from any window that holds it. So the point
/// leads back to the first such window, and from there to where splitting can start anew.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resume {
    /// The first sentence to be sent again.
    pub index: usize,
    /// Where that sentence starts, in raw text.
    pub byte_offset: usize,
    /// The parts from there to the first window.
    pub skip: usize,
    /// The first sentence still owed.
    pub next_index: usize,
}

/// The work done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Totals {
    pub sentences: usize,
    pub windows: usize,
    /// Counted once for each window that they are in.
    pub tokens: usize,
}

#[derive(Clone)]
pub struct Windows {
    planner: Planner,
    /// What a part counts as at least: a whole window, for a model that reads each alone.
    least_tokens: usize,
    merger: Merger,
    /// With the details.
    labels: usize,
    /// A multiple of `labels`, when a label is merged under several alignments.
    columns: usize,
    /// The next sentence to arrive.
    index: usize,
    /// The way back to the next part to arrive.
    way_back: Resume,
    /// Parts that a resumed document has still to pass over.
    to_skip: usize,
    /// The parts that a window still to come will hold, each with the way back to it.
    open: VecDeque<(Tokens, Resume)>,
    /// The latest window's parts.
    latest: Range<usize>,
    /// Windows whose scores are awaited.
    awaited: VecDeque<Window>,
    /// The end of each window that may hold a sentence still owed, and the way back to its start.
    recent: VecDeque<(usize, Resume)>,
    /// Sentences without final scores, each with the number of the part after its last.
    owed: VecDeque<(ScoredSentence, usize)>,
    owed_bytes: usize,
    parts_merged: usize,
    next_index: usize,
    totals: Totals,
}

impl Windows {
    pub fn new(settings: &Settings, alignments: &[Alignment], from: Resume) -> Self {
        Self {
            planner: Planner::new(settings.max_tokens, settings.stride),
            least_tokens: if settings.has_context { 0 } else { settings.max_tokens },
            merger: Merger::new(alignments),
            labels: settings.outputs(),
            columns: alignments.len(),
            index: from.index,
            way_back: Resume { skip: 0, ..from },
            to_skip: from.skip,
            open: VecDeque::new(),
            latest: 0..0,
            awaited: VecDeque::new(),
            recent: VecDeque::new(),
            owed: VecDeque::new(),
            owed_bytes: 0,
            parts_merged: 0,
            next_index: from.next_index,
            totals: Totals::default(),
        }
    }

    pub fn push(&mut self, Prepared { sentence, parts, foreign_language }: Prepared) {
        let Sentence { unit, span, anchor } = sentence;
        let (index, split) = (self.index, parts.len() > 1);
        self.index += 1;
        if anchor {
            let byte_offset = span.as_ref().map_or(0, |span| span.start);
            self.way_back = Resume { index, byte_offset, ..Resume::default() };
        }
        let skipped = self.to_skip.min(parts.len());
        self.to_skip -= skipped;
        self.way_back.skip += skipped;
        let is_owed = skipped < parts.len();
        for part in parts.into_iter().skip(skipped) {
            self.planner.push(part.len().max(self.least_tokens));
            self.open.push_back((part.into(), self.way_back));
            self.way_back.skip += 1;
        }
        if is_owed {
            let sentence = ScoredSentence {
                span,
                split,
                foreign_language,
                ..ScoredSentence::new(index, unit, Vec::new())
            };
            self.owed_bytes += bytes_of(&sentence);
            self.owed.push_back((sentence, self.planner.open().end));
        }
    }

    /// Whether the sentences that await scores take their share of memory. Tokens do not bound
    /// that: a megabyte can be one token, and an empty sentence is two.
    pub fn is_full(&self) -> bool {
        self.owed_bytes >= MAX_OWED_BYTES
    }

    pub fn end(&mut self) {
        self.planner.end();
    }

    /// The next window to score, if one is complete.
    pub fn pop(&mut self) -> Option<engine::Window> {
        let window = self.planner.pop()?;
        let before = std::mem::replace(&mut self.latest, window.sentences.clone());
        // Nothing waits for the next window: without it, more scores are worked out than are kept.
        let after = self.planner.peek().map_or(0..0, |after| after.sentences);
        let wanted = self.merger.wanted([&before, &window.sentences, &after]);
        let parts = self.open.range(..window.sentences.len());
        let parts: Vec<Tokens> = parts.map(|(tokens, _)| tokens.clone()).collect();
        self.recent.push_back((window.sentences.end, self.open[0].1));
        self.open.drain(..window.next - window.sentences.start);
        self.awaited.push_back(window);
        self.totals.windows += 1;
        self.totals.tokens += parts.iter().map(|part| part.len()).sum::<usize>();
        Some(engine::Window { sentences: parts, wanted })
    }

    /// Takes the oldest window's `[part][label]` scores, and adds what they make final to `done`.
    pub fn merge(&mut self, mut scores: Vec<f32>, done: &mut Vec<ScoredSentence>) {
        if self.columns > self.labels {
            let rows = scores.chunks_exact(self.labels);
            scores = rows.flat_map(|row| row.repeat(self.columns / self.labels)).collect();
        }
        let window = self.awaited.pop_front().expect("scores answer a window");
        for row in self.merger.push(&window, &scores).as_slice().chunks_exact(self.columns) {
            let (sentence, _) = &mut self.owed[0];
            sentence.scores.resize(self.columns, f32::NEG_INFINITY);
            keep_maximum(&mut sentence.scores, row);
            self.parts_merged += 1;
            let Some((sentence, end)) =
                self.owed.pop_front_if(|(_, end)| *end == self.parts_merged)
            else {
                continue;
            };
            self.owed_bytes -= bytes_of(&sentence);
            while self.recent.len() > 1 && self.recent[0].0 <= end {
                self.recent.pop_front();
            }
            if sentence.index >= self.next_index {
                self.next_index = sentence.index + 1;
                self.totals.sentences += 1;
                done.push(sentence);
            }
        }
    }

    /// The point after the sentences that are final. It is valid once a window has been merged.
    pub fn resume(&self) -> Resume {
        Resume { next_index: self.next_index, ..self.recent[0].1 }
    }

    pub fn totals(&self) -> Totals {
        self.totals
    }
}

/// It has no scores until they are final.
fn bytes_of(sentence: &ScoredSentence) -> usize {
    size_of::<ScoredSentence>() + sentence.text.len()
}
