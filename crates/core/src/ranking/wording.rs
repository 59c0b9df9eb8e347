//! Whether a sentence can be lifted out of its report, as far as its own words tell.
//!
//! The lists are English, with the commonest pronouns of a few other languages.

use super::clause::{Syntax, has_verb};
use super::figures::Figures;
use super::words::{Phrases, WordList, ends_a_sentence, fold, last_mark, word_count, words};

/// In a sentence's first words, a pronoun has had nothing to refer to yet.
const OPENING_WORDS: usize = 12;
/// The fewest words that are worth quoting.
const SHORTEST: usize = 3;

static PRONOUNS: WordList = WordList::new(
    "it its it's they their they're he she his her that both either another other others \
     here one's therefore thus hence consequently accordingly however but yet instead otherwise \
     nevertheless nonetheless specifically similarly likewise conversely then second secondly \
     third thirdly examples topics activities thereof dies diese dieser dieses diesem diesen dazu \
     dabei dafür daher damit dadurch deshalb hierzu sie er cela ce cet cette ces il elle ils elles \
     andererseits ainsi esto este esta estos estas ello",
);
static COUNTS: WordList =
    WordList::new("one two three four five six each all most some many several none");
const OPENINGS: Phrases = Phrases(
    "for example|for instance|as a result|in doing so|by doing so|to do so|in turn|\
     in particular|in contrast|by contrast|in return|on the other hand|the latter|the former|\
     the rest|the remaining|the same|the other|これ|この|その|それ|这|该",
);
static DEMONSTRATIVES: WordList = WordList::new(
    "this these those such diese dieser dieses diesem diesen solche cette ces estos estas",
);
/// German for "in doing so", "for that" and the like.
static THEREBY: WordList = WordList::new(
    "dabei dafür daher dadurch damit dazu darauf daraus deshalb somit hierbei hierfür hierzu dort",
);
/// After a demonstrative, these make it point at nothing in the text.
static UNDERSTOOD: WordList = WordList::new(
    "year year's report decade century fiscal financial reporting past as who with that in of \
     whose most living working jahr jahres bericht année",
);
/// "The programme" is one that was named before.
static PLACEHOLDERS: WordList = WordList::new(
    "program programme programs programmes project projects initiative initiatives partnership \
     campaign scheme study survey research pilot trial course courses training event award tool \
     platform system policy standard guideline guidelines framework facility site plant centre \
     center committee team aim goal objective target targets intention focus purpose idea result \
     results findings data figure figures increase decrease decline reduction change difference \
     assessment analysis process approach agreement collaboration alliance network fund funds \
     measures product solution technology report work audit audits panel council competition phase \
     hub academy foundation rest remainder saving savings ratio rate share building buildings device \
     devices factory mill store location centres sites facilities criterion criteria",
);
static QUALIFIERS: WordList =
    WordList::new("new first second main primary overall key annual two three resulting slight");
/// These add to what came before, and can be understood without it.
static ADDITIONS: WordList = WordList::new(
    "additionally furthermore moreover further besides finally lastly meanwhile and or so again \
     außerdem darüber zudem ferner",
);
const POINTERS: Phrases = Phrases(
    "http|www.|the following|as follows|table below|figures below|shown below|listed below|\
     described below|see below|see above|described above|mentioned above|aforementioned|\
     above-mentioned|can be found|see page|more information|further information",
);
/// A text that ends in one of these goes on elsewhere.
static OPEN_ENDS: WordList =
    WordList::new("the a an our of and or to in on at by for from with as that is are und der die");
/// With a figure, these say how something has moved.
static TRENDS: WordList = WordList::new(
    "reduced reduction reduce cut lowered lower fell down decreased decrease increased increase \
     rose grew up improved improvement compared achieved reached saved avoided doubled halved \
     gesenkt reduziert gestiegen stieg sank vorjahr",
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
    /// It has no subject or no verb, and no figure that would make a headline of it.
    pub is_fragment: bool,
    /// It is a clause with a full stop, and no numbered item.
    pub is_whole: bool,
    /// Its author speaks of itself.
    pub is_first_person: bool,
    /// It says that something rose or fell.
    pub has_trend: bool,
    pub figures: Figures,
    pub words: usize,
}

impl Wording {
    /// In another language than English, only a full stop tells a sentence from a fragment.
    pub fn of(text: &str, is_english: bool) -> Self {
        let folded = fold(text);
        let first = text.split_whitespace().next().unwrap_or_default();
        let is_numbered = first.strip_suffix(['.', ')']).is_some_and(|it| it.parse::<u8>().is_ok());
        let words: Vec<_> = words(&folded).skip(usize::from(is_numbered)).collect();
        let (figures, count, is_ended) =
            (Figures::of(&words), word_count(text), ends_a_sentence(text));
        let is_cut = first.starts_with(char::is_lowercase) && !first.contains(char::is_uppercase)
            || matches!(last_mark(text), Some(':' | ';' | ',' | '?' | '：' | '-' | '–'))
            || !is_ended && words.last().is_some_and(|word| OPEN_ENDS.has(word))
            || text.matches('(').count() != text.matches(')').count();
        let is_first_person = words.iter().any(|word| FIRST_PERSON.has(word));
        let syntax = match (is_english, is_ended) {
            (true, _) if is_ended || is_first_person || figures.is_any() => Syntax::of(&folded),
            (false, true) => Syntax::Clause,
            _ => Syntax::Phrase,
        };
        // "33% less waste since 2007" and "Halve our waste by 2030" are complete in their way.
        let is_headline = match syntax {
            Syntax::Phrase => Figures::of(&words[..words.len().min(2)]).has_measure && count > 4,
            _ => figures.has_measure || figures.has_deadline,
        };
        Self {
            dependence: dependence(&folded, &words),
            is_scrap: count < SHORTEST
                || is_cut
                || text.contains(['|', '•', '\u{fffd}'])
                || words.first().is_some_and(|it| matches!(*it, "see" | "visit" | "read" | "find"))
                || POINTERS.are_in(&folded),
            is_fragment: syntax != Syntax::Clause && !is_headline,
            is_whole: is_ended && !is_numbered && syntax == Syntax::Clause,
            is_first_person,
            has_trend: words.iter().any(|word| TRENDS.has(word)),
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
    // "Two stand on low ground" does not say two of what.
    let lacks_noun = COUNTS.has(word(0)) && has_verb(&words[..words.len().min(2)]);
    if PRONOUNS.has(word(0)) && !is_empty_subject || lacks_noun || OPENINGS.opens(folded) {
        return Dependence::Full;
    }
    // As in "With room for 600, it will house our school": the opening has no subject to refer to.
    if let Some((opening, rest)) = folded.split_once(", ")
        && ["it ", "they ", "its ", "their "].iter().any(|pronoun| rest.starts_with(pronoun))
        && !rest.starts_with("it is ")
        && Syntax::of(opening) != Syntax::Clause
    {
        return Dependence::Full;
    }
    let is_new = |at: usize| {
        let stem = word(at).trim_end_matches('s');
        !words[..at.min(words.len())].iter().any(|earlier| earlier.trim_end_matches('s') == stem)
    };
    let refers_back = |at: usize| match word(at) {
        "the" if word(at + 1) == "same" => at <= 1 && word(at + 2) != "time",
        "the" => {
            let noun =
                at + 1 + usize::from(QUALIFIERS.has(word(at + 1)) || word(at + 1).contains('-'));
            let is_explained = matches!(word(noun + 1), "of" | "for" | "on" | "that" | "which");
            PLACEHOLDERS.has(word(noun)) && !is_explained && is_new(noun)
        }
        "it" | "they" | "them" | "its" | "their" => at <= 3 && !is_empty_subject,
        "such" => !matches!(word(at + 1), "as" | "that"),
        other if THEREBY.has(other) => !words[..at].contains(&"und"),
        other => DEMONSTRATIVES.has(other) && !UNDERSTOOD.has(word(at + 1)) && is_new(at + 1),
    };
    match (0..words.len()).find(|&at| refers_back(at)) {
        Some(..OPENING_WORDS) => Dependence::Full,
        Some(_) => Dependence::Slight,
        None if words
            .iter()
            .take(OPENING_WORDS)
            .enumerate()
            .any(|(at, it)| is_addition(at, it)) =>
        {
            Dependence::Slight
        }
        None => Dependence::None,
    }
}

fn is_addition(at: usize, word: &str) -> bool {
    at == 0 && ADDITIONS.has(word)
        || at == 1 && matches!(word, "addition" | "top")
        || matches!(word, "also" | "therefore" | "thus" | "however" | "example" | "here" | "auch")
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
            ("With room for 600 pupils, it will open in May.", Dependence::Full),
            ("When wells run dry, they are dug deeper.", Dependence::None),
            ("Wir setzen dabei auf Windkraft.", Dependence::Full),
            ("Two stand on low ground.", Dependence::Full),
            ("Each plant has a flood wall.", Dependence::None),
            ("They were given to schools.", Dependence::Full),
            ("Dadurch sank der Verbrauch.", Dependence::Full),
        ] {
            assert_eq!(Wording::of(text, true).dependence, expected, "{text}");
        }
    }

    #[test]
    fn scraps_and_fragments_are_told_from_sentences() {
        for (text, expected) in [
            ("We cut waste.", false),
            ("eBay sells our refurbished phones.", false),
            ("33% reduction in our emissions since 2007", false),
            ("Our initiatives include:", true),
            ("defines our tax objectives;", true),
            ("Monitoring our use of water with meters.", true),
            ("Opened a new office.", true),
            ("Halve our use of water by 2030.", false),
            ("We gave 40% of our waste to the", true),
            ("More information is at www.example.org.", true),
            ("", true),
        ] {
            let Wording { is_scrap, is_fragment, .. } = Wording::of(text, true);
            assert_eq!(is_scrap || is_fragment, expected, "{text}");
        }
    }
}
