//! The gaps between a table's cells that are hardly wider than a space.

use super::area::Area;
use super::glyphs::Glyph;

/// No gap of fewer ems parts two cells.
const NARROWEST: f32 = 0.5;

/// Whether an upright rule runs between two places on a baseline.
pub fn is_walled(walls: &[Area], left: f32, right: f32, baseline: f32) -> bool {
    let first = walls.partition_point(|wall| wall.left < left);
    let mut between = walls[first..].iter().take_while(|wall| wall.left < right);
    between.any(|wall| (wall.top..wall.bottom).contains(&(baseline - 1.0)))
}

/// Parts stretches of words where a rule runs between them, or where a gap stands out from their
/// spaces and lines up with a cell above or below. `walls` are sorted from the left.
pub fn parted<'a>(stretches: &'a [Vec<&'a [Glyph]>], walls: &[Area]) -> Vec<&'a [&'a [Glyph]]> {
    let last = |word: &[Glyph]| word[word.len() - 1];
    let gap = |a: &[Glyph], b: &[Glyph]| (b[0].left - last(a).right) / b[0].size.max(last(a).size);
    let mut parts = Vec::with_capacity(stretches.len());
    for words in stretches {
        let space = words.windows(2).map(|pair| gap(pair[0], pair[1])).fold(f32::MAX, f32::min);
        parts.extend(words.chunk_by(|a, b| {
            let (end, start) = (last(a), b[0]);
            let lines_up = |other: &Vec<&[Glyph]>| {
                let (first, apart) = (other[0][0], (other[0][0].baseline - start.baseline).abs());
                (0.8..2.5).contains(&(apart / start.size))
                    && ((first.left - start.left).abs() < 0.2
                        || (last(other[other.len() - 1]).right - end.right).abs() < 0.2)
            };
            // A list's mark lines up too, with the wrapped line under it.
            let is_mark = || std::ptr::eq(*a, words[0]) && a.len() <= 4;
            gap(a, b) < NARROWEST
                || !(is_walled(walls, end.right, start.left, start.baseline)
                    || (gap(a, b) > 1.8 * space && !is_mark() && stretches.iter().any(lines_up)))
        }));
    }
    parts
}
