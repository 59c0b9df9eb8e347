//! A report's title, and the year that it is about.

use std::collections::BTreeMap;

use super::Unit;

/// What programs put in place of a title, in lower case.
const PLACEHOLDERS: [&str; 8] = [
    "document",
    "layout ",
    "microsoft ",
    "powerpoint",
    "presentation",
    "slide ",
    "unspecified",
    "untitled",
];
const LONGEST_TITLE: usize = 200;
/// A year that the text names less often is not its subject.
const FEWEST_MENTIONS: usize = 5;

/// A title from a file's metadata, unless it is a file's name or a program's placeholder.
pub fn stated(title: &str) -> Option<String> {
    let title = goalsum_base::printable(title).split_whitespace().collect::<Vec<_>>().join(" ");
    let lower = title.trim_start_matches('(').to_lowercase();
    let is_placeholder = PLACEHOLDERS.iter().any(|start| lower.starts_with(start))
        && (lower.split(' ').count() <= 2 || lower.starts_with("microsoft word"));
    let has_extension = lower.rsplit_once('.').is_some_and(|(_, end)| {
        matches!(end, "ai" | "doc" | "docx" | "dvi" | "indd" | "pdf" | "ppt" | "pptx" | "qxp")
    });
    let is_title = title.contains(char::is_alphabetic)
        && title.len() <= LONGEST_TITLE
        && !(is_placeholder || has_extension || title.contains('_'));
    is_title.then_some(title)
}

fn years(text: &str) -> impl Iterator<Item = u16> {
    let numbers = text.split(|c: char| !c.is_ascii_digit()).filter(|digits| digits.len() == 4);
    numbers.filter_map(|digits| digits.parse().ok()).filter(|year| (1990..2060).contains(year))
}

/// The first year that a title names.
pub fn year_in(title: &str) -> Option<u16> {
    years(title).next()
}

/// The year that the text names most, of those up to `latest`: later ones are its deadlines.
pub fn commonest_year(units: &[Unit], latest: u16) -> Option<u16> {
    let mut mentions = BTreeMap::<u16, usize>::new();
    for year in units.iter().flat_map(|unit| years(&unit.text)).filter(|&year| year <= latest) {
        *mentions.entry(year).or_default() += 1;
    }
    let (year, count) = mentions.into_iter().max_by_key(|&(_, count)| count)?;
    (count >= FEWEST_MENTIONS).then_some(year)
}
