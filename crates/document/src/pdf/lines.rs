//! Words into lines: those that stand together on a baseline, never across a gutter.

use unicode_normalization::UnicodeNormalization;

use super::area::Area;
use super::glyphs::{Glyph, Layer, UNKNOWN, is_same_size};
use super::wording::{has_letters, is_bullet, is_figure, may_be_mark};
use super::words::{LEADER, WIDEST_GAP, WORD_GAP, stretches, without_leaders};

#[derive(Clone, Debug)]
pub struct Line {
    pub text: String,
    pub area: Area,
    pub baseline: f32,
    pub size: f32,
    /// The mean of its letters' weights.
    pub weight: f32,
    /// Its place in the order of drawing, which often follows the order of reading.
    pub drawn: usize,
    pub mark: Option<Mark>,
}

/// What stands before a line's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// A bullet, which the text leaves out.
    Bullet,
    /// A footnote's raised number, which the text leaves out.
    Note,
    /// The text's first word, if the line turns out to start a list item: "2.", "(a)" or a dash.
    Possible,
}

impl Line {
    pub fn is_level_with(&self, other: &Self) -> bool {
        (self.baseline - other.baseline).abs() < 0.3 * self.size.min(other.size)
    }

    pub fn has_size_of(&self, other: &Self) -> bool {
        is_same_size(self.size, other.size)
    }

    fn append(&mut self, next: Self) {
        if next.area.left - self.area.right > WORD_GAP * self.size.min(next.size) {
            self.text.push(' ');
        }
        if next.text.len() > self.text.len() {
            (self.baseline, self.size, self.weight) = (next.baseline, next.size, next.weight);
        }
        self.text.push_str(&next.text);
        self.area = self.area.union(next.area);
    }
}

/// A layer's lines, from the top down.
pub fn lines(layer: &Layer) -> Vec<Line> {
    let glyphs = without_leaders(&layer.glyphs);
    let mut pieces: Vec<Line> = stretches(&glyphs).iter().filter_map(|words| line(words)).collect();
    pieces.iter_mut().enumerate().for_each(|(drawn, piece)| piece.drawn = drawn);
    pieces.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
    attach_drop_caps(&mut pieces);
    let mut lines = joined(pieces);
    lines.retain_mut(|line| {
        find_mark(line, &layer.dots);
        line.text.retain(|c| c != UNKNOWN);
        if !line.text.is_ascii() {
            line.text = line.text.split_whitespace().collect::<Vec<_>>().join(" ").nfc().collect();
        }
        line.text.truncate(line.text.trim_end().len());
        !line.text.is_empty()
    });
    let mut drawn: Vec<&mut Line> = lines.iter_mut().collect();
    drawn.sort_by_key(|line| line.drawn);
    drawn.into_iter().enumerate().for_each(|(rank, line)| line.drawn = rank);
    lines.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
    lines
}

/// Of lines that run from the top down, those with a baseline in this range, and their places.
pub fn between(lines: &[Line], top: f32, bottom: f32) -> impl Iterator<Item = (usize, &Line)> {
    let first = lines.partition_point(|line| line.baseline < top);
    (first..).zip(&lines[first..]).take_while(move |(_, line)| line.baseline <= bottom)
}

fn line(words: &[&[Glyph]]) -> Option<Line> {
    let glyphs = || words.iter().copied().flatten().filter(|glyph| glyph.character != ' ');
    let mut by_size: Vec<&Glyph> = glyphs().collect();
    // The upper quartile, since "m³" and small capitals are as much small type as large.
    let quartile = by_size.len() * 3 / 4;
    let main = **by_size.select_nth_unstable_by(quartile, |a, b| a.size.total_cmp(&b.size)).1;
    let is_raised = |glyph: &Glyph| {
        glyph.size < 0.9 * main.size && main.baseline - glyph.baseline > 0.15 * main.size
    };
    let (mut text, mut mark) = (String::new(), None);
    for word in words {
        if !text.is_empty() && !text.ends_with(' ') {
            text.push(' ');
        }
        for part in word.chunk_by(|a, b| is_raised(a) == is_raised(b)) {
            let characters = part.iter().map(|glyph| glyph.character).filter(|&c| c != ' ');
            if !is_raised(&part[0]) {
                text.extend(characters);
                continue;
            }
            match raised(&text, characters.collect()) {
                Some(kept) => text.push_str(&kept),
                None if text.is_empty() => mark = Some(Mark::Note),
                None => text.truncate(text.trim_end().len()),
            }
        }
    }
    let letters = || glyphs().filter(|glyph| glyph.character.is_alphanumeric());
    let weight = letters().map(|glyph| glyph.weight).sum::<f32>() / letters().count().max(1) as f32;
    let Glyph { baseline, size, .. } = main;
    let (left, right) = (glyphs().next()?.left, glyphs().next_back()?.right);
    let area = Area { left, top: baseline - 0.75 * size, right, bottom: baseline + 0.2 * size };
    Some(Line { text, area, baseline, size, weight, drawn: 0, mark })
}

/// What raised type reads as. A footnote's mark reads as nothing, or 2020² would become 20202.
fn raised(before: &str, text: String) -> Option<String> {
    let word = before.rsplit([' ', '/', '(']).next().unwrap_or_default();
    let unit = word.trim_start_matches(|c: char| !c.is_alphabetic());
    let is_length = matches!(unit, "m" | "km" | "cm" | "ft" | "Nm" | "Mm");
    match text.as_str() {
        "2" if is_length && !word.starts_with(['£', '$', '€']) => Some("²".into()),
        "3" if is_length && !word.starts_with(['£', '$', '€']) => Some("³".into()),
        _ if text.chars().all(|c| c.is_ascii_digit() || ",()[]*†‡".contains(c)) => None,
        _ if text.len() == 1 && has_letters(&text) => None,
        _ => Some(text),
    }
}

/// Moves each large initial to the start of the first of the lines that are set beside it.
fn attach_drop_caps(pieces: &mut Vec<Line>) {
    for at in 0..pieces.len() {
        let Line { ref text, area, size, .. } = pieces[at];
        if text.chars().count() > 1 || !text.starts_with(char::is_uppercase) {
            continue;
        }
        let mut beside = between(pieces, area.top, area.bottom).filter(|(_, line)| {
            let gap = (line.area.left - area.right) / line.size;
            size > 1.8 * line.size && (-0.5..1.5).contains(&gap)
        });
        let first = beside.next().filter(|(_, line)| !line.text.starts_with(char::is_numeric));
        drop(beside);
        if let Some((first, _)) = first {
            let initial = std::mem::take(&mut pieces[at].text);
            pieces[first].text.insert_str(0, &initial);
        }
    }
    pieces.retain(|piece| !piece.text.is_empty());
}

/// Joins the pieces of a line that were drawn apart, or that a wide space or an indent parted.
fn joined(pieces: Vec<Line>) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::with_capacity(pieces.len());
    let mut rest = &pieces[..];
    while let Some(first) = rest.first() {
        let count = rest.iter().take_while(|piece| piece.is_level_with(first)).count().max(1);
        let (mut level, start) = (rest[..count].to_vec(), lines.len());
        level.sort_by(|a, b| a.area.left.total_cmp(&b.area.left));
        for (at, mut piece) in level.iter().cloned().enumerate() {
            // What the bullets of symbol fonts read as, where the file passes them off as letters.
            let is_letter = matches!(&*piece.text, "o" | "l" | "n" | "§" | "Ø" | "ü");
            let indents = |next: &Line| {
                (0.5..2.5).contains(&((next.area.left - piece.area.right) / next.size))
            };
            if is_letter && level.get(at + 1).is_some_and(indents) {
                piece.text = "•".into();
            }
            match lines[start..].last_mut() {
                Some(line) if goes_on(line, &piece, &pieces) => line.append(piece),
                _ => lines.push(piece),
            }
        }
        rest = &rest[count..];
    }
    lines
}

fn goes_on(line: &Line, next: &Line, all: &[Line]) -> bool {
    let gap = (next.area.left - line.area.right) / line.size.max(next.size);
    if !(-0.5..WIDEST_GAP * 2.0).contains(&gap) {
        return false;
    }
    if line.text.ends_with(LEADER) {
        return false;
    }
    let is_note = line.size < 1.05 * next.size && line.text.len() <= 2 && !has_letters(&line.text);
    if is_bullet(&line.text) || may_be_mark(&line.text) || (is_note && gap < 1.5) {
        return gap < WIDEST_GAP && has_letters(&next.text) && !is_figure(&next.text);
    }
    // A gutter runs on above and below; a wide space has words over it and under it.
    let spans = |(_, other): (usize, &Line)| {
        other.has_size_of(line)
            && other.area.left < line.area.right - 0.5 * line.size
            && other.area.right > next.area.left + 0.5 * line.size
    };
    let (near, far) = (0.8 * line.size, 1.9 * line.size);
    let above = || between(all, line.baseline - far, line.baseline - near).any(spans);
    let below = || between(all, line.baseline + near, line.baseline + far).any(spans);
    let are_words = next.drawn > line.drawn && !is_figure(&next.text) && next.has_size_of(line);
    (gap < 0.5 && line.size.max(next.size) < 2.2 * line.size.min(next.size))
        || (above() && below())
        || (are_words && gap < 2.5 && (above() || below()))
}

fn find_mark(line: &mut Line, dots: &[Area]) {
    let first = line.text.chars().next().map_or(0, char::len_utf8);
    let (initial, rest) = line.text.split_at(first);
    let is_dot = |dot: &Area| {
        (0.2..2.5).contains(&((line.area.left - dot.right) / line.size))
            && (line.area.top..line.baseline).contains(&dot.middle())
            && (0.15..0.9).contains(&(dot.width() / line.size))
    };
    // An unknown glyph that touches its word is a ligature.
    if is_bullet(initial) && (rest.starts_with(' ') || !initial.starts_with(UNKNOWN)) {
        (line.text, line.mark) = (rest.trim_start().into(), Some(Mark::Bullet));
    } else if dots.iter().any(is_dot) {
        line.mark = Some(Mark::Bullet);
    } else if line.text.split_once(' ').is_some_and(|(word, _)| may_be_mark(word)) {
        line.mark = Some(Mark::Possible);
    }
}
