//! A CSV file as people save it, reduced to a header and rows. Knows nothing of labels.

use std::borrow::Cow;
use std::fmt::Display;
use std::path::Path;

use goalsum_base::{Error, Result};

/// Without it, Excel reads a UTF-8 file as a local code page, and damages it on saving.
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const SEPARATORS: [u8; 4] = *b",;\t|";
/// How many rows of titles and notes may stand above the header.
const HEADER_SEARCH_ROWS: usize = 50;
/// What makes a spreadsheet run a cell instead of showing it.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// The rows under a header, without the empty ones. Cells are trimmed.
pub struct Sheet {
    pub header: Vec<String>,
    pub rows: Vec<Row>,
}

/// A row, whose last cells may have been left off because they are empty.
pub struct Row {
    line: u64,
    cells: csv::StringRecord,
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default().trim()
    }

    /// A cell of prose, as it was before [`as_text`].
    pub fn text(&self, column: usize) -> &str {
        let cell = self.cell(column);
        cell.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(cell)
    }

    pub fn error(&self, message: impl Display) -> Error {
        Error::input(message).within(format_args!("line {}", self.line))
    }
}

impl Sheet {
    /// Reads a file through `parse`, and names the file in any error.
    ///
    /// The header is the first row that has a column of `keys` and another; the separator is the
    /// one that makes it so.
    pub fn read<T>(
        path: &Path,
        keys: &[&str],
        parse: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let bytes = std::fs::read(path).map_err(Error::io(path))?;
        let sheet = Self::from_bytes(&bytes, keys);
        sheet.and_then(|sheet| parse(&sheet)).map_err(|error| error.within(path.display()))
    }

    pub fn from_bytes(bytes: &[u8], keys: &[&str]) -> Result<Self> {
        let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
        if damaged || text.contains('\0') {
            return Err(Error::input("this is not UTF-8 text; save it as \"CSV UTF-8\""));
        }
        // The reader counts lines by line feeds, and rightly only when they stand alone.
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let is_header = |row: &Row| {
            let names = || row.cells.iter().map(str::trim).filter(|name| !name.is_empty());
            let is_key = |name: &str| keys.iter().any(|key| name.eq_ignore_ascii_case(key));
            names().count() > 1 && names().any(is_key)
        };
        let header_at = |separator| {
            let at = rows(&text, separator).take(HEADER_SEARCH_ROWS).position(|r| is_header(&r))?;
            Some((at, separator))
        };
        let Some((at, separator)) = SEPARATORS.into_iter().filter_map(header_at).min() else {
            return Err(Error::input(format_args!(
                "found no header row with a \"{}\" column and the labels beside it",
                keys.join("\" or \"")
            )));
        };
        let mut rows = rows(&text, separator).skip(at);
        let header = rows.next().expect("the header was found in these rows");
        let header = (0..header.cells.len()).map(|at| header.text(at).to_owned()).collect();
        let sheet = Self { header, rows: rows.collect() };
        sheet.check_widths(separator.into())?;
        Ok(sheet)
    }

    /// A row that is too wide has a stray separator, and one that swallows the next a stray quote.
    fn check_widths(&self, separator: char) -> Result<()> {
        let named = self.header.iter().rposition(|name| !name.is_empty()).map_or(0, |at| at + 1);
        let swallows_rows = |cell: &str| cell.contains('\n') && cell.contains(separator);
        let misfit = |row: &&Row| {
            row.cells.len() < named && row.cells.iter().any(swallows_rows)
                || (self.header.len()..row.cells.len()).any(|at| !row.cell(at).is_empty())
        };
        // Where other rows spell out their empty cells, a lone one at the end is a footnote.
        let spells_out = |row: &Row| row.cells.len() >= named && row.cell(named - 1).is_empty();
        let footnote = self.rows.last().filter(|row| row.cells.len() == 1);
        let footnote = footnote.filter(|_| self.rows.iter().any(spells_out));
        self.rows.iter().find(misfit).or(footnote).map_or(Ok(()), |row| {
            Err(row.error(format_args!(
                "the header has {named} cells and this row {}; check its quotes and separators",
                row.cells.len()
            )))
        })
    }

    /// The one column that has any of these names, in any letter case.
    pub fn column(&self, names: &[&str]) -> Result<Option<usize>> {
        let plain = |name: &str| name.to_lowercase().replace([' ', '-'], "_");
        let mut found =
            (0..self.header.len()).filter(|&at| names.contains(&plain(&self.header[at]).as_str()));
        match (found.next(), found.next()) {
            (Some(first), Some(second)) => Err(Error::input(format_args!(
                "the columns {:?} and {:?} mean the same; keep one",
                self.header[first], self.header[second]
            ))),
            (found, _) => Ok(found),
        }
    }

    pub fn required_column(&self, names: &[&str]) -> Result<usize> {
        self.column(names)?
            .ok_or_else(|| Error::input(format_args!("there is no {:?} column", names[0])))
    }
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    (builder.from_reader(text.as_bytes()).into_records())
        .map(|cells| cells.expect("rows of any width, from a string, always parse"))
        .filter(|cells| cells.iter().any(|cell| !cell.trim().is_empty()))
        .map(|cells| {
            // A record's position is before the blank lines that lead up to it.
            let (line, byte) = cells.position().map_or((1, 0), |at| (at.line(), at.byte()));
            let blank =
                text.as_bytes()[byte as usize..].iter().take_while(|&&b| b == b'\n').count();
            Row { line: line + blank as u64, cells }
        })
}

/// Text that is already led by apostrophes gets one more, so that reading undoes writing.
fn needs_guard(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(FORMULA_STARTS)
}

/// Text as a cell that no spreadsheet takes for a formula.
pub fn as_text(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("'{text}").into() } else { text.into() }
}

/// Quotes all text, because a spreadsheet set to semicolons would start a cell inside a sentence.
pub fn spreadsheet_writer<W: std::io::Write>(out: W) -> csv::Writer<W> {
    csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(out)
}

/// A whole number, with or without the zero decimals that a cell format adds.
pub fn whole_number(cell: &str) -> Option<u32> {
    // Three zeros would be a thousand in some countries.
    let decimals = [".0", ",0", ".00", ",00"];
    decimals.iter().find_map(|zeros| cell.strip_suffix(zeros)).unwrap_or(cell).parse().ok()
}

/// A yes or a no, as people and spreadsheets write them.
pub fn flag(cell: &str) -> Option<bool> {
    let is_any = |words: &[&str]| words.iter().any(|word| cell.eq_ignore_ascii_case(word));
    match whole_number(cell) {
        Some(number) => (number <= 1).then_some(number == 1),
        None if is_any(&["true", "yes", "y", "x"]) => Some(true),
        None => is_any(&["false", "no", "n"]).then_some(false),
    }
}

/// The start of a cell, escaped, for a message.
pub fn excerpt(cell: &str) -> String {
    match cell.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}...", &cell[..end]),
        None => format!("{cell:?}"),
    }
}
