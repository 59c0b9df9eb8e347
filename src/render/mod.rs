//! Scored sentences and ranked summaries as people and programs read them. May import `pipeline`,
//! `ranking` and `corpus`.

mod csv;
mod html;
mod jsonl;
mod printable;
mod text;
mod whole;
mod wording;
mod xlsx;

use std::io::{self, Write};
use std::path::PathBuf;

pub use csv::{ByReport, BySentence, Columns};
pub use html::page;
pub use jsonl::Jsonl;
pub use printable::Printable;
pub use text::{Passages, Terminal, Text};
pub use whole::{Form, Whole};
pub use xlsx::{workbook, workbook_bytes};

use goalsum_base::Error;
use goalsum_core::details::Target;
use goalsum_core::labels::Goal;
use goalsum_core::pipeline::{ScoredSentence, Selection};
use goalsum_core::ranking::{RankedReport, counts};

/// What is known of a document before its sentences are scored.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Its path as it was given, or `-`.
    pub name: String,
    /// Its full path, if it is a file that can be opened again.
    pub file: Option<PathBuf>,
    /// Only a PDF can be opened at a page.
    pub is_pdf: bool,
    pub title: Option<String>,
    pub year: Option<u16>,
    /// The pages of a PDF, and otherwise 0.
    pub pages: u32,
    /// Those of them that were asked for.
    pub pages_read: u32,
    pub warnings: Vec<String>,
    pub left_out: Vec<goalsum_document::LeftOut>,
}

/// A sentence and what it is selected for. No renderer selects for itself.
#[derive(Clone, Debug)]
pub struct Marked {
    pub sentence: ScoredSentence,
    pub goals: Vec<Goal>,
    pub targets: Vec<Target>,
    /// Whether it counts in coverage.
    pub is_counted: bool,
}

impl Marked {
    pub fn new(sentence: ScoredSentence, selection: &Selection) -> Self {
        let (goals, targets) = (selection.goals(&sentence).collect(), selection.targets(&sentence));
        Self { goals, targets, is_counted: counts(&sentence), sentence }
    }

    /// With only the goals for which a passage of `ranked` was chosen.
    pub fn cut_to(mut self, ranked: &RankedReport) -> Self {
        let is_chosen = |goal: &Goal| {
            let own = ranked.summaries.iter().filter(|summary| summary.goal == *goal);
            // A selected sentence may be quoted as another's lead-in.
            let mut passages = own.flat_map(|it| &it.passages);
            passages.any(|it| (it.index..=it.last_index).contains(&self.sentence.index))
        };
        self.goals.retain(is_chosen);
        self.targets.retain(|target| self.goals.contains(&target.goal()));
        self
    }
}

/// Writes documents one after another: either their sentences, or their summaries.
pub trait Render {
    /// Starts a document.
    fn begin(&mut self, _report: &Report) {}

    fn sentences(&mut self, _out: &mut dyn Write, _: &Report, _: Vec<Marked>) -> io::Result<()> {
        Ok(())
    }

    /// The summaries are empty for a format that only lists sentences.
    fn end(&mut self, _out: &mut dyn Write, _: &Report, _: RankedReport) -> io::Result<()> {
        Ok(())
    }

    /// In place of `end`, for a document that may or may not have begun.
    fn fail(&mut self, _out: &mut dyn Write, _name: &str, _cause: &Error) -> io::Result<()> {
        Ok(())
    }

    /// Comes last, if any document has ended.
    fn finish(&mut self, _out: &mut dyn Write) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_sentence_keeps_its_goal_anywhere_in_a_passage() {
        let passage = json!({
            "text": "", "score": 1.0, "index": 1, "last_index": 2, "targets": [], "has_figure": false
        });
        let summary = json!({
            "goal": Goal(6), "title": "", "count": 4, "share": 1.0, "passages": [passage],
            "more_passages": 2
        });
        let summaries = vec![serde_json::from_value(summary).unwrap()];
        let ranked = RankedReport { summaries, ..RankedReport::default() };
        let goals_kept = |index: usize| {
            let sentence = ScoredSentence::new(index, String::from("It fell.").into(), vec![1.0]);
            let (goals, targets) = (vec![Goal(6)], Vec::new());
            Marked { sentence, goals, targets, is_counted: true }.cut_to(&ranked).goals.len()
        };
        assert_eq!([0, 1, 2, 3].map(goals_kept), [0, 1, 1, 0]);
    }
}
