//! Scores documents once under every alignment, so that any choice of them can be judged.

use std::ops::Range;

use goalsum_base::Result;
use goalsum_core::pipeline::Pipeline;
use goalsum_core::window::{Alignment, join_parts};
use indicatif::{ProgressBar, ProgressStyle};

use crate::corpus::Document;

/// Enough for passages of one short window each to share batches.
const DOCUMENTS_AT_ONCE: usize = 128;

/// `[sentence][column]` scores of documents laid end to end, under each of [`Alignment::ALL`].
pub struct Scores {
    by_alignment: [Vec<f32>; 3],
    /// `[sentence][detail]`, centered.
    details: Vec<f32>,
    /// Of sentences, counted each time that an encoder read them.
    pub tokens: usize,
}

impl Scores {
    /// A row for each of the documents' rows: an independent text has its sentences' greatest.
    pub fn of_documents(pipeline: &Pipeline, documents: &[Document]) -> Result<Self> {
        let texts = Vec::from_iter(documents.iter().map(Document::as_read));
        let sentences_by_row = documents.iter().zip(&texts).flat_map(|(document, text)| {
            vec![if document.is_one_text { text.len() } else { 1 }; document.sentences.len()]
        });
        Self::of_rows(pipeline, &texts, &Vec::from_iter(sentences_by_row))
    }

    /// Scores documents, given as their sentences.
    pub fn new(pipeline: &Pipeline, documents: &[Vec<String>]) -> Result<Self> {
        Self::of_rows(pipeline, documents, &vec![1; documents.iter().map(Vec::len).sum()])
    }

    /// `rows` are how many of the sentences, end to end, make up each row.
    fn of_rows(pipeline: &Pipeline, documents: &[Vec<String>], rows: &[usize]) -> Result<Self> {
        let style = ProgressStyle::with_template("scoring {wide_bar} {pos}/{len} sentences");
        let progress = ProgressBar::new(documents.iter().map(Vec::len).sum::<usize>() as u64)
            .with_style(style.expect("a valid template"));
        let score = |sentences: &Vec<String>| {
            pipeline.score_alignments(sentences).inspect(|_| progress.inc(sentences.len() as u64))
        };
        // Threads of their own: they wait for tokenizing, which runs on rayon's.
        let scored: Result<Vec<Vec<_>>> = std::thread::scope(|scope| {
            let shares = documents.chunks(documents.len().div_ceil(DOCUMENTS_AT_ONCE).max(1));
            let threads: Vec<_> =
                shares.map(|share| scope.spawn(|| share.iter().map(score).collect())).collect();
            threads
                .into_iter()
                .map(|thread| thread.join().expect("scoring does not panic"))
                .collect()
        });
        progress.finish_and_clear();
        let scored = Vec::from_iter(scored?.into_iter().flatten());
        let (labels, outputs) = (pipeline.settings().labels.count(), pipeline.settings().outputs());
        let under = |nth: usize, columns: Range<usize>| {
            let sentences = scored.iter().flat_map(|(all, _)| all[nth].chunks(outputs));
            let cells = Vec::from_iter(sentences.flat_map(|it| &it[columns.clone()]).copied());
            if columns.is_empty() { cells } else { join_parts(&cells, rows, columns.len()) }
        };
        let tokens = scored.iter().map(|(_, totals)| totals.tokens).sum::<usize>();
        let tokens = tokens * pipeline.settings().passes;
        Ok(Self {
            by_alignment: std::array::from_fn(|nth| under(nth, 0..labels)),
            details: under(Alignment::Center as usize, labels..outputs),
            tokens,
        })
    }

    /// Every column under the same alignment.
    pub fn under(&self, alignment: Alignment) -> &[f32] {
        &self.by_alignment[alignment as usize]
    }

    /// Each row's outputs: its labels' scores under their alignments, and then its details'.
    pub fn outputs(&self, alignments: &[Alignment]) -> impl Iterator<Item = Vec<f32>> {
        let (scores, labels) = (self.aligned(alignments), alignments.len());
        let rows = scores.len() / labels;
        let details = self.details.len() / rows.max(1);
        (0..rows).map(move |row| {
            [&scores[row * labels..][..labels], &self.details[row * details..][..details]].concat()
        })
    }

    /// Each column under its own alignment.
    pub fn aligned(&self, alignments: &[Alignment]) -> Vec<f32> {
        let cells = (0..self.by_alignment[0].len()).zip(alignments.iter().cycle());
        cells.map(|(at, &alignment)| self.under(alignment)[at]).collect()
    }
}
