//! The flags that say what is written, and the renderer that they stand for.

use std::io::{IsTerminal, stdout};
use std::path::{Path, PathBuf};

use clap::builder::BoolishValueParser;
use goalsum_base::{Error, Result};
use goalsum_core::pipeline::Selection;
use goalsum_core::ranking::RankOptions;

use super::Output;
use super::focus::FocusArgs;
use crate::render::{
    ByReport, BySentence, Columns, Form, Jsonl, Passages, Printable, Render, Terminal, Text, Whole,
};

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
    /// Text, JSON and XLSX: how many of each goal's best passages to give, or all [default: 3]
    #[arg(long, env = "GOALSUM_PASSAGES", value_name = "N|all")]
    passages: Option<Passages>,
    /// Name the targets, such as 6.1, of selected sentences and passages
    #[arg(long, env = "GOALSUM_TARGETS", value_parser = BoolishValueParser::new())]
    pub targets: bool,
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
    /// The ranked summaries, by document and goal
    Json,
    /// The same summaries as an Excel workbook
    Xlsx,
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
        if self.format == Format::Xlsx && self.file().is_none() && stdout().is_terminal() {
            return Err(Error::usage("a workbook is not for a terminal; add -o FILE.xlsx"));
        }
        let ending = self.file().and_then(|file| file.extension()?.to_str());
        if let (Format::Text, Some(ending @ ("jsonl" | "csv" | "html" | "json" | "xlsx"))) =
            (self.format, ending)
        {
            tracing::warn!("writing plain text to a .{ending} file; add --format {ending}");
        }
        Ok(())
    }

    /// Whether every sentence is written, and no summary.
    pub fn lists_sentences(&self) -> bool {
        matches!((self.format, self.by), (Format::Jsonl, _) | (Format::Csv, Row::Sentence))
    }

    /// `None` if nothing needs ranking, so that no sentence is held.
    pub fn ranking(&self, focus: &FocusArgs) -> Option<RankOptions> {
        let top = match (self.format, self.passages(focus)) {
            _ if self.lists_sentences() => Some(focus.limit()?),
            (Format::Csv, _) => Some(0),
            (Format::Html, _) => focus.limit(),
            (_, Passages::Best(count)) => Some(count.min(focus.top().unwrap_or(count))),
            (_, Passages::All) => focus.top(),
        };
        Some(RankOptions { top, targets: self.targets, for_page: self.format == Format::Html })
    }

    fn passages(&self, focus: &FocusArgs) -> Passages {
        self.passages.unwrap_or(Passages::Best(focus.limit().unwrap_or(RankOptions::USUAL_TOP)))
    }

    pub fn renderer(
        &self,
        selection: &Selection,
        columns: Columns,
        focus: &FocusArgs,
        output: &Output,
    ) -> Box<dyn Render> {
        let has_bom = self.bom || output.file().is_some();
        let renderer: Box<dyn Render> = match (self.format, self.by) {
            (Format::Text, _) => {
                let is_for_queries = !focus.queries().is_empty();
                return Box::new(Text::new(self.passages(focus), is_for_queries, self.terminal()));
            }
            (Format::Jsonl, _) => Box::new(Jsonl { has_targets: self.targets }),
            (Format::Csv, Row::Sentence) => Box::new(BySentence::new(selection, has_bom, columns)),
            (Format::Csv, Row::Report) => Box::new(ByReport::new(selection, has_bom)),
            (Format::Json, _) => Box::new(Whole::new(Form::Json)),
            (Format::Xlsx, _) => Box::new(Whole::new(Form::Workbook)),
            (Format::Html, _) => {
                let folder = output.file().and_then(Path::parent);
                Box::new(Whole::new(Form::Page(folder.and_then(|it| it.canonicalize().ok()))))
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
