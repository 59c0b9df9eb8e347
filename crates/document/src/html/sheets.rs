//! The pages of a converted PDF: gathers positioned lines page by page, for the PDF reader's layout.

use hayro_interpret::kurbo::{Affine, Point, Rect, Size};
use rustc_hash::FxHashSet;

use super::fitting;
use super::setter::Line;
use crate::pdf::{Layout, Piece, PlacedPage, upright};

/// Some of the layout's work grows faster than a page's lines, so a longer page is cut.
const MOST_LINES: usize = 5_000;
/// Where a file has no pages, it is cut after this many, at the next line that is below them all.
const USUAL_LINES: usize = 300;
/// Pixels above and below the text of a page that states no size, whose outermost lines may be running.
const LOOSE_MARGIN: f64 = 6.0;
const POINTS_PER_PIXEL: f32 = 0.75;

#[derive(Default)]
pub struct Sheets {
    pub layout: Layout,
    /// Of the open page, from 1.
    pub number: u32,
    /// Whether the pages are the file's own, and not only cut for the layout.
    pub has_pages: bool,
    /// Unless the file does not say.
    size: Option<Size>,
    /// By quarter turns clockwise, each in the space in which it reads upright.
    lines: [Vec<Line>; 4],
    lowest: f64,
    starts: FxHashSet<(i32, i32)>,
    is_open: bool,
    /// Whether the open page has any text, positioned or not.
    is_used: bool,
    /// Whether it starts or ends where it was cut, and so has no running text there.
    is_cut: bool,
    /// How much text has been positioned.
    pub line_count: usize,
    pub bytes: usize,
}

impl Sheets {
    /// An element of a page's size opens. One that only frames another is the same page.
    pub fn open_page(&mut self, size: Size) {
        if !(self.is_open && self.size.is_some() && !self.is_used) {
            self.close_page();
            self.number += 1;
        }
        (self.size, self.is_open, self.has_pages) = (Some(size), true, true);
    }

    pub fn close_page(&mut self) {
        self.flush();
        (self.size, self.is_open, self.is_used, self.is_cut) = (None, false, false, false);
    }

    /// An element opens that has no size, but whose lines are placed from its own corner.
    pub fn open_frame(&mut self) {
        self.has_pages |= self.is_open && self.is_used;
        self.close_page();
    }

    pub fn note_text(&mut self) {
        self.is_used = true;
    }

    /// A box that holds only a space, which follows the upright line before it.
    pub fn add_space(&mut self) {
        let last = self.lines[0].last_mut().and_then(|line| line.words.last_mut());
        last.into_iter().for_each(|word| word.text.push(' '));
    }

    /// `place` takes the line's box to the page, and turns it by whole quarters.
    pub fn add(&mut self, mut line: Line, place: Affine) {
        let [a, b, c, d, ..] = place.as_coeffs();
        let turns = (b.atan2(a) / std::f64::consts::FRAC_PI_2).round().rem_euclid(4.0) as usize;
        let origin = place * line.origin;
        let (count, start) =
            (self.lines.iter().map(Vec::len).sum::<usize>(), (origin.x as i32, origin.y as i32));
        let is_loose = self.size.is_none();
        // Where pages have no elements, the next one shows by going back up to a place that is taken.
        if is_loose && origin.y < self.lowest && self.starts.contains(&start) {
            self.open_frame();
        } else if count >= MOST_LINES
            || (is_loose && count >= USUAL_LINES && origin.y > self.lowest + 2.0)
        {
            self.is_cut = true;
            self.flush();
            self.number += 1;
        }
        if !self.is_open {
            self.number += 1;
        }
        (self.is_open, self.is_used) = (true, true);
        self.lowest = if self.starts.is_empty() { origin.y } else { self.lowest.max(origin.y) };
        self.starts.insert(start);

        let (along, across) = (a.hypot(b) as f32, c.hypot(d) as f32);
        for word in &mut line.words {
            (word.left, word.right) = (word.left * along, word.right * along);
            (word.font.size, word.font.rise) = (word.font.size * across, word.font.rise * across);
            self.bytes += word.text.len();
        }
        (line.size, line.origin) = (line.size * across, upright(turns, self.bounds()) * origin);
        self.lines[turns % 4].push(line);
        self.line_count += 1;
    }

    fn bounds(&self) -> Rect {
        self.size.unwrap_or_default().to_rect()
    }

    fn flush(&mut self) {
        self.starts.clear();
        for turns in 0..self.lines.len() {
            let lines = std::mem::take(&mut self.lines[turns]);
            if lines.is_empty() {
                continue;
            }
            let page = upright(turns, self.bounds()).transform_rect_bbox(self.bounds());
            let mut pieces = fitting::pieces(lines, Some(page.x1 as f32).filter(|it| *it > 0.0));
            let text = extent(&pieces);
            let page = match self.is_cut {
                true => text.inflate(0.5 * text.width(), 0.5 * text.height() + 100.0),
                false if page.area() > 0.0 => page.union(text),
                false => text.inflate(0.1 * text.width(), LOOSE_MARGIN),
            };
            let [x, y, width, height] =
                [page.x0, page.y0, page.width(), page.height()].map(|it| it as f32);
            for Piece { left, right, baseline, size, .. } in &mut pieces {
                [*left, *right, *baseline, *size] =
                    [*left - x, *right - x, *baseline - y, *size].map(|it| it * POINTS_PER_PIXEL);
            }
            let [width, height] = [width, height].map(|it| it * POINTS_PER_PIXEL);
            self.layout.add(&PlacedPage {
                number: self.number,
                width,
                height,
                pieces,
                rules: vec![],
            });
        }
    }
}

fn extent(pieces: &[Piece]) -> Rect {
    let area = |it: &Piece| {
        let [left, right, top, bottom] =
            [it.left, it.right, it.baseline - it.size, it.baseline].map(f64::from);
        Rect::from_points(Point::new(left, top), Point::new(right, bottom))
    };
    pieces.iter().map(area).reduce(|all, next| all.union(next)).unwrap_or_default()
}
