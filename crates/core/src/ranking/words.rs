//! A sentence's words, and lists to look them up in.

use std::sync::OnceLock;

use rustc_hash::FxHashSet;

pub const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

/// Lower-case words, written with spaces between them.
pub struct WordList {
    words: &'static str,
    set: OnceLock<FxHashSet<&'static str>>,
}

impl WordList {
    pub const fn new(words: &'static str) -> Self {
        Self { words, set: OnceLock::new() }
    }

    pub fn has(&self, word: &str) -> bool {
        self.set.get_or_init(|| self.words.split_whitespace().collect()).contains(word)
    }
}

/// Lower-case phrases, written with bars between them.
pub struct Phrases(pub &'static str);

impl Phrases {
    pub fn are_in(&self, folded: &str) -> bool {
        self.0.split('|').any(|phrase| folded.contains(phrase))
    }

    pub fn opens(&self, folded: &str) -> bool {
        self.0.split('|').any(|phrase| folded.starts_with(phrase))
    }
}

/// In lower case, and with one kind of apostrophe.
pub fn fold(text: &str) -> String {
    text.to_lowercase().replace('’', "'")
}

/// Without the punctuation around them, but with a figure's sign of percent or currency.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_punctuation =
        |c: char| !(c.is_alphanumeric() || matches!(c, '%' | '％') || CURRENCIES.contains(&c));
    let words = text.split_whitespace().map(move |word| word.trim_matches(is_punctuation));
    words.filter(|word| !word.is_empty())
}

/// Of Thai, Chinese or Japanese, which put no spaces between words.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3000}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}')
}

/// Two characters of a script without spaces count as a word.
pub fn word_count(text: &str) -> usize {
    words(text).count() + text.chars().filter(|&c| is_unspaced(c)).count() / 2
}

/// The last character but for closing quotes and brackets.
pub fn last_mark(text: &str) -> Option<char> {
    text.trim_end_matches(['"', '\'', '”', '’', '“', '»', '」', ')', '）', ' ']).chars().next_back()
}

pub fn ends_a_sentence(text: &str) -> bool {
    matches!(last_mark(text), Some('.' | '!' | '?' | '。' | '！' | '？' | '।' | '؟'))
}
