//! The pages whose text is missing from the result, or is not what the model was trained on.

use std::collections::{BTreeMap, BTreeSet};

use whatlang::Lang;

use super::paragraphs::Block;
use crate::Kind;

/// Words that are common in English and rare in its neighbours.
const ENGLISH: [&str; 9] = ["and", "are", "by", "from", "our", "that", "the", "this", "with"];
/// Fewer words than this do not tell a language.
const FEWEST_WORDS: usize = 12;
const SAMPLE_BYTES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    NoText,
    Undecodable,
    Damaged,
    /// With the name of its language.
    Foreign(&'static str),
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
                Flaw::Damaged => format!("{pages} could not be read: the content is damaged"),
                Flaw::Foreign(language) => {
                    format!("not in English on {pages} ({language}): scores there are unreliable")
                }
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

/// The language of a page, if it is plainly not English.
pub fn foreign_language<'a>(
    blocks: impl Iterator<Item = &'a Block> + Clone,
) -> Option<&'static str> {
    let words = |only_prose: bool| -> Vec<&str> {
        let chosen = blocks.clone().filter(|block| !only_prose || block.kind == Kind::Prose);
        let words = chosen.flat_map(|block| block.text.split(|c: char| !c.is_alphabetic()));
        words.filter(|word| word.len() > 1).collect()
    };
    let words = Some(words(true)).filter(|prose| prose.len() > 50).unwrap_or_else(|| words(false));
    let english = words.iter().filter(|word| ENGLISH.contains(word)).count();
    // Lists of names and places look like any language, but have no words in lower case.
    let common = words.iter().filter(|word| !word.starts_with(char::is_uppercase)).count();
    if common < FEWEST_WORDS || 30 * english > words.len() {
        return None;
    }
    let text = words.join(" ");
    let found = whatlang::detect(&text[..text.floor_char_boundary(SAMPLE_BYTES)])?;
    (found.is_reliable() && found.lang() != Lang::Eng).then(|| found.lang().eng_name())
}
