//! Text whose places come from elsewhere than a PDF's drawing: from OCR, or from positioned HTML.

use super::area::Area;
use super::characters::{SOFT_HYPHEN, push_plain};
use super::glyphs::{Drawing, Glyph, Layer};

/// The strokes of usual regular and bold type, in ems.
const WEIGHTS: [f32; 2] = [0.075, 0.12];

/// A word, a line or a part of one, in points from the page's top left corner.
#[derive(Clone, Debug, Default)]
pub struct Piece {
    /// Pieces that touch make one word, unless there is a space between them.
    pub text: String,
    pub left: f32,
    pub right: f32,
    pub baseline: f32,
    pub size: f32,
    pub is_bold: bool,
}

#[derive(Clone, Debug, Default)]
pub struct PlacedPage {
    /// From 1.
    pub number: u32,
    pub width: f32,
    pub height: f32,
    /// In the order of their source, which often follows the order of reading.
    pub pieces: Vec<Piece>,
    /// Level strokes.
    pub rules: Vec<Area>,
}

impl Piece {
    pub(super) fn glyphs(&self) -> Vec<Glyph> {
        let Self { left, right, baseline, size, .. } = *self;
        let weight = WEIGHTS[usize::from(self.is_bold)];
        let place = Glyph { character: ' ', left, right, baseline, size, weight };
        // A closing space ends the word, and takes none of its width.
        let words = self.text.trim_end();
        let space = (words.len() < self.text.len()).then_some(Glyph { left: right, ..place });
        // A soft hyphen shows only where the line breaks.
        let mut shown = String::with_capacity(words.len());
        for character in words.chars().filter(|&c| c != SOFT_HYPHEN) {
            push_plain(if character.is_control() { ' ' } else { character }, &mut shown);
        }
        shown.extend(words.ends_with(SOFT_HYPHEN).then_some('-'));
        place.filled_with(&shown).chain(space).collect()
    }
}

impl PlacedPage {
    pub(super) fn drawing(&self) -> Drawing {
        let is_placed = |piece: &&Piece| {
            piece.size > 0.0 && (piece.left + piece.right + piece.baseline + piece.size).is_finite()
        };
        let glyphs = self.pieces.iter().filter(is_placed).flat_map(Piece::glyphs).collect();
        let Self { width, height, .. } = *self;
        let layer = Layer { width, height, glyphs, rules: self.rules.clone(), ..Layer::default() };
        Drawing { layers: vec![layer], ..Drawing::default() }
    }
}
