//! A story, which is Word's term for the body or the notes: paragraphs of runs, and tables of them.

use std::mem::take;

use goalsum_base::Result;

use super::styles::{Format, Styles};
use super::symbol;
use crate::blocks::{Block, Blocks, Look, Paragraph, Span};
use crate::xml::{self, Descend, Element, Node};
use crate::{Job, Kind, Reason};

/// What holds no text of the final document: deletions, old formatting, a drawing's copy for older
/// programs, the readings above characters, and tab stops.
pub const PASSED_OVER: [&str; 9] =
    ["del", "moveFrom", "pPrChange", "rPrChange", "tcPrChange", "Fallback", "rt", "tabs", "sdtPr"];
const PARAGRAPHS_PER_BEAT: usize = 1 << 10;

/// A paragraph that is being read.
#[derive(Default)]
struct Open {
    text: Paragraph,
    hidden: String,
    style: Format,
    direct: Format,
    /// Whether the next paragraph goes on in it: its mark was deleted, or it is a drop cap.
    runs_on: bool,
    is_in_link: bool,
    run_style: Format,
    run: Format,
    /// The blocks of text boxes that are anchored in it, which follow it.
    boxed: Vec<Block>,
}

pub struct Story<'a> {
    styles: &'a Styles,
    blocks: &'a mut Blocks,
    /// Of a paragraph that states none.
    kind: Kind,
    /// More than one within a text box.
    open: Vec<Open>,
    /// The words of a paragraph that runs on.
    carried: Paragraph,
    /// A cell whose properties are being read.
    cell: Option<Span>,
    is_header_row: bool,
    is_in_paragraph_properties: bool,
    is_in_text: bool,
    has_inserts: bool,
}

impl<'a> Story<'a> {
    pub fn new(styles: &'a Styles, blocks: &'a mut Blocks, kind: Kind) -> Self {
        let (open, carried, cell) = Default::default();
        let [is_header_row, is_in_paragraph_properties, is_in_text, has_inserts] = [false; 4];
        Self {
            styles,
            blocks,
            kind,
            open,
            carried,
            cell,
            is_header_row,
            is_in_paragraph_properties,
            is_in_text,
            has_inserts,
        }
    }

    /// Returns whether it has files of other formats in it, which Word converts when it opens them.
    pub fn read(mut self, part: &[u8], job: Job) -> Result<bool> {
        let mut paragraphs = 0;
        xml::walk(part, |node| {
            match node {
                Node::Open(element) => return self.open(&element),
                Node::Text(text) if self.is_in_text => self.push(text),
                Node::Text(_) => {}
                Node::Close("p") => {
                    self.close_paragraph();
                    paragraphs += 1;
                    (paragraphs % PARAGRAPHS_PER_BEAT == 0).then(job.heartbeat);
                }
                Node::Close(name) => self.close(name),
            }
            Descend::Yes
        })?;
        self.flush_carried();
        Ok(self.has_inserts)
    }

    fn open(&mut self, element: &Element) -> Descend {
        let value = || element.get("val").unwrap_or_default();
        let columns = || Span { columns: value().parse().unwrap_or(1), rows: 1 };
        match element.name {
            name if PASSED_OVER.contains(&name) => {
                let is_mark = self.is_in_paragraph_properties && matches!(name, "del" | "moveFrom");
                self.open.last_mut().into_iter().for_each(|open| open.runs_on |= is_mark);
                return Descend::No;
            }
            "p" => {
                self.open_cell();
                let (text, style) = (take(&mut self.carried), self.styles.normal);
                self.open.push(Open { text, style, ..Open::default() });
            }
            "pPr" => self.is_in_paragraph_properties = true,
            "t" => self.is_in_text = true,
            "tab" | "ptab" => self.push(" "),
            "noBreakHyphen" => self.push("-"),
            "sym" => {
                let code = element.get("char").and_then(|it| u32::from_str_radix(&it, 16).ok());
                let character = match element.get("font").is_some_and(|it| symbol::is_font(&it)) {
                    true => code.and_then(|it| char::from_u32(it | 0xf000)).map(symbol::shown),
                    false => code.and_then(char::from_u32),
                };
                self.push(&String::from_iter(character));
            }
            "altChunk" => self.has_inserts = true,
            "tbl" => {
                self.open_cell();
                self.flush_carried();
                self.blocks.open_table();
            }
            "tr" => self.is_header_row = false,
            "tblHeader" => self.is_header_row = !matches!(&*value(), "0" | "false" | "off"),
            "gridBefore" if value() != "0" => self.blocks.open_cell(columns(), false),
            "tc" => self.cell = Some(Span { columns: 1, rows: 1 }),
            "gridSpan" => self.cell = self.cell.map(|_| columns()),
            _ => self.format(element),
        }
        Descend::Yes
    }

    fn format(&mut self, element: &Element) {
        let Some(open) = self.open.last_mut() else { return };
        let style = || self.styles.get(&element.get("val").unwrap_or_default());
        match element.name {
            "pStyle" => open.style = style(),
            "outlineLvl" | "numId" => open.direct.set(element),
            "framePr" => open.runs_on |= element.get("dropCap").is_some_and(|it| it != "none"),
            // The rest is of the paragraph's mark.
            _ if self.is_in_paragraph_properties => {}
            "r" => (open.run_style, open.run) = Default::default(),
            "rStyle" => open.run_style = style(),
            "hyperlink" => open.is_in_link = element.get("anchor").is_some(),
            // A page or a column may end in the middle of a sentence.
            "br" if element.get("type").is_some_and(|it| it != "textWrapping") => self.push(" "),
            "br" | "cr" => open.text.break_line(),
            _ => open.run.set(element),
        }
    }

    fn close(&mut self, name: &str) {
        match name {
            "t" => self.is_in_text = false,
            "pPr" => self.is_in_paragraph_properties = false,
            "hyperlink" => self.open.last_mut().into_iter().for_each(|it| it.is_in_link = false),
            "tc" => {
                self.open_cell();
                self.flush_carried();
                self.blocks.close_cell();
            }
            "tr" => self.blocks.close_row(),
            "tbl" => self.blocks.close_table(),
            _ => {}
        }
    }

    fn push(&mut self, text: &str) {
        let Some(open) = self.open.last_mut() else { return };
        let format = open.run.over(open.run_style).over(open.style).over(self.styles.default);
        if format.is_hidden == Some(true) {
            return open.hidden.push_str(text);
        }
        let look = Look {
            size: format.size.unwrap_or(20.0),
            is_bold: format.is_bold == Some(true),
            is_raised: format.is_raised == Some(true),
            is_link: open.is_in_link && format.is_raised != Some(true),
        };
        match format.is_symbol {
            Some(true) => open.text.push(&String::from_iter(text.chars().map(symbol::shown)), look),
            _ => open.text.push(text, look),
        }
    }

    fn open_cell(&mut self) {
        if let Some(span) = self.cell.take() {
            self.blocks.open_cell(span, self.is_header_row);
        }
    }

    fn close_paragraph(&mut self) {
        let Some(Open { mut text, hidden, style, direct, runs_on, boxed, .. }) = self.open.pop()
        else {
            return;
        };
        self.blocks.leave_out(Reason::Invisible, &hidden);
        let kind = direct.over(style).kind().unwrap_or(self.kind);
        let own = if runs_on { None } else { text.finish(kind, false) };
        self.carried = text;
        for block in own.into_iter().chain(boxed) {
            match self.open.first_mut() {
                Some(anchor) if !self.blocks.is_in_table() => anchor.boxed.push(block),
                _ => self.blocks.add(block),
            }
        }
    }

    fn flush_carried(&mut self) {
        self.carried.finish(self.kind, false).into_iter().for_each(|block| self.blocks.add(block));
    }
}
