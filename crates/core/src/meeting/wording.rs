//! What a query, a turn or a claim is about: its content words, and the speakers that it names.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::LazyLock;

use nltk_porter::{Mode, PorterStemmer};
use rustc_hash::FxBuildHasher;

use crate::ranking::WordList;

static FUNCTION_WORDS: WordList = WordList::new(
    "a an the and or but of to in on at by for from with as is are was were be been being am has \
     have had having will would could should can may might must shall do does did done doing i me \
     my we our us you your he him his she her it its they them their this that these those there \
     here which who whom whose what when where why how whether if then than so because also all any \
     some more most much many very just about into over out up down off not no yes s ve re ll d t m \
     n don um uh mm hmm yeah okay oh well like kind sort thing things really get got go going let \
     however besides therefore moreover although though while since both other each such",
);
/// These speak of the meeting, which seldom uses them itself.
static FRAMING_WORDS: WordList = WordList::new(
    "summarize summarise summary recap overview discuss discussed discussing discussion discussions \
     talk talked talking say said says saying think thought thinks opinion opinions view views decide \
     decided decision decisions agree agreed agreement conclude concluded conclusion conclusions \
     mention mentioned propose proposed proposal suggest suggested suggestion recommend recommended \
     believed explained pointed added noted felt meeting meetings conversation group team members \
     member teammates participants whole general overall main key topic topics point points outcome \
     outcomes next steps action items regarding concerning according happen happened reason reasons \
     made final finally give tell",
);
static NUMBER_WORDS: WordList = WordList::new(
    "zero two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
     sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety \
     hundred thousand million billion half monday tuesday wednesday thursday friday saturday sunday \
     first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth \
     fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth \
     january february march april june july august september october november december",
);
/// These open a question that a name, a figure, a date or a yes answers.
static FACT_OPENINGS: WordList =
    WordList::new("who whom whose where which do does did is are was were will has have had");
/// And so do these, after "how" or "what".
static MEASURES: WordList =
    WordList::new("much many long often soon far old time date day year price");
static BACKCHANNELS: WordList = WordList::new("um uh mm hmm huh oh ah yeah yep okay right so well");
/// The most words of a speaker's name that are looked for together.
const NAME_WORDS: usize = 8;

/// The hash of a word's stem.
pub type Term = u64;

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Those of the content words, sorted, with their repeats.
pub fn terms(text: &str) -> Vec<Term> {
    let folded = text.to_lowercase();
    let mut terms: Vec<_> = words(&folded).filter(|it| !FUNCTION_WORDS.has(it)).map(term).collect();
    terms.sort_unstable();
    terms
}

/// Whether it only shows that someone is listening, as "Mm-hmm." does.
pub fn is_backchannel(text: &str) -> bool {
    words(&text.to_lowercase()).all(|word| BACKCHANNELS.has(word))
}

/// How often sorted terms hold one.
pub fn frequency(terms: &[Term], term: Term) -> usize {
    terms.partition_point(|&it| it <= term) - terms.partition_point(|&it| it < term)
}

fn term(word: &str) -> Term {
    static STEMMER: LazyLock<PorterStemmer> = LazyLock::new(|| PorterStemmer::new(Mode::Nltk));
    match word.is_ascii() {
        true => FxBuildHasher.hash_one(STEMMER.stem(word).as_str()),
        false => FxBuildHasher.hash_one(word),
    }
}

/// A meeting's speakers, numbered in the order of their first turns.
#[derive(Default)]
pub struct Speakers {
    names: Vec<String>,
    numbers: HashMap<String, usize>,
    of_turn: Vec<usize>,
    by_full_name: HashMap<String, usize>,
    /// Capitalised words of longer names. `None` for one that speakers share.
    by_word: HashMap<String, Option<usize>>,
}

impl Speakers {
    pub fn add_turn(&mut self, name: &str) {
        let number = self.numbers.get(name).copied().unwrap_or_else(|| self.add(name));
        self.of_turn.push(number);
    }

    fn add(&mut self, name: &str) -> usize {
        let (number, words) = (self.names.len(), words(name).take(NAME_WORDS).collect::<Vec<_>>());
        self.names.push(name.into());
        self.numbers.insert(name.into(), number);
        self.by_full_name.insert(name_key(&words), number);
        let is_telling = |word: &&str| word.len() > 2 && word.starts_with(char::is_uppercase);
        for word in words.into_iter().filter(is_telling) {
            self.by_word.entry(word.into()).and_modify(|it| *it = None).or_insert(Some(number));
        }
        number
    }

    pub fn of(&self, turn: usize) -> usize {
        self.of_turn[turn]
    }

    pub fn name(&self, speaker: usize) -> &str {
        &self.names[speaker]
    }

    /// The speaker whose name these words start with, and how many of them it takes.
    pub fn opening(&self, words: &[&str]) -> Option<(usize, usize)> {
        let mut lengths = (1..=words.len().min(NAME_WORDS)).rev();
        let full =
            lengths.find_map(|it| Some((*self.by_full_name.get(&name_key(&words[..it]))?, it)));
        full.or_else(|| Some(((*self.by_word.get(words[0])?)?, 1)))
    }
}

/// In lower case, unless it would then be an ordinary word, as for the speakers "A" and "Will".
fn name_key(words: &[&str]) -> String {
    let name = words.join(" ");
    let folded = name.to_lowercase();
    if FUNCTION_WORDS.has(&folded) { name } else { folded }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wish {
    Fact,
    Summary,
}

impl Wish {
    fn of(words: &[&str]) -> Option<Self> {
        let [first, second] = [0, 1].map(|at| words.get(at).unwrap_or(&"").to_lowercase());
        let is_fact = match first.as_str() {
            "summarize" | "summarise" | "recap" | "describe" => return Some(Self::Summary),
            "how" | "what" => MEASURES.has(&second),
            // "When discussing the case, …"
            "when" => !second.ends_with("ing"),
            other => FACT_OPENINGS.has(other),
        };
        is_fact.then_some(Self::Fact)
    }
}

#[derive(Debug, Default)]
pub struct Wording {
    /// Each once, and without names or the words that frame a query or a report.
    pub terms: Vec<Term>,
    /// Those of the terms that are numbers or dates.
    pub figures: Vec<Term>,
    pub speakers: Vec<usize>,
    /// What it asks for, if it is a query whose first words tell.
    pub wish: Option<Wish>,
}

impl Wording {
    pub fn of(text: &str, speakers: &Speakers) -> Self {
        Self::of_words(&words(text).collect::<Vec<_>>(), speakers)
    }

    pub fn of_words(words: &[&str], speakers: &Speakers) -> Self {
        let (mut wording, mut rest) = (Self { wish: Wish::of(words), ..Self::default() }, words);
        while let [word, ..] = rest {
            let (word, name) = (word.to_lowercase(), speakers.opening(rest));
            rest = &rest[name.map_or(1, |(_, length)| length)..];
            if let Some((speaker, _)) = name {
                wording.speakers.push(speaker);
            } else if !FUNCTION_WORDS.has(&word) && !FRAMING_WORDS.has(&word) {
                let is_figure = NUMBER_WORDS.has(&word) || word.contains(char::is_numeric);
                wording.terms.push(term(&word));
                wording.figures.extend(is_figure.then(|| term(&word)));
            }
        }
        wording.terms.sort_unstable();
        wording.terms.dedup();
        wording.speakers.sort_unstable();
        wording.speakers.dedup();
        wording
    }

    /// Whether it is about the whole meeting, as "What was decided?" is.
    pub fn is_general(&self) -> bool {
        self.terms.is_empty() && self.speakers.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_asks_for_a_fact_or_for_a_discussion() {
        for (query, wish) in [
            ("When is it?", Some(Wish::Fact)),
            ("did they agree", Some(Wish::Fact)),
            ("How much is it?", Some(Wish::Fact)),
            ("Summarize price talks.", Some(Wish::Summary)),
            ("When discussing it, what did Ana think?", None),
            ("How will it work?", None),
            ("", None),
        ] {
            assert_eq!(Wording::of(query, &Speakers::default()).wish, wish, "{query}");
        }
    }

    #[test]
    fn mere_noises_are_told_from_other_talk() {
        assert_eq!(
            ["Mm-hmm, okay.", "No.", "Yeah, rubber."].map(is_backchannel),
            [true, false, false]
        );
    }

    #[test]
    fn speakers_are_named_in_full_or_by_a_word_that_is_theirs_alone() {
        let mut speakers = Speakers::default();
        for name in ["Ines Park", "Tom Park", "Project manager", "Will", "", "Ines Park"] {
            speakers.add_turn(name);
        }
        assert_eq!((speakers.of(5), speakers.name(1)), (0, "Tom Park"));
        for (text, named, content) in [
            ("What did Ines say about the suppliers?", &[0][..], "supplier"),
            ("Did the project manager agree with tom park?", &[1, 2], ""),
            ("Who will manage the Park project?", &[], "managing parks projects"),
            ("What will Will do?", &[3], ""),
        ] {
            let wording = Wording::of(text, &speakers);
            assert_eq!((&wording.speakers[..], wording.terms), (named, terms(content)), "{text}");
        }
        assert!(Wording::of("Summarize the whole meeting.", &speakers).is_general());
        assert_eq!(Wording::of("Twelve cases, by 2030.", &speakers).figures.len(), 2);
    }
}
