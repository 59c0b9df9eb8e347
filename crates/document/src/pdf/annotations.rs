//! The text that is written onto a page: filled form fields and typed comments.

use hayro_interpret::TransformExt;
use hayro_interpret::kurbo::Rect;
use hayro_syntax::object::dict::keys::{ANNOTS, AP, CONTENTS, F, FF, PARENT, RECT, SUBTYPE, V};
use hayro_syntax::object::{self, Array, Dict, Name};
use hayro_syntax::page::Page;

use super::metadata::{decoded, entries};
use super::placed::Piece;

/// The flags of an annotation that viewers do not show.
const UNSHOWN: u32 = 1 << 1 | 1 << 5;
/// The flag of a field that shows dots.
const PASSWORD: u32 = 1 << 13;
const SIZE: f32 = 10.0;

#[derive(Default)]
pub struct Annotations {
    /// Whether any has a drawing of its own, which the library then makes.
    pub are_drawn: bool,
    /// The text of those that leave it to the viewer.
    pub pieces: Vec<Piece>,
}

impl Annotations {
    pub fn of(page: &Page) -> Self {
        let mut found = Self::default();
        let listed = page.raw().get::<Array>(ANNOTS);
        for annotation in listed.iter().flat_map(|it| entries(it, page.xref())) {
            let Some(annotation) = annotation.and_then(|it| it.into_dict()) else { continue };
            let text = match annotation.get::<Name>(SUBTYPE).as_deref() {
                _ if annotation.get::<u32>(F).unwrap_or(0) & UNSHOWN != 0 => continue,
                Some(b"FreeText" | b"Widget") if annotation.contains_key(AP) => {
                    found.are_drawn = true;
                    continue;
                }
                Some(b"FreeText") => annotation.get::<object::String>(CONTENTS),
                Some(b"Widget") => value(&annotation),
                _ => continue,
            };
            if let Some((text, place)) = text.zip(annotation.get::<object::Rect>(RECT)) {
                let place = Rect::new(place.x0, place.y0, place.x1, place.y1);
                let place = page.initial_transform(true).to_kurbo().transform_rect_bbox(place);
                found.pieces.extend(wrapped(&decoded(text.as_bytes()), place));
            }
        }
        found
    }
}

/// A field's value, which it may share with the others of its name.
fn value<'a>(widget: &Dict<'a>) -> Option<object::String<'a>> {
    let parent = widget.get::<Dict>(PARENT).unwrap_or_default();
    let flags = widget.get::<u32>(FF).or_else(|| parent.get(FF)).unwrap_or(0);
    widget.get(V).or_else(|| parent.get(V)).filter(|_| flags & PASSWORD == 0)
}

/// The text's lines, set in its box as a viewer might.
fn wrapped(text: &str, place: Rect) -> Vec<Piece> {
    let (left, letter) = (place.x0 as f32, SIZE / 2.0);
    // A box of one line scrolls.
    let room =
        if place.height() < 25.0 { usize::MAX } else { (place.width() as f32 / letter) as usize };
    let mut lines: Vec<String> = Vec::new();
    for paragraph in text.split(['\r', '\n']) {
        let first = lines.len();
        for word in paragraph.split_whitespace() {
            match lines[first..].last_mut() {
                Some(line) if line.len() + word.len() < room => line.extend([" ", word]),
                _ => lines.push(word.into()),
            }
        }
    }
    let piece = |(row, text): (usize, String)| {
        let right = (left + letter * text.chars().count() as f32).min(place.x1 as f32);
        let baseline = place.y0 as f32 + SIZE * (1.0 + 1.2 * row as f32);
        Piece { text, left, right, baseline, size: SIZE, is_bold: false }
    };
    lines.into_iter().enumerate().map(piece).collect()
}
