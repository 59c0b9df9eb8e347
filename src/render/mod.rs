//! Scored sentences as people and programs read them. May import `pipeline` and `corpus`.

mod coverage;
mod csv;
mod html;
mod jsonl;
mod text;

use std::io::{self, Write};
use std::path::PathBuf;

pub use csv::{ByReport, BySentence};
pub use html::Html;
pub use jsonl::Jsonl;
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
    pub warnings: Vec<String>,
}

/// A sentence and the goals that it is selected for. No renderer selects for itself.
#[derive(Clone, Debug)]
pub struct Marked {
    pub sentence: ScoredSentence,
    pub goals: Vec<Goal>,
}

impl Marked {
    pub fn new(sentence: ScoredSentence, selection: &Selection) -> Self {
        Self { goals: selection.goals(&sentence).collect(), sentence }
    }
}

/// Writes documents one after another, each as its sentences are scored.
///
/// Nothing is written before there is a result, so that a run that fails replaces no file.
pub trait Render {
    /// Starts a document. The one before may have failed, and then it never ended.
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

    /// Comes last, if any document has ended, with the failures of the others.
    fn finish(&mut self, _out: &mut dyn Write, _failures: &[Error]) -> io::Result<()> {
        Ok(())
    }
}
