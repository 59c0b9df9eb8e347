//! Cells that span several rows. Each is read in the first of them, wherever it is set.

use super::area::Area;
use super::lines::Line;
use super::rows::{cell_text, cells, levels, words};
use super::tables::{SLACK, take, within};
use super::wording::{has_letters, is_figure, starts_lower};

const LONGEST_LABEL: usize = 12;

/// Moves each such cell up to its first row, and draws the rules between its rows through it.
pub fn lift(lines: &mut Vec<Line>, rules: &mut [Area]) {
    for at in 0..rules.len() {
        let upper = rules[at];
        let closes = |rule: &Area| {
            rule.left < upper.left + SLACK && rule.shared_width(upper) > upper.width() - 2.0 * SLACK
        };
        let Some(count) = rules[at + 1..].iter().position(closes) else { continue };
        let band = Area { bottom: rules[at + 1 + count].top, ..upper };
        let is_inner = |rule: &Area| {
            rule.top > band.top
                && rule.left > band.left + SLACK
                && (rule.right - band.right).abs() < SLACK
        };
        let inner = &mut rules[at + 1..at + 1 + count];
        let parted_from = inner.iter().filter(|rule| is_inner(rule)).map(|rule| rule.left);
        let parted_from = parted_from.min_by(f32::total_cmp);
        let Some((label, first)) = spanning_label(&within(lines, band), band, parted_from) else {
            continue;
        };
        let parts = take(lines, Area { top: band.top, bottom: band.bottom, ..label });
        let Some(top) = parts.first() else { continue };
        let text = cell_text(&Vec::from_iter(&parts));
        let area = Area { top: first.area.top, bottom: first.area.bottom, ..label };
        let place = lines.partition_point(|line| line.baseline < first.baseline);
        lines.insert(place, Line { text, area, baseline: first.baseline, ..top.clone() });
        inner.iter_mut().filter(|rule| is_inner(rule)).for_each(|rule| rule.left = band.left);
    }
}

/// The area of a band's first column, if that is one label beside several rows, and a line of the
/// first of them. Rules part the rows from some place on, or else each has its own figures.
fn spanning_label(lines: &[Line], band: Area, parted_from: Option<f32>) -> Option<(Area, Line)> {
    let cells = cells(lines);
    let label = cells.first()?;
    let area = Area::around(label.iter().map(|line| line.area));
    let is_one = words(label) <= LONGEST_LABEL
        && label.iter().any(|line| has_letters(&line.text))
        && label.windows(2).all(|pair| pair[1].baseline - pair[0].baseline < 1.5 * pair[0].size);
    let rest: Vec<Line> =
        lines.iter().filter(|line| line.area.left >= area.right).cloned().collect();
    let rows = levels(&rest);
    let spans = match parted_from {
        Some(left) => area.right < left + SLACK,
        None => {
            label.len() < rows.len()
                && (area.middle() - band.middle()).abs() < label[0].size
                && rows.iter().all(|row| is_whole_row(row))
        }
    };
    (is_one && spans && rows.len() >= 2).then(|| (area, rows[0][0].clone()))
}

/// Whether a level has a name and a figure of its own, and so wraps from no other.
pub fn is_whole_row(level: &[&Line]) -> bool {
    let is_name = |line: &&Line| !is_figure(&line.text) && !starts_lower(&line.text);
    level.iter().position(is_name).is_some_and(|name| {
        level[name..].iter().any(|line| is_figure(&line.text)) && !level[0].text.starts_with('(')
    })
}
