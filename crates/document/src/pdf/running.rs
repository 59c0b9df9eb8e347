//! Which of a page's suspect lines are running text. They must stand outside the page's own text:
//! in none of its tables or paragraphs, and with none of it between them and the edge.

use super::area::Area;
use super::lines::{Line, Mark};
use super::margins::Sheet;
use super::paragraphs::Style;
use super::tables;
use super::wording::{ends_sentence, has_letters, starts_lower, word_count};
use crate::Reason;

/// The share of a page, from its top or bottom, that a page's own text seldom enters.
const RIM: f32 = 0.075;
/// A line of this many words is running text, and no label.
const PROSE_WORDS: usize = 5;

/// Why a line near an edge is suspect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// It is a number that rises in step with the pages.
    Number,
    /// It has such a number among words that repeat.
    NumberedText,
    /// Nearly all nearby pages have it.
    Everywhere,
    /// Some do.
    Repeated,
    /// It only stands where running text does, which is too little to leave it out.
    Place,
}

pub fn is_sentence(line: &Line) -> bool {
    ends_sentence(&line.text) && word_count(&line.text) >= 3
}

pub fn in_rim(line: &Line, sheet: &Sheet) -> bool {
    !(RIM..1.0 - RIM).contains(&(line.baseline / sheet.height))
}

fn is_small(line: &Line, body: Style) -> bool {
    line.size < 0.95 * body.size
}

/// Takes out those suspects, given by their places in order, that are not the page's own text, and
/// gives their places. What is set like the page's own is in doubt, and is kept aside.
pub fn remove(sheet: &mut Sheet, mut suspects: Vec<(usize, Evidence)>, body: Style) -> Vec<usize> {
    let mut is_own = vec![true; sheet.lines.len()];
    suspects.iter().for_each(|&(at, _)| is_own[at] = false);
    let mut is_tabled = None;
    // What is given back to the page may hold on to more.
    loop {
        let own: Vec<&Line> = sheet
            .lines
            .iter()
            .zip(&is_own)
            .filter(|(_, own)| **own)
            .map(|(line, _)| line)
            .collect();
        let prose = own.iter().filter(|line| word_count(&line.text) >= PROSE_WORDS);
        let page = Page { sheet, prose: Area::around(prose.map(|line| line.area)), own, body };
        let kept = suspects.extract_if(.., |&mut (at, evidence)| {
            let line = &sheet.lines[at];
            page.holds(line, evidence)
                || (page.is_near(line)
                    && is_tabled.get_or_insert_with(|| tabled(sheet, &is_own))[at])
        });
        let kept: Vec<_> = kept.collect();
        if kept.is_empty() {
            break;
        }
        kept.into_iter().for_each(|(at, _)| is_own[at] = true);
    }
    let is_doubtful = |&(at, evidence): &(usize, Evidence)| {
        let line = &sheet.lines[at];
        let is_outer = |&(other, _): &(usize, Evidence)| {
            let below = (sheet.lines[other].baseline - line.baseline) / line.size;
            let outward = if line.baseline > sheet.height / 2.0 { below } else { -below };
            outward > 2.5 && in_rim(&sheet.lines[other], sheet)
        };
        let is_second = || {
            !in_rim(line, sheet)
                && word_count(&line.text) >= PROSE_WORDS
                && suspects.iter().any(is_outer)
        };
        evidence == Evidence::Place || (!is_small(line, body) && (is_sentence(line) || is_second()))
    };
    let doubts: Vec<bool> = suspects.iter().map(is_doubtful).collect();
    let mut places = 0..;
    let removed = sheet.lines.extract_if(.., |_| places.next().is_some_and(|at| !is_own[at]));
    for ((line, (_, evidence)), is_doubtful) in removed.zip(&suspects).zip(doubts) {
        match evidence {
            _ if is_doubtful => sheet.asides.push(line),
            Evidence::Number => sheet.dropped.push((Reason::PageNumber, line.text)),
            _ => sheet.dropped.push((Reason::RunningText, line.text)),
        }
    }
    suspects.into_iter().map(|(at, _)| at).collect()
}

/// A page's own text, as far as it is known.
struct Page<'a> {
    sheet: &'a Sheet,
    own: Vec<&'a Line>,
    prose: Area,
    body: Style,
}

impl Page<'_> {
    fn is_near(&self, line: &Line) -> bool {
        self.own.iter().any(|own| (own.baseline - line.baseline).abs() < 4.0 * line.size)
    }

    /// Whether a suspect is part of it.
    fn holds(&self, line: &Line, evidence: Evidence) -> bool {
        let height = line.baseline / self.sheet.height;
        let (in_rim, is_small) = (in_rim(line, self.sheet), is_small(line, self.body));
        let is_prose = is_sentence(line) || starts_lower(&line.text);
        let is_notice = evidence != Evidence::Repeated && in_rim;
        let is_note = line.mark == Some(Mark::Note) || line.text.starts_with(['*', '†']);
        let holds_on = |own: &&Line| {
            let below = (own.baseline - line.baseline) / line.size;
            let is_wrapped =
                below.abs() < 1.7 && own.has_size_of(line) && word_count(&own.text) >= PROSE_WORDS;
            let is_headed = (0.5..3.0).contains(&below) && !is_small && own.size <= line.size;
            let is_beyond = below.abs() > 0.5 && (below > 0.0) == (height > 0.5);
            let is_value = own.is_level_with(line) && own.drawn == line.drawn + 1 && !is_small;
            match own.area.shared_width(line.area) > 0.0 {
                true => {
                    is_wrapped || (!in_rim && (is_headed || (is_beyond && !self.is_beside(line))))
                }
                false => !in_rim && is_value,
            }
        };
        let is_inside = !in_rim
            && self.prose.shared_width(line.area) > 0.0
            && (self.prose.top..self.prose.bottom).contains(&line.area.middle());
        has_letters(&line.text)
            && evidence != Evidence::Number
            && (is_inside
                || is_note
                || (is_sentence(line) && !is_notice)
                || (is_prose && self.own.is_empty())
                || self.own.iter().any(holds_on))
    }

    /// Whether a line is clear of the page's prose to one side, as a navigation bar is.
    fn is_beside(&self, line: &Line) -> bool {
        self.prose.width() > 0.0 && self.prose.shared_width(line.area) < 0.0
    }
}

/// For each line, whether it is in a table that has some of the page's own text.
fn tabled(sheet: &Sheet, is_own: &[bool]) -> Vec<bool> {
    let (lines, mut is_tabled) = (&sheet.lines, vec![false; is_own.len()]);
    for (area, is_ruled) in tables::areas(lines, &sheet.rules) {
        let held: Vec<usize> =
            (0..lines.len()).filter(|&at| tables::holds(area, &lines[at])).collect();
        let mut rows: Vec<&[usize]> =
            held.chunk_by(|&a, &b| lines[a].is_level_with(&lines[b])).collect();
        // A header or a footer with its number passes for one more row, but stands further off.
        let pitch = |pair: &[&[usize]]| lines[pair[1][0]].baseline - lines[pair[0][0]].baseline;
        let pitches: Vec<f32> = rows.windows(2).map(pitch).collect();
        let is_apart = |gap: f32, others: &[f32], row: &[usize]| {
            let line = &lines[row[0]];
            let usual = others.iter().copied().fold(0.0, f32::max).max(1.5 * line.size);
            (in_rim(line, sheet) || !is_ruled) && gap > 1.4 * usual
        };
        if let [others @ .., last] = &pitches[..]
            && is_apart(*last, others, rows[pitches.len()])
        {
            rows.pop();
        }
        if let [first, others @ ..] = &pitches[..]
            && is_apart(*first, others, rows[0])
        {
            rows.remove(0);
        }
        let held = rows.concat();
        if rows.len() >= 2 && held.iter().any(|&at| is_own[at]) {
            held.into_iter().for_each(|at| is_tabled[at] = true);
        }
    }
    is_tabled
}
