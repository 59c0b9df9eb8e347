//! Whether a sentence can be lifted out of its report, as far as its own words tell.
//!
//! The lists are English, with the commonest pronouns of a few other languages.

use super::figures::Figures;
use super::words::{
    Phrases, WordList, ends_a_sentence, fold, has_verb, last_mark, word_count, words,
};

/// In a sentence's first words, a pronoun has had nothing to refer to yet.
const OPENING_WORDS: usize = 12;
/// The fewest words that are worth quoting.
const SHORTEST: usize = 3;

static PRONOUNS: WordList = WordList::new(
    "it its it's they their they're he she his her that both each either another other others \
     here one's therefore thus hence consequently accordingly however but yet instead otherwise \
     nevertheless nonetheless specifically similarly likewise conversely then second secondly \
     third thirdly examples topics activities thereof dies diese dieser dieses diesem diesen dazu \
     dabei dafür daher damit dadurch deshalb hierzu sie er cela ce cet cette ces il elle ils elles \
     ainsi esto este esta estos estas ello",
);
const OPENINGS: Phrases = Phrases(
    "for example|for instance|as a result|in doing so|by doing so|to do so|in turn|\
     in particular|in contrast|by contrast|in return|on the other hand|the latter|the former|\
     the rest|the remaining|the same|the other|これ|この|その|それ|这|该",
);
static DEMONSTRATIVES: WordList = WordList::new("this these those such");
/// After a demonstrative, these make it point at nothing in the text.
static UNDERSTOOD: WordList = WordList::new(
    "year year's report decade century fiscal financial reporting past as who with that in of \
     whose most living working",
);
/// "The programme" is one that was named before.
static PLACEHOLDERS: WordList = WordList::new(
    "program programme programs programmes project projects initiative initiatives partnership \
     campaign scheme study survey research pilot trial course courses training event award tool \
     platform system policy standard guideline guidelines framework facility site plant centre \
     center committee team aim goal objective target targets intention focus purpose idea result \
     results findings data figure figures increase decrease decline reduction change difference \
     assessment analysis process approach agreement collaboration alliance network fund funds \
     measures product solution technology report work audit audits panel council competition",
);
static QUALIFIERS: WordList =
    WordList::new("new first second main primary overall key annual two three resulting");
/// These add to what came before, and can be understood without it.
static ADDITIONS: WordList = WordList::new(
    "additionally furthermore moreover further besides finally lastly meanwhile and or so also \
     addition too again",
);
const POINTERS: Phrases = Phrases(
    "http|www.|the following|as follows|table below|figures below|shown below|listed below|\
     described below|see below|see above|described above|mentioned above|aforementioned|\
     above-mentioned|can be found|see page|more information|further information",
);
static FIRST_PERSON: WordList =
    WordList::new("we we're we've we'll our wir unsere unser nous notre nos nuestra nuestro");

/// What a sentence needs of the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependence {
    None,
    /// It reads as a sequel, as after "Moreover", but is understood.
    Slight,
    /// It has a pronoun or the like that only an earlier sentence explains.
    Full,
}

#[derive(Clone, Copy, Debug)]
pub struct Wording {
    pub dependence: Dependence,
    /// It is cut off, garbled, a question, or a pointer to another place.
    pub is_scrap: bool,
    /// It has a full stop and a verb.
    pub is_whole: bool,
    /// Its author speaks of itself.
    pub is_first_person: bool,
    pub figures: Figures,
    pub words: usize,
}

impl Wording {
    pub fn of(text: &str) -> Self {
        let folded = fold(text);
        let words: Vec<_> = words(&folded).collect();
        let (figures, count) = (Figures::of(&words), word_count(text));
        let (is_ended, has_verb) = (ends_a_sentence(text), has_verb(&words));
        let first = text.split_whitespace().next().unwrap_or_default();
        let is_cut = first.starts_with(char::is_lowercase) && !first.contains(char::is_uppercase)
            || matches!(last_mark(text), Some(':' | ';' | ',' | '?' | '：' | '-' | '–'))
            || text.matches('(').count() != text.matches(')').count();
        // "Reducing waste at our sites." is an item of a list, whose lead-in has the verb.
        let opens_item = words.first().is_some_and(|it| it.ends_with("ing") || *it == "by");
        let is_phrase = !has_verb && (opens_item || !is_ended && !figures.is_any());
        Self {
            dependence: dependence(&folded, &words),
            is_scrap: count < SHORTEST
                || is_cut
                || is_phrase && text.starts_with(|c: char| c.is_ascii())
                || text.contains(['|', '•', '\u{fffd}'])
                || words.first().is_some_and(|it| matches!(*it, "see" | "visit" | "read" | "find"))
                || POINTERS.are_in(&folded),
            is_whole: is_ended && has_verb,
            is_first_person: words.iter().any(|word| FIRST_PERSON.has(word)),
            figures,
            words: count,
        }
    }
}

fn dependence(folded: &str, words: &[&str]) -> Dependence {
    let word = |at: usize| words.get(at).copied().unwrap_or_default();
    // In "It is our aim to", "it" stands for what follows.
    let is_empty_subject = word(0) == "it"
        && word(1) == "is"
        && matches!(word(2), "our" | "important" | "essential" | "estimated" | "vital");
    let is_every = word(0) == "each" && matches!(word(1), "year" | "month" | "day");
    if PRONOUNS.has(word(0)) && !is_empty_subject && !is_every || OPENINGS.opens(folded) {
        return Dependence::Full;
    }
    let is_new = |at: usize| {
        let stem = word(at).trim_end_matches('s');
        !words[..at.min(words.len())].iter().any(|earlier| earlier.trim_end_matches('s') == stem)
    };
    let refers_back = |at: usize| match word(at) {
        "the" => {
            let noun = at + 1 + usize::from(QUALIFIERS.has(word(at + 1)));
            let is_explained = matches!(word(noun + 1), "of" | "for" | "on" | "that" | "which");
            PLACEHOLDERS.has(word(noun)) && !is_explained && is_new(noun)
        }
        "it" | "they" | "them" | "its" | "their" => at <= 3 && !is_empty_subject,
        "such" => !matches!(word(at + 1), "as" | "that"),
        other => DEMONSTRATIVES.has(other) && !UNDERSTOOD.has(word(at + 1)) && is_new(at + 1),
    };
    match (0..words.len()).find(|&at| refers_back(at)) {
        Some(..OPENING_WORDS) => Dependence::Full,
        Some(_) => Dependence::Slight,
        None if words.iter().take(5).enumerate().any(|(at, it)| is_addition(at, it)) => {
            Dependence::Slight
        }
        None => Dependence::None,
    }
}

fn is_addition(at: usize, word: &str) -> bool {
    ADDITIONS.has(word) && (at == 0 || matches!(word, "also" | "addition"))
        || matches!(word, "therefore" | "thus" | "however" | "example")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_depends_on_what_its_pronouns_refer_to() {
        for (text, expected) in [
            ("This year we raised £6.9m for charities such as Shelter.", Dependence::None),
            ("It is our aim to halve waste.", Dependence::None),
            ("The aim of our water fund is to reach 40 villages.", Dependence::None),
            ("We dug wells, and these wells serve 40 villages.", Dependence::None),
            ("Moreover, we dug 40 wells.", Dependence::Slight),
            ("This is being extended to two stores.", Dependence::Full),
            ("To achieve this, we will work with councils.", Dependence::Full),
            ("In 2023, the program reached 7,000 patients.", Dependence::Full),
            ("They were given to schools.", Dependence::Full),
            ("Dadurch sank der Verbrauch.", Dependence::Full),
        ] {
            assert_eq!(Wording::of(text).dependence, expected, "{text}");
        }
    }

    #[test]
    fn scraps_are_told_from_sentences() {
        for (text, expected) in [
            ("We cut waste.", false),
            ("eBay sells our refurbished phones.", false),
            ("33% reduction in our emissions since 2007", false),
            ("Our initiatives include:", true),
            ("defines our tax objectives;", true),
            ("Monitoring our use of water with meters.", true),
            ("More information is at www.example.org.", true),
            ("", true),
        ] {
            assert_eq!(Wording::of(text).is_scrap, expected, "{text}");
        }
    }
}
