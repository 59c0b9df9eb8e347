//! A table's column headings: which row they are, and which stands over each cell.

use super::area::Area;
use super::lines::Line;
use super::paragraphs::{BOLDER, Style};
use super::rows::{cell_text, cells};
use super::wording::{ends_sentence, is_capitals, is_figure};
use crate::table::{could_head, headed, names_years};

/// Follows a table's rows from the top down.
#[derive(Default)]
pub struct Headings {
    columns: Vec<(Area, String)>,
    has_data: bool,
}

impl Headings {
    /// Takes this row for the headings if it is set as such, and says whether it is.
    pub fn adopt(&mut self, row: &[Line], next: Option<&[Line]>) -> bool {
        let cells = cells(row);
        let texts: Vec<String> = cells.iter().map(|cell| cell_text(cell)).collect();
        let has_figures = |row: &[Line]| row.iter().any(|line| is_figure(&line.text));
        let capitals = |row: &[Line]| row.iter().any(|line| is_capitals(&line.text));
        let stands_out = next.is_some_and(|next| {
            Style::of(row).weight > BOLDER * Style::of(next).weight
                || (capitals(row) && !capitals(next))
                || (!has_figures(row) && has_figures(next))
        });
        let is_header = could_head(&texts)
            && !texts.iter().any(|text| ends_sentence(text) && text.len() > 12)
            && (names_years(&texts) || (stands_out && !self.has_data));
        self.has_data = !is_header;
        if is_header {
            self.columns = cells.iter().map(|cell| area(cell)).zip(texts).collect();
        }
        is_header
    }

    /// These cells with their headings, if each has one of its own.
    pub fn read(&self, cells: &[Vec<&Line>]) -> Option<String> {
        let over = |cell: &Vec<&Line>| {
            let shared = |&at: &usize| self.columns[at].0.shared_width(area(cell));
            let nearest = (0..self.columns.len()).max_by(|a, b| shared(a).total_cmp(&shared(b)));
            nearest.filter(|at| shared(at) > -cell[0].size)
        };
        let columns: Vec<Option<usize>> = cells.iter().map(over).collect();
        if columns.windows(2).any(|pair| pair[0] == pair[1]) {
            return None;
        }
        let texts: Vec<String> = cells.iter().map(|cell| cell_text(cell)).collect();
        let heading = |column: &Option<usize>| column.map(|at| self.columns[at].1.as_str());
        headed(&Vec::from_iter(columns.iter().map(heading).zip(texts.iter().map(String::as_str))))
    }
}

fn area(cell: &[&Line]) -> Area {
    Area::around(cell.iter().map(|line| line.area))
}
