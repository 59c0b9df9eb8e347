//! Lines into paragraphs, and what kind each is.

use std::collections::BTreeMap;

use super::area::Area;
use super::glyphs::is_same_size;
use super::lines::{Line, Mark, between};
use super::wording::{
    ends_sentence, has_letters, is_capitals, is_closed, is_figure, is_unspaced, leads_on,
    starts_lower, word_count, wraps_on,
};
use crate::Kind;

/// Strokes this many times as thick are bold.
pub const BOLDER: f32 = 1.25;
/// The most words of a heading or a label.
const LONGEST_HEADING: usize = 22;

/// Text that reads on without a break, within one column: a paragraph, a heading, a table's row.
#[derive(Clone, Debug)]
pub struct Block {
    pub kind: Kind,
    /// With a line feed where it wraps.
    pub text: String,
    pub area: Area,
    pub style: Style,
    /// Where it starts and ends in the order of drawing.
    pub drawn: (usize, usize),
    /// Whether its last line is as long as the others, as when it runs on in another column.
    pub ends_full: bool,
    pub in_table: bool,
    /// Where its own text starts, if that is known. In a table, `area` is its whole row's.
    pub left: Option<f32>,
    /// The number or dash that was taken from its start.
    pub list_mark: Option<String>,
    /// As [`crate::Unit::headed`], with line feeds.
    pub headed: Option<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    pub size: f32,
    pub weight: f32,
}

impl Style {
    /// The style of most of this text.
    pub fn of<'a>(lines: impl IntoIterator<Item = &'a Line> + Clone) -> Self {
        let size = median(lines.clone().into_iter().map(|line| (line.size, line.text.len())));
        let sized = lines.into_iter().filter(|line| is_same_size(line.size, size));
        Self { size, weight: median(sized.map(|line| (line.weight, line.text.len()))) }
    }

    pub fn is_like(self, other: Self) -> bool {
        is_same_size(self.size, other.size)
            && self.weight.max(other.weight) <= 1.4 * self.weight.min(other.weight)
    }
}

/// The middle of values that each count so many times.
fn median(values: impl Iterator<Item = (f32, usize)>) -> f32 {
    let mut counts = BTreeMap::<u32, usize>::new();
    values.for_each(|(value, count)| *counts.entry(value.to_bits()).or_default() += count);
    let (half, mut seen) = (counts.values().sum::<usize>() / 2, 0);
    let middle = counts.into_iter().find(|(_, count)| {
        seen += count;
        seen > half
    });
    middle.map_or(0.0, |(bits, _)| f32::from_bits(bits))
}

impl Block {
    pub fn new(kind: Kind, text: String, lines: &[Line]) -> Self {
        let area = Area::around(lines.iter().map(|line| line.area));
        let last = &lines[lines.len() - 1];
        let ends_full = last.area.width() > 0.75 * area.width() && word_count(&last.text) >= 3;
        let span = |(first, last): (usize, usize), line: &Line| {
            (first.min(line.drawn), last.max(line.drawn))
        };
        let (style, drawn) = (Style::of(lines), lines.iter().fold((usize::MAX, 0), span));
        Self {
            kind,
            text,
            area,
            style,
            drawn,
            ends_full,
            in_table: false,
            left: Some(area.left),
            list_mark: None,
            headed: None,
        }
    }

    pub fn wraps(&self) -> bool {
        self.text.contains('\n')
    }
}

/// The paragraphs of these lines, in a document whose text is mostly `body`.
pub fn paragraphs(mut lines: Vec<Line>, body: Style) -> Vec<Block> {
    lines.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
    let mut blocks = Vec::new();
    for stack in stacks(&lines) {
        let mut start = 0;
        for end in 1..=stack.len() {
            if end == stack.len() || starts_paragraph(&stack, start, end) {
                blocks.push(block(&stack[start..end], body));
                start = end;
            }
        }
    }
    blocks
}

/// Lines of one size that stand close under one another.
fn stacks(lines: &[Line]) -> Vec<Vec<Line>> {
    let below: Vec<Option<usize>> = lines.iter().map(|line| next_below(lines, line)).collect();
    let pitch =
        |at: usize| Some((lines[below[at]?].baseline - lines[at].baseline) / lines[at].size);
    // Where a sentence plainly wraps, the pitch is the page's leading, however loose.
    let wraps = (0..lines.len()).filter(|&at| {
        word_count(&lines[at].text) >= 5
            && below[at].is_some_and(|to| wraps_on(&lines[at].text, &lines[to].text))
    });
    let loosest = (1.15 * median(wraps.filter_map(|at| Some((pitch(at)?, 1))))).max(1.7);
    let mut above: Vec<Option<usize>> = vec![None; lines.len()];
    for (at, line) in lines.iter().enumerate() {
        let Some((to, pitch)) = below[at].zip(pitch(at)) else { continue };
        let runs_on =
            wraps_on(&line.text, &lines[to].text) && !is_closed(&line.text) && pitch < 2.1;
        let distance = |from: usize| lines[from].drawn.abs_diff(lines[to].drawn);
        if (pitch <= loosest || runs_on)
            && above[to].is_none_or(|rival| distance(at) < distance(rival))
        {
            above[to] = Some(at);
        }
    }
    let (mut stacks, mut stack_of) = (Vec::<Vec<Line>>::new(), Vec::new());
    for (line, above) in lines.iter().zip(above) {
        let stack = above.map_or(stacks.len(), |above| stack_of[above]);
        stacks.resize_with(stacks.len().max(stack + 1), Vec::new);
        stacks[stack].push(line.clone());
        stack_of.push(stack);
    }
    stacks
}

/// The line right under this one, if it has the same size and is not one of several columns.
fn next_below(lines: &[Line], line: &Line) -> Option<usize> {
    let mut under =
        between(lines, line.baseline + 0.6 * line.size, line.baseline + 2.8 * line.size).filter(
            |(_, other)| {
                // A short last line may end before an indented first line starts.
                // Where a page is drawn row by row, the next line is in an earlier column.
                let is_next = other.drawn == line.drawn + 1
                    && other.area.left > line.area.left - 6.0 * line.size;
                let indent = if is_next { 2.0 * line.size } else { 0.0 };
                other.baseline > line.baseline && other.area.shared_width(line.area) > -indent
            },
        );
    let (at, next) = under.next()?;
    let is_alone = !under.any(|(_, other)| other.is_level_with(next) && other.has_size_of(next));
    // Emphasis may be set a size apart.
    let runs_on = leads_on(&line.text) || (starts_lower(&next.text) && word_count(&line.text) >= 5);
    let is_alike =
        next.has_size_of(line) || (runs_on && (0.85..1.18).contains(&(next.size / line.size)));
    (is_alone && is_alike).then_some(at)
}

/// Whether the paragraph that opened at `start` ends before the line `at`.
fn starts_paragraph(stack: &[Line], start: usize, at: usize) -> bool {
    let (first, last, line) = (&stack[start], &stack[at - 1], &stack[at]);
    let pitch = |at: usize| Some(stack.get(at)?.baseline - stack[at.checked_sub(1)?].baseline);
    let leading = [pitch(at - 1), pitch(at + 1)].into_iter().flatten().fold(f32::MAX, f32::min);
    let is_spaced = line.baseline - last.baseline > 1.2 * leading;
    // Text that flows round a picture has a narrower column for a while.
    let reach = if word_count(&last.text) >= 5 && at > start + 1 { 1 } else { 3 };
    let nearby = &stack[at.saturating_sub(reach + 1)..stack.len().min(at + reach)];
    let column = Area::around(nearby.iter().map(|line| line.area));
    let word =
        line.text.split(|c| c == ' ' || is_unspaced(c)).next().unwrap_or_default().chars().count();
    // The ems that were left unused, after room for the next word.
    let room = (column.right - last.area.right) / line.size - 0.55 * (word + 1) as f32;
    let is_short = room > 3.0_f32.max(0.25 * column.width() / line.size);
    let is_item = first.mark.is_some();
    match line.mark {
        Some(Mark::Bullet | Mark::Note) => return true,
        Some(Mark::Possible) if is_item && (first.area.left - line.area.left).abs() < line.size => {
            return true;
        }
        Some(Mark::Possible) => return is_closed(&last.text) || is_spaced || is_short,
        None => {}
    }
    let is_wrapped = leads_on(&last.text) || (room < 1.0 && wraps_on(&last.text, &line.text));
    if starts_lower(&line.text) || (is_wrapped && !is_spaced) {
        return is_spaced && is_closed(&last.text);
    }
    let is_heavier = |a: &Line, b: &Line| a.weight > BOLDER * b.weight;
    let ends_heading = stack[start..at].iter().all(|above| is_heavier(above, line))
        && (room > 0.0 || (!is_item && at - start <= 2));
    let ends_capitals =
        stack[start..at].iter().all(|above| is_capitals(&above.text)) && !is_capitals(&line.text);
    let is_indented = line.area.left > last.area.left + 0.6 * line.size;
    let is_outdented = line.area.left < last.area.left - 0.6 * line.size;
    is_spaced
        || is_short
        || ends_heading
        || ends_capitals
        || (is_closed(&last.text)
            && (room > 1.0
                || is_heavier(line, last)
                || if is_item { is_outdented } else { is_indented }))
}

fn block(lines: &[Line], body: Style) -> Block {
    let text = lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n");
    let mut block = Block::new(Kind::Prose, text, lines);
    let Block { ref text, style, .. } = block;
    let is_small = style.size < 0.88 * body.size;
    let stands_out = style.size > 1.12 * body.size
        || (!is_small && (style.weight > BOLDER * body.weight || is_capitals(text)));
    let is_phrase =
        word_count(text) <= LONGEST_HEADING && !text.ends_with(['.', ',', ';', '。', '，']);
    let (first_word, rest) = text.split_once(' ').unwrap_or_default();
    let is_numbered =
        first_word.len() <= 3 && first_word.starts_with(char::is_numeric) && !starts_lower(rest);
    block.kind = match lines[0].mark {
        _ if !has_letters(text) || is_figure(text) => Kind::Label,
        Some(Mark::Note) => Kind::Footnote,
        Some(Mark::Bullet) => Kind::Bullet,
        _ if is_small
            && !rest.is_empty()
            && (is_numbered || text.starts_with(['*', '†', '‡', '^'])) =>
        {
            Kind::Footnote
        }
        _ if is_phrase && stands_out && !starts_lower(text) && !text.contains(['“', '”']) => {
            Kind::Heading
        }
        Some(Mark::Possible) => Kind::Bullet,
        _ if word_count(text) < 8 && !is_closed(text) && !ends_sentence(first_word) => Kind::Label,
        _ => Kind::Prose,
    };
    // Without its sign, "> 50%" would be another figure.
    let is_signed = matches!(first_word, "+" | "−" | ">") && rest.starts_with(char::is_numeric);
    if block.kind == Kind::Bullet && lines[0].mark == Some(Mark::Possible) && !is_signed {
        (block.list_mark, block.text) = (Some(first_word.into()), rest.into());
    }
    block
}
