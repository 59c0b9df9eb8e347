//! The optional columns `statement` and `targets`, which any table may have beside its labels.

use goalsum_base::Result;
use goalsum_core::details::{Statement, Target};

use super::passages::items;
use super::sheet::{Row, Sheet};

/// What is known of a row beside its labels.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Annotation {
    /// `None` if it was not judged, and `Some(None)` if it is of no kind.
    pub statement: Option<Option<Statement>>,
    /// All that it has of their goals' targets. Those of other goals are unknown.
    pub targets: Vec<Target>,
}

pub struct Columns {
    statement: Option<usize>,
    targets: Option<usize>,
}

impl Columns {
    /// A column of such a name that mostly holds something else is a label, or notes.
    pub fn of(sheet: &Sheet) -> Self {
        let find = |name, fits: fn(&str) -> bool| {
            let at = sheet.column(&[name]).ok().flatten()?;
            let cells = sheet.rows.iter().map(|row| row.cell(at)).filter(|it| !it.is_empty());
            let lead: isize = cells.map(|cell| if fits(cell) { 1 } else { -1 }).sum();
            (lead > 0).then_some(at)
        };
        Self {
            statement: find("statement", |cell| statement(cell).is_ok()),
            targets: find("targets", |cell| targets(cell).is_ok()),
        }
    }

    pub fn contains(&self, column: usize) -> bool {
        [self.statement, self.targets].contains(&Some(column))
    }

    pub fn read(&self, row: &Row) -> Result<Annotation> {
        let cell = |column: Option<usize>| column.map_or("", |at| row.cell(at));
        Ok(Annotation {
            statement: statement(cell(self.statement)).map_err(|cause| row.error(cause))?,
            targets: targets(cell(self.targets)).map_err(|cause| row.error(cause))?,
        })
    }
}

fn statement(cell: &str) -> Result<Option<Option<Statement>>> {
    match cell {
        "" => Ok(None),
        _ if cell.eq_ignore_ascii_case("none") => Ok(Some(None)),
        _ => Ok(Some(Some(cell.parse()?))),
    }
}

fn targets(cell: &str) -> Result<Vec<Target>> {
    items(cell, &[',', ';', '|']).flat_map(str::split_whitespace).map(str::parse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(table: &str) -> Result<Vec<Annotation>> {
        let sheet = Sheet::from_bytes(table.as_bytes(), &["text"])?;
        let columns = Columns::of(&sheet);
        sheet.rows.iter().map(|row| columns.read(row)).collect()
    }

    #[test]
    fn a_blank_is_unknown_and_a_slip_is_refused() {
        let table = "text,Statement,targets\nA,Result,6.1 6.B\nB,none,\"['8.10']\"\nC,,\n";
        let rows = read(table).unwrap();
        let kinds = Vec::from_iter(rows.iter().map(|row| row.statement));
        assert_eq!(kinds, [Some(Some(Statement::Result)), Some(None), None]);
        let targets = Vec::from_iter(rows.iter().map(|row| &row.targets));
        assert_eq!(format!("{targets:?}"), "[[6.1, 6.b], [8.10], []]");
        let message = read(&format!("{table}D,,6.9\n")).unwrap_err().to_string();
        assert_eq!(message, "line 5: there is no target \"6.9\"");
    }

    #[test]
    fn other_columns_of_these_names_are_left_alone() {
        let rows = read("text,statement,targets\nA,1,net zero by 2040\nB,0,\n").unwrap();
        assert_eq!(rows, [Annotation::default(), Annotation::default()]);
    }
}
