//! A marked-up table's cells into rows. Tables also lay out pages, lists and notes, whose text is
//! read as if it stood in none.

use std::mem::take;

use super::paragraph::Block;
use crate::pdf::wording::{ends_sentence, is_bullet, may_be_mark};
use crate::table::{Table, could_head, is_prose};
use crate::{Kind, Unit};

/// Cells further to the right span no columns and no rows.
const MOST_COLUMNS: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub columns: usize,
    pub rows: usize,
}

struct Cell {
    column: usize,
    is_heading: bool,
    blocks: Vec<Block>,
}

impl Cell {
    /// Whether it holds a piece of a document, which would not survive being put on one line.
    fn has_structure(&self) -> bool {
        let sentences = self.blocks.iter().filter(|block| ends_sentence(&block.text));
        self.blocks.len() > 1
            && (self.blocks.iter().any(|block| block.kind != Kind::Prose) || sentences.count() > 1)
    }

    fn text(&self) -> String {
        self.blocks.iter().map(|block| &*block.text).collect::<Vec<_>>().join("\n")
    }
}

/// What a row comes to: units of its own, and then blocks that are read as any others.
#[derive(Default)]
pub struct Row {
    pub units: Vec<Unit>,
    pub blocks: Vec<Block>,
}

#[derive(Default)]
pub struct Grid {
    table: Table,
    rows: usize,
    cells: Vec<Cell>,
    next_column: usize,
    /// For each column, the first row that no cell from above reaches into.
    free_from: Vec<usize>,
    /// Whether the last of `cells` takes blocks.
    is_in_cell: bool,
    /// Whether this row has turned out to lay out a page.
    is_layout: bool,
}

impl Grid {
    pub fn open_cell(&mut self, span: Span, is_heading: bool) {
        while self.free_from.get(self.next_column).is_some_and(|&row| row > self.rows) {
            self.next_column += 1;
        }
        let column = self.next_column;
        self.next_column += span.columns.min(MOST_COLUMNS.saturating_sub(column)).max(1);
        if span.rows > 1 && column < MOST_COLUMNS {
            self.free_from.resize(self.free_from.len().max(self.next_column), 0);
            self.free_from[column..self.next_column].fill(self.rows.saturating_add(span.rows));
        }
        self.cells.push(Cell { column, is_heading, blocks: Vec::new() });
        self.is_in_cell = !self.is_layout;
    }

    pub fn close_cell(&mut self) {
        self.is_in_cell = false;
    }

    /// Where a block belongs, unless it stands outside the cells, as a caption does.
    pub fn open_cell_blocks(&mut self) -> Option<&mut Vec<Block>> {
        self.cells.last_mut().filter(|_| self.is_in_cell).map(|cell| &mut cell.blocks)
    }

    /// Gives up on a row that holds another table, and returns its text so far.
    pub fn dissolve_row(&mut self) -> Vec<Block> {
        (self.is_layout, self.is_in_cell) = (true, false);
        self.cells.drain(..).flat_map(|cell| cell.blocks).collect()
    }

    pub fn close_row(&mut self) -> Row {
        let mut cells = take(&mut self.cells);
        (self.next_column, self.is_in_cell, self.is_layout) = (0, false, false);
        self.rows += 1;
        cells.iter_mut().for_each(|cell| cell.blocks.retain(|block| !block.text.is_empty()));
        cells.retain(|cell| !cell.blocks.is_empty());
        if let [mark, item] = &mut cells[..]
            && let mark = mark.text()
            && let Some(kind) = kind_marked_by(&mark)
            && item.blocks[0].text.contains(char::is_alphabetic)
        {
            let first = &mut item.blocks[0];
            first.text = format!("{mark} {}", first.text);
            first.kind = if first.kind == Kind::Prose { kind } else { first.kind };
            cells.remove(0);
        }
        let (short, long): (Vec<_>, Vec<_>) = match cells.len() {
            ..2 => (Vec::new(), cells),
            _ => cells.into_iter().partition(|cell| !cell.has_structure()),
        };
        let blocks = long.into_iter().flat_map(|cell| cell.blocks).collect();
        Row { units: if short.is_empty() { Vec::new() } else { self.units(&short) }, blocks }
    }

    fn units(&mut self, cells: &[Cell]) -> Vec<Unit> {
        let texts = texts(cells);
        let blocks = || cells.iter().flat_map(|cell| &cell.blocks);
        let is_header = cells.iter().all(|cell| cell.is_heading)
            || (self.rows == 1 && blocks().all(|block| block.look.is_bold) && could_head(&texts));
        let mut units = if is_header { self.table.header(&texts) } else { self.table.row(&texts) };
        let longest = blocks().max_by_key(|block| block.text.len());
        if longest.is_some_and(|block| block.kind == Kind::Contents && !is_prose(&block.text)) {
            units.iter_mut().for_each(|unit| (unit.kind, unit.headed) = (Kind::Contents, None));
        }
        units
    }
}

/// What a cell that holds only this makes of the one beside it.
fn kind_marked_by(mark: &str) -> Option<Kind> {
    let is_note = mark.chars().all(|c| "*†‡".contains(c))
        || (mark.starts_with('(') && mark.contains(char::is_numeric) && may_be_mark(mark));
    match is_note {
        true => Some(Kind::Footnote),
        false => (is_bullet(mark) || may_be_mark(mark)).then_some(Kind::Prose),
    }
}

/// A text for each column. Financial tables give a figure's "$", "%" and ")" cells of their own.
fn texts(cells: &[Cell]) -> Vec<String> {
    let mut texts: Vec<String> = Vec::new();
    for cell in cells {
        let text = crate::wrapping::unwrap_lines(&cell.text());
        let completes = |last: &str| match (last, &*text) {
            ("$" | "€" | "£" | "¥" | "US$", figure) => figure.contains(char::is_numeric),
            (figure, "%" | ")" | ")%" | "%)") => {
                figure.ends_with(|c: char| c.is_numeric() || c == ')')
                    && !figure.contains(char::is_alphabetic)
            }
            _ => false,
        };
        match texts.last_mut() {
            Some(last) if completes(last) => last.push_str(&text),
            _ => {
                texts.resize(cell.column.min(MOST_COLUMNS).max(texts.len()), String::new());
                texts.push(text);
            }
        }
    }
    texts
}
