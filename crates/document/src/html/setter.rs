//! Sets a positioned box's text in lines of words, as a browser would.
//!
//! The file says where a line starts but not where it ends, so letters take their usual widths.

use hayro_interpret::kurbo::Point;

use super::context::{Context, Font};

/// A gap of fewer ems is kerning within a word.
const KERNING: f32 = 0.17;
/// The ems of a space, and of the narrowest that a space may be squeezed to.
pub const SPACE: f32 = 0.27;
const NARROWEST_SPACE: f32 = 0.2;

/// Letters of one type that touch, in pixels from their line's start.
pub struct Word {
    /// With a space at its end, if one follows.
    pub text: String,
    pub left: f32,
    pub right: f32,
    pub font: Font,
}

/// Words on one baseline. It has at least one.
pub struct Line {
    pub words: Vec<Word>,
    /// The start of its baseline: within its box, and once it is placed, on its page.
    pub origin: Point,
    pub starts_with_space: bool,
    /// The size of its largest type.
    pub size: f32,
}

#[derive(Default)]
pub struct Setter {
    lines: Vec<Line>,
    words: Vec<Word>,
    /// From the last word's end to the next letter.
    gap: f32,
    is_after_space: bool,
    starts_with_space: bool,
    /// The top of the open line.
    top: f32,
    line_height: f32,
}

impl Setter {
    /// Where the next letter goes.
    pub fn cursor(&self) -> f32 {
        self.words.last().map_or(0.0, |word| word.right) + self.gap
    }

    /// Whether the open line is nothing but a space that shows.
    pub fn is_space(&self) -> bool {
        self.words.is_empty() && self.is_after_space && self.gap > 0.0
    }

    pub fn skip(&mut self, pixels: f32) {
        self.gap += pixels;
    }

    /// Goes to the end of a box that has a width. Text that overflows it stays whole.
    pub fn reach(&mut self, end: f32) {
        self.gap += end - self.cursor();
    }

    pub fn push(&mut self, text: &str, context: &Context) {
        let font = context.font;
        // A line break in the source, with the indent after it, is one space.
        let mut is_collapsing = !context.keeps_spaces;
        for character in text.chars() {
            if !character.is_whitespace() {
                self.push_letter(character, font);
                (self.line_height, is_collapsing) = (context.line_height, !context.keeps_spaces);
                continue;
            }
            is_collapsing |= character == '\n';
            let is_collapsed = self.is_after_space || self.words.is_empty();
            if !(is_collapsing && is_collapsed && character.is_ascii()) {
                self.gap += SPACE * font.size + font.word_spacing + font.letter_spacing;
            }
            match self.words.last_mut() {
                Some(word) if !self.is_after_space => word.text.push(' '),
                Some(_) => {}
                None => self.starts_with_space = true,
            }
            self.is_after_space = true;
        }
    }

    fn push_letter(&mut self, letter: char, font: Font) {
        let width = width(letter) * font.size * if font.is_bold { 1.06 } else { 1.0 };
        let touches = !self.is_after_space && self.gap < KERNING * font.size;
        let is_alike =
            |it: &Font| (it.size, it.is_bold, it.rise) == (font.size, font.is_bold, font.rise);
        match self.words.last_mut() {
            Some(word) if touches && is_alike(&word.font) => {
                word.text.push(letter);
                word.right += width + self.gap.max(-0.1 * font.size).max(-0.2 * width);
            }
            last => {
                let left = match last {
                    Some(word) if touches => word.right,
                    Some(word) => word.right + self.gap.max(NARROWEST_SPACE * font.size),
                    None => self.gap,
                };
                self.words.push(Word { text: letter.into(), left, right: left + width, font });
            }
        }
        (self.gap, self.is_after_space) = (font.letter_spacing, false);
    }

    /// Ends the open line. An empty one takes the height of `context`'s type.
    pub fn break_line(&mut self, context: &Context) {
        let words = std::mem::take(&mut self.words);
        let largest = words.iter().map(|word| word.font.size).max_by(f32::total_cmp);
        let size = largest.unwrap_or(context.font.size);
        let line_height = if words.is_empty() { context.line_height } else { self.line_height };
        if !words.is_empty() {
            let origin = Point::new(0.0, (self.top + 0.85 * size).into());
            self.lines.push(Line {
                words,
                origin,
                starts_with_space: self.starts_with_space,
                size,
            });
        }
        self.top += line_height.max(1.0) * size;
        (self.gap, self.is_after_space, self.starts_with_space) = (0.0, false, false);
    }

    /// The lines of a block. Those of the box's next block go under them.
    pub fn take_lines(&mut self, context: &Context) -> Vec<Line> {
        if !self.words.is_empty() {
            self.break_line(context);
            self.top += 0.5 * self.lines.last().map_or(0.0, |line| line.size);
        }
        (self.gap, self.is_after_space, self.starts_with_space) = (0.0, false, false);
        std::mem::take(&mut self.lines)
    }
}

/// In ems, between those of common text faces.
fn width(letter: char) -> f32 {
    match letter {
        'i' | 'j' | 'l' | 'I' | '.' | ',' | ':' | ';' | '!' | '|' | '\'' | '’' | '‘' => 0.25,
        'f' | 'r' | 't' | '(' | ')' | '[' | ']' | '-' | '/' | '"' | '“' | '”' | '•' => 0.33,
        'c' | 'k' | 's' | 'v' | 'x' | 'y' | 'z' | 'J' => 0.48,
        'm' | 'w' | 'M' | 'W' | '%' | '@' | '—' => 0.8,
        '\u{ad}' | '\u{200b}' | '\u{300}'..='\u{36f}' => 0.0,
        '\u{2e80}'..='\u{d7ff}' | '\u{ff00}'..='\u{ff60}' => 1.0,
        _ if letter.is_uppercase() => 0.67,
        _ => 0.53,
    }
}
