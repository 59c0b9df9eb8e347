//! The lines that may be running headers, footers, navigation bars and page numbers: those near an
//! edge that nearby pages repeat. `running` then decides by the rest of each page.

use super::Dropped;
use super::area::Area;
use super::glyphs::is_same_size;
use super::lines::{Line, between};
use super::numbering::page_number;
use super::paragraphs::{BOLDER, Style};
use super::running::{self, Evidence, in_rim, is_sentence};
use super::wording::{has_letters, is_figure};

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
    /// Text that may or may not be the page's own. It is kept as labels, out of the flow.
    pub asides: Vec<Line>,
    pub dropped: Dropped,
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
    let evidence = |(one, number): (&Candidate, &Option<_>)| match number {
        Some(_) => Some(one.numbered(&all[near(one)])),
        None => one.repeats(&all[near(one)], pages, body),
    };
    let repeats: Vec<Option<Evidence>> = all.iter().zip(&numbers).map(evidence).collect();
    let mut suspects: Vec<Vec<(usize, Evidence)>> = vec![Vec::new(); sheets.len()];
    let mut printed: Vec<Vec<(u32, String, usize)>> = vec![Vec::new(); sheets.len()];
    for (at, one) in all.iter().enumerate() {
        // A short chapter's header stands where the other chapters' do, but so may a page's title.
        let stands_so = || {
            let peers = near(one).filter(|&at| repeats[at].is_some() && one.stands_like(&all[at]));
            !one.stands_out(body) && count_pages(peers.map(|other| &all[other])) >= 4
        };
        let (sheet, line) = one.place;
        let evidence = repeats[at].or_else(|| stands_so().then_some(Evidence::Place));
        suspects[sheet].extend(evidence.map(|evidence| (line, evidence)));
        printed[sheet].extend(numbers[at].map(|(value, word)| (value, word.into(), line)));
    }
    for ((sheet, suspects), mut printed) in sheets.iter_mut().zip(suspects).zip(printed) {
        let removed = running::remove(sheet, suspects, body);
        printed.retain(|(.., line)| removed.contains(line));
        printed.sort();
        sheet.printed = match &printed[..] {
            [(left, first, _), (right, second, _)] if left + 1 == *right => {
                Some(format!("{first}–{second}"))
            }
            _ => printed.first().map(|(_, word, _)| word.clone()),
        };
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

    fn is_title(&self, body: Style) -> bool {
        self.line.size > 1.25 * body.size
    }

    /// Whether it is at the top in larger or bolder type, as a modest title or a bold header is.
    fn stands_out(&self, body: Style) -> bool {
        let Line { size, weight, .. } = *self.line;
        let is_stressed =
            size > 1.12 * body.size || (size > 0.95 * body.size && weight > BOLDER * body.weight);
        self.is_title(body) || (is_stressed && self.depth > 0.0)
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
        let is_title =
            self.is_title(body) || (self.stands_out(body) && !in_rim(self.line, self.sheet));
        if !is_bare && is_title {
            return None;
        }
        self.numbers.iter().copied().find(|&(value, _)| {
            is_in_step(value, 1) || is_in_step(value, 2) || (value < 1000 && is_lone())
        })
    }

    /// For a line with the page's number: the words around that have to repeat too.
    fn numbered(&self, near: &[Self]) -> Evidence {
        let letters = |line: &'a Line| line.text.chars().filter(|c| c.is_alphabetic());
        let is_same = |other: &Self| {
            other.sheet.page != self.sheet.page && letters(self.line).eq(letters(other.line))
        };
        match &*self.line.text {
            text if !has_letters(text) || page_number(text).is_some() => Evidence::Number,
            text if text.to_lowercase().starts_with("page ") => Evidence::Number,
            _ if near.iter().any(is_same) => Evidence::NumberedText,
            _ => Evidence::Place,
        }
    }

    fn repeats(&self, near: &[Self], pages: usize, body: Style) -> Option<Evidence> {
        let is_same = |other: &&Self| {
            self.is_level_with(other)
                && self.line.text == other.line.text
                && (self.is_level || self.line.area.is_aligned_with(other.line.area, 2.0))
        };
        // A heading that recurs in every chapter does not recur on the next page, and a title is
        // the page's own where it first stands.
        let count = count_pages(near.iter().filter(is_same));
        let is_everywhere = 5 * count >= 4 * count_pages(near.iter());
        let is_title = self.is_title(body) || (self.stands_out(body) && !is_everywhere);
        let is_close = |other: &Self| {
            (1..=2).contains(&other.sheet.page.abs_diff(self.sheet.page))
                && (other.sheet.page < self.sheet.page || !is_title)
        };
        if !has_letters(&self.line.text) || !near.iter().filter(is_same).any(is_close) {
            return None;
        }
        let is_enough = match self.is_level {
            true => count >= 3 || (!is_sentence(self.line) && self.is_outermost()),
            false => count >= pages.clamp(3, NEIGHBOURS as usize),
        };
        is_enough.then_some(if is_everywhere { Evidence::Everywhere } else { Evidence::Repeated })
    }
}
