//! Running headers, footers, navigation bars and page numbers: what nearby pages repeat.

use super::area::Area;
use super::glyphs::is_same_size;
use super::lines::{Line, between};
use super::numbering::page_number;
use super::paragraphs::Style;
use super::wording::{ends_sentence, has_letters, is_figure, starts_lower, word_count};

/// A page is compared with this many on either side.
pub const NEIGHBOURS: u32 = 8;
/// The share of a page, from its top or bottom, in which running text can stand.
const MARGIN: f32 = 0.15;
/// The same for a bare page number, and for a navigation bar at the side.
const WIDE_MARGIN: f32 = 0.2;

/// In a line of more words, only the first or the last can be the page's number.
const LONGEST_NUMBERED: usize = 10;

/// In points; landscape A4 has 842.
const WIDEST_PAGE: f32 = 1000.0;
const YEARS: std::ops::Range<u32> = 1990..2060;

/// The text of a page that reads in one direction.
pub struct Sheet {
    pub page: u32,
    pub width: f32,
    pub height: f32,
    /// From the top down.
    pub lines: Vec<Line>,
    pub rules: Vec<Area>,
    /// The page number that it shows.
    pub printed: Option<String>,
}

impl Sheet {
    /// Where the two pages of a spread meet. A landscape page has one number, and is smaller.
    pub fn fold(&self) -> Option<f32> {
        let has_two_numbers = self.printed.as_ref().is_some_and(|printed| printed.contains('–'));
        let is_spread = self.width > self.height && (has_two_numbers || self.width > WIDEST_PAGE);
        is_spread.then_some(self.width / 2.0)
    }
}

/// A line near the edge of its page.
struct Candidate<'a> {
    sheet: &'a Sheet,
    line: &'a Line,
    /// Its sheet's index, and its own.
    place: (usize, usize),
    /// How far it stands from the top, or if negative from the bottom.
    depth: f32,
    /// Whether it is at the top or the bottom, and not just at a side.
    is_level: bool,
    /// The words that could be the page's number.
    numbers: Vec<(u32, &'a str)>,
}

/// Takes the running text out of sheets that are in page order, and notes their page numbers.
pub fn strip(sheets: &mut [Sheet], body: Style) {
    let all: Vec<Candidate> = sheets.iter().enumerate().flat_map(candidates).collect();
    let near = |of: &Candidate| {
        let first = all.partition_point(|other| other.sheet.page + NEIGHBOURS < of.sheet.page);
        first..all.partition_point(|other| other.sheet.page <= of.sheet.page + NEIGHBOURS)
    };
    let pages = 1 + sheets.windows(2).filter(|pair| pair[0].page != pair[1].page).count();
    let numbers: Vec<_> =
        all.iter().map(|one| one.page_number(&all[near(one)], pages, body)).collect();
    let repeats: Vec<bool> = (all.iter().zip(&numbers))
        .map(|(one, number)| number.is_some() || one.repeats(&all[near(one)], pages))
        .collect();
    let mut running: Vec<Vec<usize>> = vec![Vec::new(); sheets.len()];
    let mut printed: Vec<Vec<(u32, String)>> = vec![Vec::new(); sheets.len()];
    for (at, one) in all.iter().enumerate() {
        // A short chapter's header is known by standing where the other chapters' do.
        let peers = near(one).filter(|&other| repeats[other] && one.stands_like(&all[other]));
        let is_running = repeats[at] || count_pages(peers.map(|other| &all[other])) >= 4;
        running[one.place.0].extend(is_running.then_some(one.place.1));
        printed[one.place.0].extend(numbers[at].map(|(value, word)| (value, word.into())));
    }
    for ((sheet, running), mut printed) in sheets.iter_mut().zip(running).zip(printed) {
        printed.sort();
        sheet.printed = match &printed[..] {
            [(left, first), (right, second)] if left + 1 == *right => {
                Some(format!("{first}–{second}"))
            }
            _ => printed.first().map(|(_, word)| word.clone()),
        };
        remove(sheet, &running);
    }
}

fn candidates((index, sheet): (usize, &Sheet)) -> impl Iterator<Item = Candidate<'_>> {
    sheet.lines.iter().enumerate().filter_map(move |(at, line)| {
        let is_upper = line.baseline < sheet.height / 2.0;
        let depth = if is_upper { line.baseline } else { line.baseline - sheet.height };
        let margin = if page_number(&line.text).is_some() { WIDE_MARGIN } else { MARGIN };
        let is_level = depth.abs() < margin * sheet.height;
        let side = line.area.right.min(sheet.width - line.area.left);
        ((is_level || side < WIDE_MARGIN * sheet.width) && !is_in_row(line, sheet)).then(|| {
            let numbers = if is_level && !is_sentence(line) { numbers(&line.text) } else { vec![] };
            Candidate { sheet, line, place: (index, at), depth, is_level, numbers }
        })
    })
}

/// A table's rows may repeat too, and their figures rise from page to page.
fn is_in_row(line: &Line, sheet: &Sheet) -> bool {
    let level = between(&sheet.lines, line.baseline - 1.0, line.baseline + 1.0);
    let figures = level.map(|(_, other)| &other.text).filter(|text| is_figure(text));
    // A spread has two page numbers.
    figures.map(|text| if numbers(text).is_empty() { 2 } else { 1 }).sum::<u32>() > 3
}

fn is_sentence(line: &Line) -> bool {
    ends_sentence(&line.text) && word_count(&line.text) >= 3
}

/// As in "12", "Annual report | 12", "- 12 -" and "Page 12 of 80".
fn numbers(text: &str) -> Vec<(u32, &str)> {
    let words = text.split([' ', '|', '/', '-', '–', '—']).filter(|word| !word.is_empty());
    let words: Vec<&str> = words.collect();
    let counts = |at: &usize| words.len() <= LONGEST_NUMBERED || *at == 0 || at + 1 == words.len();
    let number = |at: usize| Some((page_number(words[at])?, words[at].trim_start_matches('0')));
    (0..words.len())
        .filter(counts)
        .filter_map(number)
        .filter(|(value, _)| *value > 0 && !YEARS.contains(value))
        .collect()
}

fn count_pages<'a, 'b: 'a>(candidates: impl Iterator<Item = &'a Candidate<'b>>) -> usize {
    let mut pages: Vec<u32> = candidates.map(|candidate| candidate.sheet.page).collect();
    pages.dedup();
    pages.len()
}

impl<'a> Candidate<'a> {
    fn is_level_with(&self, other: &Self) -> bool {
        (self.depth - other.depth).abs() < 0.4 * self.line.size
            && is_same_size(self.line.size, other.line.size)
    }

    fn stands_like(&self, other: &Self) -> bool {
        self.is_level
            && !is_sentence(self.line)
            && self.is_level_with(other)
            && self.line.area.is_aligned_with(other.line.area, 2.0)
            && self.is_outermost()
            && other.is_outermost()
    }

    /// Whether it stands clear of the page's text, with none between it and the edge.
    fn is_outermost(&self) -> bool {
        self.sheet.lines.iter().all(|line| {
            let inward =
                (line.baseline - self.line.baseline) * self.depth.signum() / self.line.size;
            inward > 2.5 || (-1.5..0.5).contains(&inward)
        })
    }

    /// A page's number rises in step with the file's pages: by one, or by two for spreads.
    fn page_number(&self, near: &[Self], pages: usize, body: Style) -> Option<(u32, &'a str)> {
        let is_in_step = |value: u32, step: i64| {
            let agrees = |other: &&Self| {
                let apart = i64::from(other.sheet.page) - i64::from(self.sheet.page);
                let expected = i64::from(value) + step * apart;
                apart != 0
                    && self.is_level_with(other)
                    && other.numbers.iter().any(|(value, _)| i64::from(*value) == expected)
            };
            count_pages(near.iter().filter(agrees)) >= if pages <= 3 { 1 } else { 2 }
        };
        let is_bare =
            !has_letters(&self.line.text) || self.line.text.to_lowercase().starts_with("page ");
        let is_lone = || pages <= 2 && is_bare && self.is_outermost();
        // "Goal 6" and "Goal 7" at the top of two pages are their titles.
        if !self.numbers.is_empty() && !is_bare && self.line.size > 1.25 * body.size {
            return None;
        }
        self.numbers.iter().copied().find(|&(value, _)| {
            is_in_step(value, 1) || is_in_step(value, 2) || (value < 1000 && is_lone())
        })
    }

    fn repeats(&self, near: &[Self], pages: usize) -> bool {
        let is_same = |other: &&Self| {
            self.is_level_with(other)
                && self.line.text == other.line.text
                && (self.is_level || self.line.area.is_aligned_with(other.line.area, 2.0))
        };
        let count = || count_pages(near.iter().filter(is_same));
        // A heading that recurs in every chapter does not recur on the next page.
        let is_close = |other: &Self| (1..=2).contains(&other.sheet.page.abs_diff(self.sheet.page));
        has_letters(&self.line.text)
            && near.iter().filter(is_same).any(is_close)
            && match self.is_level {
                true => {
                    count() >= 3 || (count() == 2 && !is_sentence(self.line) && self.is_outermost())
                }
                false => count() >= pages.clamp(3, NEIGHBOURS as usize),
            }
    }
}

/// Removes these lines, but for those that the page's own text surrounds or runs on from.
fn remove(sheet: &mut Sheet, running: &[usize]) {
    let lines = &sheet.lines;
    let own =
        || (0..lines.len()).filter(|at| running.binary_search(at).is_err()).map(|at| &lines[at]);
    let body = Area::around(own().filter(|line| word_count(&line.text) >= 5).map(|line| line.area));
    let belongs = |line: &Line| {
        let touches = |other: &Line| {
            let pitch = (other.baseline - line.baseline).abs() / line.size;
            pitch < 1.7 && other.has_size_of(line) && other.area.shared_width(line.area) > 0.0
        };
        let is_inside = body.shared_width(line.area) > 0.0
            && (body.top..body.bottom).contains(&line.area.middle())
            && (MARGIN / 2.0..1.0 - MARGIN / 2.0).contains(&(line.baseline / sheet.height));
        let is_prose = is_sentence(line) || starts_lower(&line.text);
        has_letters(&line.text)
            && (is_inside
                || (is_prose && own().next().is_none())
                || own().any(|other| touches(other) && word_count(&other.text) >= 5))
    };
    let gone: Vec<usize> = running.iter().copied().filter(|&at| !belongs(&lines[at])).collect();
    let mut places = 0..;
    sheet.lines.retain(|_| places.next().is_some_and(|at| gone.binary_search(&at).is_err()));
}
