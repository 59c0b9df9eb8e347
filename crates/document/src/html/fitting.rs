//! Fits lines of estimated widths to their page: those that continue one another are made to touch,
//! and no other runs into the next column.

use super::setter::{Line, SPACE};
use crate::pdf::Piece;

/// The share by which an estimated width may be off.
const ERROR: f32 = 0.14;
/// The ems that are kept clear before the next column or cell.
const GUTTER: f32 = 1.0;
/// A line of fewer ems says little of how wide its type is.
const LONG: f32 = 8.0;

/// Where a line stands on its page.
#[derive(Clone, Copy)]
struct Extent {
    left: f32,
    width: f32,
    baseline: f32,
    size: f32,
}

/// A page's lines in the order of their source, which are left in the same order.
pub fn pieces(mut lines: Vec<Line>, page_width: Option<f32>) -> Vec<Piece> {
    let extent = |line: &Line| {
        let (first, last) = (line.words[0].left, line.words[line.words.len() - 1].right);
        let (left, baseline) = (line.origin.x as f32 + first, line.origin.y as f32);
        Extent { left, width: last - first, baseline, size: line.size }
    };
    let extents: Vec<Extent> = lines.iter().map(extent).collect();
    let mut by_height = extents.clone();
    by_height.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
    let near = |of: &Extent, ems: f32| {
        let from = |y: f32| by_height.partition_point(|other| other.baseline < y);
        let start = from(of.baseline - ems * of.size);
        by_height[start..from(of.baseline + ems * of.size).max(start)].iter()
    };
    // A line may start where the last one ends by chance, but several that start alike are a column.
    let starts_column = |at: usize| {
        let it = &extents[at];
        let aligned = near(it, 4.0).filter(|other| (other.left - it.left).abs() < 0.04 * it.size);
        aligned.count() > if lines[at].words.len() > 2 { 1 } else { 2 }
    };
    // So is a single line, if the full lines around this one all end before it.
    let ends_column = |it: &Extent, next: &Extent| {
        let mut column = near(it, 4.0).filter(|other| (other.left - it.left).abs() < it.size);
        column.clone().count() > 2
            && next.left - (it.left + it.width) > GUTTER * it.size
            && column.all(|other| other.left + other.width < next.left)
    };
    let is_continued = |at: usize| {
        let (it, Some(next)) = (extents[at], extents.get(at + 1)) else { return false };
        let slack = next.left - (it.left + it.width);
        (it.baseline - next.baseline).abs() < 0.55 * it.size.max(next.size)
            && slack > -2.0 * ERROR * it.width - 0.2 * it.size
            && next.left > it.left
            && slack < ERROR * it.width + 0.55 * it.size
            && !(it.width > LONG * it.size && (starts_column(at + 1) || ends_column(&it, next)))
    };
    let continued: Vec<bool> = (0..lines.len()).map(is_continued).collect();
    let room = |it: &Extent| {
        let starts =
            near(it, 0.7).map(|other| other.left).filter(|x| *x > it.left + 0.6 * it.width);
        starts.chain(page_width).fold(f32::MAX, f32::min) - it.left - GUTTER * it.size
    };
    // In a narrow face, all lines are shorter, and not only those that have a neighbour to show it.
    let long = extents.iter().zip(&continued).filter(|(it, is)| it.width > LONG * it.size && !**is);
    let mut fits: Vec<f32> = long.map(|(it, _)| room(it) / it.width).collect();
    fits.sort_by(f32::total_cmp);
    let narrowing = fits.get(fits.len() / 7).map_or(1.0, |fit| fit.clamp(0.7, 1.0));

    let ends_spaced = |line: &Line| line.words[line.words.len() - 1].text.ends_with(' ');
    let is_written = |at: usize| ends_spaced(&lines[at]) || lines[at + 1].starts_with_space;
    let joints = || (0..lines.len()).filter(|&at| continued[at]);
    let writes_spaces = 4 * joints().filter(|&at| is_written(at)).count() > joints().count();
    let width = |at: usize| {
        let it = &extents[at];
        if !continued[at] {
            return ((it.width * narrowing).min(room(it).max(0.6 * it.width)), true);
        }
        let reach = extents[at + 1].left - it.left;
        let slack = (reach - it.width) / it.size;
        // The estimate's error counts for what the file's other joints make likely.
        let error = ERROR * it.width / it.size * if writes_spaces { 1.0 } else { -1.0 };
        let is_spaced =
            is_written(at) || (may_part(&lines[at], &lines[at + 1]) && slack > SPACE / 2.0 + error);
        (if is_spaced { (reach - SPACE * it.size).max(reach / 2.0) } else { reach }, is_spaced)
    };
    let widths: Vec<(f32, bool)> = (0..lines.len()).map(width).collect();

    let mut pieces = Vec::new();
    for ((line, it), (width, is_spaced)) in lines.iter_mut().zip(&extents).zip(widths) {
        let (first, scale) = (line.words[0].left, width / it.width.max(f32::MIN_POSITIVE));
        pieces.extend(line.words.drain(..).map(|word| Piece {
            text: word.text,
            left: it.left + (word.left - first) * scale,
            right: it.left + (word.right - first) * scale,
            baseline: it.baseline - word.font.rise,
            size: word.font.size,
            is_bold: word.font.is_bold,
        }));
        pieces.last_mut().filter(|_| is_spaced).into_iter().for_each(|last| last.text.push(' '));
    }
    pieces
}

/// Whether a space that the file leaves unwritten could stand between these parts of a line.
fn may_part(before: &Line, after: &Line) -> bool {
    let (last, first) = (&before.words[before.words.len() - 1], &after.words[0]);
    let is_script = after.size < 0.85 * before.size;
    !is_script
        && !first.text.starts_with(['.', ',', ';', ':', '!', '?', ')', ']', '’', '”', '%'])
        && !last.text.ends_with(['(', '[', '‘', '“', '/'])
}
