//! Glyphs into lines: the words that stand together on a baseline, never across a gutter.

use unicode_normalization::UnicodeNormalization;

use super::area::Area;
use super::glyphs::{Glyph, Layer, UNKNOWN};
use super::wording::{has_letters, is_bullet, is_figure, may_be_mark};

/// A gap of this many ems, beyond the spacing of the letters, parts two words.
const WORD_GAP: f32 = 0.14;
/// A gap of this many ems may be a gutter, or part two cells.
const WIDE_GAP: f32 = 0.75;
/// The same between two figures, which tables set tighter.
const FIGURE_GAP: f32 = 0.62;
/// Neither justifying nor a list's indent opens a gap of more ems than this.
const WIDEST_GAP: f32 = 4.0;

const SHORTEST_LEADER: usize = 5;
/// What is left of a row of dots.
pub const LEADER: char = '…';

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

pub fn is_same_size(a: f32, b: f32) -> bool {
    a.max(b) < 1.1 * a.min(b)
}

/// A layer's lines, from the top down.
pub fn lines(layer: &Layer) -> Vec<Line> {
    let mut pieces: Vec<Line> = Vec::new();
    for run in runs(&without_leaders(&layer.glyphs)) {
        let tracking = tracking(run);
        let words = words(run, tracking);
        let mut start = 0;
        for end in
            (1..=words.len()).filter(|&end| end == words.len() || is_parted(&words, end, tracking))
        {
            pieces.extend(line(&words[start..end]));
            start = end;
        }
    }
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

/// Cuts each row of dots that leads the eye to a figure down to [`LEADER`], and leaves the gap.
fn without_leaders(glyphs: &[Glyph]) -> Vec<Glyph> {
    let is_dot = |glyph: &Glyph| matches!(glyph.character, '.' | '·' | '…' | '_');
    let is_filler = |glyph: &Glyph| is_dot(glyph) || glyph.character == ' ';
    let mut kept = Vec::with_capacity(glyphs.len());
    for run in glyphs.chunk_by(|a, b| is_filler(a) && is_filler(b)) {
        match run.iter().filter(|glyph| is_dot(glyph)).count() {
            ..SHORTEST_LEADER => kept.extend(run),
            _ => kept.push(Glyph { character: LEADER, ..run[0] }),
        }
    }
    kept
}

/// Glyphs drawn one after the other along a baseline, raised and lowered ones among them.
fn runs(glyphs: &[Glyph]) -> impl Iterator<Item = &[Glyph]> {
    glyphs.chunk_by(|a, b| {
        let (large, small) = (a.size.max(b.size), a.size.min(b.size));
        let rise = if is_same_size(large, small) { 0.45 } else { 0.6 };
        (a.baseline - b.baseline).abs() < rise * large
            && b.left > a.left - 0.5 * large
            && (large < 2.2 * small || a.character == ' ' || b.character == ' ')
    })
}

/// Spaces are often not drawn, and are sometimes drawn with no width, so the gaps decide.
fn words(run: &[Glyph], tracking: f32) -> Vec<&[Glyph]> {
    let mut words = Vec::new();
    let mut word: Option<(usize, usize)> = None;
    for (at, glyph) in run.iter().enumerate().filter(|(_, glyph)| glyph.character != ' ') {
        word = Some(match word {
            Some((first, last)) => {
                let gap = (glyph.left - run[last].right) / glyph.size.max(run[last].size);
                let is_new = gap - tracking > if at > last + 1 { 0.04 } else { WORD_GAP };
                words.extend(is_new.then(|| &run[first..=last]));
                (if is_new { at } else { first }, at)
            }
            None => (at, at),
        });
    }
    words.extend(word.map(|(first, last)| &run[first..=last]));
    words
}

/// The usual gap between a run's letters in ems, which in a letter-spaced heading is wide.
fn tracking(run: &[Glyph]) -> f32 {
    let pairs = run.windows(2).filter(|pair| pair.iter().all(|g| g.character.is_alphabetic()));
    let mut gaps: Vec<f32> =
        pairs.map(|pair| (pair[1].left - pair[0].right) / pair[0].size).collect();
    let middle = gaps.len() / 2;
    match middle {
        0 => 0.0,
        _ => Some(*gaps.select_nth_unstable_by(middle, f32::total_cmp).1)
            .filter(|gap| *gap < WIDE_GAP)
            .unwrap_or(0.0),
    }
}

/// Whether the gap before this word is more than a space. Justifying widens all spaces alike.
fn is_parted(words: &[&[Glyph]], at: usize, tracking: f32) -> bool {
    let gap = |at: usize| {
        let (before, after) = (words.get(at.checked_sub(1)?)?.last()?, words.get(at)?[0]);
        Some((after.left - before.right) / before.size.max(after.size))
    };
    let ends = [words[at - 1].last(), words[at].first()];
    let are_figures = ends.iter().flatten().all(|glyph| glyph.character.is_ascii_digit());
    let widest_space = if are_figures { FIGURE_GAP } else { WIDE_GAP + 2.0 * tracking.max(0.0) };
    let is_wide = gap(at).filter(|&gap| gap > widest_space);
    is_wide.is_some_and(|wide| {
        let is_alike = |other: usize| {
            let three = &words[at.min(other) - 1..=at.max(other)];
            three.iter().any(|word| word.iter().filter(|g| g.character.is_lowercase()).count() > 1)
        };
        let is_even =
            |other| gap(other).is_some_and(|gap| (gap - wide).abs() < 0.1) && is_alike(other);
        wide > WIDEST_GAP || !(is_even(at - 1) || is_even(at + 1))
    })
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
