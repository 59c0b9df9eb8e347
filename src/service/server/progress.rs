//! What the service counts of a document, beside the pipeline's own totals.

use std::time::{Duration, Instant};

use goalsum_core::pipeline::{ScoredSentence, Totals};

use super::proto;

pub struct Progress {
    started: Instant,
    to_first_score: Option<Duration>,
    foreign_sentences: usize,
}

impl Progress {
    /// The document's first message has come.
    pub fn start() -> Self {
        Self { started: Instant::now(), to_first_score: None, foreign_sentences: 0 }
    }

    /// These have their final scores.
    pub fn add(&mut self, sentences: &[ScoredSentence]) {
        self.to_first_score.get_or_insert_with(|| self.started.elapsed());
        self.foreign_sentences +=
            sentences.iter().filter(|it| it.foreign_language.is_some()).count();
    }

    pub fn finish(self, Totals { sentences, windows, tokens }: Totals) -> proto::Totals {
        let seconds = self.started.elapsed().as_secs_f64();
        tracing::debug!(sentences, windows, tokens, seconds, "done");
        proto::Totals {
            sentences: sentences as u64,
            windows: windows as u64,
            tokens: tokens as u64,
            seconds,
            seconds_to_first_score: self.to_first_score.unwrap_or_default().as_secs_f64(),
            foreign_sentences: self.foreign_sentences as u64,
        }
    }
}
