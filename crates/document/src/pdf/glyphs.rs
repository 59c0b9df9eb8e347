//! What a page draws: its visible characters, and the rules and dots that organise them.

use std::collections::HashMap;

use hayro_interpret::font::{self, GlyphIdentifier, GlyphRun};
use hayro_interpret::hayro_cmap::BfString;
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect, Shape};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, Paint, SoftMask, TransformExt, interpret,
};
use hayro_syntax::content::TypedIter;
use hayro_syntax::object::dict::keys::{ACTUAL_TEXT, CONTENTS};
use hayro_syntax::object::{self, Array, Dict, Stream};
use hayro_syntax::page::Page;
use unicode_normalization::UnicodeNormalization;

use super::area::Area;
use super::numbering::decoded;
use super::shapes::{Color, Shapes};

/// Stands for a glyph whose font does not say which character it is.
pub const UNKNOWN: char = char::REPLACEMENT_CHARACTER;
/// hayro's glyph space has this many units to the em.
const EM: f64 = 1000.0;
/// The sine of the steepest baseline that is read. Steeper text is a watermark or an ornament.
const STEEPEST: f64 = 0.2;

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
    /// Shapes small enough to be bullets.
    pub dots: Vec<Area>,
}

pub struct Drawing {
    /// Those with text, the upright one first.
    pub layers: Vec<Layer>,
    /// Whether images cover most of the page.
    pub is_pictured: bool,
}

/// Draws the pages of one file, keeping its fonts between them.
#[derive(Default)]
pub struct Painter<'a> {
    cache: InterpreterCache<'a>,
    weights: HashMap<GlyphIdentifier, f32>,
}

impl<'a> Painter<'a> {
    /// `None` if the page's content is damaged.
    pub fn draw(&mut self, page: &Page<'a>) -> Option<Drawing> {
        let (width, height) = page.render_dimensions();
        let bounds = Rect::new(0.0, 0.0, width.into(), height.into());
        let (transform, settings) = (page.initial_transform(true), InterpreterSettings::default());
        let mut context =
            Context::new(transform.to_kurbo(), bounds, &self.cache, page.xref(), settings);
        let mut canvas = Canvas {
            weights: &mut self.weights,
            bounds,
            clips: Vec::new(),
            actual_texts: Vec::new(),
            visible: Default::default(),
            hidden: Default::default(),
            shapes: Shapes::default(),
        };
        interpret(TypedIter::new(&content(page)?), page.resources(), &mut context, &mut canvas);
        Some(canvas.finish())
    }
}

/// `Page::page_stream` would keep every page's content in memory, and pass over damage.
fn content(page: &Page) -> Option<Vec<u8>> {
    let streams: Vec<Stream> = match page.raw().get::<Array>(CONTENTS) {
        Some(array) => array.iter().collect(),
        None => page.raw().get(CONTENTS).into_iter().collect(),
    };
    let parts: Option<Vec<_>> = streams.iter().map(|stream| stream.decoded_data().ok()).collect();
    Some(parts?.join(&b'\n'))
}

struct Canvas<'w> {
    weights: &'w mut HashMap<GlyphIdentifier, f32>,
    bounds: Rect,
    clips: Vec<Rect>,
    /// For each open span of marked content, what the file says that it reads.
    actual_texts: Vec<Option<String>>,
    /// By quarter turns clockwise.
    visible: [Vec<Glyph>; 4],
    hidden: [Vec<Glyph>; 4],
    shapes: Shapes,
}

impl Canvas<'_> {
    fn finish(self) -> Drawing {
        // Invisible text counts only where it is the page's text: over a scan, from OCR.
        let count = |layers: &[Vec<Glyph>; 4]| layers.iter().map(Vec::len).sum::<usize>();
        let Shapes { strokes, dots, pictured, .. } = &self.shapes;
        let is_pictured = *pictured > self.bounds.area() / 2.0;
        let (hidden, visible) = (count(&self.hidden), count(&self.visible));
        let is_scan = visible == 0 || (is_pictured && hidden > 2 * visible);
        let glyphs = if is_scan { self.hidden } else { self.visible };
        let layer = |(turns, glyphs)| {
            let turn = upright(turns, self.bounds);
            let area = |shape: &Rect| {
                let Rect { x0, y0, x1, y1 } = turn.transform_rect_bbox(*shape);
                Area { left: x0 as f32, top: y0 as f32, right: x1 as f32, bottom: y1 as f32 }
            };
            let rules = strokes.iter().map(area).filter(|rule| rule.width() > rule.height());
            let (page, dots) = (area(&self.bounds), dots.iter().map(area).collect());
            let glyphs = without_doubles(glyphs);
            Layer { width: page.right, height: page.bottom, glyphs, rules: rules.collect(), dots }
        };
        let filled = glyphs.into_iter().enumerate().filter(|(_, glyphs)| !glyphs.is_empty());
        Drawing { layers: filled.map(layer).collect(), is_pictured }
    }

    fn clip(&self) -> Rect {
        *self.clips.last().unwrap_or(&self.bounds)
    }

    /// Appends what a glyph reads, with ligatures taken apart.
    fn spell(&mut self, glyph: &font::Glyph, text: &mut Vec<char>) {
        match glyph.as_unicode() {
            Some(BfString::Char(character)) => text.push(character),
            Some(BfString::String(characters)) => text.extend(characters.chars()),
            None => text.push(UNKNOWN),
        }
        if let ['!'..='~'] = text[..] {
            return;
        }
        // Layout programs mark where a word may break with a blank, and draw the hyphen if it does.
        if matches!(self.actual_texts.last(), Some(Some(actual)) if actual == "\u{ad}") {
            *text = vec!['\u{ad}'];
        }
        let is_unknown = |c: char| {
            (c.is_control() && !c.is_whitespace())
                || matches!(c, '\u{e000}'..='\u{f8ff}' | '\u{f0000}'.. | UNKNOWN)
        };
        if let Some(Some(actual)) = self.actual_texts.last_mut()
            && text.iter().any(|&c| is_unknown(c))
            && actual.len() <= 4
        {
            *text = std::mem::take(actual).chars().collect();
        }
        for character in std::mem::take(text) {
            match character {
                '\u{fb00}'..='\u{fb06}' => text.extend(character.nfkc()),
                '\u{f001}' => text.extend(['f', 'i']),
                '\u{f002}' => text.extend(['f', 'l']),
                '\u{ad}' if self.weight(glyph) == 0.0 => {}
                '\u{ad}' | '\u{2010}' | '\u{2011}' => text.push('-'),
                '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => {}
                _ if character.is_whitespace() => text.push(' '),
                _ if is_unknown(character) => text.push(UNKNOWN),
                _ => text.push(character),
            }
        }
    }

    /// A thin shape's area is half its perimeter times its thickness.
    fn weight(&mut self, glyph: &font::Glyph) -> f32 {
        let font::Glyph::Outline(glyph) = glyph else { return 0.0 };
        *self.weights.entry(glyph.identifier()).or_insert_with(|| {
            let outline = glyph.outline();
            (2.0 * outline.area().abs() / outline.perimeter(10.0).max(1.0) / EM) as f32
        })
    }
}

impl<'a> Device<'a> for Canvas<'_> {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, mode: &DrawMode) {
        let is_hidden =
            matches!(mode, DrawMode::Invisible) || matches!(color(&props.paint), Some([.., 0]));
        let mut text = Vec::new();
        for glyph in run.glyphs() {
            let transform = props.transform * glyph.transform();
            let [dx, dy, ..] = transform.as_coeffs();
            let (turns, along, across) = match dx.abs() >= dy.abs() {
                true => (if dx > 0.0 { 0 } else { 2 }, dx.abs(), dy.abs()),
                false => (if dy > 0.0 { 1 } else { 3 }, dy.abs(), dx.abs()),
            };
            let advance = match &**glyph {
                font::Glyph::Outline(glyph) => glyph.advance_width(),
                font::Glyph::Type3(glyph) => glyph.advance_width(),
            };
            let advance = advance.map_or(EM / 2.0, f64::from);
            let size = transform.determinant().abs() / along * EM;
            let shows = self.clip().contains(transform * Point::new(advance / 2.0, EM / 4.0));
            if !(shows && across <= STEEPEST * along && size.is_normal()) {
                continue;
            }
            text.clear();
            self.spell(glyph, &mut text);
            let origin = upright(turns, self.bounds) * transform.translation().to_point();
            let (step, weight) = (advance * along / text.len() as f64, self.weight(glyph));
            let layers = if is_hidden { &mut self.hidden } else { &mut self.visible };
            layers[turns].extend(text.iter().enumerate().map(|(at, &character)| Glyph {
                character,
                left: (origin.x + step * at as f64) as f32,
                right: (origin.x + step * (at + 1) as f64) as f32,
                baseline: origin.y as f32,
                size: size as f32,
                weight,
            }));
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        let (path, color, clip) = (props.transform * path, color(&props.paint), self.clip());
        if !matches!(color, Some([.., 0])) && path.control_box().overlaps(clip) {
            self.shapes.add_path(&path, clip, color.filter(|_| matches!(mode, DrawMode::Fill(_))));
        }
    }

    fn draw_image(&mut self, image: Image<'a, '_>, props: ImageDrawProps<'a>) {
        let pixels = Rect::new(0.0, 0.0, image.width().into(), image.height().into());
        let clip = self.clip();
        self.shapes.add_image(props.transform.transform_rect_bbox(pixels), clip);
    }

    fn push_clip_path(&mut self, clip: &ClipPath) {
        self.clips.push(self.clip().intersect(clip.path.control_box()));
    }

    fn pop_clip(&mut self) {
        self.clips.pop();
    }

    fn begin_marked_content(&mut self, _: &[u8], properties: Option<&Dict<'_>>) {
        let text = properties.and_then(|properties| properties.get::<object::String>(ACTUAL_TEXT));
        self.actual_texts.push(text.map(|text| decoded(text.as_bytes())));
    }

    fn end_marked_content(&mut self) {
        self.actual_texts.pop();
    }

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode) {}

    fn pop_transparency_group(&mut self) {}
}

fn color(paint: &Paint) -> Option<Color> {
    match paint {
        Paint::Color(color) => Some(color.to_rgba().to_rgba8()),
        Paint::Pattern(_) => None,
    }
}

/// Turns a page so that text which runs this many quarter turns clockwise reads upright.
fn upright(turns: usize, page: Rect) -> Affine {
    Affine::new(match turns {
        0 => [1.0, 0.0, 0.0, 1.0, 0.0, 0.0],
        1 => [0.0, -1.0, 1.0, 0.0, 0.0, page.x1],
        2 => [-1.0, 0.0, 0.0, -1.0, page.x1, page.y1],
        _ => [0.0, 1.0, -1.0, 0.0, page.y1, 0.0],
    })
}

/// Shadows, outlines and imitated bold draw a character again, almost on top of itself.
fn without_doubles(glyphs: Vec<Glyph>) -> Vec<Glyph> {
    let mut by_place: Vec<usize> = (0..glyphs.len()).collect();
    by_place.sort_unstable_by_key(|&at| (glyphs[at].character, (glyphs[at].left * 16.0) as i32));
    let mut is_double = vec![false; glyphs.len()];
    for (rank, &at) in by_place.iter().enumerate() {
        let (glyph, reach) = (glyphs[at], 0.13 * glyphs[at].size);
        let is_near = |other: &&usize| {
            glyphs[**other].character == glyph.character
                && glyphs[**other].left < glyph.left + reach
        };
        for &other in by_place[rank + 1..].iter().take_while(is_near) {
            is_double[at.max(other)] |= (glyphs[other].baseline - glyph.baseline).abs() < reach;
        }
    }
    glyphs.into_iter().zip(is_double).filter(|(_, double)| !double).map(|pair| pair.0).collect()
}
