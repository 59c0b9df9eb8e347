//! Joins wrapped lines. The document's own spelling says whether a hyphen belongs to its word.

use rustc_hash::FxHashMap;

use crate::wrapping::{is_suspended, is_tight, unwrap_lines};

/// A document of fewer different words may just not have used a broken word elsewhere.
const FEWEST_WORDS: usize = 500;

/// How often a document uses each word and each hyphenated pair, in lower case.
pub struct Spelling {
    counts: FxHashMap<String, u32>,
    /// Whether it breaks words to wrap lines.
    hyphenates: bool,
}

impl Spelling {
    pub fn of<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let (mut counts, mut broken) = (FxHashMap::<String, u32>::default(), Vec::new());
        let mut count = |word: &str| match counts.get_mut(word) {
            Some(count) => *count += 1,
            None => drop(counts.insert(word.into(), 1)),
        };
        for text in texts.map(str::to_lowercase) {
            // The halves of a broken word are no evidence of words.
            let text = text.replace("-\n", "\0");
            for word in text.split(|c: char| !(c.is_alphabetic() || c == '-' || c == '\0')) {
                if let Some((before, after)) = word.split_once('\0') {
                    broken.push((last_word(before).to_owned(), first_word(after).to_owned()));
                } else if let Some((first, rest)) = word.split_once('-') {
                    let parts: Vec<&str> = [first].into_iter().chain(rest.split('-')).collect();
                    parts.windows(2).for_each(|pair| count(&pair.join("-")));
                } else {
                    count(word);
                }
            }
        }
        let mut spelling = Self { counts, hyphenates: true };
        let known = broken.iter().filter_map(|(before, after)| spelling.is_compound(before, after));
        let (compounds, words): (Vec<bool>, _) = known.partition(|&is_compound| is_compound);
        spelling.hyphenates =
            spelling.counts.len() < FEWEST_WORDS || 4 * words.len() > compounds.len();
        spelling
    }

    /// Appends wrapped lines to a text, as its next line.
    pub fn append(&self, text: &mut String, lines: &str) {
        for line in lines.lines() {
            if let Some(stem) =
                text.strip_suffix('-').filter(|stem| stem.ends_with(char::is_alphanumeric))
            {
                let joint = self.joint(stem, line);
                text.pop();
                text.push_str(joint);
            } else if !text.is_empty() && !is_unspaced_break(text, line) {
                text.push(' ');
            }
            text.push_str(line);
        }
    }

    /// What a hyphen at the end of a line becomes.
    fn joint(&self, stem: &str, line: &str) -> &'static str {
        let (before, after) = (last_word(stem), first_word(line));
        let (lower, upper) = (before.to_lowercase(), after.to_lowercase());
        let is_word = |word: &str| word.len() >= 3 && self.counts.contains_key(word);
        let is_conjunction = matches!(after, "and" | "or") && line[after.len()..].starts_with(' ');
        let is_whole = || !before.is_empty() && is_word(&[&*lower, after].concat());
        let hangs = is_suspended(before, line)
            || (is_conjunction && (!self.hyphenates || (after == "and" && is_word(&lower))));
        if !line.starts_with(char::is_alphanumeric) || (hangs && !is_whole()) {
            return "- ";
        }
        if matches!(after, "and" | "or") && self.is_compound(&lower, after) != Some(true) {
            return if line[after.len()..].starts_with('-') { "-" } else { "" };
        }
        let is_compound = self.is_compound(&lower, &upper).unwrap_or_else(|| {
            let known = usize::from(is_word(&lower)) + usize::from(is_word(&upper));
            known > usize::from(self.hyphenates)
                || (!self.hyphenates && stem[..stem.len() - before.len()].ends_with('-'))
                || unwrap_lines(&format!("{before}-\n{after}")).contains('-')
        });
        if is_compound { "-" } else { "" }
    }

    fn is_compound(&self, before: &str, after: &str) -> Option<bool> {
        if before.is_empty() || after.is_empty() {
            return Some(true);
        }
        let count = |joint| self.counts.get(&[before, after].join(joint));
        let (apart, together) = (count("-"), count(""));
        apart.or(together).map(|_| apart > together)
    }
}

/// Lines also break after the slash of "and/or" and the dash of "2020–2030", and anywhere in Chinese.
fn is_unspaced_break(text: &str, line: &str) -> bool {
    let word = text.rsplit(' ').next().unwrap_or_default();
    let ends_link = word.contains("://") && line.starts_with(char::is_uppercase);
    (word.ends_with(['/', '–', '—']) && word.chars().count() > 1 && !ends_link)
        || is_tight(word, line)
}

fn last_word(text: &str) -> &str {
    text.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default()
}

fn first_word(text: &str) -> &str {
    text.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default()
}
