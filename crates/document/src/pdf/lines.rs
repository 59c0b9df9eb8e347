//! Words into lines: those that stand together on a baseline, never across a gutter.

use unicode_normalization::UnicodeNormalization;

use super::area::Area;
use super::characters::with_ligatures_mended;
use super::glyphs::{Glyph, UNKNOWN, is_same_size};
use super::gutters::{is_walled, parted};
use super::list_marks::{find_mark, restore_bullets};
use super::wording::{has_letters, is_bullet, is_figure, is_unspaced, may_be_mark};
use super::words::{LEADER, WIDEST_GAP, WORD_GAP, stretches, without_leaders};
use super::{Dropped, ornaments, overprints, raised};
use crate::Reason;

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

/// The lines of a layer's glyphs, from the top down.
pub fn lines(
    mut glyphs: Vec<Glyph>,
    walls: &[Area],
    dots: &[Area],
    dropped: &mut Dropped,
) -> Vec<Line> {
    overprints::remove_doubles(&mut glyphs, dropped);
    overprints::join_accents(&mut glyphs);
    raised::gather_exponents(&mut glyphs);
    let glyphs = without_leaders(&glyphs);
    let stretches = stretches(&glyphs);
    let mut pieces: Vec<Line> =
        parted(&stretches, walls).iter().filter_map(|words| line(words, dropped)).collect();
    pieces.iter_mut().enumerate().for_each(|(drawn, piece)| piece.drawn = drawn);
    pieces.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
    ornaments::attach_drop_caps(&mut pieces);
    ornaments::attach_units(&mut pieces);
    restore_bullets(&mut pieces, dropped);
    let mut lines = joined(pieces, walls);
    lines.retain_mut(|line| {
        find_mark(line, dots);
        if !line.text.is_ascii() {
            let words = line.text.split_whitespace().filter_map(|word| {
                if word.contains(UNKNOWN) && word.chars().count() > 1 {
                    dropped.push((Reason::Undecodable, word.into()));
                }
                Some(word.replace(UNKNOWN, "")).filter(|word| !word.is_empty())
            });
            line.text = with_ligatures_mended(&words.collect::<Vec<_>>().join(" ")).nfc().collect();
        }
        line.text.truncate(line.text.trim_end().len());
        !line.text.is_empty()
    });
    raised::unmark_tens(&mut lines, dropped);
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

fn line(words: &[&[Glyph]], dropped: &mut Dropped) -> Option<Line> {
    let glyphs = || words.iter().copied().flatten().filter(|glyph| glyph.character != ' ');
    let mut by_size: Vec<&Glyph> = glyphs().collect();
    // The upper quartile, since "m³" and small capitals are as much small type as large.
    let quartile = by_size.len() * 3 / 4;
    let order =
        |a: &&Glyph, b: &&Glyph| a.size.total_cmp(&b.size).then(a.baseline.total_cmp(&b.baseline));
    let main = **by_size.select_nth_unstable_by(quartile, order).1;
    let is_raised = |glyph: &Glyph| raised::is_raised(glyph, &main);
    let (mut text, mut mark) = (String::new(), None);
    for (at, word) in words.iter().enumerate() {
        // Word processors set Latin letters a little apart from Chinese or Japanese.
        let is_set_apart = || {
            let (end, start) = (words[at - 1][words[at - 1].len() - 1], word[0]);
            (is_unspaced(end.character) || is_unspaced(start.character))
                && start.left - end.right < 0.4 * start.size
        };
        if !text.is_empty() && !text.ends_with(' ') && !is_set_apart() {
            text.push(' ');
        }
        let mut parts = word.chunk_by(|a, b| is_raised(a) == is_raised(b)).peekable();
        while let Some(part) = parts.next() {
            let characters = part.iter().map(|glyph| glyph.character).filter(|&c| c != ' ');
            if !is_raised(&part[0]) {
                text.extend(characters);
                continue;
            }
            let (raised, after) = (String::from_iter(characters), parts.peek());
            if let Some(kept) = raised::reading(&text, &raised, after.map(|it| it[0].character)) {
                let is_spaced = text.is_empty() || text.ends_with(' ');
                text.push_str(if is_spaced { kept.trim_start() } else { &kept });
                continue;
            }
            mark = mark.or(text.is_empty().then_some(Mark::Note));
            text.truncate(text.trim_end().len());
            dropped.extend((!raised.is_empty()).then_some((Reason::NoteMark, raised)));
        }
    }
    let letters = || glyphs().filter(|glyph| glyph.character.is_alphanumeric());
    let weight = letters().map(|glyph| glyph.weight).sum::<f32>() / letters().count().max(1) as f32;
    let Glyph { baseline, size, .. } = main;
    let (left, right) = (glyphs().next()?.left, glyphs().next_back()?.right);
    let area = Area { left, top: baseline - 0.75 * size, right, bottom: baseline + 0.2 * size };
    Some(Line { text, area, baseline, size, weight, drawn: 0, mark })
}

/// Joins the pieces of a line that were drawn apart, or that a wide space or an indent parted.
fn joined(pieces: Vec<Line>, walls: &[Area]) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::with_capacity(pieces.len());
    let mut rest = &pieces[..];
    while let Some(first) = rest.first() {
        let count = rest.iter().take_while(|piece| piece.is_level_with(first)).count().max(1);
        let (mut level, start) = (rest[..count].to_vec(), lines.len());
        level.sort_by(|a, b| a.area.left.total_cmp(&b.area.left));
        for piece in level {
            match lines[start..].last_mut() {
                Some(line) if goes_on(line, &piece, &pieces, walls) => line.append(piece),
                _ => lines.push(piece),
            }
        }
        rest = &rest[count..];
    }
    lines
}

fn goes_on(line: &Line, next: &Line, all: &[Line], walls: &[Area]) -> bool {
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
    if gap >= 0.5 && is_walled(walls, line.area.right, next.area.left, next.baseline) {
        return false;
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
