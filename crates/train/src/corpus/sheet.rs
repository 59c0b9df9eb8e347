//! A whole table in memory, and the cells that spreadsheets read and write. Knows nothing of labels.

use std::borrow::Cow;
use std::path::Path;

use goalsum_base::{Error, Result};

use super::lines::lines;
pub use super::rows::Row;
use super::rows::{Rows, column, named};

/// Without it, Excel reads a UTF-8 file as a local code page, and damages it on saving.
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// What makes a spreadsheet run a cell instead of showing it.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// The rows under a header, without the empty ones.
pub struct Sheet {
    pub header: Vec<String>,
    pub rows: Vec<Row>,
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
        let is_header = |row: &Row| {
            let names = row.cells.iter().filter(|name| !name.trim().is_empty());
            names.count() > 1 && keys.iter().any(|key| row.has(key))
        };
        let Some(rows) = Rows::open(lines(bytes), is_header)? else {
            return Err(Error::input(format_args!(
                "found no header row with a \"{}\" column and the labels beside it",
                keys.join("\" or \"")
            )));
        };
        let sheet = Self { header: rows.header.clone(), rows: rows.collect::<Result<_>>()? };
        sheet.footnote().map_or(Ok(()), |row| Err(row.misfit(&sheet.header)))?;
        Ok(sheet)
    }

    /// Where other rows spell out their empty cells, a lone one at the end is a footnote.
    fn footnote(&self) -> Option<&Row> {
        let named = named(&self.header);
        let spells_out = |row: &Row| row.cells.len() >= named && row.cell(named - 1).is_empty();
        self.rows.last().filter(|row| row.cells.len() == 1 && self.rows.iter().any(spells_out))
    }

    /// The one column that has any of these names, in any letter case.
    pub fn column(&self, names: &[&str]) -> Result<Option<usize>> {
        column(&self.header, names)
    }

    pub fn required_column(&self, names: &[&str]) -> Result<usize> {
        self.column(names)?
            .ok_or_else(|| Error::input(format_args!("there is no {:?} column", names[0])))
    }
}

/// Text that is already led by apostrophes gets one more, so that reading undoes writing.
fn needs_guard(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(FORMULA_STARTS)
}

/// Text as a cell that no spreadsheet takes for a formula.
pub fn as_text(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("'{text}").into() } else { text.into() }
}

/// Undoes [`as_text`].
pub fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(cell)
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
