//! Divides a document into passages of one language each, as its sentences arrive.
//!
//! A passage starts only on firm evidence, so that a foreign title or address starts none.
//! Headings, figures and names take the language of their passage.

use std::collections::VecDeque;

use whatlang::{Detector, Lang};

use super::Language;
use super::clue::{Clue, reliably, sample_of};

/// So many fragments in a row, such as a list's items, are as good as a sentence.
const STREAK: usize = 3;
/// How much may wait for a sentence that tells its language.
const MOST_HELD: usize = 64;
const MOST_HELD_BYTES: usize = 64 << 10;

/// A sentence in its passage.
#[derive(Clone, Debug)]
pub struct Placed<T> {
    pub sentence: T,
    /// Its passage's, or `None` if nothing so far has told one.
    pub language: Option<Language>,
    /// What its own words suggest.
    pub own: Option<Language>,
}

/// Takes sentences, and gives them back in order, each once its passage is known.
pub struct Passages<T> {
    language: Option<Lang>,
    /// The language of the latest clues, and how many in a row had it.
    streak: (Lang, usize),
    held: Vec<(T, Option<Lang>)>,
    held_bytes: usize,
    placed: VecDeque<Placed<T>>,
}

impl<T> Default for Passages<T> {
    fn default() -> Self {
        let (held, placed) = Default::default();
        Self { language: None, streak: (Lang::Eng, 0), held, held_bytes: 0, placed }
    }
}

impl<T: AsRef<str>> Passages<T> {
    pub fn push(&mut self, sentence: T) {
        let clue = Clue::of(sentence.as_ref(), &[self.language.unwrap_or(Lang::Eng), Lang::Eng]);
        self.held_bytes += sentence.as_ref().len();
        self.held.push((sentence, clue.map(|clue| clue.lang)));
        if let Some(Clue { lang, is_firm }) = clue {
            self.streak = (lang, if self.streak.0 == lang { self.streak.1 + 1 } else { 1 });
            if is_firm || self.streak.1 >= STREAK || self.language == Some(lang) {
                return self.settle(Some(lang));
            }
        }
        if self.held.len() >= MOST_HELD || self.held_bytes >= MOST_HELD_BYTES {
            self.flush();
        }
    }

    /// Places what is held by what is known now, as at the document's end.
    pub fn flush(&mut self) {
        self.settle(self.language.or_else(|| self.likeliest()));
    }

    pub fn peek(&self) -> Option<&Placed<T>> {
        self.placed.front()
    }

    pub fn pop(&mut self) -> Option<Placed<T>> {
        self.placed.pop_front()
    }

    /// Of held sentences among which there is no firm clue.
    fn likeliest(&self) -> Option<Lang> {
        let clues = || self.held.iter().filter_map(|&(_, own)| own);
        let count = |lang: &Lang| (clues().filter(|own| own == lang).count(), *lang == Lang::Eng);
        clues().max_by_key(count).or_else(|| {
            let samples: Vec<_> = self.held.iter().map(|(it, _)| sample_of(it.as_ref())).collect();
            // Alone, a sentence has had its hearing.
            (samples.len() >= STREAK).then(|| reliably(&samples.join(" "))).flatten()
        })
    }

    fn settle(&mut self, next: Option<Lang>) {
        let earlier = std::mem::replace(&mut self.language, next);
        let border = match earlier.zip(next) {
            Some((earlier, next)) if earlier != next => self.border(earlier, next),
            _ => 0,
        };
        self.placed.extend(self.held.drain(..).enumerate().map(|(nth, (sentence, own))| Placed {
            sentence,
            language: if nth < border { earlier } else { next }.map(Language),
            own: own.map(Language),
        }));
        self.held_bytes = 0;
    }

    /// How many of the held sentences end the earlier passage: as many as suit most of them.
    fn border(&self, earlier: Lang, next: Lang) -> usize {
        let detector = Detector::with_allowlist(vec![earlier, next]);
        let (mut gain, mut best) = (0, (0, 0));
        // The last is the one that told the next language.
        for (nth, (sentence, own)) in self.held[..self.held.len() - 1].iter().enumerate() {
            let leaning = own.or_else(|| detector.detect_lang(sample_of(sentence.as_ref())));
            gain += i32::from(leaning == Some(earlier)) - i32::from(leaning == Some(next));
            if gain > best.0 {
                best = (gain, nth + 1);
            }
        }
        best.1
    }
}

impl Language {
    /// That of most of a short document's text.
    #[doc(hidden)]
    pub fn of<'a>(sentences: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let mut passages = Passages::default();
        sentences.into_iter().for_each(|sentence| passages.push(sentence));
        passages.flush();
        let placed = || passages.placed.iter();
        let bytes = |language: &Self| -> usize {
            placed().filter(|it| it.language == Some(*language)).map(|it| it.sentence.len()).sum()
        };
        placed().filter_map(|it| it.language).max_by_key(bytes)
    }
}
