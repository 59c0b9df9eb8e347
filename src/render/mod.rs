//! Scored sentences as people and programs read them. May import `pipeline` and `corpus`.

mod csv;
mod jsonl;
mod text;

use std::io::{self, Write};

use crate::pipeline::{ScoredSentence, Selection};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Each goal's selected sentences
    Text,
    /// An object for every sentence, selected or not
    Jsonl,
    /// A row for every sentence, selected or not
    Csv,
}

impl Format {
    pub fn renderer(self, selection: Selection) -> Box<dyn Render> {
        match self {
            Self::Text => Box::new(text::Text::new(selection)),
            Self::Jsonl => Box::new(jsonl::Jsonl(selection)),
            Self::Csv => Box::new(csv::Csv(selection)),
        }
    }
}

/// Writes documents one after another, each as its sentences are scored.
pub trait Render {
    /// Comes once, before the first document.
    fn header(&mut self, _out: &mut dyn Write) -> io::Result<()> {
        Ok(())
    }

    /// Starts a document. The one before may have failed, and then it never ended.
    fn begin(&mut self) {}

    fn sentences(
        &mut self,
        out: &mut dyn Write,
        document: &str,
        sentences: &[ScoredSentence],
    ) -> io::Result<()>;

    fn end(&mut self, _out: &mut dyn Write, _document: &str) -> io::Result<()> {
        Ok(())
    }
}
