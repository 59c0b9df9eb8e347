//! What is painted under and over a page's text, as far as that surely hides it.

use hayro_interpret::kurbo::{BezPath, PathEl, Point, Rect, Shape};

use super::shapes::{Color, PAPER, is_box};

/// Colours that differ by no more than this in any channel, of 255, look the same.
const FAINTEST: u8 = 6;
/// The elements of a box with round corners. A shape of more may have holes that text shows in.
const PLAINEST: usize = 11;

struct Paint {
    bounds: Rect,
    /// If it is a plain shape in one opaque colour.
    flat: Option<Color>,
    /// If it is such a shape, and no box.
    outline: Option<BezPath>,
}

impl Paint {
    fn covers(&self, text: Rect) -> bool {
        let Rect { x0, y0, x1, y1 } = text;
        let points = [(x0, y0), (x1, y0), (x0, y1), (x1, y1)].map(Point::from);
        let holds =
            |path: &BezPath| points.iter().chain([&text.center()]).all(|&at| path.contains(at));
        self.bounds.contains_rect(text) && self.outline.as_ref().is_none_or(holds)
    }
}

#[derive(Default)]
pub struct Backdrop {
    /// In the order of painting.
    painted: Vec<Paint>,
    /// The places in `painted` of the flat shapes that are large enough to hide a letter.
    flats: Vec<usize>,
}

impl Backdrop {
    /// Notes paint that may be of any colour anywhere within these bounds.
    pub fn paint(&mut self, bounds: Rect) {
        self.painted.push(Paint { bounds, flat: None, outline: None });
    }

    /// Notes a path that is filled with one opaque colour, as far as it is within `bounds`.
    pub fn fill(&mut self, path: &BezPath, bounds: Rect, color: Color) {
        let is_plain = path.elements().len() <= PLAINEST
            && !path.iter().skip(1).any(|it| matches!(it, PathEl::MoveTo(_)));
        if !is_plain || bounds.size().min_side() <= 4.0 {
            return self.paint(bounds);
        }
        self.flats.push(self.painted.len());
        let outline = (!is_box(path)).then(|| path.iter().chain([PathEl::ClosePath]).collect());
        self.painted.push(Paint { bounds, flat: Some(color), outline });
    }

    /// How much has been painted so far.
    pub fn depth(&self) -> usize {
        self.painted.len()
    }

    /// Whether text in this place, drawn at this depth, lies under a flat shape or has the colour
    /// of its ground. Over a picture or a shape's edge it may show.
    pub fn hides(&self, text: Rect, color: Option<Color>, depth: usize) -> bool {
        let (under, over) = self.flats.split_at(self.flats.partition_point(|&at| at < depth));
        if over.iter().any(|&at| self.painted[at].covers(text)) {
            return true;
        }
        let Some(color) = color else { return false };
        let matches = |ground: Color| (0..3).all(|at| ground[at].abs_diff(color[at]) <= FAINTEST);
        // Most text has the colour of no shape at all, and needs no search.
        (matches(PAPER) || under.iter().any(|&at| self.painted[at].flat.is_some_and(matches)))
            && match self.painted[..depth].iter().rfind(|paint| paint.bounds.overlaps(text)) {
                Some(ground) => ground.flat.is_some_and(matches) && ground.covers(text),
                None => matches(PAPER),
            }
    }
}
