//! The pages whose text is missing from the result.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    NoText,
    Undecodable,
    Incomplete,
    Damaged,
}

#[derive(Default)]
pub struct Flaws(BTreeMap<Flaw, BTreeSet<u32>>);

impl Flaws {
    pub fn note(&mut self, flaw: Flaw, page: u32) {
        self.0.entry(flaw).or_default().insert(page);
    }

    pub fn has(&self, flaw: Flaw) -> bool {
        self.0.contains_key(&flaw)
    }

    pub fn warnings(&self) -> Vec<String> {
        let warning = |(flaw, pages): (&Flaw, &BTreeSet<u32>)| {
            let pages = listed(&Vec::from_iter(pages.iter().copied()));
            match flaw {
                Flaw::NoText => {
                    format!("no text layer on {pages}: scans and pictures are not read")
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
