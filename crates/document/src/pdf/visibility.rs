//! Tells the text that a viewer shows from the rest, once a page is drawn.

use std::ops::Range;

use hayro_interpret::kurbo::{Affine, Rect};

use super::area::Area;
use super::backdrop::Backdrop;
use super::glyphs::{Drawing, Glyph, Layer};
use super::shapes::{Color, Shapes};
use super::words::phrases;
use crate::Reason;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Shown,
    /// Drawn with no paint, as OCR lays text over a scan.
    Unpainted,
    Hidden,
    OffPage,
}

/// Glyphs that were drawn at once, and share their fate.
pub struct Run {
    pub glyphs: Range<usize>,
    /// Quarter turns clockwise, unless it is slanted.
    pub turns: Option<usize>,
    pub fate: Fate,
    /// The middle of its letters, on the page.
    pub core: Rect,
    /// If it is plain paint.
    pub color: Option<Color>,
    /// As [`Backdrop::depth`] was when it was drawn.
    pub depth: usize,
    /// Whether the next clip may be of its outlines.
    pub may_clip: bool,
}

/// All that a page has drawn.
#[derive(Default)]
pub struct Traces {
    pub bounds: Rect,
    pub glyphs: Vec<Glyph>,
    pub runs: Vec<Run>,
    pub shapes: Shapes,
    pub backdrop: Backdrop,
}

impl Traces {
    /// What shows, with upright text that is `written` over it.
    pub fn drawing(mut self, written: impl Iterator<Item = Glyph>) -> Drawing {
        for run in self.runs.iter_mut().filter(|run| run.fate == Fate::Shown) {
            if self.backdrop.hides(run.core, run.color, run.depth) {
                run.fate = Fate::Hidden;
            }
        }
        let is_pictured = self.shapes.pictured > self.bounds.area() / 2.0;
        let count = |fate| -> usize {
            self.runs.iter().filter(|run| run.fate == fate).map(|run| run.glyphs.len()).sum()
        };
        // Unpainted text counts only where it is the page's text: over a scan, from OCR.
        let (shown, unpainted) = (count(Fate::Shown), count(Fate::Unpainted));
        let is_scan = shown == 0 || (is_pictured && unpainted > 2 * shown);
        let [mut slanted, mut hidden, mut off_page]: [Vec<Glyph>; 3] = Default::default();
        let mut turned: [Vec<Glyph>; 4] = Default::default();
        turned[0].reserve(self.glyphs.len());
        for run in &self.runs {
            let pile = match (run.fate, run.turns) {
                (Fate::OffPage, _) => &mut off_page,
                (Fate::Hidden, _) => &mut hidden,
                (Fate::Unpainted, _) if !is_scan => &mut hidden,
                (_, Some(turns)) => &mut turned[turns],
                (_, None) => &mut slanted,
            };
            pile.extend(&self.glyphs[run.glyphs.clone()]);
        }
        turned[0].extend(written);
        let dropped = [(Reason::Invisible, hidden), (Reason::OffPage, off_page)].into_iter();
        let dropped = dropped.flat_map(|(reason, glyphs)| {
            phrases(&glyphs).into_iter().map(move |(text, _)| (reason, text))
        });
        let filled = turned.into_iter().enumerate().filter(|(_, glyphs)| !glyphs.is_empty());
        Drawing {
            layers: filled.map(|(turns, glyphs)| self.layer(turns, glyphs)).collect(),
            slanted: phrases(&slanted),
            dropped: dropped.collect(),
            is_pictured,
            is_incomplete: false,
        }
    }

    fn layer(&self, turns: usize, glyphs: Vec<Glyph>) -> Layer {
        let turn = upright(turns, self.bounds);
        let area = |shape: &Rect| {
            let Rect { x0, y0, x1, y1 } = turn.transform_rect_bbox(*shape);
            Area { left: x0 as f32, top: y0 as f32, right: x1 as f32, bottom: y1 as f32 }
        };
        let (rules, mut walls): (Vec<_>, Vec<_>) =
            self.shapes.strokes.iter().map(area).partition(|rule| rule.width() > rule.height());
        walls.sort_by(|a, b| a.left.total_cmp(&b.left));
        let (page, dots) = (area(&self.bounds), self.shapes.dots.iter().map(area).collect());
        Layer { width: page.right, height: page.bottom, glyphs, rules, walls, dots }
    }
}

/// Turns a page so that text which runs this many quarter turns clockwise reads upright.
pub fn upright(turns: usize, page: Rect) -> Affine {
    Affine::new(match turns {
        0 => [1.0, 0.0, 0.0, 1.0, 0.0, 0.0],
        1 => [0.0, -1.0, 1.0, 0.0, 0.0, page.x1],
        2 => [-1.0, 0.0, 0.0, -1.0, page.x1, page.y1],
        _ => [0.0, 1.0, -1.0, 0.0, page.y1, 0.0],
    })
}
