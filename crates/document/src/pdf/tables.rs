//! Finds tables, by their rules, their columns of figures or the order of their drawing.

use super::area::{Area, columns};
use super::headings::Headings;
use super::lines::{Line, between};
use super::paragraphs::{Block, Style};
use super::rows::{cells, levels, row_blocks, split, words};
use super::spans;
use super::wording::{ends_sentence, is_figure, starts_lower, word_count};

/// A line of this many words may be running text.
const PROSE_WORDS: usize = 5;
/// Points by which the ends of rules may miss each other.
pub const SLACK: f32 = 6.0;

/// Takes the lines of every table out of `lines`, which run from the top down, and gives its rows.
pub fn take_rows(lines: &mut Vec<Line>, rules: &[Area], body: Style) -> Vec<Block> {
    let (mut blocks, mut rules) = (Vec::new(), long_rules(lines, rules));
    spans::lift(lines, &mut rules);
    let mut read = |lines: &mut Vec<Line>, table: Vec<Area>| {
        let heading = header(lines, Area::around(table.iter().copied()));
        let mut rows = Vec::from_iter(heading.map(|area| (area, take(lines, area))));
        for band in table {
            rows.extend(split(take(lines, band)).into_iter().map(|row| (band, row)));
        }
        let (rows, loose): (Vec<_>, Vec<_>) =
            rows.into_iter().partition(|(_, row)| cells(row).len() > 1);
        let mut headings = Headings::default();
        for (at, (band, row)) in rows.iter().enumerate() {
            let is_header = headings.adopt(row, rows.get(at + 1).map(|(_, next)| &next[..]));
            blocks.extend(row_blocks(row, *band, body, Some(&headings).filter(|_| !is_header)));
        }
        lines.extend(loose.into_iter().flat_map(|(_, row)| row));
        lines.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
    };
    for table in ruled_tables(lines, &rules) {
        read(lines, table);
    }
    for table in figure_tables(lines) {
        read(lines, with_worded_rows(table, lines));
    }
    for table in drawn_tables(lines) {
        read(lines, table);
    }
    blocks
}

/// Where the tables are, each with its headings, and whether rules bound it.
pub fn areas(lines: &[Line], rules: &[Area]) -> Vec<(Area, bool)> {
    let ruled = ruled_tables(lines, &long_rules(lines, rules)).into_iter().map(Area::around);
    let drawn = drawn_tables(lines).into_iter().map(Area::around);
    let unruled = figure_tables(lines).into_iter().chain(drawn).map(|table| (table, false));
    let headed = |(table, is_ruled): (Area, bool)| {
        (header(lines, table).map_or(table, |header| header.union(table)), is_ruled)
    };
    ruled.map(|table| (table, true)).chain(unruled).map(headed).collect()
}

pub fn holds(area: Area, line: &Line) -> bool {
    (area.top..area.bottom).contains(&line.area.middle())
        && area.shared_width(line.area) > 0.5 * line.area.width()
}

pub fn within(lines: &[Line], area: Area) -> Vec<Line> {
    let near = between(lines, area.top, area.bottom + 20.0).map(|(_, line)| line);
    near.filter(|line| holds(area, line)).cloned().collect()
}

pub fn take(lines: &mut Vec<Line>, area: Area) -> Vec<Line> {
    lines.extract_if(.., |line| holds(area, line)).collect()
}

/// For each table that has rules, the bands between them.
fn ruled_tables(lines: &[Line], rules: &[Area]) -> Vec<Vec<Area>> {
    let mut tables: Vec<(Area, Vec<Area>)> = Vec::new();
    for (at, &upper) in rules.iter().enumerate() {
        let is_under = |lower: &&Area| upper.shared_width(**lower) > 0.5 * upper.width();
        let Some(&lower) = rules[at + 1..].iter().find(is_under) else { continue };
        let band = upper.union(lower);
        if upper.shared_width(lower) < 0.6 * band.width() {
            continue;
        }
        let inside = within(lines, band);
        let spills =
            |line: &Line| band.shared_width(line.area) < line.area.width() - 2.0 * line.size;
        let is_row = is_row(&inside) && !inside.iter().any(spills);
        let is_subhead = !is_row && inside.len() <= 2 && band.height() < 50.0;
        let joins = |(last, _): &&mut (Area, Vec<Area>)| {
            last.bottom == band.top && last.shared_width(band) > 0.6 * band.width()
        };
        match tables.iter_mut().rev().find(joins) {
            Some((last, bands)) if is_row || is_subhead => {
                *last = band;
                bands.extend(is_row.then_some(band));
            }
            None if is_row => tables.push((band, vec![band])),
            _ => {}
        }
    }
    let is_table = |bands: &Vec<Area>| {
        let has_figures = |band| within(lines, band).iter().any(|line| is_figure(&line.text));
        bands.len() >= 2 || (bands[0].height() < 50.0 && has_figures(bands[0]))
    };
    tables.into_iter().map(|(_, bands)| bands).filter(is_table).collect()
}

/// The rules from the top down, with those drawn a cell at a time joined and underlines left out.
fn long_rules(lines: &[Line], rules: &[Area]) -> Vec<Area> {
    let mut rules = rules.to_vec();
    rules.sort_by(|a, b| a.top.total_cmp(&b.top));
    let mut long = Vec::new();
    for level in rules.chunk_by(|a, b| b.top - a.top < 1.2) {
        let reach = |rule: &Area| Area { right: rule.right + SLACK, ..*rule };
        for run in columns(level.to_vec(), reach) {
            let rule = Area::around(run);
            long.push(Area { top: rule.middle(), bottom: rule.middle(), ..rule });
        }
    }
    long.retain(|rule| {
        let underlines = |(_, line): (usize, &Line)| {
            rule.top - line.baseline < 0.35 * line.size
                && line.area.shared_width(*rule) > rule.width() - SLACK
        };
        rule.width() > 60.0 && !between(lines, rule.top - 10.0, rule.top + 1.0).any(underlines)
    });
    long.sort_by(|a, b| a.top.total_cmp(&b.top));
    long
}

/// Whether what lies between two rules is cells, and not columns of text or the page's panels.
fn is_row(band: &[Line]) -> bool {
    let cells = cells(band);
    let [first, _, ..] = &cells[..] else { return false };
    let is_values =
        |cell: &Vec<&Line>| words(cell) <= 2 || cell.iter().all(|line| is_figure(&line.text));
    let is_label = words(first) <= 25
        && (words(first) < 8 || !first.iter().any(|line| ends_sentence(&line.text)));
    // Between two tables lie the notes of the one and the title of the other.
    let sizes = || band.iter().filter(|line| word_count(&line.text) >= 2).map(|line| line.size);
    let is_mixed = sizes().fold(0.0, f32::max) > 1.5 * sizes().fold(f32::MAX, f32::min);
    is_label || (!is_mixed && cells[1..].iter().all(is_values))
}

/// The areas in which labels have figures beside them, in columns.
fn figure_tables(lines: &[Line]) -> Vec<Area> {
    let mut tables: Vec<(Area, usize)> = Vec::new();
    for row in levels(lines).iter().flat_map(|level| figure_rows(level, lines)) {
        let (area, size) = (Area::around(row.iter().map(|line| line.area)), row[0].size);
        let is_above = |(table, _): &&mut (Area, usize)| {
            area.top - table.bottom < 4.0 * size && table.shared_width(area) > 0.5 * area.width()
        };
        // One row is a table if it has several figures.
        let evidence = row.iter().filter(|line| is_figure(&line.text)).count();
        let area = with_wrapped_label(area, row[0], lines);
        match tables.iter_mut().rev().find(is_above) {
            Some((table, count)) => (*table, *count) = (table.union(area), *count + evidence),
            None => tables.push((area, evidence)),
        }
    }
    tables.into_iter().filter(|(_, count)| *count >= 2).map(|(area, _)| area).collect()
}

/// A table of figures, and the rows under it that have words in their place: "Audited | Partly".
fn with_worded_rows(table: Area, lines: &[Line]) -> Vec<Area> {
    let (inside, mut bands) = (within(lines, table), vec![table]);
    let Some(last) = levels(&inside).pop() else { return bands };
    let is_under = |(cell, above): (&&Line, &&Line)| {
        cell.area.is_aligned_with(above.area, 2.0)
            && word_count(&cell.text) < PROSE_WORDS
            && !ends_sentence(&cell.text)
    };
    let mut below = Vec::from_iter(
        between(lines, table.bottom, table.bottom + 300.0).map(|(_, it)| it.clone()),
    );
    below.retain(|line| table.shared_width(line.area) > 0.0);
    for level in levels(&below) {
        let (area, above) =
            (Area::around(level.iter().map(|line| line.area)), bands[bands.len() - 1]);
        let is_row = level.len() == last.len().max(2)
            && area.top - above.bottom < 1.3 * level[0].size
            && !starts_lower(&level[0].text)
            && level.iter().zip(&last).all(is_under);
        if !is_row {
            break;
        }
        bands.push(area);
    }
    bands
}

/// For each table of words with no rules, its rows. They show in the order of drawing, which goes
/// across a table cell by cell, but down a column of text to its end.
fn drawn_tables(lines: &[Line]) -> Vec<Vec<Area>> {
    let mut drawn: Vec<&Line> = lines.iter().collect();
    drawn.sort_by_key(|line| line.drawn);
    let wraps = |a: &&Line, b: &&Line| {
        (0.6..1.7).contains(&((b.baseline - a.baseline) / a.size))
            && a.area.shared_width(b.area) > 0.0
    };
    let cells: Vec<&[&Line]> = drawn.chunk_by(wraps).collect();
    let area = |cell: &[&Line]| Area::around(cell.iter().map(|line| line.area));
    let is_beside =
        |a: &&[&Line], b: &&[&Line]| a[0].is_level_with(b[0]) && area(a).right < area(b).left;
    let rows: Vec<&[&[&Line]]> = cells.chunk_by(is_beside).collect();
    let is_row = |row: &[&[&Line]]| {
        let is_label = words(row[0]) <= 2 * PROSE_WORDS
            && !starts_lower(&row[0][0].text)
            && row[0].iter().all(|line| line.mark.is_none() && !ends_sentence(&line.text));
        row.len() >= 2 && is_label && !is_running_text(row[0][0], lines)
    };
    let is_next = |a: &&[&[&Line]], b: &&[&[&Line]]| {
        let is_aligned = |at: usize| area(a[at]).is_aligned_with(area(b[at]), SLACK);
        is_row(a) && is_row(b) && is_aligned(0) && is_aligned(1)
    };
    let table = |rows: &[&[&[&Line]]]| rows.iter().map(|row| area(&row.concat())).collect();
    rows.chunk_by(is_next).filter(|rows| rows.len() >= 3).map(table).collect()
}

/// The stretches of a level that are a label and its figures. Another column may lie beside them.
fn figure_rows<'a>(level: &[&'a Line], lines: &[Line]) -> Vec<Vec<&'a Line>> {
    let belong_together = |left: &&Line, right: &&Line| {
        let is_next = right.drawn.abs_diff(left.drawn) == 1;
        left.size.max(right.size) < 1.35 * left.size.min(right.size)
            && match (is_figure(&left.text), is_figure(&right.text)) {
                (true, true) => true,
                (false, true) => is_next || !is_running_text(left, lines),
                (true, false) => is_next && !is_running_text(right, lines),
                (false, false) => {
                    (is_next || (word_count(&right.text) <= 2 && word_count(&left.text) < 8))
                        && !is_running_text(left, lines)
                        && !is_running_text(right, lines)
                }
            }
    };
    let is_row = |row: &&[&Line]| {
        let label = row.iter().position(|line| !is_figure(&line.text));
        label.is_some_and(|label| row[label..].iter().any(|line| is_figure(&line.text)))
    };
    level.chunk_by(belong_together).filter(is_row).map(<[_]>::to_vec).collect()
}

/// Whether a line stands in a paragraph: among full lines, one of which starts in mid-sentence.
fn is_running_text(line: &Line, lines: &[Line]) -> bool {
    let reach = 4.2 * line.size;
    let column: Vec<&Line> = between(lines, line.baseline - reach, line.baseline + reach)
        .map(|(_, other)| other)
        .filter(|other| other.has_size_of(line) && other.area.shared_width(line.area) > 0.0)
        .filter(|other| word_count(&other.text) >= PROSE_WORDS)
        .collect();
    column.len() >= 3
        && column.iter().any(|other| starts_lower(&other.text) || ends_sentence(&other.text))
}

/// A row's area, grown over the lines that its label wraps from and on to.
fn with_wrapped_label(mut area: Area, label: &Line, lines: &[Line]) -> Area {
    let is_part =
        |other: &&Line| other.has_size_of(label) && other.area.shared_width(label.area) > 0.0;
    let (near, far) = (0.6 * label.size, 1.6 * label.size);
    let part = |from, to| between(lines, from, to).map(|(_, line)| line).find(is_part);
    let above =
        part(label.baseline - far, label.baseline - near).filter(|_| starts_lower(&label.text));
    let below =
        part(label.baseline + near, label.baseline + far).filter(|line| starts_lower(&line.text));
    for line in above.into_iter().chain(below) {
        area = area.union(line.area);
    }
    area
}

/// The area of the column headings that stand over a table.
fn header(lines: &[Line], mut table: Area) -> Option<Area> {
    // The last column's heading may be wider than its figures.
    let overhangs = |line: &&Line| {
        (table.center()..table.right).contains(&line.area.left)
            && word_count(&line.text) <= PROSE_WORDS
    };
    let nearest = between(lines, table.top - 15.0, table.top).map(|(_, line)| line);
    table.right =
        nearest.filter(overhangs).fold(table.right, |right, line| right.max(line.area.right));
    let mut above = within(lines, Area { top: table.top - 60.0, bottom: table.top, ..table });
    above.retain(|line| table.shared_width(line.area) > line.area.width() - 2.0 * line.size);
    let mut area = Area { bottom: table.top, ..table };
    for level in levels(&above).iter().rev() {
        let is_heading = |line: &&Line| {
            area.top - line.area.bottom < 1.3 * line.size
                && word_count(&line.text) <= PROSE_WORDS + 1
                && !ends_sentence(&line.text)
        };
        let is_title = level.len() == 1 && level[0].area.left < table.left + 0.1 * table.width();
        if is_title || !level.iter().all(is_heading) {
            break;
        }
        area.top = Area::around(level.iter().map(|line| line.area)).top;
    }
    (cells(&within(lines, area)).len() >= 2).then_some(area)
}
