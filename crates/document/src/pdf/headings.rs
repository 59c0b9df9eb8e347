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
        if is_header {
            let columns = cells.iter().map(|cell| area(cell)).zip(texts).collect();
            let upper = std::mem::replace(&mut self.columns, columns);
            if !self.has_data {
                self.group_under(upper);
            }
        }
        self.has_data = !is_header;
        is_header
    }

    /// Where each of the headings above stands over as many of these, puts it before them.
    fn group_under(&mut self, mut upper: Vec<(Area, String)>) {
        let left = self.columns[0].0.left;
        upper.retain(|(area, _)| area.right > left);
        let Some(width) = self.columns.len().checked_div(upper.len()).filter(|&it| it > 1) else {
            return;
        };
        let labels = self.columns.len() % upper.len();
        let groups = || self.columns[labels..].chunks(width);
        let is_over = |(group, (above, _)): (&[(Area, String)], &(Area, String))| {
            Area::around(group.iter().map(|(area, _)| *area)).shared_width(*above) > 0.0
        };
        if groups().zip(&upper).all(is_over) {
            for (at, (_, heading)) in self.columns[labels..].iter_mut().enumerate() {
                *heading = format!("{}\n{heading}", upper[at / width].1);
            }
        }
    }

    /// These cells with their headings, if each has one of its own.
    pub fn read(&self, cells: &[Vec<&Line>]) -> Option<String> {
        let over = |cell: &Vec<&Line>| {
            let shared = |&at: &usize| self.columns[at].0.shared_width(area(cell));
            let nearest = (0..self.columns.len()).max_by(|a, b| shared(a).total_cmp(&shared(b)));
            nearest.filter(|at| shared(at) > -cell[0].size)
        };
        let columns: Vec<Option<usize>> = cells.iter().map(over).collect();
        // Two cells that stand close may have been taken for one.
        let straddles = |cell: &Vec<&Line>| {
            self.columns.iter().filter(|(column, _)| column.shared_width(area(cell)) > 0.0).count()
                > 1
        };
        if columns.windows(2).any(|pair| pair[0] == pair[1]) || cells.iter().skip(1).any(straddles)
        {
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
