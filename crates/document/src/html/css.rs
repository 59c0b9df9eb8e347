//! The CSS properties that say whether text shows, where it stands and how it is set.

use cssparser::{Delimiter, ParseError, Parser, Token};
use hayro_interpret::kurbo::Affine;

/// The pixels of a font that no style sizes.
pub const MEDIUM: f32 = 16.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Display {
    None,
    Inline,
    /// In a line, with a width of its own.
    InlineBlock,
    Block,
    /// A block whose children stand apart, whatever they are: a flexbox, a grid or a row.
    Parted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Static,
    Relative,
    Absolute,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Length {
    Pixels(f32),
    Ems(f32),
    /// Of what the property measures against.
    Share(f32),
}

impl Length {
    pub fn pixels(self, em: f32, whole: Option<f32>) -> Option<f32> {
        let pixels = match self {
            Self::Pixels(pixels) => pixels,
            Self::Ems(ems) => ems * em,
            Self::Share(share) => share * whole?,
        };
        pixels.is_finite().then_some(pixels)
    }
}

/// The properties whose values are lengths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Left,
    Top,
    Bottom,
    Width,
    Height,
    FontSize,
    LineHeight,
    Rise,
    MarginLeft,
    PaddingLeft,
    LetterSpacing,
    WordSpacing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Declaration {
    Display(Display),
    Visible(bool),
    Position(Position),
    Bold(bool),
    /// Whether lines wrap, and whether white space is kept.
    WhiteSpace(bool, bool),
    Transform(Affine),
    /// `None` for `auto`, and for what cannot be worked out here.
    Length(Measure, Option<Length>),
}

impl Declaration {
    pub fn has_property_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Length(one, _), Self::Length(other, _)) => one == other,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

/// What all rules together say of one element.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    pub display: Option<Display>,
    pub is_visible: Option<bool>,
    pub position: Option<Position>,
    pub is_bold: Option<bool>,
    pub white_space: Option<(bool, bool)>,
    pub transform: Option<Affine>,
    /// Whether it states a font size that cannot be worked out here.
    pub has_unknown_size: bool,
    lengths: [Option<Length>; Measure::WordSpacing as usize + 1],
}

impl Style {
    pub fn apply(&mut self, declaration: Declaration) {
        match declaration {
            Declaration::Display(display) => self.display = Some(display),
            Declaration::Visible(is_visible) => self.is_visible = Some(is_visible),
            Declaration::Position(position) => self.position = Some(position),
            Declaration::Bold(is_bold) => self.is_bold = Some(is_bold),
            Declaration::WhiteSpace(wraps, is_kept) => self.white_space = Some((wraps, is_kept)),
            Declaration::Transform(transform) => self.transform = Some(transform),
            Declaration::Length(measure, length) => {
                self.lengths[measure as usize] = length;
                if measure == Measure::FontSize {
                    self.has_unknown_size = length.is_none();
                }
            }
        }
    }

    pub fn length(&self, measure: Measure) -> Option<Length> {
        self.lengths[measure as usize]
    }
}

/// Reads a block of declarations, and says of each whether it is `!important`.
pub fn declarations(block: &mut Parser, mut receive: impl FnMut(Declaration, bool)) {
    while !block.is_exhausted() {
        // One that cannot be read costs no other.
        let _: Result<(), ParseError<()>> =
            block.parse_until_after(Delimiter::Semicolon, |input| {
                let name = input.expect_ident_cloned()?;
                input.expect_colon()?;
                let found = input.parse_until_before(Delimiter::Bang, |value| {
                    let found = property(&name.to_ascii_lowercase(), value);
                    while value.next().is_ok() {}
                    Ok(found)
                })?;
                let is_important = !input.is_exhausted();
                found.into_iter().flatten().for_each(|it| receive(it, is_important));
                Ok(())
            });
    }
}

fn property(name: &str, value: &mut Parser) -> [Option<Declaration>; 3] {
    let measure = match name {
        "left" => Measure::Left,
        "top" => Measure::Top,
        "bottom" => Measure::Bottom,
        "width" => Measure::Width,
        "height" => Measure::Height,
        "font-size" => Measure::FontSize,
        "line-height" => Measure::LineHeight,
        "vertical-align" => Measure::Rise,
        "margin-left" => Measure::MarginLeft,
        "padding-left" => Measure::PaddingLeft,
        "letter-spacing" => Measure::LetterSpacing,
        "word-spacing" => Measure::WordSpacing,
        "font" => return font(value),
        "transform" | "-webkit-transform" => {
            return [Some(Declaration::Transform(transform(value))), None, None];
        }
        _ => return [value.next().ok().and_then(|token| keyword(name, token)), None, None],
    };
    [
        value.next().ok().map(|token| Declaration::Length(measure, length(measure, token))),
        None,
        None,
    ]
}

fn keyword(name: &str, token: &Token) -> Option<Declaration> {
    let word = match token {
        Token::Ident(word) if matches!(name, "display" | "visibility" | "position") => word,
        Token::Ident(word) if matches!(name, "font-weight" | "white-space") => word,
        Token::Number { value, .. } if name == "font-weight" => {
            return Some(Declaration::Bold(*value >= 600.0));
        }
        _ => return None,
    };
    Some(match (name, &*word.to_ascii_lowercase()) {
        (_, "inherit" | "unset" | "revert") => return None,
        ("display", "none") => Declaration::Display(Display::None),
        ("display", "inline" | "contents" | "initial") => Declaration::Display(Display::Inline),
        ("display", "flex" | "grid" | "table-row") => Declaration::Display(Display::Parted),
        ("display", it) if it.starts_with("inline") => Declaration::Display(Display::InlineBlock),
        ("display", _) => Declaration::Display(Display::Block),
        ("visibility", it) => Declaration::Visible(!matches!(it, "hidden" | "collapse")),
        ("position", "absolute" | "fixed") => Declaration::Position(Position::Absolute),
        ("position", "relative") => Declaration::Position(Position::Relative),
        ("position", _) => Declaration::Position(Position::Static),
        ("font-weight", it) => Declaration::Bold(matches!(it, "bold" | "bolder")),
        (_, it) => Declaration::WhiteSpace(!matches!(it, "nowrap" | "pre"), it.starts_with("pre")),
    })
}

fn length(measure: Measure, token: &Token) -> Option<Length> {
    Some(match token {
        Token::Number { value, .. } if measure == Measure::LineHeight => Length::Ems(*value),
        Token::Number { value, .. } => Length::Pixels(*value),
        Token::Percentage { unit_value, .. } => Length::Share(*unit_value),
        Token::Dimension { value, unit, .. } => {
            let pixels = match &*unit.to_ascii_lowercase() {
                "em" => return Some(Length::Ems(*value)),
                "px" => 1.0,
                "pt" => 96.0 / 72.0,
                "pc" | "rem" => MEDIUM,
                "mm" => 96.0 / 25.4,
                "cm" => 96.0 / 2.54,
                "in" => 96.0,
                _ => return None,
            };
            Length::Pixels(value * pixels)
        }
        Token::Ident(word) => match (measure, &*word.to_ascii_lowercase()) {
            (Measure::Rise, "super") => Length::Ems(0.4),
            (Measure::Rise, "sub") => Length::Ems(-0.2),
            (Measure::Rise, "baseline") => Length::Ems(0.0),
            (Measure::LetterSpacing | Measure::WordSpacing, "normal") => Length::Pixels(0.0),
            (Measure::FontSize, "inherit" | "unset") => Length::Ems(1.0),
            (Measure::FontSize, "smaller") => Length::Ems(0.8),
            (Measure::FontSize, "larger") => Length::Ems(1.3),
            (Measure::FontSize, "small" | "x-small") => Length::Pixels(0.8 * MEDIUM),
            (Measure::FontSize, "large" | "x-large" | "xx-large") => Length::Pixels(1.3 * MEDIUM),
            _ => return None,
        },
        _ => return None,
    })
}

/// The shorthand, as in `bold 12px/1.2 Arial`.
fn font(value: &mut Parser) -> [Option<Declaration>; 3] {
    let mut is_bold = false;
    while let Ok(token) = value.next() {
        if let Token::Dimension { .. } | Token::Percentage { .. } = token {
            let size = Declaration::Length(Measure::FontSize, length(Measure::FontSize, token));
            let leading = value.expect_delim('/').ok().and_then(|()| value.next().ok());
            let leading = leading.and_then(|token| length(Measure::LineHeight, token));
            let leading = Declaration::Length(Measure::LineHeight, leading);
            return [Declaration::Bold(is_bold), size, leading].map(Some);
        }
        is_bold |= keyword("font-weight", token) == Some(Declaration::Bold(true));
    }
    [None; 3]
}

fn transform(value: &mut Parser) -> Affine {
    let mut whole = Affine::IDENTITY;
    while let Ok(name) = value.expect_function().map(|name| name.to_ascii_lowercase()) {
        let mut numbers = Vec::new();
        let _: Result<(), ParseError<()>> = value.parse_nested_block(|arguments| {
            while let Ok(token) = arguments.next() {
                numbers.extend(match (token, length(Measure::Left, token)) {
                    (Token::Dimension { value, unit, .. }, _) if &**unit == "deg" => {
                        Some(f64::from(*value).to_radians())
                    }
                    (Token::Comma, _) => None,
                    (_, length) => {
                        Some(length.and_then(|it| it.pixels(MEDIUM, None)).map_or(0.0, f64::from))
                    }
                });
            }
            Ok(())
        });
        whole *= match (&*name, &numbers[..]) {
            ("matrix", &[a, b, c, d, e, f]) => Affine::new([a, b, c, d, e, f]),
            ("scale", &[both]) => Affine::scale(both),
            ("scale", &[x, y]) => Affine::scale_non_uniform(x, y),
            ("scalex", &[x]) => Affine::scale_non_uniform(x, 1.0),
            ("translate" | "translatex", &[x]) => Affine::translate((x, 0.0)),
            ("translatey", &[y]) => Affine::translate((0.0, y)),
            ("translate", &[x, y]) => Affine::translate((x, y)),
            ("rotate", &[angle]) => Affine::rotate(angle),
            _ => Affine::IDENTITY,
        };
    }
    whole
}
