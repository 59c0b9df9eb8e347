//! Tables for spreadsheets: a row for every sentence, or for every report.

use std::io::{self, Write};

use goalsum_base::Error;
use goalsum_core::details::Statement;
use goalsum_core::pipeline::Selection;
use goalsum_core::ranking::RankedReport;
use goalsum_document::Language;
use goalsum_train::corpus::{as_text, spreadsheet_writer};

use super::wording::listed;
use super::{Marked, Render, Report};

/// The columns that follow a sentence's scores, where they can hold anything.
#[derive(Clone, Copy)]
pub struct Columns {
    /// Its kind and pages.
    pub places: bool,
    pub targets: bool,
    pub foreign_language: bool,
}

/// A column of scores for each label.
pub struct BySentence {
    table: Table,
    scores: Vec<String>,
    columns: Columns,
}

impl BySentence {
    pub fn new(selection: &Selection, has_bom: bool, columns: Columns) -> Self {
        let scores = selection.labels().names().iter().map(|it| format!("score_{it}")).collect();
        Self { table: Table { header: Some(Vec::new()), has_bom }, scores, columns }
    }
}

impl Render for BySentence {
    fn begin(&mut self, report: &Report) {
        let Some(header) = &mut self.table.header else { return };
        // What a pipe holds is known only now.
        self.columns.places |= report.pages > 0;
        *header = ["document", "index", "text", "goals", "split"].map(String::from).into();
        header.extend_from_slice(&self.scores);
        if self.columns.places {
            header.extend(["kind", "page", "printed_page"].map(String::from));
        }
        header.extend(["counted", "language", "statement"].map(String::from));
        header.extend(self.columns.targets.then(|| "targets".into()));
        header.extend(self.columns.foreign_language.then(|| "foreign_language".into()));
    }

    fn sentences(
        &mut self,
        out: &mut dyn Write,
        report: &Report,
        sentences: Vec<Marked>,
    ) -> io::Result<()> {
        let rows = sentences.iter().map(|Marked { sentence, goals, targets, is_counted }| {
            let goals: Vec<_> = goals.iter().map(ToString::to_string).collect();
            let mut row = vec![
                as_text(&report.name).into_owned(),
                sentence.index.to_string(),
                as_text(&sentence.text).into_owned(),
                goals.join(" "),
                sentence.split.to_string(),
            ];
            row.extend(sentence.scores.iter().map(f32::to_string));
            if self.columns.places {
                let page = sentence.page.as_ref();
                let printed = page.and_then(|page| page.printed.as_deref()).unwrap_or_default();
                let number = page.map(|page| page.number.to_string()).unwrap_or_default();
                row.extend([sentence.kind.name().into(), number, as_text(printed).into_owned()]);
            }
            row.push(is_counted.to_string());
            row.push(sentence.language.map_or("", Language::code).into());
            row.push(sentence.statement.map_or("", Statement::name).into());
            // In brackets, or a spreadsheet would take target 8.10 for the number 8.1.
            row.extend(self.columns.targets.then(|| format!("[{}]", listed(targets))));
            if self.columns.foreign_language {
                row.push(sentence.foreign_language.map_or("", Language::code).into());
            }
            row
        });
        self.table.write(out, rows)
    }

    fn end(&mut self, out: &mut dyn Write, _: &Report, _: RankedReport) -> io::Result<()> {
        self.table.write(out, [])
    }
}

/// A count and a share of sentences for each goal that is wanted.
pub struct ByReport {
    table: Table,
    width: usize,
}

impl ByReport {
    pub fn new(selection: &Selection, has_bom: bool) -> Self {
        let mut header =
            Vec::from(["document", "pages", "sentences", "selected"].map(String::from));
        for figure in ["count", "share"] {
            let names = selection.wanted().map(|column| &selection.labels().names()[column]);
            header.extend(names.map(|name| format!("{figure}_{name}")));
        }
        header.extend(["foreign", "error"].map(String::from));
        Self { width: header.len(), table: Table { header: Some(header), has_bom } }
    }
}

impl Render for ByReport {
    fn end(
        &mut self,
        out: &mut dyn Write,
        report: &Report,
        ranked: RankedReport,
    ) -> io::Result<()> {
        let mut row = vec![
            as_text(&report.name).into_owned(),
            if report.pages > 0 { report.pages_read.to_string() } else { String::new() },
            ranked.sentences.to_string(),
            ranked.selected.to_string(),
        ];
        row.extend(ranked.summaries.iter().map(|it| it.count.to_string()));
        row.extend(ranked.summaries.iter().map(|it| format!("{:.4}", it.share)));
        row.extend([ranked.foreign_sentences.to_string(), String::new()]);
        self.table.write(out, [row])
    }

    /// Its figures are empty, since zeros would say that it covers nothing.
    fn fail(&mut self, out: &mut dyn Write, name: &str, cause: &Error) -> io::Result<()> {
        let mut row = vec![String::new(); self.width];
        row[0] = as_text(name).into_owned();
        row[self.width - 1] = as_text(&cause.to_string()).into_owned();
        self.table.write(out, [row])
    }
}

struct Table {
    /// Until it is written, ahead of the first rows.
    header: Option<Vec<String>>,
    has_bom: bool,
}

impl Table {
    fn write(
        &mut self,
        out: &mut dyn Write,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> io::Result<()> {
        let start = if self.has_bom && self.header.is_some() { "\u{feff}" } else { "" };
        // Through memory, since the library's errors would hide that a pipe has closed.
        let mut writer = spreadsheet_writer(Vec::from(start));
        self.header.take().into_iter().chain(rows).try_for_each(|row| writer.write_record(row))?;
        out.write_all(&writer.into_inner().map_err(|error| error.into_error())?)
    }
}
