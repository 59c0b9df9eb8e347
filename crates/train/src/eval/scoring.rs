//! Scores documents once under every alignment, so that any choice of them can be judged.

use goalsum_base::Result;
use goalsum_core::pipeline::Pipeline;
use goalsum_core::window::Alignment;
use indicatif::{ProgressBar, ProgressStyle};

/// Enough for passages of one short window each to share batches.
const DOCUMENTS_AT_ONCE: usize = 32;

/// `[sentence][column]` scores of documents laid end to end, under each of [`Alignment::ALL`].
pub struct Scores {
    by_alignment: [Vec<f32>; 3],
    /// Of sentences, counted each time that an encoder read them.
    pub tokens: usize,
}

impl Scores {
    /// Scores documents, given as their sentences.
    pub fn new(pipeline: &Pipeline, documents: &[Vec<String>]) -> Result<Self> {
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
        let scored = scored?.concat();
        let under = |nth: usize| scored.iter().flat_map(|(all, _)| &all[nth]).copied().collect();
        let tokens = scored.iter().map(|(_, totals)| totals.tokens).sum::<usize>();
        let tokens = tokens * pipeline.settings().passes;
        Ok(Self { by_alignment: std::array::from_fn(under), tokens })
    }

    /// Every column under the same alignment.
    pub fn under(&self, alignment: Alignment) -> &[f32] {
        &self.by_alignment[alignment as usize]
    }

    /// Each column under its own alignment.
    pub fn aligned(&self, alignments: &[Alignment]) -> Vec<f32> {
        let cells = (0..self.by_alignment[0].len()).zip(alignments.iter().cycle());
        cells.map(|(at, &alignment)| self.under(alignment)[at]).collect()
    }
}
