//! A table's cells into units, in any format: rows that read with their headings, and prose apart.

use super::unspaced::word_count;
use super::{Kind, Unit, sentences, title};

/// What parts the cells of a row.
pub const BAR: &str = " | ";
/// A cell of more words is prose.
const LONGEST_CELL: usize = 40;
/// The same for a cell of several sentences.
const LONGEST_SENTENCES: usize = 16;
const LONGEST_HEADING: usize = 10;
/// Every row repeats its headings, so a longer one would multiply the document.
const HEADING_BYTES: usize = 400;

/// Takes a table's rows in turn. Each has a cell for every column, though some may be blank.
#[derive(Default)]
pub struct Table {
    headings: Vec<String>,
    rows: usize,
    /// Whether the markup has named a header.
    is_marked: bool,
}

impl Table {
    /// A row that is marked as the columns' headings.
    pub fn header(&mut self, cells: &[String]) -> Vec<Unit> {
        self.is_marked = true;
        self.head(cells)
    }

    pub fn row(&mut self, cells: &[String]) -> Vec<Unit> {
        let has_digits = cells.iter().any(|cell| cell.contains(char::is_numeric));
        let is_first = self.rows == 0 && cells.len() > 2 && !has_digits;
        if could_head(cells) && (is_first || (names_years(cells) && !self.has_years_as_data(cells)))
        {
            return self.head(cells);
        }
        self.rows += 1;
        units(cells, &self.headings)
    }

    fn head(&mut self, cells: &[String]) -> Vec<Unit> {
        (self.headings, self.rows) = (cells.iter().map(|cell| folded(cell)).collect(), 1);
        units(cells, &[])
    }

    /// Whether a row's years each stand under a marked heading, such as "Deadline". Under other
    /// years, or under a heading that spans them, they are headings themselves.
    fn has_years_as_data(&self, cells: &[String]) -> bool {
        let columns = (0..cells.len()).filter(|&at| title::year_in(&cells[at]).is_some());
        let above: Vec<&str> =
            columns.map(|at| self.headings.get(at).map_or("", String::as_str)).collect();
        self.is_marked
            && !above.contains(&"")
            && above.iter().any(|it| title::year_in(it).is_none())
    }
}

fn folded(cell: &str) -> String {
    cell.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The row, and after it the sentences of its cells of prose.
fn units(cells: &[String], headings: &[String]) -> Vec<Unit> {
    let cells: Vec<String> = cells.iter().map(|cell| folded(cell)).collect();
    let filled = cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty());
    let (prose, short): (Vec<_>, Vec<_>) = filled.partition(|(_, cell)| is_prose(cell));
    let text = short.iter().map(|(_, cell)| cell.as_str()).collect::<Vec<_>>().join(BAR);
    let mut units = Unit::split(Kind::TableRow, &text);
    if let [row] = &mut units[..] {
        let heading = |at: usize| headings.get(at).map(String::as_str).filter(|it| !it.is_empty());
        let pairs: Vec<_> = short.iter().map(|&(at, cell)| (heading(at), cell.as_str())).collect();
        row.headed = headed(&pairs);
    }
    units.extend(prose.iter().flat_map(|(_, cell)| Unit::split(Kind::Prose, cell)));
    units
}

/// Whether a cell is read as sentences, after the rest of its row.
pub fn is_prose(cell: &str) -> bool {
    let words = word_count(cell);
    let has_several =
        || sentences(cell).iter().rev().skip(1).any(|it| it.text.ends_with(['.', '。']));
    words > LONGEST_CELL || (words > LONGEST_SENTENCES && has_several())
}

/// Whether these cells are short, and hold no amounts.
pub fn could_head(cells: &[String]) -> bool {
    let is_heading = |cell: &String| {
        let first = cell.split_whitespace().next().unwrap_or_default();
        let is_amount = first.contains(char::is_numeric) && !first.contains(char::is_alphabetic);
        cell.split_whitespace().count() <= LONGEST_HEADING
            && (!is_amount || title::year_in(cell).is_some())
    };
    cells.len() >= 2 && cells.iter().all(is_heading)
}

/// Whether several cells are years that follow one another, up or down.
pub fn names_years(cells: &[String]) -> bool {
    let years: Vec<u16> = cells.iter().filter_map(|cell| title::year_in(cell)).collect();
    years.windows(2).any(|pair| pair[0].abs_diff(pair[1]) == 1)
}

/// A row as "Site: Kenya; Turbines: 44", if it has a label and each other cell a heading.
pub fn headed(cells: &[(Option<&str>, &str)]) -> Option<String> {
    let read = |(heading, cell): &(Option<&str>, &str)| match heading {
        Some(heading) => format!("{}: {cell}", heading.trim_end_matches(':')),
        None => cell.to_string(),
    };
    let is_labelled = cells.first().is_some_and(|(_, label)| {
        label.contains(char::is_alphabetic) || title::year_in(label).is_some()
    });
    let are_short =
        cells.iter().all(|(heading, _)| heading.is_none_or(|it| it.len() <= HEADING_BYTES));
    (is_labelled
        && are_short
        && cells.len() >= 2
        && cells[1..].iter().all(|(heading, _)| heading.is_some()))
    .then(|| cells.iter().map(read).collect::<Vec<_>>().join("; "))
}
