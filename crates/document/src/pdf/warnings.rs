//! The pages whose text is missing from the result, or less sure than the rest.

use std::collections::{BTreeMap, BTreeSet};

use goalsum_base::{Error, Result};

use crate::scan::Scan;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    NoText,
    /// It shows print, which OCR could not read for this cause.
    Unread(String),
    Scanned,
    Undecodable,
    Incomplete,
    Damaged,
}

impl Flaw {
    pub fn of_scan(scan: &Result<Scan>) -> Self {
        match scan {
            Ok(scan) if scan.has_text() => Self::Scanned,
            Ok(_) => Self::NoText,
            Err(cause) => Self::Unread(cause.to_string()),
        }
    }
}

#[derive(Default)]
pub struct Flaws(BTreeMap<Flaw, BTreeSet<u32>>);

impl Flaws {
    pub fn note(&mut self, flaw: Flaw, page: u32) {
        self.0.entry(flaw).or_default().insert(page);
    }

    pub fn has(&self, flaw: &Flaw) -> bool {
        self.0.contains_key(flaw)
    }

    /// Why OCR could not read some page.
    pub fn unread(&self) -> Option<Error> {
        self.0.keys().find_map(|flaw| match flaw {
            Flaw::Unread(cause) => Some(Error::input(cause)),
            _ => None,
        })
    }

    pub fn warnings(&self) -> Vec<String> {
        let warning = |(flaw, pages): (&Flaw, &BTreeSet<u32>)| {
            let pages = listed(&Vec::from_iter(pages.iter().copied()));
            match flaw {
                Flaw::NoText => format!("no text layer on {pages}, and no print for OCR to read"),
                Flaw::Unread(cause) => format!("no text layer on {pages}: {cause}"),
                Flaw::Scanned => {
                    format!("{pages} went through OCR, which can misread words and figures")
                }
                Flaw::Undecodable => {
                    format!("text is missing from {pages}: its font names no characters")
                }
                Flaw::Incomplete => format!("text may be missing from {pages}: a part is damaged"),
                Flaw::Damaged => format!("{pages} could not be read: the content is damaged"),
            }
        };
        self.0.iter().map(warning).collect()
    }
}

/// As "page 4" or "pages 1-3, 9".
fn listed(pages: &[u32]) -> String {
    let run = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let runs: Vec<String> = pages.chunk_by(|a, b| a + 1 == *b).map(run).collect();
    format!("{} {}", if pages.len() == 1 { "page" } else { "pages" }, runs.join(", "))
}
