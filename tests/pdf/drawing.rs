//! Draws PDFs for tests. The type is Courier, whose letters are all 0.6 em wide.
// The tests of layout and of the command each use their own part of this.
#![allow(dead_code)]

use pdf_writer::types::TextRenderingMode;
use pdf_writer::{Content, Finish, Name, Pdf, Rect, Ref, Str};

pub const HEIGHT: f32 = 800.0;
pub const BODY: f32 = 10.0;
pub const LEADING: f32 = 13.0;
/// What the codes from 1 on stand for, and their glyphs' names.
const EXTRA: [(char, &str); 3] = [('ﬁ', "fi"), ('ﬂ', "fl"), ('•', "bullet")];

/// A page, measured in points from its top left corner.
pub struct Page {
    width: f32,
    pub content: Content,
}

impl Page {
    pub fn new() -> Self {
        Self::of_width(600.0)
    }

    pub fn of_width(width: f32) -> Self {
        Self { width, content: Content::new() }
    }

    /// Lines of body text, one under the other.
    pub fn text(self, x: f32, y: f32, lines: &str) -> Self {
        let at = |row: usize| y + LEADING * row as f32;
        lines.lines().enumerate().fold(self, |page, (row, line)| page.sized(x, at(row), BODY, line))
    }

    pub fn sized(self, x: f32, y: f32, size: f32, line: &str) -> Self {
        self.show(b"Regular", size, [1.0, 0.0, 0.0, 1.0, x, HEIGHT - y], line)
    }

    pub fn bold(self, x: f32, y: f32, line: &str) -> Self {
        self.show(b"Bold", BODY, [1.0, 0.0, 0.0, 1.0, x, HEIGHT - y], line)
    }

    /// A line turned anticlockwise about its start.
    pub fn turned(self, x: f32, y: f32, degrees: f32, line: &str) -> Self {
        let (sin, cos) = degrees.to_radians().sin_cos();
        self.show(b"Regular", BODY, [cos, sin, -sin, cos, x, HEIGHT - y], line)
    }

    /// Rows of cells parted by `|`, drawn across, in columns that start at these places.
    pub fn grid(mut self, columns: &[f32], y: f32, pitch: f32, rows: &[&str]) -> Self {
        for (row, cells) in rows.iter().enumerate() {
            for (&x, cell) in columns.iter().zip(cells.split('|')) {
                self = self.text(x, y + pitch * row as f32, cell);
            }
        }
        self
    }

    pub fn rule(mut self, left: f32, right: f32, y: f32) -> Self {
        self.content.move_to(left, HEIGHT - y).line_to(right, HEIGHT - y).stroke();
        self
    }

    pub fn shade(mut self, x: f32, y: f32, width: f32, height: f32) -> Self {
        self.content.save_state().set_fill_gray(0.8);
        self.content.rect(x, HEIGHT - y - height, width, height).fill_nonzero().restore_state();
        self
    }

    /// An image over the whole page.
    pub fn scan(mut self) -> Self {
        self.content.save_state().transform([self.width, 0.0, 0.0, HEIGHT, 0.0, 0.0]);
        self.content.x_object(Name(b"Scan")).restore_state();
        self
    }

    /// Changes how text is drawn from here on.
    pub fn with(mut self, change: impl FnOnce(&mut Content) -> &mut Content) -> Self {
        change(&mut self.content);
        self
    }

    pub fn invisible(self) -> Self {
        self.with(|content| content.set_text_rendering_mode(TextRenderingMode::Invisible))
    }

    fn show(mut self, font: &[u8], size: f32, place: [f32; 6], line: &str) -> Self {
        let code = |c: char| EXTRA.iter().position(|e| e.0 == c).map_or(c as u8, |at| at as u8 + 1);
        let codes: Vec<u8> = line.chars().map(code).collect();
        self.content.begin_text().set_font(Name(font), size).set_text_matrix(place);
        self.content.show(Str(&codes)).end_text();
        self
    }
}

pub fn file(pages: impl IntoIterator<Item = Page>) -> Vec<u8> {
    let mut ids = (1..).map(Ref::new);
    let [catalog, tree, regular, bold, scan] = [(); 5].map(|()| ids.next().unwrap());
    let mut pdf = Pdf::new();
    pdf.catalog(catalog).pages(tree);
    for (id, name) in [(regular, "Courier"), (bold, "Courier-Bold")] {
        let mut font = pdf.type1_font(id);
        let mut encoding = font.base_font(Name(name.as_bytes())).encoding_custom();
        encoding.base_encoding(Name(b"WinAnsiEncoding"));
        encoding.differences().consecutive(1, EXTRA.map(|(_, name)| Name(name.as_bytes())));
    }
    let mut image = pdf.image_xobject(scan, &[128]);
    image.width(1).height(1).bits_per_component(8).color_space().device_gray();
    image.finish();

    let mut kids = Vec::new();
    for Page { width, content } in pages {
        let [id, stream] = [(); 2].map(|()| ids.next().unwrap());
        pdf.stream(stream, &content.finish());
        let mut page = pdf.page(id);
        page.parent(tree).media_box(Rect::new(0.0, 0.0, width, HEIGHT)).contents(stream);
        let mut resources = page.resources();
        resources.fonts().pair(Name(b"Regular"), regular).pair(Name(b"Bold"), bold);
        resources.x_objects().pair(Name(b"Scan"), scan);
        kids.push(id);
    }
    pdf.pages(tree).count(kids.len() as i32).kids(kids);
    pdf.finish()
}
