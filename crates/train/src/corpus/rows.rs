//! A CSV file as people save it, as a header and one row after another. Knows nothing of labels.

use std::cmp::Reverse;
use std::fmt::Display;
use std::io::{self, Read};

use goalsum_base::{Error, ErrorKind, Result};

use super::lines::{MAX_ROW_BYTES, too_long};

/// For a table of one column, in whose cells a spreadsheet quotes only its own separator. UTF-8
/// never has this byte.
const NO_SEPARATOR: u8 = 0xff;
const SEPARATORS: [u8; 5] = [NO_SEPARATOR, b',', b';', b'\t', b'|'];
/// How many lines of titles and notes may stand above the header, and how many with the empty ones.
const HEADER_SEARCH_LINES: usize = 50;
const HEAD_LINES: usize = 10_000;

/// A row, whose last cells may have been left off because they are empty.
pub struct Row {
    line: u64,
    pub(super) cells: csv::StringRecord,
}

impl Row {
    /// Trimmed.
    pub fn cell(&self, column: usize) -> &str {
        self.untrimmed(column).trim()
    }

    pub fn untrimmed(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default()
    }

    /// A cell of prose, as it was before [`as_text`](super::as_text).
    pub fn text(&self, column: usize) -> &str {
        super::sheet::unguarded(self.cell(column))
    }

    /// Whether a cell is this name, in any letter case.
    pub fn has(&self, name: &str) -> bool {
        (0..self.cells.len()).any(|at| plain(self.text(at)) == plain(name))
    }

    /// What its cells hold together.
    pub fn bytes(&self) -> usize {
        self.cells.as_slice().len()
    }

    pub fn error(&self, message: impl Display) -> Error {
        Error::input(message).within(format_args!("line {}", self.line))
    }

    pub(super) fn misfit(&self, header: &[String]) -> Error {
        self.error(format_args!(
            "the header has {} cells and this row {}; check its quotes and separators",
            named(header),
            self.cells.len()
        ))
    }
}

/// The rows under a header, without the empty ones. Stop at the first error.
pub struct Rows<'a> {
    pub header: Vec<String>,
    /// The most cells that any row above the header fills.
    pub widest_above: usize,
    separator: u8,
    reader: csv::Reader<Feed<'a>>,
}

impl<'a> Rows<'a> {
    /// The header is the first row that `is_header` takes, and the separator the one that makes it
    /// so. `None` if there is no such row.
    pub fn open(
        mut lines: impl Iterator<Item = Result<String>> + 'a,
        is_header: impl Fn(&Row) -> bool,
    ) -> Result<Option<Self>> {
        let (mut head, mut tries) = (Vec::new(), 0);
        while tries < HEADER_SEARCH_LINES
            && head.len() < HEAD_LINES
            && let Some(line) = lines.next().transpose().map_err(not_csv)?
        {
            let has_words = line.contains(char::is_alphanumeric);
            head.push(Ok(line));
            if !has_words {
                continue;
            }
            tries += 1;
            let fit = |&separator: &u8| {
                let header = Rows::over(head.iter().cloned(), separator).skip_to(&is_header)?;
                Some((header.line, Reverse(header.cells.len()), Reverse(separator)))
            };
            if let Some((.., Reverse(separator))) = SEPARATORS.iter().filter_map(fit).min() {
                let mut rows = Self::over(head.into_iter().chain(lines), separator);
                let header = rows.skip_to(&is_header).expect("it was found in these lines");
                rows.header = (0..header.cells.len()).map(|at| header.text(at).into()).collect();
                return Ok(Some(rows));
            }
        }
        Ok(None)
    }

    fn over(lines: impl Iterator<Item = Result<String>> + 'a, separator: u8) -> Self {
        let (written, given, count, failure) = Default::default();
        let feed = Feed { lines: Box::new(lines), written, given, count, failure };
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(separator).has_headers(false).flexible(true);
        Self { header: Vec::new(), widest_above: 0, separator, reader: builder.from_reader(feed) }
    }

    fn skip_to(&mut self, is_header: impl Fn(&Row) -> bool) -> Option<Row> {
        loop {
            let row = self.read().ok()??;
            if is_header(&row) && self.is_well_quoted(&row) {
                return Some(row);
            }
            let filled = row.cells.iter().filter(|cell| !cell.trim().is_empty());
            self.widest_above = self.widest_above.max(filled.count());
        }
    }

    fn read(&mut self) -> Result<Option<Row>> {
        let mut cells = csv::StringRecord::new();
        self.reader.get_mut().forget();
        let is_read = self.reader.read_record(&mut cells);
        let feed = self.reader.get_mut();
        let is_read =
            is_read.map_err(|cause| feed.failure.take().unwrap_or(Error::input(cause)))?;
        Ok(is_read.then(|| Row { line: feed.first_line(), cells }))
    }

    /// The library ends a quote wherever it can, so a stray one would swallow the rows after it.
    fn is_well_quoted(&self, row: &Row) -> bool {
        let mut written = self.reader.get_ref().written.as_str();
        row.cells.iter().filter(|cell| cell.contains('\n')).all(|cell| {
            let quoted = format!("\"{}\"", cell.replace('"', "\"\""));
            written.split_once(&quoted).map(|(_, rest)| written = rest).is_some()
        })
    }

    /// A row that is too wide has a stray separator, and one that swallows the next a stray quote.
    fn checked(&self, row: Row) -> Result<Row> {
        let swallows_rows =
            |cell: &str| cell.contains('\n') && cell.as_bytes().contains(&self.separator);
        if row.cells.len() < named(&self.header) && row.cells.iter().any(swallows_rows)
            || (self.header.len()..row.cells.len()).any(|at| !row.cell(at).is_empty())
        {
            Err(row.misfit(&self.header))
        } else if !self.is_well_quoted(&row) {
            Err(row.error("a quote is left open; within a cell, write it twice"))
        } else {
            Ok(row)
        }
    }
}

impl Iterator for Rows<'_> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        loop {
            let row = self.read().transpose()?;
            let is_empty = |row: &Row| match self.separator {
                // There, `""` is how programs tell an empty text from a blank line.
                NO_SEPARATOR => self.reader.get_ref().written.trim().is_empty(),
                _ => row.cells.iter().all(|cell| cell.trim().is_empty()),
            };
            if !row.as_ref().is_ok_and(is_empty) {
                return Some(row.and_then(|row| self.checked(row)));
            }
        }
    }
}

/// Gives the parser one line at a time, and so knows how the present row was written.
struct Feed<'a> {
    lines: Box<dyn Iterator<Item = Result<String>> + 'a>,
    written: String,
    /// How many of those bytes the parser has.
    given: usize,
    /// Of all lines so far.
    count: u64,
    failure: Option<Error>,
}

impl Feed<'_> {
    fn forget(&mut self) {
        self.written.drain(..std::mem::take(&mut self.given));
    }

    fn first_line(&self) -> u64 {
        self.count + 1 - self.written.trim_start_matches('\n').matches('\n').count() as u64
    }

    fn take_line(&mut self) -> Result<()> {
        if self.written.len() > MAX_ROW_BYTES {
            return Err(too_long(self.first_line()));
        }
        if let Some(line) = self.lines.next().transpose()? {
            self.written.extend([&line, "\n"]);
            self.count += 1;
        }
        Ok(())
    }
}

impl Read for Feed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.given == self.written.len() {
            self.take_line()
                .map_err(|error| io::Error::other(self.failure.insert(error).clone()))?;
        }
        let count = (&self.written.as_bytes()[self.given..]).read(buffer)?;
        self.given += count;
        Ok(count)
    }
}

/// A file that is no text from its start is most often a workbook, or in a local code page.
pub fn not_csv(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Input => Error::input("this is not UTF-8 text; save it as \"CSV UTF-8\""),
        _ => error,
    }
}

/// The one column that has any of these names, in any letter case.
pub fn column(header: &[impl AsRef<str>], names: &[&str]) -> Result<Option<usize>> {
    let is_meant = |own: &str| names.iter().any(|name| plain(name) == plain(own));
    let mut found = header.iter().map(AsRef::as_ref).enumerate().filter(|(_, own)| is_meant(own));
    match (found.next(), found.next()) {
        (Some((_, first)), Some((_, second))) => Err(Error::input(format_args!(
            "the columns {first:?} and {second:?} mean the same; keep one"
        ))),
        (found, _) => Ok(found.map(|(at, _)| at)),
    }
}

fn plain(name: &str) -> String {
    name.to_lowercase().replace([' ', '-'], "_")
}

/// The columns up to the last that has a name.
pub fn named(header: &[String]) -> usize {
    header.iter().rposition(|name| !name.is_empty()).map_or(0, |at| at + 1)
}

#[cfg(test)]
mod tests {
    use super::super::lines;
    use super::*;

    fn texts(table: &str) -> Result<Vec<String>> {
        let rows = Rows::open(lines(table.as_bytes()), |row| row.has("text"))?.unwrap();
        let at = column(&rows.header, &["text"])?.unwrap();
        rows.map(|row| Ok(row?.text(at).into())).collect()
    }

    #[test]
    fn whatever_a_writer_has_quoted_is_read_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let (width, separator) = (random.usize(1..4), SEPARATORS[random.usize(1..5)]);
            let mut cell = |_| {
                let any = |_| random.choice(['a', 'é', ' ', '"', ',', ';', '\t', '\n']).unwrap();
                format!("<{}>", String::from_iter((0..6).map(any)))
            };
            let rows = Vec::from_iter((0..5).map(|_| Vec::from_iter((0..width).map(&mut cell))));
            let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
            writer.write_record(&["Text", "id", "note"][..width]).unwrap();
            rows.iter().for_each(|row| writer.write_record(row).unwrap());
            let table = String::from_utf8(writer.into_inner().unwrap()).unwrap();
            assert!(texts(&table).unwrap().iter().eq(rows.iter().map(|row| &row[0])), "{table}");
        }
    }

    #[test]
    fn a_lone_column_has_no_separator_and_may_have_an_empty_text() {
        let read = texts("Answers\n\ntext\nImages, text, sound\n \n\"\"\n\"a;b\"").unwrap();
        assert_eq!(read, ["Images, text, sound", "", "a;b"]);
    }

    #[test]
    fn a_stray_quote_swallows_no_row() {
        let endless = format!("text\nA\n\"{}", format!("{}\n", "b".repeat(1 << 20)).repeat(17));
        for table in ["text\nA\n\"B\nC", "id,text\n\n1,\"B\n2,\"C\"\n3,D\n", &endless] {
            let message = texts(table).unwrap_err().to_string();
            assert!(message.starts_with("line 3: ") && message.contains("left open"), "{message}");
        }
    }
}
