//! The languages of sentences and passages, and those that a model reads.
//!
//! Whether a sentence is foreign to a model depends on its own words alone, so that cutting or
//! resuming a stream changes nothing.

mod clue;
mod codes;
mod function_words;
mod passages;
#[cfg(test)]
mod tests;

use goalsum_base::{Error, Result};
use whatlang::Lang;

use clue::{Clue, SAMPLE_BYTES, is_sentence, reliably, sample_of};
pub use codes::Language;
pub use passages::{Passages, Placed};

const FEWEST_JOINED_BYTES: usize = 100;
/// An error names a model's languages if it has no more.
const MOST_NAMED: usize = 5;

/// The languages that a model reads. The default is any.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Languages(Vec<Lang>);

enum Verdict {
    Read,
    Foreign(Language),
    Unknown,
}

impl Languages {
    /// With a code that we cannot recognise, any text might be in that language.
    pub fn stated(codes: &[impl AsRef<str>]) -> Self {
        let known = codes.iter().map(|code| Some(Language::from_code(code.as_ref())?.0));
        Self(known.collect::<Option<_>>().unwrap_or_default())
    }

    pub fn codes(&self) -> Vec<&'static str> {
        self.0.iter().map(|&lang| Language(lang).code()).collect()
    }

    pub fn is_any(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, language: Language) -> bool {
        self.is_any() || self.0.contains(&language.0)
    }

    /// The language of a model that reads just one.
    pub fn only(&self) -> Option<Language> {
        if let [lang] = self.0[..] { Some(Language(lang)) } else { None }
    }

    pub fn union(&self, other: &Self) -> Self {
        if self.is_any() || other.is_any() {
            return Self::default();
        }
        let further = other.0.iter().filter(|lang| !self.0.contains(lang));
        Self(self.0.iter().chain(further).copied().collect())
    }

    /// The language of a sentence that is plainly in none of these.
    pub fn foreign(&self, sentence: &str) -> Option<Language> {
        match self.judge(sentence) {
            Verdict::Foreign(language) => Some(language),
            Verdict::Read | Verdict::Unknown => None,
        }
    }

    pub fn tally(&self) -> Tally {
        Tally {
            languages: self.clone(),
            read: 0,
            foreign: Vec::new(),
            fragments: Some(String::new()),
        }
    }

    /// Refuses a whole document that is mostly in other languages.
    pub fn check<'a>(&self, sentences: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let mut tally = self.tally();
        sentences.into_iter().for_each(|sentence| tally.add(sentence));
        tally.check()
    }

    fn judge(&self, sentence: &str) -> Verdict {
        if self.is_any() {
            return Verdict::Read;
        }
        match Clue::of(sentence, &self.0) {
            Some(Clue { lang, .. }) if self.0.contains(&lang) => Verdict::Read,
            Some(Clue { lang, .. }) => Verdict::Foreign(Language(lang)),
            None => Verdict::Unknown,
        }
    }
}

/// The languages of one document's sentences.
#[derive(Clone, Debug)]
pub struct Tally {
    languages: Languages,
    read: usize,
    foreign: Vec<(Language, usize)>,
    /// What told no language by itself and may do so together, until a sentence is found readable.
    fragments: Option<String>,
}

impl Tally {
    pub fn add(&mut self, sentence: &str) {
        match self.languages.judge(sentence) {
            Verdict::Foreign(language) => self.add_foreign(language),
            // Tables and labels would otherwise outnumber a foreign report's sentences.
            Verdict::Unknown => {
                self.read += usize::from(is_sentence(sentence));
                if let Some(joined) =
                    self.fragments.as_mut().filter(|it| it.len() < 4 * SAMPLE_BYTES)
                {
                    joined.extend([sample_of(sentence), " "]);
                }
            }
            Verdict::Read => (self.read, self.fragments) = (self.read + 1, None),
        }
    }

    /// As [`Self::add`], but quicker, for a sentence whose [`Languages::foreign`] is known.
    pub fn add_marked(&mut self, sentence: &str, foreign: Option<Language>) {
        match foreign {
            Some(language) => self.add_foreign(language),
            None if self.fragments.is_none() && is_sentence(sentence) => self.read += 1,
            None => self.add(sentence),
        }
    }

    fn add_foreign(&mut self, language: Language) {
        match self.foreign.iter_mut().find(|(known, _)| *known == language) {
            Some((_, count)) => *count += 1,
            None => self.foreign.push((language, 1)),
        }
    }

    /// Refuses a document that is mostly in languages which the model does not read.
    pub fn check(&self) -> Result<()> {
        let foreign: usize = self.foreign.iter().map(|(_, count)| count).sum();
        let commonest = self.foreign.iter().max_by_key(|(_, count)| count);
        let of_fragments = || {
            let joined = self.fragments.as_ref().filter(|it| it.len() >= FEWEST_JOINED_BYTES)?;
            reliably(joined).filter(|found| !self.languages.0.contains(found)).map(Language)
        };
        let most = commonest.filter(|_| foreign > self.read).map(|(language, _)| *language);
        let Some(language) = most.or_else(of_fragments) else { return Ok(()) };
        let read: Vec<_> = self.languages.0.iter().map(|&it| Language(it).to_string()).collect();
        let cause = match read.len() {
            _ if self.languages.contains(language) => "the model for it could not be loaded".into(),
            ..=MOST_NAMED => format!(
                "this model reads only {}; translate it, or use a model that reads {language}, \
                 such as --model multilingual (for use offline, `goalsum fetch` downloads it)",
                read.join(", ")
            ),
            count => format!("that is not among this model's {count} languages; translate it"),
        };
        Err(Error::input(format_args!("it is mostly in {language}, and {cause}")))
    }
}
