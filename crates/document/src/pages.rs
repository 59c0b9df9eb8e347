//! A choice of pages, as people type it: `10-40`, `3,7-9` or `200-`.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use goalsum_base::{Error, Result};

/// Pages by their place in the file, from 1. The default is all of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pages(Vec<RangeInclusive<u32>>);

impl Pages {
    /// The warning for a choice of pages in a document that has none.
    pub const NOT_A_PDF: &str = "this file has no fixed pages, so all of it is read";

    /// How many of a file's `total` pages these are.
    pub fn count_of(&self, total: u32) -> u32 {
        (1..=total).map(|page| u32::from(self.contains(page))).sum()
    }

    /// Whether it is one of these, or one that their sentences may run on to or from.
    pub fn is_beside(&self, page: u32) -> bool {
        (page.saturating_sub(1)..=page.saturating_add(1)).any(|page| self.contains(page))
    }

    pub fn contains(&self, page: u32) -> bool {
        self.0.iter().any(|range| range.contains(&page))
    }
}

impl Default for Pages {
    fn default() -> Self {
        Self(vec![1..=u32::MAX])
    }
}

impl FromStr for Pages {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let range = |text: &str| {
            let (first, last) = text.split_once(['-', '–']).unwrap_or((text, text));
            let first = first.trim().parse().ok()?;
            let last = if last.trim().is_empty() { u32::MAX } else { last.trim().parse().ok()? };
            (1..=last).contains(&first).then_some(first..=last)
        };
        let ranges: Option<_> = text.split(',').map(range).collect();
        ranges
            .map(Self)
            .ok_or_else(|| Error::usage("pages count from 1, as in 10-40, 3,7-9 or 200-"))
    }
}

impl fmt::Display for Pages {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let range = |range: &RangeInclusive<u32>| match (*range.start(), *range.end()) {
            (first, last) if first == last => first.to_string(),
            (first, u32::MAX) => format!("{first}-"),
            (first, last) => format!("{first}-{last}"),
        };
        self.0.iter().map(range).collect::<Vec<_>>().join(",").fmt(f)
    }
}
