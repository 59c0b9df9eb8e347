//! The flat, unpadded batch of windows that crosses from the host to a device.

use std::ops::Range;

/// Windows laid end to end. Offsets count tokens, start with 0 and end with the total.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    pub ids: Vec<u32>,
    pub positions: Vec<u32>,
    pub segments: Vec<u32>,
    pub window_offsets: Vec<u32>,
    pub sentence_offsets: Vec<u32>,
    /// Each window's tokens whose results will be read. The others are only their context.
    pub wanted: Vec<Range<u32>>,
}

impl Default for Batch {
    fn default() -> Self {
        Self {
            ids: Vec::new(),
            positions: Vec::new(),
            segments: Vec::new(),
            window_offsets: vec![0],
            sentence_offsets: vec![0],
            wanted: Vec::new(),
        }
    }
}

impl Batch {
    /// A sentence is at least its two markers, which bounds the sentences in a token budget.
    pub const MIN_SENTENCE_TOKENS: usize = 2;

    /// Appends a window of sentences, each already `[CLS] pieces [SEP]`.
    pub fn push_window<S: AsRef<[u32]>>(&mut self, sentences: impl IntoIterator<Item = S>) {
        let start = self.tokens();
        for (nth, sentence) in sentences.into_iter().enumerate() {
            self.ids.extend_from_slice(sentence.as_ref());
            self.segments.resize(self.tokens(), nth as u32 % 2);
            self.sentence_offsets.push(self.tokens() as u32);
        }
        self.positions.extend(0..(self.ids.len() - start) as u32);
        self.window_offsets.push(self.tokens() as u32);
        self.wanted.push(start as u32..self.tokens() as u32);
    }

    /// Says that only these of the last window's sentences will have their results read.
    pub fn want_only(&mut self, sentences: Range<usize>) {
        let start = self.window_offsets[self.windows() - 1];
        let own = &self.sentence_offsets[self.sentence_offsets.partition_point(|&at| at < start)..];
        *self.wanted.last_mut().expect("there is a window") =
            own[sentences.start]..own[sentences.end];
    }

    /// Empties the batch and keeps its memory.
    pub fn clear(&mut self) {
        self.ids.clear();
        self.positions.clear();
        self.segments.clear();
        self.window_offsets.truncate(1);
        self.sentence_offsets.truncate(1);
        self.wanted.clear();
    }

    pub fn tokens(&self) -> usize {
        self.ids.len()
    }

    pub fn windows(&self) -> usize {
        self.window_offsets.len() - 1
    }

    pub fn sentences(&self) -> usize {
        self.sentence_offsets.len() - 1
    }

    /// [`Self::window_offsets`], counted in sentences.
    pub fn window_sentence_offsets(&self) -> impl Iterator<Item = u32> {
        let sentences_before = |token| self.sentence_offsets.partition_point(|start| start < token);
        self.window_offsets.iter().map(move |token| sentences_before(token) as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_and_segments_restart_with_each_window() {
        let mut batch = Batch::default();
        batch.push_window([&[1, 7, 2][..], &[1, 2], &[1, 2]]);
        batch.push_window([&[1, 2][..], &[1, 8, 2]]);
        assert_eq!(batch.positions, [0, 1, 2, 3, 4, 5, 6, 0, 1, 2, 3, 4]);
        assert_eq!(batch.segments, [0, 0, 0, 1, 1, 0, 0, 0, 0, 1, 1, 1]);
        assert_eq!(batch.window_offsets, [0, 7, 12]);
        assert_eq!(batch.sentence_offsets, [0, 3, 5, 7, 9, 12]);
        assert!(batch.window_sentence_offsets().eq([0, 3, 5]));
        batch.want_only(1..2);
        assert_eq!(batch.wanted, [0..7, 9..12]);
    }
}
