//! Where an element stands on its page, as far as CSS says so without any text being laid out.

use hayro_interpret::kurbo::{Affine, Size};

use super::css::{Measure, Position, Style};

/// The pixels of a page's side, from a small slide to a poster at twice its size.
const PAGE_SIDE: std::ops::Range<f32> = 250.0..10_000.0;
/// No text stands further from its page's corner.
const FURTHEST: f64 = 1e8;

/// The box that absolute positions are measured in.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    to_page: Affine,
    width: Option<f32>,
    height: Option<f32>,
}

/// A box whose text starts at a known place.
#[derive(Clone, Copy, Debug)]
pub struct Anchor {
    /// From its top left corner, or if it `stands`, from the start of its baseline.
    pub to_page: Affine,
    pub stands: bool,
    /// The pixels after which a line would wrap.
    pub room: Option<f32>,
}

/// Whether an element is taken out of the flow. Offsets with no position at all show that its
/// stylesheet is missing.
pub fn is_absolute(style: &Style) -> bool {
    let has = |measure| style.length(measure).is_some();
    match style.position {
        Some(position) => position == Position::Absolute,
        None => has(Measure::Left) && (has(Measure::Top) || has(Measure::Bottom)),
    }
}

impl Frame {
    /// The frame of an element that has a page's size, and that size, whose width may be 0.
    pub fn page(style: &Style, em: f32) -> Option<(Self, Size)> {
        let [width, height] =
            [Measure::Width, Measure::Height].map(|it| style.length(it)?.pixels(em, None));
        let size = Size::new(width.unwrap_or(0.0).into(), height?.into());
        let is_page = height.into_iter().chain(width).all(|side| PAGE_SIDE.contains(&side));
        is_page.then_some((Self { to_page: Affine::IDENTITY, width, height }, size))
    }

    /// That of a positioned child, and the child's anchor if it says where its text starts.
    pub fn within(&self, style: &Style, em: f32) -> (Self, Option<Anchor>) {
        let pixels = |measure, whole| style.length(measure)?.pixels(em, whole);
        let [left, width] = [Measure::Left, Measure::Width].map(|it| pixels(it, self.width));
        let [top, bottom, height] =
            [Measure::Top, Measure::Bottom, Measure::Height].map(|it| pixels(it, self.height));
        let stands = top.is_none() && bottom.is_some();
        let y = top.or(bottom.map(|bottom| self.height.unwrap_or(0.0) - bottom));
        let x = left.unwrap_or(0.0) + pixels(Measure::MarginLeft, self.width).unwrap_or(0.0);
        // Converters transform a box about the corner that they place it by.
        let corner = self.to_page
            * Affine::translate((f64::from(x), f64::from(y.unwrap_or(0.0))))
            * style.transform.unwrap_or_default();
        let rise = height.filter(|_| stands).unwrap_or(0.0);
        let frame =
            Self { to_page: corner * Affine::translate((0.0, -f64::from(rise))), width, height };

        let [a, b, ..] = corner.as_coeffs();
        let is_level = a.abs().min(b.abs()) <= 0.2 * a.abs().max(b.abs());
        let is_sound =
            corner.as_coeffs().iter().all(|it| it.abs() < FURTHEST) && corner.determinant() > 1e-9;
        let room = width.filter(|width| *width > em).or(self.width.map(|all| all - x));
        let anchor = Anchor { to_page: corner, stands, room };
        let is_placed = is_absolute(style) && left.is_some() && y.is_some() && is_level && is_sound;
        (frame, is_placed.then_some(anchor))
    }
}
