//! Picks, for each sentence and goal, one score out of the windows that hold the sentence.

use std::collections::VecDeque;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Window;

/// Where in its window a goal prefers a sentence to stand.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum Alignment {
    /// In the middle, with context on both sides.
    #[default]
    Center,
    /// At the start, with what follows as context.
    Top,
    /// At the end, with what precedes as context.
    Bottom,
}

impl Alignment {
    /// In the order of their discriminants.
    pub const ALL: [Self; 3] = [Self::Center, Self::Top, Self::Bottom];

    pub fn name(self) -> &'static str {
        match self {
            Self::Center => "center",
            Self::Top => "top",
            Self::Bottom => "bottom",
        }
    }

    /// How far a sentence stands from the preferred place.
    fn distance(self, sentence: usize, window: &Range<usize>) -> usize {
        match self {
            Self::Center => (2 * sentence).abs_diff(window.start + window.end - 1),
            Self::Top => sentence - window.start,
            Self::Bottom => window.end - 1 - sentence,
        }
    }
}

/// Merges windows as they are scored, holding only sentences that a later window may improve.
#[derive(Clone, Debug)]
pub struct Merger {
    /// The columns, in runs of one alignment.
    runs: Vec<(Alignment, Range<usize>)>,
    columns: usize,
    /// Those that some column has.
    alignments: Vec<Alignment>,
    /// For each held sentence, its least distance so far under each alignment.
    distances: VecDeque<[usize; 3]>,
    /// The held sentences' best scores so far, `[sentence][column]`.
    scores: Vec<f32>,
}

impl Merger {
    /// There is one alignment for each column.
    pub fn new(alignments: &[Alignment]) -> Self {
        let mut columns = 0;
        let run = |run: &[Alignment]| {
            columns += run.len();
            (run[0], columns - run.len()..columns)
        };
        Self {
            runs: alignments.chunk_by(Alignment::eq).map(run).collect(),
            columns,
            alignments: Alignment::ALL.into_iter().filter(|it| alignments.contains(it)).collect(),
            distances: VecDeque::new(),
            scores: Vec::new(),
        }
    }

    /// The places in a window whose scores may be kept: from the first to the last at which neither
    /// of its neighbours is better for every column. Either neighbour may be empty, if unknown.
    pub fn wanted(&self, [before, own, after]: [&Range<usize>; 3]) -> Range<usize> {
        let may_keep = |at: usize, alignment: &Alignment| {
            let distance = |window| alignment.distance(at, window);
            !(before.contains(&at) && distance(before) <= distance(own)
                || after.contains(&at) && distance(after) < distance(own))
        };
        let is_wanted = |at| self.alignments.iter().any(|alignment| may_keep(at, alignment));
        let first = own.clone().position(is_wanted);
        first.zip(own.clone().rposition(is_wanted)).map_or(0..0, |(first, last)| first..last + 1)
    }

    /// Takes the next window's scores and yields the final ones, of the sentences from its start
    /// to the next window's. Both are `[sentence][column]`.
    pub fn push(&mut self, window: &Window, scores: &[f32]) -> std::vec::Drain<'_, f32> {
        let Window { sentences, next } = window;
        let columns = self.columns;
        assert_eq!(scores.len(), sentences.len() * columns, "one row for each sentence");
        // What is held starts where this window does, and windows never end earlier than before.
        self.distances.resize(sentences.len(), [usize::MAX; 3]);
        self.scores.resize(scores.len(), 0.0);

        let rows = self.scores.chunks_exact_mut(columns).zip(scores.chunks_exact(columns));
        for ((sentence, least), (best, new)) in sentences.clone().zip(&mut self.distances).zip(rows)
        {
            let distances = Alignment::ALL.map(|alignment| alignment.distance(sentence, sentences));
            for &(alignment, ref run) in &self.runs {
                // Strictly less, so that a tie goes to the earlier window.
                if distances[alignment as usize] < least[alignment as usize] {
                    best[run.clone()].copy_from_slice(&new[run.clone()]);
                }
            }
            *least = std::array::from_fn(|nth| least[nth].min(distances[nth]));
        }

        let finished = next - sentences.start;
        self.distances.drain(..finished);
        self.scores.drain(..finished * columns)
    }

    #[cfg(test)]
    pub(super) fn held(&self) -> usize {
        self.distances.len()
    }
}

/// Merges a whole document: `[window][sentence][column]` scores, laid end to end, become
/// `[sentence][column]`. There is one alignment for each column.
#[cfg(any(test, feature = "testing"))]
pub fn merge(windows: &[Range<usize>], mut scores: &[f32], alignments: &[Alignment]) -> Vec<f32> {
    let mut merger = Merger::new(alignments);
    let mut merged = Vec::new();
    for (nth, sentences) in windows.iter().enumerate() {
        let next = windows.get(nth + 1).map_or(sentences.end, |next| next.start);
        let (rows, rest) = scores.split_at(sentences.len() * alignments.len());
        merged.extend(merger.push(&Window { sentences: sentences.clone(), next }, rows));
        scores = rest;
    }
    merged
}

/// Folds a part's scores into those of the sentence it was cut from.
pub fn keep_maximum(sentence: &mut [f32], part: &[f32]) {
    sentence.iter_mut().zip(part).for_each(|(best, score)| *best = best.max(*score));
}

/// Turns `[part][column]` scores into `[sentence][column]`, given each sentence's number of parts.
pub fn join_parts(scores: &[f32], parts: &[usize], columns: usize) -> Vec<f32> {
    let mut rows = scores.chunks_exact(columns);
    let mut joined = vec![f32::NEG_INFINITY; parts.len() * columns];
    for (sentence, &count) in joined.chunks_exact_mut(columns).zip(parts) {
        rows.by_ref().take(count).for_each(|part| keep_maximum(sentence, part));
    }
    joined
}
