//! Each goal's coverage and best passages, for a terminal.

use std::io::{self, Write};
use std::str::FromStr;

use anstyle::{AnsiColor, Style};
use goalsum_base::printable;
use goalsum_core::pipeline::Selection;

use super::coverage::{Coverage, Passage, counted, title};
use super::{Marked, Render, Report};

/// How much of a passage is shown, unless all are.
pub(super) const QUOTE_BYTES: usize = 400;
/// Where a passage's words start, after its score.
const INDENT: usize = "  0.00  ".len();

/// How many of a goal's passages are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passages {
    /// The best first, each shortened.
    Best(usize),
    /// Whole, and in the document's order.
    All,
}

impl FromStr for Passages {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "all" => Ok(Self::All),
            _ => text.parse().map(Self::Best).map_err(|_| "give a number, or all"),
        }
    }
}

/// What the output can show. The default suits a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terminal {
    pub has_colour: bool,
    pub columns: Option<usize>,
}

#[derive(Default)]
struct Styles {
    document: Style,
    goal: Style,
    score: Style,
    aside: Style,
}

const COLOURED: Styles = Styles {
    document: Style::new().bold().underline(),
    goal: AnsiColor::Cyan.on_default().bold(),
    score: AnsiColor::Green.on_default(),
    aside: Style::new().dimmed(),
};

pub struct Text {
    selection: Selection,
    passages: Passages,
    styles: Styles,
    columns: usize,
    coverage: Coverage,
    is_first: bool,
    has_left_out: bool,
}

impl Text {
    pub fn new(selection: Selection, passages: Passages, terminal: Terminal) -> Self {
        Self {
            selection,
            passages,
            styles: if terminal.has_colour { COLOURED } else { Styles::default() },
            columns: terminal.columns.unwrap_or(usize::MAX),
            coverage: Coverage::default(),
            is_first: true,
            has_left_out: false,
        }
    }

    /// Returns whether passages were left out.
    fn goal(&self, out: &mut dyn Write, column: usize) -> io::Result<bool> {
        let (labels, Styles { goal, aside, .. }) = (self.selection.labels(), &self.styles);
        let (passages, most, bytes) = match self.passages {
            Passages::Best(n) => (self.coverage.best_passages(labels, column), n, QUOTE_BYTES),
            Passages::All => (self.coverage.passages(labels, column), usize::MAX, usize::MAX),
        };
        if self.coverage.count(labels.goal(column)) == 0 {
            return Ok(false);
        }
        let gap = if most > 0 { "\n" } else { "" };
        let title = printable(&title(labels, column));
        let figures = self.coverage.describe(labels.goal(column));
        writeln!(out, "{gap}{goal}{title}{goal:#} ({figures})")?;
        passages.iter().take(most).try_for_each(|passage| self.passage(out, passage, bytes))?;
        let left_out = if most > 0 { passages.len().saturating_sub(most) } else { 0 };
        if left_out > 0 {
            let more = counted(left_out, "more passage");
            writeln!(out, "{:INDENT$}{aside}and {more}{aside:#}", "")?;
        }
        Ok(left_out > 0)
    }

    fn passage(&self, out: &mut dyn Write, passage: &Passage, bytes: usize) -> io::Result<()> {
        let Styles { score, aside, .. } = self.styles;
        let (words, pages) = passage.quote(bytes);
        let (words, pages) = (printable(&words), pages.map(|it| format!("({})", printable(&it))));
        let words = words.split(' ').map(|word| (word, Style::new()));
        write!(out, "  {score}{:.2}{score:#} ", passage.score)?;
        let mut used = INDENT - 1;
        for (word, style) in words.chain(pages.as_deref().map(|pages| (pages, aside))) {
            let width = 1 + word.chars().count();
            if used >= INDENT && used + width > self.columns {
                write!(out, "\n{:1$}", "", INDENT - 1)?;
                used = INDENT - 1;
            }
            write!(out, " {style}{word}{style:#}")?;
            used += width;
        }
        writeln!(out)
    }
}

impl Render for Text {
    fn begin(&mut self, _: &Report) {
        self.coverage = Coverage::default();
    }

    fn sentences(&mut self, _: &mut dyn Write, _: &Report, all: Vec<Marked>) -> io::Result<()> {
        self.coverage.add(all);
        Ok(())
    }

    fn end(&mut self, out: &mut dyn Write, report: &Report) -> io::Result<()> {
        let (selected, sentences) = (self.coverage.selected.len(), self.coverage.sentences);
        if sentences == 0 {
            return Ok(());
        }
        if !std::mem::take(&mut self.is_first) {
            writeln!(out)?;
        }
        let (name, style) = (printable(&report.name), self.styles.document);
        writeln!(out, "{style}{name}{style:#}: {selected} of {sentences} sentences selected")?;
        if let Some(note) = self.coverage.foreign_note() {
            writeln!(out, "{0}{note}{0:#}", self.styles.aside)?;
        }
        for column in self.selection.wanted() {
            self.has_left_out |= self.goal(out, column)?;
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let aside = self.styles.aside;
        match self.has_left_out {
            true => writeln!(out, "\n{aside}--passages all shows every passage.{aside:#}"),
            false => Ok(()),
        }
    }
}
