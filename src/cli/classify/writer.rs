//! Rows with their results, as JSONL or as CSV for spreadsheets.

use std::borrow::Cow;
use std::io::{self, Write};

use goalsum_base::printable;
use goalsum_train::corpus::{BYTE_ORDER_MARK, as_text, spreadsheet_writer};
use serde::Serialize;

use super::classifier::Classifier;
use super::table::{Format, Row, Table};
use super::{Args, Output};
use crate::service::proto::Classification;

pub struct Writer {
    format: Format,
    /// CSV's, until it is written ahead of the first rows.
    header: Option<Vec<String>>,
    own_columns: usize,
    has_bom: bool,
    has_targets: bool,
    has_foreign_language: bool,
    is_terminal: bool,
    index: u64,
}

#[derive(Serialize)]
struct Record<'a> {
    index: u64,
    text: &'a str,
    scores: &'a [f32],
    goals: &'a [u32],
    language: Option<&'a str>,
    statement: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    targets: Option<&'a [String]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    foreign_language: Option<&'a str>,
}

impl Writer {
    pub fn new(args: &Args, table: Table, classifier: &Classifier, output: &Output) -> Self {
        let has_foreign_language = !classifier.languages.is_any();
        let mut ours = vec!["goals".to_owned()];
        ours.extend(args.targets.then(|| "targets".into()));
        ours.extend(["language", "statement"].map(String::from));
        ours.extend(classifier.labels().names().iter().map(|name| format!("score_{name}")));
        ours.extend(has_foreign_language.then(|| "foreign_language".into()));
        // A table may have labels of its own, or an earlier run's results.
        let is_taken = |name: &String| table.columns.iter().any(|it| it.eq_ignore_ascii_case(name));
        for name in &mut ours {
            while is_taken(name) {
                name.insert_str(0, "goalsum_");
            }
        }
        let own = table.columns.iter().map(|name| as_text(name).into_owned());
        Self {
            format: table.format,
            header: Some(own.chain(ours).collect()),
            own_columns: table.columns.len(),
            has_bom: args.bom || output.file().is_some(),
            has_targets: args.targets,
            has_foreign_language,
            is_terminal: output.is_terminal(),
            index: 0,
        }
    }

    pub fn write<'a>(
        &mut self,
        out: &mut dyn Write,
        rows: impl IntoIterator<Item = (&'a Row, &'a Classification)>,
    ) -> io::Result<()> {
        // Through memory, since the libraries' errors would hide that a pipe has closed.
        let mut bytes = Vec::new();
        match self.format {
            Format::Jsonl => rows.into_iter().try_for_each(|it| self.line(&mut bytes, it))?,
            Format::Csv => {
                if self.has_bom && self.header.is_some() {
                    bytes.extend(BYTE_ORDER_MARK);
                }
                let mut writer = spreadsheet_writer(&mut bytes);
                let header = self.header.take().into_iter();
                let mut records = header.chain(rows.into_iter().map(|it| self.cells(it)));
                records.try_for_each(|record| writer.write_record(record))?;
                writer.flush()?;
            }
        }
        if !self.is_terminal {
            return out.write_all(&bytes);
        }
        let text = String::from_utf8_lossy(&bytes);
        text.lines().try_for_each(|line| writeln!(out, "{}", printable(line)))
    }

    fn line(
        &mut self,
        out: &mut Vec<u8>,
        (row, result): (&Row, &Classification),
    ) -> io::Result<()> {
        fn given(text: &str) -> Option<&str> {
            Some(text).filter(|text| !text.is_empty())
        }
        let record = Record {
            index: self.index,
            text: &row.text,
            scores: &result.scores,
            goals: &result.goals,
            language: given(&result.language),
            statement: given(&result.statement),
            targets: self.has_targets.then_some(&result.targets[..]),
            foreign_language: given(&result.foreign_language),
        };
        self.index += 1;
        serde_json::to_writer(&mut *out, &record)?;
        writeln!(out)
    }

    fn cells(&self, (row, result): (&Row, &Classification)) -> Vec<String> {
        let mut cells = Vec::from_iter(row.cells.iter().map(|cell| own_cell(cell).into_owned()));
        cells.resize(self.own_columns, String::new());
        cells.push(Vec::from_iter(result.goals.iter().map(u32::to_string)).join(" "));
        // In brackets, or a spreadsheet would take target 8.10 for the number 8.1.
        cells.extend(self.has_targets.then(|| format!("[{}]", result.targets.join(", "))));
        cells.extend([result.language.clone(), result.statement.clone()]);
        cells.extend(result.scores.iter().map(f32::to_string));
        cells.extend(self.has_foreign_language.then(|| result.foreign_language.clone()));
        cells
    }
}

/// As it was, unless a spreadsheet would run it. A signed number stays a number, and what an
/// apostrophe guards already gets no second one.
fn own_cell(cell: &str) -> Cow<'_, str> {
    let is_number = |digits: &str| {
        digits.trim_end_matches(['%', ' ']).parse::<f64>().is_ok_and(f64::is_finite)
            || digits.chars().all(|it| it.is_ascii_digit() || ".,%".contains(it))
    };
    let is_safe = cell.starts_with('\'') || cell.strip_prefix(['+', '-']).is_some_and(is_number);
    if is_safe { cell.into() } else { as_text(cell) }
}
