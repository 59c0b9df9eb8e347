//! A page's text before any of it is read: characters with their places.

use super::Dropped;
use super::area::Area;

/// Stands for a glyph whose font does not say which character it is.
pub const UNKNOWN: char = char::REPLACEMENT_CHARACTER;

/// A character, placed as if its page were turned until it reads upright.
#[derive(Clone, Copy, Debug)]
pub struct Glyph {
    pub character: char,
    pub left: f32,
    pub right: f32,
    pub baseline: f32,
    pub size: f32,
    /// The thickness of its strokes in ems, which tells bold type whatever the font is called.
    pub weight: f32,
}

impl Glyph {
    /// These characters, side by side in this glyph's place.
    pub fn filled_with(self, text: &str) -> impl Iterator<Item = Self> {
        let step = (self.right - self.left) / text.chars().count() as f32;
        text.chars().enumerate().map(move |(at, character)| {
            let left = self.left + step * at as f32;
            Self { character, left, right: left + step, ..self }
        })
    }
}

pub fn is_same_size(a: f32, b: f32) -> bool {
    a.max(b) < 1.1 * a.min(b)
}

/// All of a page that reads in one direction.
#[derive(Default)]
pub struct Layer {
    pub width: f32,
    pub height: f32,
    /// In the order of drawing.
    pub glyphs: Vec<Glyph>,
    /// Level strokes, and the upper and lower edges of boxes.
    pub rules: Vec<Area>,
    /// Upright strokes and edges, from the left.
    pub walls: Vec<Area>,
    /// Shapes small enough to be bullets.
    pub dots: Vec<Area>,
}

#[derive(Default)]
pub struct Drawing {
    /// Those with text, the upright one first.
    pub layers: Vec<Layer>,
    /// Text that is set at an angle, with its size.
    pub slanted: Vec<(String, f32)>,
    pub dropped: Dropped,
    /// Whether images cover most of the page.
    pub is_pictured: bool,
    /// Whether some of the page's content could not be read.
    pub is_incomplete: bool,
}
