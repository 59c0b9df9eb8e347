//! The flags that say what is written, and the renderer that they stand for.

use std::io::stdout;
use std::path::{Path, PathBuf};

use clap::builder::BoolishValueParser;
use goalsum_base::{Error, Result};
use goalsum_core::pipeline::Selection;

use super::Output;
use crate::render::{
    ByReport, BySentence, Columns, Html, Jsonl, Passages, Printable, Render, Terminal, Text,
};

const USUAL_PASSAGES: Passages = Passages::Best(3);
/// Longer lines are hard to read, however wide the terminal.
const MOST_COLUMNS: usize = 110;

#[derive(clap::Args)]
pub struct FormatArgs {
    /// What to write
    #[arg(long, env = "GOALSUM_FORMAT", default_value = "text")]
    format: Format,
    /// Write to this file and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Text: how many of each goal's best passages to show, or all of them whole [default: 3]
    #[arg(long, env = "GOALSUM_PASSAGES", value_name = "N|all")]
    pub passages: Option<Passages>,
    /// CSV: what a row stands for
    #[arg(long, env = "GOALSUM_BY", default_value = "sentence", value_name = "ROW")]
    by: Row,
    /// CSV: start standard output too with the byte order mark that a file gets for Excel
    #[arg(long, env = "GOALSUM_BOM", value_parser = BoolishValueParser::new())]
    bom: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// Each goal's share of the sentences, and its best passages
    Text,
    /// An object for every sentence, selected or not
    Jsonl,
    /// A table for spreadsheets
    Csv,
    /// One self-contained page of charts and passages
    Html,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Row {
    /// Every sentence, selected or not, with its scores
    Sentence,
    /// Every report, with each goal's count and share of sentences
    Report,
}

impl FormatArgs {
    /// `None` for standard output.
    pub fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != "-")
    }

    pub fn check(&self) -> Result<()> {
        if self.by == Row::Report && self.format != Format::Csv {
            return Err(Error::usage("--by report makes a table; add --format csv"));
        }
        let ending = self.file().and_then(|file| file.extension()?.to_str());
        if let (Format::Text, Some(ending @ ("jsonl" | "csv" | "html"))) = (self.format, ending) {
            tracing::warn!("writing plain text to a .{ending} file; add --format {ending}");
        }
        Ok(())
    }

    /// `is_short` is whether the summaries have been cut down already.
    pub fn renderer(
        &self,
        selection: Selection,
        columns: Columns,
        is_short: bool,
        output: &Output,
    ) -> Box<dyn Render> {
        let has_bom = self.bom || output.file().is_some();
        let renderer: Box<dyn Render> = match (self.format, self.by) {
            (Format::Text, _) => {
                let usual = if is_short { Passages::All } else { USUAL_PASSAGES };
                let passages = self.passages.unwrap_or(usual);
                return Box::new(Text::new(selection, passages, self.terminal()));
            }
            (Format::Jsonl, _) => Box::new(Jsonl),
            (Format::Csv, Row::Sentence) => Box::new(BySentence::new(&selection, has_bom, columns)),
            (Format::Csv, Row::Report) => Box::new(ByReport::new(selection, has_bom)),
            (Format::Html, _) => {
                let folder = output.file().and_then(Path::parent);
                let folder = folder.and_then(|folder| folder.canonicalize().ok());
                Box::new(Html::new(selection, folder))
            }
        };
        if output.is_terminal() { Box::new(Printable(renderer)) } else { renderer }
    }

    fn terminal(&self) -> Terminal {
        if self.file().is_some() {
            return Terminal::default();
        }
        let width = terminal_size::terminal_size_of(stdout()).map(|(width, _)| width.0);
        Terminal {
            has_colour: anstream::AutoStream::choice(&stdout()) != anstream::ColorChoice::Never,
            columns: width.map(|width| usize::from(width).min(MOST_COLUMNS)),
        }
    }
}
