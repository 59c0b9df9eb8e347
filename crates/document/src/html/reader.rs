//! Follows the elements, and sends each block of text to the flow or, if it is positioned lines, to
//! its page.

use hayro_interpret::kurbo::Point;

use super::cascade::{Cascade, Stylesheet};
use super::context::{Context, Fate, Region};
use super::css::{Display, Measure, Position, Style};
use super::frame::{self, Anchor, Frame};
use super::setter::{Line, Setter};
use super::sheets::Sheets;
use super::tokens::Tag;
use super::tree::{self, Visitor};
use crate::blocks::{Blocks, Paragraph, Span};
use crate::pdf::wording::ends_sentence;
use crate::{Kind, Reason};

/// No line of a page has more ems, and no box of lines more bytes.
const LONGEST_LINE: f32 = 150.0;
const LARGEST_BOX: usize = 32 << 10;

/// What is left to do when an element closes.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Inline,
    /// A part of a flexbox or the like, which a space sets off.
    Parted,
    /// An inline box that ends at this place of its line.
    Spacer(f32),
    Block,
    Table,
    Row,
    Cell,
}

#[derive(Clone, Copy)]
struct Element {
    context: Context,
    role: Role,
    /// Unless it depends on how the text before it flows.
    frame: Option<Frame>,
    /// How many blocks had been read when its frame began.
    blocks_before: usize,
    parts_children: bool,
    /// Whether the nearest block is a `div`, which says nothing of where a paragraph ends.
    is_in_div: bool,
    is_in_head: bool,
    is_in_page: bool,
    is_page: bool,
    is_positioned: bool,
}

pub struct Reader<'a> {
    pub blocks: Blocks,
    pub sheets: Sheets,
    /// Of the text that has gone to `blocks`.
    pub flowing_bytes: usize,
    heeds_positions: bool,
    cascade: Cascade<'a>,
    /// The innermost open element, and those around it.
    element: Element,
    outer: Vec<Element>,
    paragraph: Paragraph,
    /// For each open positioned box, what sets its lines, until they turn out to flow.
    boxes: Vec<Option<(Anchor, Setter)>>,
    block_count: usize,
    block_bytes: usize,
    /// Text that is being left out.
    omitted: (Reason, String),
}

impl<'a> Reader<'a> {
    pub fn new(sheet: &'a Stylesheet, heeds_positions: bool) -> Self {
        let element = Element {
            context: Context::ROOT,
            role: Role::Block,
            frame: Some(Frame::default()),
            blocks_before: 0,
            parts_children: false,
            is_in_div: false,
            is_in_head: false,
            is_in_page: false,
            is_page: false,
            is_positioned: false,
        };
        let (blocks, sheets, outer, paragraph, boxes) = Default::default();
        Self {
            blocks,
            sheets,
            flowing_bytes: 0,
            heeds_positions,
            cascade: Cascade::new(sheet),
            element,
            outer,
            paragraph,
            boxes,
            block_count: 0,
            block_bytes: 0,
            omitted: (Reason::Invisible, String::new()),
        }
    }

    pub fn end(&mut self) {
        self.end_block();
        self.sheets.close_page();
    }

    fn setter(&mut self) -> Option<&mut Setter> {
        self.boxes.last_mut()?.as_mut().map(|(_, setter)| setter)
    }

    fn end_omitted(&mut self) {
        if !self.omitted.1.is_empty() {
            self.blocks.leave_out(self.omitted.0, &std::mem::take(&mut self.omitted.1));
        }
    }

    fn end_block(&mut self) {
        self.end_omitted();
        let Element { context, is_in_div, .. } = self.element;
        if self.setter().is_some_and(|setter| setter.is_space()) {
            self.sheets.add_space();
        }
        let lines = self.setter().map(|setter| setter.take_lines(&context)).unwrap_or_default();
        self.block_bytes = 0;
        let Some(block) = self.paragraph.finish(context.kind, is_in_div) else { return };
        self.block_count += 1;
        if let Some(open) = self.boxes.last_mut() {
            match open {
                Some((anchor, _)) if are_whole(&lines, anchor, &context) => {
                    let last = lines.last().map_or(0.0, |line| line.origin.y);
                    for mut line in lines {
                        line.origin =
                            Point::new(0.0, line.origin.y - if anchor.stands { last } else { 0.0 });
                        self.sheets.add(line, anchor.to_page);
                    }
                    self.blocks.page = self.sheets.number;
                    return;
                }
                // Where this block ends is unknown, and so is where the next one starts.
                _ => *open = None,
            }
        }
        let is_content = block.kind == Kind::Heading || ends_sentence(&block.text);
        if context.region == Region::Furniture && !is_content && !self.blocks.is_in_table() {
            return self.blocks.leave_out(Reason::Navigation, &block.text);
        }
        self.sheets.note_text();
        self.flowing_bytes += block.text.len();
        self.blocks.add(block);
    }

    /// Finds where a block stands, and whether it is a page.
    fn place(&mut self, element: &mut Element, style: &Style, name: &str) {
        let (em, is_absolute) = (element.context.font.size, frame::is_absolute(style));
        let is_relative = style.position == Some(Position::Relative);
        let may_be_page = !matches!(name, "html" | "body") && (is_relative || !element.is_in_page);
        // An absolute box of that size may as well be a column.
        let left = style.length(Measure::Left).and_then(|left| left.pixels(em, None));
        let is_column = is_absolute && left.is_some_and(|left| left > 0.0);
        let page = Frame::page(style, em).filter(|_| may_be_page && !is_column);
        if let Some((frame, size)) = page.filter(|_| !self.blocks.is_in_table()) {
            self.sheets.open_page(size);
            self.blocks.page = self.sheets.number;
            (element.frame, element.is_page, element.is_in_page) = (Some(frame), true, true);
        } else if is_absolute {
            let (frame, anchor) = element.frame.map(|outer| outer.within(style, em)).unzip();
            let anchor = anchor.flatten().filter(|_| !self.blocks.is_in_table());
            element.frame = frame;
            self.boxes.push(anchor.map(|anchor| (anchor, Setter::default())));
            element.is_positioned = true;
        } else if is_relative && !element.is_in_page && self.boxes.is_empty() {
            self.sheets.open_frame();
            element.frame = Some(Frame::default());
        } else if is_relative {
            // It is at its frame's corner only if nothing has come before it.
            element.frame = element.frame.filter(|_| element.blocks_before == self.block_count);
        } else {
            return;
        }
        element.blocks_before = self.block_count;
    }

    fn open_block(&mut self, element: &mut Element, tag: &Tag, style: &Style) {
        self.end_block();
        let name = &*tag.name;
        let count =
            |attribute| tag.get(attribute).and_then(|it| it.trim().parse().ok()).unwrap_or(1);
        element.is_in_div = name == "div";
        element.is_in_head = name == "thead" || (element.is_in_head && name != "table");
        element.role = match name {
            "table" => Role::Table,
            "tr" => Role::Row,
            "td" | "th" => Role::Cell,
            _ => Role::Block,
        };
        if self.heeds_positions {
            self.place(element, style, name);
        }
        if matches!(name, "table" | "ul" | "ol") {
            self.boxes.last_mut().into_iter().for_each(|open| *open = None);
        }
        match element.role {
            Role::Table => self.blocks.open_table(),
            Role::Cell => {
                let span = Span { columns: count("colspan"), rows: count("rowspan") };
                self.blocks.open_cell(span, name == "th" || element.is_in_head);
            }
            _ => {}
        }
    }

    fn open_inline(&mut self, element: &mut Element, tag: &Tag, style: &Style) {
        let (context, em) = (element.context, element.context.font.size);
        let pixels = |measure| style.length(measure).and_then(|it| it.pixels(em, None));
        let indent: f32 =
            [Measure::MarginLeft, Measure::PaddingLeft].into_iter().filter_map(pixels).sum();
        let width = pixels(Measure::Width).filter(|_| style.display == Some(Display::InlineBlock));
        if tag.name == "br" {
            self.paragraph.break_line();
            self.setter().into_iter().for_each(|setter| setter.break_line(&context));
        } else if self.element.parts_children {
            element.role = Role::Parted;
            self.text(" ");
        } else if indent.max(width.unwrap_or(0.0)) > 0.2 * em {
            self.paragraph.push(" ", context.look());
        }
        if let Some(setter) = self.setter() {
            setter.skip(indent);
            element.role =
                width.map_or(element.role, |width| Role::Spacer(setter.cursor() + width));
        }
    }
}

impl Visitor for Reader<'_> {
    fn open(&mut self, tag: &Tag) {
        let (style, name) = (self.cascade.open(tag), &*tag.name);
        let is_block = match style.display {
            _ if matches!(name, "table" | "tr" | "td" | "th" | "li") => true,
            _ if name == "br" => false,
            _ if self.heeds_positions && frame::is_absolute(&style) => true,
            Some(Display::Block | Display::Parted) => true,
            Some(Display::Inline) => false,
            Some(Display::InlineBlock) if self.setter().is_some() => false,
            _ => tree::is_block(name) || name == "text" || name.ends_with(":footnote"),
        };
        let mut element = Element {
            context: self.element.context.within(tag, &style, is_block),
            role: Role::Inline,
            parts_children: style.display == Some(Display::Parted),
            is_page: false,
            is_positioned: false,
            ..self.element
        };
        match element.context.is_laid_out() {
            true if is_block => self.open_block(&mut element, tag, &style),
            true => self.open_inline(&mut element, tag, &style),
            false if is_block || name.contains(':') => self.end_omitted(),
            false => {}
        }
        self.outer.push(std::mem::replace(&mut self.element, element));
    }

    fn text(&mut self, text: &str) {
        let context = self.element.context;
        match context.fate() {
            Fate::Ignored => return,
            Fate::LeftOut(reason) => {
                if reason != self.omitted.0 {
                    self.end_omitted();
                }
                self.omitted.0 = reason;
                return self.omitted.1.push_str(text);
            }
            Fate::Read => self.end_omitted(),
        }
        let is_boxed = self.setter().is_some();
        if context.keeps_spaces && !is_boxed {
            for (nth, line) in text.split('\n').enumerate() {
                (nth > 0).then(|| self.paragraph.break_line());
                self.paragraph.push(line, context.look());
            }
        } else {
            self.paragraph.push(text, context.look());
        }
        self.block_bytes += text.len();
        match self.boxes.last_mut() {
            Some(open) if self.block_bytes > LARGEST_BOX => *open = None,
            Some(Some((_, setter))) => setter.push(text, &context),
            _ => {}
        }
    }

    fn close(&mut self) {
        let Element { role, is_page, is_positioned, .. } = self.element;
        match role {
            Role::Inline => {}
            Role::Parted => self.text(" "),
            Role::Spacer(end) => self.setter().into_iter().for_each(|it| it.reach(end)),
            _ => self.end_block(),
        }
        match role {
            Role::Cell => self.blocks.close_cell(),
            Role::Row => self.blocks.close_row(),
            Role::Table => self.blocks.close_table(),
            _ => {}
        }
        if is_positioned {
            self.boxes.pop();
        }
        if is_page {
            self.sheets.close_page();
        }
        self.cascade.close();
        self.element = self.outer.pop().unwrap_or(self.element);
    }
}

/// Whether these are lines as the page shows them, and no paragraph that a browser would wrap.
fn are_whole(lines: &[Line], anchor: &Anchor, context: &Context) -> bool {
    let fits = |line: &Line| {
        let (width, longest) = (line.words[line.words.len() - 1].right, LONGEST_LINE * line.size);
        let room = anchor.room.map_or(longest / 2.0, |room| 1.3 * room);
        width < if context.wraps { room.min(longest) } else { longest } || line.words.len() < 4
    };
    !lines.is_empty() && lines.iter().all(fits)
}
