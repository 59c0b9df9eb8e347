//! What a page draws besides text, as far as it organises the text: rules, boxes and bullets.

use hayro_interpret::kurbo::{BezPath, PathSeg, Rect, Shape};

/// The longest side, in points, of a shape that may be a bullet.
const LARGEST_DOT: f64 = 9.0;
/// A box or an image that is thinner, in points, is a rule.
const THICKEST_RULE: f64 = 2.0;
/// How many of the latest shapes a new one is compared with.
const MEMORY: usize = 64;
pub const PAPER: Color = [255; 4];

pub type Color = [u8; 4];

pub fn is_box(path: &BezPath) -> bool {
    path.elements().len() <= 6 && path.area().abs() > 0.95 * path.control_box().area()
}

#[derive(Default)]
pub struct Shapes {
    /// Straight strokes and the visible edges of boxes, level or upright.
    pub strokes: Vec<Rect>,
    /// Small shapes that stand alone.
    pub dots: Vec<Rect>,
    /// The area that images cover, in square points.
    pub pictured: f64,
    boxes: Vec<(Rect, Color)>,
    last_curved: Rect,
}

impl Shapes {
    /// Takes a path in the page's space, with its colour if it is filled with one.
    pub fn add_path(&mut self, path: &BezPath, clip: Rect, fill: Option<Color>) {
        let bounds = path.control_box();
        let (long, short) = (bounds.size().max_side(), bounds.size().min_side());
        let is_box = is_box(path);
        if long <= LARGEST_DOT {
            // The small parts of an icon are drawn next to its other parts.
            let near = bounds.inflate(long, long / 2.0);
            let crowds = self.dots.pop_if(|dot| dot.overlaps(near) && *dot != bounds).is_some();
            if crowds || self.last_curved.overlaps(near) {
                self.last_curved =
                    self.last_curved.union(bounds).intersect(near.inflate(30.0, 30.0));
            } else if short > 0.6 * long {
                self.dots.push(bounds);
            }
            return;
        }
        match fill {
            Some(color) if is_box && short > THICKEST_RULE && !self.add_box(bounds, color) => {
                return;
            }
            _ if !is_box && long < 10.0 * LARGEST_DOT => {
                self.dots.pop_if(|dot| dot.overlaps(bounds));
                self.last_curved = bounds;
            }
            _ => {}
        }
        for segment in path.segments() {
            if let PathSeg::Line(line) = segment {
                self.add_stroke(Rect::from_points(line.p0, line.p1), clip);
            }
        }
    }

    pub fn add_image(&mut self, bounds: Rect, clip: Rect) {
        self.pictured += bounds.intersect(clip).area();
        self.add_stroke(bounds, clip);
    }

    fn add_stroke(&mut self, stroke: Rect, clip: Rect) {
        let shown = stroke.intersect(clip.inflate(1.0, 1.0));
        if stroke.size().min_side() < THICKEST_RULE && shown.size().max_side() > LARGEST_DOT {
            self.strokes.push(shown);
        }
    }

    /// Whether the box shows. Word processors paint a cell's colour again behind each of its lines.
    fn add_box(&mut self, bounds: Rect, color: Color) -> bool {
        let holds = |(under, _): &&(Rect, Color)| under.inflate(1.0, 1.0).contains_rect(bounds);
        let latest = self.boxes.iter().rev().take(MEMORY);
        let under = latest.chain(self.boxes.first()).find(holds).map_or(PAPER, |(_, color)| *color);
        self.boxes.extend((under != color).then_some((bounds, color)));
        under != color
    }
}
