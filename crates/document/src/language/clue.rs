//! What one sentence says of its own language. Names, figures and most headings say nothing.

use whatlang::{Detector, Info, Lang, Script};

use super::function_words::Votes;

/// The start of a sentence tells its language.
pub const SAMPLE_BYTES: usize = 400;
const FEWEST_WORDS: usize = 3;
/// So many words in lower case, none of them common in a language, speak against that language.
const MANY_WORDS: usize = 6;
/// The trigrams' confidence that decides among the languages that the words leave.
const CLEAR: f64 = 0.25;

#[derive(Clone, Copy)]
pub struct Clue {
    pub lang: Lang,
    /// Whether it is running text, and no title, address or link that any report might cite.
    pub is_firm: bool,
}

impl Clue {
    /// Any doubt goes to the first of the `expected` languages that fits.
    pub fn of(sentence: &str, expected: &[Lang]) -> Option<Self> {
        let (sample, is_sentence) = (sample_of(sentence), is_sentence(sentence));
        if !is_mostly_latin(sample) {
            by_script(sample, expected).map(|lang| Self { lang, is_firm: is_sentence })
        } else if is_sentence && !sample.contains(char::is_lowercase) {
            Self::by_words(&sample.to_lowercase(), is_sentence, expected)
        } else {
            Self::by_words(sample, is_sentence, expected)
        }
    }

    /// Common words settle nearly every sentence in a language that is expected. For the rest, they
    /// and the trigrams must agree.
    fn by_words(sample: &str, is_sentence: bool, expected: &[Lang]) -> Option<Self> {
        let votes = Votes::count(sample, is_sentence);
        let leads = |lang: &&Lang| votes.most() > 0 && votes.of(**lang) == votes.most();
        let lang = match expected.iter().find(leads) {
            Some(&lang) => lang,
            None => by_trigrams(sample, is_sentence, &votes, expected)?,
        };
        let lead = votes.lead(lang);
        let is_firm = match lang {
            Lang::Eng => lead > 1 || lead > 0 && is_sentence,
            _ => is_sentence && votes.is_prose() && (lead > 1 || votes.of(Lang::Eng) == 0),
        };
        Some(Self { lang, is_firm })
    }
}

fn by_trigrams(sample: &str, is_sentence: bool, votes: &Votes, expected: &[Lang]) -> Option<Lang> {
    let signs = votes.most() + votes.accented_words;
    // A short sentence has too few trigrams to outweigh several common words.
    let may_be_english = !is_sentence || votes.foreign_lead < 2 || !votes.is_prose();
    let among = |most_leaders| {
        let expected = expected.iter().copied().filter(|&it| it != Lang::Eng || may_be_english);
        let rivals = votes.leaders().take(most_leaders).chain(expected);
        Detector::with_allowlist(rivals.collect()).detect(sample)
    };
    let is_clear = |found: &Info| found.confidence() >= CLEAR;
    if votes.words < FEWEST_WORDS {
        None
    } else if votes.most() > 0 && signs > 1 || votes.is_opened && is_sentence {
        let found = among(usize::MAX)?;
        // Between close relatives, a few trigrams say less than which is the commoner.
        let is_decided = is_clear(&found) || expected.contains(&found.lang());
        if is_decided { Some(found.lang()) } else { votes.leaders().next() }
    } else if votes.accented_words > 1 {
        whatlang::detect_lang(sample)
    } else if votes.most() > 0 && is_sentence && votes.lower_case_words > 0 {
        // One sign is weak evidence: it may be English too, as in "targets met".
        among(1).filter(is_clear).map(|found| found.lang())
    } else if votes.lower_case_words >= if votes.most() > 0 { 2 } else { MANY_WORDS } {
        reliably(sample)
    } else {
        None
    }
}

fn by_script(sample: &str, expected: &[Lang]) -> Option<Lang> {
    let letters: String = sample.chars().filter(|&it| !is_latin(it)).collect();
    let found = whatlang::detect(&letters)?;
    let is_written_so = |lang: &Lang| {
        found.script().langs().contains(lang)
            // A Japanese heading may have no kana, but a sentence has.
            || (found.script(), lang) == (Script::Mandarin, &Lang::Jpn) && !is_sentence(sample)
    };
    let is_doubtful = !found.is_reliable() || found.script() == Script::Mandarin;
    let is_first = |lang: &Lang| *lang == found.lang() || is_doubtful && is_written_so(lang);
    Some(expected.iter().copied().find(is_first).unwrap_or(found.lang()))
}

pub fn sample_of(sentence: &str) -> &str {
    &sentence[..sentence.floor_char_boundary(SAMPLE_BYTES)]
}

pub fn reliably(text: &str) -> Option<Lang> {
    whatlang::detect(text).filter(Info::is_reliable).map(|found| found.lang())
}

/// Whether it ends as a sentence does.
pub fn is_sentence(text: &str) -> bool {
    let closers = |it| " \u{a0}\"”“’»«)）」』".contains(it);
    text.trim_end_matches(closers).ends_with(['.', '!', '?', '。', '！', '？', '．', '।', '؟'])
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
