//! Finds the sentences that are in a language which a model does not read.
//!
//! A sentence is judged by its own words alone, so that cutting or resuming a stream changes
//! nothing. It is foreign only on evidence: names, figures and most headings are in no language.

mod codes;
mod function_words;
#[cfg(test)]
mod tests;

use goalsum_base::{Error, Result};
use whatlang::{Detector, Lang, Script};

pub use codes::Language;
use function_words::Votes;

/// The start of a sentence tells its language.
const SAMPLE_BYTES: usize = 400;
const FEWEST_JOINED_BYTES: usize = 100;
const FEWEST_WORDS: usize = 3;
/// So many words in lower case, none of them common in a language, speak against that language.
const MANY_WORDS: usize = 6;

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
        let sample = sample_of(sentence);
        if self.is_any() {
            Verdict::Read
        } else if !is_mostly_latin(sample) {
            self.judge_by_script(sample)
        } else if is_sentence(sample) && !sample.contains(char::is_lowercase) {
            self.judge_latin(&sample.to_lowercase())
        } else {
            self.judge_latin(sample)
        }
    }

    /// Common words settle nearly every sentence in a language that is read. For the rest, they
    /// and the trigrams must agree.
    fn judge_latin(&self, sample: &str) -> Verdict {
        let votes = Votes::count(sample);
        if votes.leaders().any(|leader| self.0.contains(&leader)) {
            return Verdict::Read;
        }
        let signs = votes.most() + votes.accented_words;
        let found = if votes.words < FEWEST_WORDS {
            None
        } else if votes.most() > 0 && signs > 1 || votes.is_opened && is_sentence(sample) {
            let rivals = votes.leaders().chain(self.0.iter().copied()).collect();
            Detector::with_allowlist(rivals).detect_lang(sample)
        } else if votes.accented_words > 1 {
            whatlang::detect_lang(sample)
        } else if votes.lower_case_words >= if votes.most() > 0 { 2 } else { MANY_WORDS } {
            // One common word is weak evidence: it may be English too, as in "targets met".
            reliably(sample)
        } else {
            None
        };
        found.map_or(Verdict::Unknown, |found| self.verdict(found))
    }

    fn judge_by_script(&self, sample: &str) -> Verdict {
        let letters: String = sample.chars().filter(|&it| !is_latin(it)).collect();
        let Some(found) = whatlang::detect(&letters) else { return Verdict::Unknown };
        let is_written_so = |lang: &Lang| {
            found.script().langs().contains(lang)
                || (found.script(), lang) == (Script::Mandarin, &Lang::Jpn)
        };
        let is_doubtful = !found.is_reliable() || found.script() == Script::Mandarin;
        match is_doubtful && self.0.iter().any(is_written_so) {
            true => Verdict::Read,
            false => self.verdict(found.lang()),
        }
    }

    fn verdict(&self, found: Lang) -> Verdict {
        if self.0.contains(&found) { Verdict::Read } else { Verdict::Foreign(Language(found)) }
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
        Err(Error::input(format_args!(
            "it is mostly in {language}, and this model reads only {}; \
             translate it, or use a model that reads {language}",
            read.join(", ")
        )))
    }
}

fn sample_of(sentence: &str) -> &str {
    &sentence[..sentence.floor_char_boundary(SAMPLE_BYTES)]
}

fn reliably(text: &str) -> Option<Lang> {
    whatlang::detect(text).filter(whatlang::Info::is_reliable).map(|found| found.lang())
}

/// Whether it ends as a sentence does.
fn is_sentence(text: &str) -> bool {
    text.trim_end_matches(['"', '”', '’', '»', ')']).ends_with(['.', '!', '?'])
}

fn is_latin(character: char) -> bool {
    character.is_alphabetic()
        && matches!(character, ..'\u{370}' | '\u{1e00}'..'\u{1f00}' | 'ﬀ'..='ﬆ')
}

/// By bytes, since a character of Chinese says as much as three letters. A symbol or two, as in
/// "5 μg", is no text.
fn is_mostly_latin(text: &str) -> bool {
    if text.is_ascii() {
        return true;
    }
    let (mut latin, mut others, mut other_bytes) = (0, 0, 0);
    for letter in text.chars().filter(|it| it.is_alphabetic()) {
        match is_latin(letter) {
            true => latin += 1,
            false => (others, other_bytes) = (others + 1, other_bytes + letter.len_utf8()),
        }
    }
    others <= 2 || other_bytes <= latin
}
