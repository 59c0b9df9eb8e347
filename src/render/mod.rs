//! Scored sentences as people and programs read them. May import `pipeline` and `corpus`.

mod coverage;
mod csv;
mod html;
mod jsonl;
mod printable;
mod text;

use std::io::{self, Write};
use std::path::PathBuf;

pub use csv::{ByReport, BySentence, Columns};
pub use html::Html;
pub use jsonl::Jsonl;
pub use printable::Printable;
pub use text::{Passages, Terminal, Text};

use goalsum_base::Error;
use goalsum_core::labels::Goal;
use goalsum_core::pipeline::{ScoredSentence, Selection};

/// What is known of a document before its sentences are scored.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Its path as it was given, or `-`.
    pub name: String,
    /// Its full path, if it is a file that can be opened again.
    pub file: Option<PathBuf>,
    /// The pages of a PDF, and otherwise 0.
    pub pages: u32,
    /// Those of them that were asked for.
    pub pages_read: u32,
    pub warnings: Vec<String>,
    pub left_out: Vec<goalsum_document::LeftOut>,
}

/// A sentence and the goals that it is selected for. No renderer selects for itself.
#[derive(Clone, Debug)]
pub struct Marked {
    pub sentence: ScoredSentence,
    /// Every count and share is of these.
    pub goals: Vec<Goal>,
    /// Those in whose summaries it stands: all, unless they are cut to their best sentences.
    pub shown: Vec<Goal>,
}

impl Marked {
    pub fn new(sentence: ScoredSentence, selection: &Selection) -> Self {
        let goals: Vec<_> = selection.goals(&sentence).collect();
        Self { shown: goals.clone(), goals, sentence }
    }
}

/// Writes documents one after another, each as its sentences are scored.
pub trait Render {
    /// Starts a document.
    fn begin(&mut self, _report: &Report) {}

    fn sentences(
        &mut self,
        out: &mut dyn Write,
        report: &Report,
        sentences: Vec<Marked>,
    ) -> io::Result<()>;

    fn end(&mut self, _out: &mut dyn Write, _report: &Report) -> io::Result<()> {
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
