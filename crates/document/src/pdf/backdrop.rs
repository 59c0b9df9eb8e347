//! What is painted under and over a page's text, as far as that surely hides it.

use hayro_interpret::kurbo::Rect;

use super::shapes::{Color, PAPER};

/// Colours that differ by no more than this in any channel, of 255, look the same.
const FAINTEST: u8 = 6;

/// In the order of painting: each one's bounds, and its colour if it is an opaque box.
#[derive(Default)]
pub struct Backdrop {
    painted: Vec<(Rect, Option<Color>)>,
    /// The places in `painted` of the opaque boxes that are large enough to hide a letter.
    boxes: Vec<usize>,
}

impl Backdrop {
    pub fn paint(&mut self, bounds: Rect, flat: Option<Color>) {
        let can_hide = flat.is_some() && bounds.size().min_side() > 4.0;
        self.boxes.extend(can_hide.then_some(self.painted.len()));
        self.painted.push((bounds, flat));
    }

    /// How much has been painted so far.
    pub fn depth(&self) -> usize {
        self.painted.len()
    }

    /// Whether text in this place, drawn at this depth, lies under a box or has the colour of
    /// its ground. Over a picture or a shape's edge it may show.
    pub fn hides(&self, text: Rect, color: Option<Color>, depth: usize) -> bool {
        let (under, over) = self.boxes.split_at(self.boxes.partition_point(|&at| at < depth));
        if over.iter().any(|&at| self.painted[at].0.contains_rect(text)) {
            return true;
        }
        let Some(color) = color else { return false };
        let matches = |ground: Color| (0..3).all(|at| ground[at].abs_diff(color[at]) <= FAINTEST);
        // Most text has the colour of no box at all, and needs no search.
        (matches(PAPER) || under.iter().any(|&at| self.painted[at].1.is_some_and(matches)))
            && match self.painted[..depth].iter().rfind(|(bounds, _)| bounds.overlaps(text)) {
                Some((bounds, flat)) => bounds.contains_rect(text) && flat.is_some_and(matches),
                None => matches(PAPER),
            }
    }
}
