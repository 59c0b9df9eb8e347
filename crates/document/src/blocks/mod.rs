//! The blocks of a document with markup into units of the same kinds as a PDF's.
//!
//! HTML and DOCX say where paragraphs and cells are, but often not what they are: a heading may be
//! only bold, and a list item only start with a dash.

mod grid;
mod paragraph;

use std::collections::BTreeMap;

pub use grid::Span;
pub use paragraph::{Block, Look, Paragraph};

use crate::pdf::wording::{
    has_letters, is_bullet, is_closed, leads_on, may_be_mark, opens_sentence, starts_lower,
};
use crate::{Document, Kind, LeftOut, Page, Reason, Unit, title};
use grid::Grid;

const LONGEST_HEADING: usize = 14;
const LONGEST_LABEL: usize = 7;
/// The bytes of a line of running text that is full, from a narrow column to a wide page.
const FULL_LINE: std::ops::Range<usize> = 40..180;
/// How many times the body's size makes a phrase a heading.
const LARGER: f32 = 1.12;

#[derive(Default)]
pub struct Blocks {
    /// The page that is being read, from 1, or 0 where there are none.
    pub page: u32,
    document: Document,
    /// The last block, which the next may continue, and its page.
    open: Option<(Block, u32)>,
    /// The open tables, the innermost last.
    grids: Vec<Grid>,
    /// The units that are headings if their type is large, with its size.
    phrases: Vec<(usize, f32)>,
    /// The bytes of running text in each size, by its bits.
    sizes: BTreeMap<u32, usize>,
}

impl Blocks {
    pub fn add(&mut self, mut block: Block) {
        block.note_marks.drain(..).for_each(|mark| self.leave_out(Reason::NoteMark, &mark));
        match self.grids.last_mut().and_then(Grid::open_cell_blocks) {
            Some(cell) => cell.push(block),
            None => self.flow(block),
        }
    }

    pub fn leave_out(&mut self, reason: Reason, text: &str) {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let left_out = LeftOut { page: self.page, reason, text };
        self.document.left_out.extend((!left_out.text.is_empty()).then_some(left_out));
    }

    pub fn is_in_table(&self) -> bool {
        !self.grids.is_empty()
    }

    pub fn open_table(&mut self) {
        let outer = self.grids.last_mut().map(Grid::dissolve_row);
        outer.into_iter().flatten().for_each(|block| self.flow(block));
        self.grids.push(Grid::default());
    }

    pub fn open_cell(&mut self, span: Span, is_heading: bool) {
        self.grids.last_mut().into_iter().for_each(|grid| grid.open_cell(span, is_heading));
    }

    pub fn close_cell(&mut self) {
        self.grids.last_mut().into_iter().for_each(Grid::close_cell);
    }

    pub fn close_row(&mut self) {
        let row = self.grids.last_mut().map(Grid::close_row).unwrap_or_default();
        if !row.units.is_empty() {
            self.close_open();
            self.push(row.units, self.page);
        }
        row.blocks.into_iter().for_each(|block| self.flow(Block { may_be_line: false, ..block }));
    }

    pub fn close_table(&mut self) {
        self.close_row();
        self.grids.pop();
    }

    pub fn finish(mut self) -> Document {
        self.close_open();
        let body = self.sizes.iter().max_by_key(|(_, bytes)| **bytes);
        let body = body.map_or(f32::MAX, |(&size, _)| f32::from_bits(size));
        for (at, _) in self.phrases.into_iter().filter(|(_, size)| size / LARGER > body) {
            self.document.units[at].kind = Kind::Heading;
        }
        self.document
    }

    fn flow(&mut self, mut block: Block) {
        if block.text.is_empty() {
            return;
        }
        if block.kind == Kind::Prose && block.look.is_bold && is_phrase(&block.text) {
            block.kind = Kind::Heading;
        }
        if let Some((mark, rest)) = block.text.split_once([' ', '\n'])
            && block.kind.is_running_text()
            && is_list_mark(mark, rest)
            && !self.is_wrapped_number(mark, &block)
        {
            self.leave_out(Reason::ListMark, mark);
            block.kind = if block.kind == Kind::Prose { Kind::Bullet } else { block.kind };
            block.text = rest.trim_start().into();
        }
        match &mut self.open {
            Some((open, _)) if goes_on(open, &block) => open.text.extend(["\n", &block.text]),
            _ => {
                self.close_open();
                self.open = Some((block, self.page));
            }
        }
    }

    /// Whether a block's first word is a number in a sentence that wrapped, as in "zum 31. Dezember".
    fn is_wrapped_number(&self, word: &str, block: &Block) -> bool {
        word.strip_suffix('.').is_some_and(|it| it.parse::<u8>().is_ok())
            && self.open.as_ref().is_some_and(|(open, _)| {
                open.kind == Kind::Prose && !is_closed(&open.text) && goes_on(open, block)
            })
    }

    fn close_open(&mut self) {
        let Some((Block { kind, text, look, .. }, page)) = self.open.take() else { return };
        if !has_letters(&text) {
            return self.leave_out(Reason::LoneFigure, &text);
        }
        let text = if kind.is_running_text() { text } else { crate::wrapping::unwrap_lines(&text) };
        let mut units = Unit::split(kind, &text);
        match &mut units[..] {
            [only] if kind == Kind::Prose && is_phrase(&text) => {
                let is_short = text.split_whitespace().nth(LONGEST_LABEL).is_none();
                only.kind = if is_short && !is_closed(&text) { Kind::Label } else { kind };
                self.phrases.push((self.document.units.len(), look.size));
            }
            _ if kind == Kind::Prose => {
                *self.sizes.entry(look.size.to_bits()).or_default() += text.len();
            }
            _ => {}
        }
        self.push(units, page);
    }

    fn push(&mut self, units: Vec<Unit>, number: u32) {
        let page = (number > 0).then_some(Page { number, printed: None });
        self.document.units.extend(units.into_iter().map(|it| Unit { page: page.clone(), ..it }));
    }
}

fn is_phrase(text: &str) -> bool {
    text.split_whitespace().nth(LONGEST_HEADING).is_none()
        && !text.ends_with(['.', ',', ';'])
        && !starts_lower(text)
}

/// Without its sign, "> 50%" would be another figure.
fn is_list_mark(word: &str, rest: &str) -> bool {
    let figure = rest.trim_start_matches("US$").trim_start_matches(['€', '$', '£', '¥', '₹', ' ']);
    let is_sign = !word.contains(char::is_alphanumeric) && figure.starts_with(char::is_numeric);
    is_bullet(word) || (may_be_mark(word) && !is_sign)
}

/// Whether a converter, or a page's end, has cut one paragraph into these two.
fn goes_on(block: &Block, next: &Block) -> bool {
    let line = block.text.rsplit('\n').next().unwrap_or_default();
    let is_cut = !is_closed(line)
        && line.split(' ').nth(3).is_some()
        && match block.kind {
            Kind::Prose => starts_lower(&next.text) || leads_on(line),
            _ => starts_lower(&next.text) && (leads_on(line) || block.may_be_line),
        };
    let are_lines = block.may_be_line && next.may_be_line && block.look == next.look;
    let is_wrapped =
        are_lines && FULL_LINE.contains(&line.len()) && next.text.len() < FULL_LINE.end;
    block.kind.is_running_text()
        && next.kind == Kind::Prose
        && (is_cut || is_wrapped)
        && (!opens_sentence(&next.text) || line.ends_with(['.', '-']))
}

/// Gives a document the title that it states, or else its first heading, and the year of either.
pub fn describe(document: &mut Document, stated: &str, latest_year: u16) {
    let heading = document.units.iter().take(5).find(|unit| unit.kind == Kind::Heading);
    let heading = heading.and_then(|unit| title::stated(&unit.text));
    document.title = title::stated(stated).or(document.title.take()).or(heading);
    document.year = (document.title.as_deref().and_then(title::year_in))
        .or(document.year)
        .or_else(|| title::commonest_year(&document.units, latest_year));
}

/// No report is about a later year than this.
pub fn this_year() -> u16 {
    const SECONDS: u64 = 31_556_952;
    1970 + (std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / SECONDS) as u16
}
