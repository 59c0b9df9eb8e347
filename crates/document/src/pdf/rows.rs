//! A table's lines into rows, and each row into its cells.

use super::area::{Area, columns};
use super::headings::Headings;
use super::lines::{Line, Mark};
use super::paragraphs::{Block, Style, paragraphs};
use super::spans::is_whole_row;
use super::wording::{has_letters, is_figure, leads_on, starts_lower, word_count};
use crate::Kind;
use crate::table::{BAR, is_prose};

/// A row's lines by column, each from the top down.
pub fn cells(row: &[Line]) -> Vec<Vec<&Line>> {
    let mut cells = columns(row.iter().collect(), |line| line.area);
    for cell in &mut cells {
        cell.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
        for level in cell.chunk_by_mut(|a, b| a.is_level_with(b)) {
            level.sort_by(|a, b| a.area.left.total_cmp(&b.area.left));
        }
    }
    cells
}

pub fn cell_text(cell: &[&Line]) -> String {
    cell.iter().map(|line| &*line.text).collect::<Vec<_>>().join("\n")
}

pub fn words(cell: &[&Line]) -> usize {
    cell.iter().map(|line| word_count(&line.text)).sum()
}

/// Lines that share a baseline, each level from the left.
pub fn levels(lines: &[Line]) -> Vec<Vec<&Line>> {
    let mut levels: Vec<Vec<&Line>> =
        lines.chunk_by(Line::is_level_with).map(|level| level.iter().collect()).collect();
    levels.iter_mut().for_each(|level| level.sort_by(|a, b| a.area.left.total_cmp(&b.area.left)));
    levels
}

/// Cuts a band into rows, if it holds several. A wrapped line goes with the row that it reads on.
pub fn split(mut band: Vec<Line>) -> Vec<Vec<Line>> {
    // A title across several columns would make them one.
    let spans = |lines: usize| cells(&band[lines..]).len() > cells(&band).len();
    if let Some(lines) = (1..band.len().min(4))
        .find(|&lines| spans(lines) && band[lines - 1].area.bottom < band[lines].area.top)
    {
        let rest = split(band.split_off(lines));
        return [vec![band], rest].concat();
    }
    let levels = levels(&band);
    let Some(first) = cells(&band).into_iter().next() else { return Vec::new() };
    let labels = Area::around(first.iter().map(|line| line.area));
    let label = |at: usize| Some(levels[at][0]).filter(|line| line.area.left < labels.right);
    let has_figures = |at: &usize| {
        levels[*at]
            .iter()
            .any(|line| is_figure(&line.text) && line.area.left > labels.left + line.size)
    };
    let starts_afresh = |at: &usize| {
        levels[*at].len() >= 2
            && label(*at).is_some()
            && levels[*at].iter().all(|line| !starts_lower(&line.text) && line.mark.is_none())
    };
    let mut anchors: Vec<usize> = (0..levels.len()).filter(has_figures).collect();
    let is_grouped = || levels.iter().all(|level| is_whole_row(level));
    if anchors.iter().filter(|&&at| label(at).is_some()).count() < 2 && !is_grouped() {
        anchors = (0..levels.len()).filter(starts_afresh).collect();
        if anchors.len() < 4 {
            return vec![band];
        }
    }
    // Between two anchors, the cut falls where the text reads on least and the gap is widest.
    let break_before = |at: &usize| {
        let (above, line) = (levels[at - 1][0], levels[*at][0]);
        let reads_on =
            starts_lower(&line.text) || line.text.starts_with('(') || leads_on(&above.text);
        let penalty = if reads_on || label(*at).is_none() { 0.5 } else { 0.0 };
        (((line.baseline - above.baseline) / line.size - penalty) * 8.0).round() as i32
    };
    let cuts =
        anchors.windows(2).filter_map(|pair| (pair[0] + 1..=pair[1]).max_by_key(break_before));
    let mut cuts: Vec<usize> = cuts.collect();
    // A subheading stands over a row that has a label of its own.
    cuts.extend(anchors.iter().filter(|&&at| {
        at > 0
            && levels[at - 1].len() == 1
            && label(at).is_some_and(|own| is_subhead(levels[at - 1][0], own))
    }));
    cuts.extend([0, levels.len()]);
    cuts.sort_unstable();
    cuts.dedup();
    let row =
        |ends: &[usize]| levels[ends[0]..ends[1]].iter().flatten().copied().cloned().collect();
    cuts.windows(2).map(row).collect()
}

fn is_subhead(line: &Line, label: &Line) -> bool {
    let wraps = starts_lower(&label.text) || label.text.starts_with('(') || leads_on(&line.text);
    !wraps && !starts_lower(&line.text) && has_letters(&line.text)
}

/// A row as one block of its cells, followed by the paragraphs of those too long for that.
pub fn row_blocks(
    row: &[Line],
    band: Area,
    body: Style,
    headings: Option<&Headings>,
) -> Vec<Block> {
    let is_long = |cell: &Vec<&Line>| {
        is_prose(&cell_text(cell))
            || cell.iter().filter(|line| line.mark == Some(Mark::Bullet)).count() >= 2
    };
    let (long, short): (Vec<_>, Vec<_>) = cells(row).into_iter().partition(is_long);
    let text = short.iter().map(|cell| cell_text(cell)).collect::<Vec<_>>().join(BAR);
    let headed = headings.and_then(|headings| headings.read(&short));
    let whole = Block { headed, ..Block::new(Kind::TableRow, text, row) };
    let area = Area { left: band.left, right: band.right, ..whole.area };
    let prose =
        long.into_iter().flat_map(|cell| paragraphs(cell.into_iter().cloned().collect(), body));
    let blocks = (!short.is_empty()).then_some(whole).into_iter().chain(prose);
    blocks.map(|block| Block { area, in_table: true, ..block }).collect()
}
