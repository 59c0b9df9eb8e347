//! Each goal's coverage and best passages, for a terminal.

use std::io::{self, Write};
use std::str::FromStr;

use anstyle::{AnsiColor, Style};
use goalsum_base::printable;
use goalsum_core::ranking::{Passage, RankedReport, RankedSummary};

use super::wording::{cite, counted, coverage, foreign_note, listed, quote, title};
use super::{Render, Report};

/// Where a passage's words start, after its score.
const INDENT: usize = "  0.00  ".len();

/// How many of a goal's passages are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passages {
    /// The best first, each at a quotation's length.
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
    passages: Passages,
    /// Whether the labels are queries, whose silence is an answer too.
    is_for_queries: bool,
    styles: Styles,
    columns: usize,
    is_first: bool,
    has_left_out: bool,
}

impl Text {
    /// The summaries must have been ranked for as many `passages`.
    pub fn new(passages: Passages, is_for_queries: bool, terminal: Terminal) -> Self {
        Self {
            passages,
            is_for_queries,
            styles: if terminal.has_colour { COLOURED } else { Styles::default() },
            columns: terminal.columns.unwrap_or(usize::MAX),
            is_first: true,
            has_left_out: false,
        }
    }

    fn summary(&mut self, out: &mut dyn Write, mut summary: RankedSummary) -> io::Result<()> {
        let Styles { goal, aside, .. } = self.styles;
        let figures = match summary.count {
            0 if self.is_for_queries => "no match".into(),
            0 => return Ok(()),
            _ => coverage(&summary),
        };
        let has_passages = self.passages != Passages::Best(0);
        let gap = if has_passages { "\n" } else { "" };
        writeln!(out, "{gap}{goal}{}{goal:#} ({figures})", printable(&title(&summary)))?;
        if self.passages == Passages::All {
            summary.passages.sort_by_key(|passage| passage.index);
        }
        summary.passages.iter().try_for_each(|passage| self.passage(out, passage))?;
        if has_passages && summary.more_passages > 0 {
            self.has_left_out = true;
            let more = counted(summary.more_passages, "more passage");
            writeln!(out, "{:INDENT$}{aside}and {more}{aside:#}", "")?;
        }
        Ok(())
    }

    fn passage(&self, out: &mut dyn Write, passage: &Passage) -> io::Result<()> {
        let Styles { score, aside, .. } = self.styles;
        let words = match self.passages {
            Passages::Best(_) => printable(&quote(passage)),
            Passages::All => printable(&passage.text),
        };
        let pages = cite(passage).map(|pages| format!("({})", printable(&pages)));
        let targets = Some(&passage.targets).filter(|it| !it.is_empty());
        let targets = targets.map(|targets| format!("[{}]", listed(targets)));
        let asides = pages.iter().chain(&targets).map(|it| (it.as_str(), aside));
        write!(out, "  {score}{:.2}{score:#} ", passage.score)?;
        let mut used = INDENT - 1;
        for (word, style) in words.split(' ').map(|word| (word, Style::new())).chain(asides) {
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
    fn end(
        &mut self,
        out: &mut dyn Write,
        report: &Report,
        ranked: RankedReport,
    ) -> io::Result<()> {
        let RankedReport { selected, sentences, .. } = ranked;
        if sentences == 0 {
            return Ok(());
        }
        if !std::mem::take(&mut self.is_first) {
            writeln!(out)?;
        }
        let (name, style) = (printable(&report.name), self.styles.document);
        writeln!(out, "{style}{name}{style:#}: {selected} of {sentences} sentences selected")?;
        if let Some(note) = foreign_note(&ranked) {
            writeln!(out, "{0}{note}{0:#}", self.styles.aside)?;
        }
        ranked.summaries.into_iter().try_for_each(|summary| self.summary(out, summary))
    }

    fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let aside = self.styles.aside;
        match self.has_left_out {
            true => writeln!(out, "\n{aside}--passages all shows every passage.{aside:#}"),
            false => Ok(()),
        }
    }
}
