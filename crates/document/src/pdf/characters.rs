//! Which characters a glyph stands for, where its font says something else.

use hayro_interpret::font::{self, GlyphIdentifier};
use hayro_interpret::hayro_cmap::BfString;
use hayro_interpret::kurbo::Shape;
use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use super::glyphs::UNKNOWN;
use crate::unspaced::is_unspaced;

/// hayro's glyph space has this many units to the em.
pub const EM: f64 = 1000.0;
/// The strokes of usual type, in ems.
const REGULAR: f32 = 0.065;
pub const SOFT_HYPHEN: char = '\u{ad}';

/// What a glyph's outline and font say of it.
#[derive(Clone, Copy, Default)]
struct Face {
    weight: f32,
    /// Whether its font has pictures in place of letters.
    is_dingbat: bool,
}

/// The glyphs of one file.
pub struct Faces {
    known: FxHashMap<GlyphIdentifier, Face>,
    /// By code, what the glyphs of this run have read as. Fonts are slow to say, and two that share
    /// their outlines may differ, so an answer holds for one run.
    recent: [(usize, char, f32); 128],
    run: usize,
}

impl Default for Faces {
    fn default() -> Self {
        Self { known: FxHashMap::default(), recent: [(0, ' ', 0.0); 128], run: 1 }
    }
}

impl Faces {
    /// Call before each run of glyphs in one font.
    pub fn start_run(&mut self) {
        self.run += 1;
    }

    /// Puts what a glyph reads into `text`, and gives the thickness of its strokes in ems.
    pub fn read(&mut self, glyph: &font::Glyph, advance: f64, text: &mut String) -> f32 {
        text.clear();
        let code = glyph.char_code() as usize;
        if let Some(&(_, character, weight)) = self.recent.get(code).filter(|it| it.0 == self.run) {
            text.push(character);
            return weight;
        }
        let weight = self.look_up(glyph, advance, text);
        if let (Some(slot), &[byte]) = (self.recent.get_mut(code), text.as_bytes()) {
            *slot = (self.run, byte.into(), weight);
        }
        weight
    }

    fn look_up(&mut self, glyph: &font::Glyph, advance: f64, text: &mut String) -> f32 {
        let Face { weight, is_dingbat } = self.face(glyph);
        let mut push = |character: char| match character {
            '!'..='ÿ' if is_dingbat && !character.is_whitespace() => text.push('•'),
            // Layout programs mark where a word may break with a blank. The standard encoding's
            // own code is a hyphen that viewers draw, even if the font lacks it.
            SOFT_HYPHEN if weight == 0.0 && !(glyph.char_code() == 0xad && advance > 0.0) => {}
            _ => push_plain(character, text),
        };
        match glyph.as_unicode() {
            Some(BfString::Char(character)) => push(character),
            Some(BfString::String(characters)) => characters.chars().for_each(push),
            None => push(UNKNOWN),
        }
        // A Chinese or Japanese font is often left out of its file, and has no stand-in.
        if weight == 0.0 && text.starts_with(is_unspaced) { REGULAR } else { weight }
    }

    fn face(&mut self, glyph: &font::Glyph) -> Face {
        let font::Glyph::Outline(glyph) = glyph else { return Face::default() };
        *self.known.entry(glyph.identifier()).or_insert_with(|| {
            let outline = glyph.outline();
            let name = glyph.font_data().and_then(|font| font.postscript_name).unwrap_or_default();
            Face {
                // A thin shape's area is half its perimeter times its thickness.
                weight: (2.0 * outline.area().abs() / outline.perimeter(10.0).max(1.0) / EM) as f32,
                is_dingbat: name.contains("Wingdings") || name.contains("Webdings"),
            }
        })
    }
}

/// Appends a character, with ligatures taken apart and one form of each space and hyphen.
pub fn push_plain(character: char, text: &mut String) {
    match character {
        ' '..='~' => text.push(character),
        // Fonts have one glyph for a Chinese character and for the radical that looks like it.
        '\u{fb00}'..='\u{fb06}' | '\u{2f00}'..='\u{2fd5}' => text.extend(character.nfkc()),
        '\u{f001}' => text.push_str("fi"),
        '\u{f002}' => text.push_str("fl"),
        SOFT_HYPHEN | '\u{2010}' | '\u{2011}' => text.push('-'),
        '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => {}
        _ if character.is_whitespace() => text.push(' '),
        '\u{e000}'..='\u{f8ff}' | '\u{f0000}'.. => text.push(UNKNOWN),
        _ if character.is_control() => text.push(UNKNOWN),
        _ => text.push(character),
    }
}

/// Calibri's ligatures, whose glyph numbers some printer drivers give as their characters. They
/// are known by standing in lower-case words, where those letters never do.
pub fn with_ligatures_mended(text: &str) -> String {
    let (mut mended, mut characters) = (String::with_capacity(text.len()), text.chars().peekable());
    while let Some(character) = characters.next() {
        let follows = mended.ends_with(|c: char| c.is_ascii_lowercase());
        let touches = follows || characters.peek().is_some_and(char::is_ascii_lowercase);
        match character {
            'Ɵ' if touches => mended.push_str("ti"),
            'Ʃ' if touches => mended.push_str("tt"),
            'ƫ' if touches => mended.push_str("tti"),
            'ƞ' if touches => mended.push_str("tf"),
            'ĸ' if touches => mended.push_str("ffi"),
            'Ō' if follows => mended.push_str("ft"),
            'Į' if follows => mended.push_str("fi"),
            'Ň' if follows => mended.push_str("fl"),
            _ => mended.push(character),
        }
    }
    mended
}
