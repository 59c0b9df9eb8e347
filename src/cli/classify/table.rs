//! A CSV or JSONL file, as its columns and one row after another.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use goalsum_base::{Error, Result};
use goalsum_train::corpus::{self, column, lines, not_csv};
use serde_json::{Map, Value};

/// As many as a spreadsheet has.
const MAX_COLUMNS: usize = 16_384;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// The table's own columns, and the results beside them
    Csv,
    /// An object for every row
    Jsonl,
}

impl Format {
    pub fn named(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "csv" => Some(Self::Csv),
            "jsonl" | "ndjson" => Some(Self::Jsonl),
            _ => None,
        }
    }
}

pub fn is_workbook(path: &Path) -> bool {
    let endings = ["xlsx", "xls", "ods"];
    path.extension().is_some_and(|own| endings.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

pub struct Source {
    pub path: PathBuf,
    /// The one that holds the texts.
    pub column: String,
    /// What is to be written, if that need not be the table's own.
    pub format: Option<Format>,
}

pub struct Table {
    /// What is to be written.
    pub format: Format,
    /// Those that its rows have cells for.
    pub columns: Vec<String>,
    /// Unknown for a pipe.
    pub rows: Option<u64>,
}

pub struct Row {
    pub text: String,
    /// The last may be left off. There are none unless CSV is written.
    pub cells: Vec<String>,
}

impl Row {
    pub fn bytes(&self) -> usize {
        self.cells.iter().chain([&self.text]).map(|cell| size_of::<String>() + cell.len()).sum()
    }
}

type Lines = Box<dyn Iterator<Item = Result<String>>>;

impl Source {
    /// A file is read through first, so that a fault in its last row does not cost hours of work.
    pub fn open(&self) -> Result<(Table, impl Iterator<Item = Result<Row>>)> {
        let name = if self.path == *"-" { "standard input".as_ref() } else { self.path.as_path() };
        let named = move |error: Error| error.within(name.display());
        let open = || {
            let (mut reader, mut rows) = (Reader::open(self)?, None);
            if self.path != *"-" && self.path.is_file() {
                rows = Some(reader.try_fold(0, |count, row| row.map(|_| count + 1))?);
                let surveyed = std::mem::replace(&mut reader, Reader::open(self)?);
                reader.take_columns_of(surveyed);
            }
            let table = Table { format: reader.format, columns: reader.settle_columns()?, rows };
            Ok((table, reader.map(move |row| row.map_err(named))))
        };
        open().map_err(named)
    }

    fn lines(&self) -> Result<Lines> {
        let file: Box<dyn Read> = match self.path == *"-" {
            true => Box::new(io::stdin()),
            false => Box::new(File::open(&self.path).map_err(Error::input)?),
        };
        Ok(Box::new(lines(file)))
    }

    fn lacks_column(&self, place: &str) -> String {
        format!("{place} {:?} column; --column names another", self.column)
    }
}

struct Reader<'a> {
    source: &'a Source,
    format: Format,
    rows: Rows,
}

enum Rows {
    /// With the column of the texts.
    Csv(Box<corpus::Rows<'static>>, usize),
    Jsonl(Objects),
}

/// The columns of JSONL are its objects' fields, in the order in which they first come.
struct Objects {
    lines: Lines,
    count: u64,
    columns: HashMap<String, usize>,
    /// Whether the header has been written.
    is_settled: bool,
    /// The row that was read for its columns.
    first: Option<Row>,
}

impl<'a> Reader<'a> {
    fn open(source: &'a Source) -> Result<Self> {
        let (mut lines, mut blank, mut first) = (source.lines()?, 0, None);
        while first.is_none()
            && let Some(line) = lines.next().transpose().map_err(not_csv)?
        {
            first = Some(line).filter(|line| !line.trim().is_empty());
            blank += usize::from(first.is_none());
        }
        let start = first.as_deref().map(str::trim);
        if start.is_some_and(|it| it == "[" || it == "{" || it.starts_with("[{")) {
            return Err(Error::input("this is JSON; write an object a line, as jq -c '.[]' does"));
        }
        let is_jsonl = start.is_none_or(|start| start.starts_with('{'))
            || Format::named(&source.path) == Some(Format::Jsonl);
        let head = std::iter::repeat_n(String::new(), blank).chain(first);
        let lines = Box::new(head.map(Ok).chain(lines));
        if is_jsonl {
            let (count, columns, is_settled, first) = Default::default();
            let rows = Rows::Jsonl(Objects { lines, count, columns, is_settled, first });
            return Ok(Self { source, format: source.format.unwrap_or(Format::Jsonl), rows });
        }
        let rows = corpus::Rows::open(lines, |row| row.has(&source.column))?;
        let rows =
            rows.ok_or_else(|| Error::input(source.lacks_column("found no header with a")))?;
        // Titles may stand above a header. Under a full row, it is data that has the column's name.
        if rows.widest_above >= rows.header.len().max(2) {
            return Err(Error::input(source.lacks_column("the first full row has no")));
        }
        let text = column(&rows.header, &[&source.column])?.expect("the header was found by it");
        let rows = Rows::Csv(Box::new(rows), text);
        Ok(Self { source, format: source.format.unwrap_or(Format::Csv), rows })
    }

    fn take_columns_of(&mut self, surveyed: Self) {
        if let (Rows::Jsonl(objects), Rows::Jsonl(surveyed)) = (&mut self.rows, surveyed.rows) {
            objects.columns = surveyed.columns;
        }
    }

    fn settle_columns(&mut self) -> Result<Vec<String>> {
        match &mut self.rows {
            Rows::Csv(rows, _) => Ok(rows.header.clone()),
            Rows::Jsonl(objects) => {
                objects.first = objects.next(self.source, self.format).transpose()?;
                objects.is_settled = true;
                let mut columns = Vec::from_iter(objects.columns.clone());
                columns.sort_by_key(|&(_, at)| at);
                Ok(columns.into_iter().map(|(name, _)| name).collect())
            }
        }
    }
}

impl Iterator for Reader<'_> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        match &mut self.rows {
            Rows::Jsonl(objects) => objects.next(self.source, self.format),
            Rows::Csv(rows, text) => {
                let kept = if self.format == Format::Csv { rows.header.len() } else { 0 };
                Some(rows.next()?.map(|row| Row {
                    text: row.text(*text).into(),
                    cells: (0..kept).map(|at| row.untrimmed(at).into()).collect(),
                }))
            }
        }
    }
}

impl Objects {
    fn next(&mut self, source: &Source, format: Format) -> Option<Result<Row>> {
        if let Some(first) = self.first.take() {
            return Some(Ok(first));
        }
        let is_row = |line: &Result<String>| {
            self.count += 1;
            !line.as_ref().is_ok_and(|line| line.trim().is_empty())
        };
        Some(self.lines.find(is_row)?.and_then(|line| {
            let row = self.parse(&line, source, format);
            row.map_err(|error| error.within(format_args!("line {}", self.count)))
        }))
    }

    fn parse(&mut self, line: &str, source: &Source, format: Format) -> Result<Row> {
        let object: Map<String, Value> = serde_json::from_str(line).map_err(|cause| {
            Error::input(format_args!("this is not a JSON object, near byte {}", cause.column()))
        })?;
        let at = column(&Vec::from_iter(object.keys()), &[&source.column])?;
        let text = match at.and_then(|at| object.values().nth(at)) {
            None => return Err(Error::input(source.lacks_column("there is no"))),
            Some(Value::Array(_) | Value::Object(_)) => {
                return Err(Error::input(format_args!("{:?} is not a string", source.column)));
            }
            Some(text) => cell(text.clone()).trim().into(),
        };
        let mut cells = Vec::new();
        for (name, value) in object.into_iter().filter(|_| format == Format::Csv) {
            let at = self.column(name)?;
            cells.resize(cells.len().max(at + 1), String::new());
            cells[at] = cell(value);
        }
        Ok(Row { text, cells })
    }

    fn column(&mut self, name: String) -> Result<usize> {
        match (self.columns.get(&name), self.columns.len()) {
            (Some(&at), _) => Ok(at),
            (None, _) if self.is_settled => Err(Error::input(format_args!(
                "the first row has no {name:?}; give a file and not a pipe, or use --format jsonl"
            ))),
            (None, MAX_COLUMNS) => Err(Error::limit(format_args!(
                "CSV has at most {MAX_COLUMNS} columns; use --format jsonl"
            ))),
            (None, count) => Ok(*self.columns.entry(name).or_insert(count)),
        }
    }
}

fn cell(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    }
}
