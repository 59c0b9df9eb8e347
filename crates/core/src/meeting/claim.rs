//! What a written sentence asserts beyond its words: who said which of them, and what caused what.

use super::wording::{Speakers, Term, Wording, words};
use crate::ranking::WordList;

/// These open a clause that gives a cause.
static CAUSE_CONJUNCTIONS: WordList = WordList::new("because since");
/// And so do these, before "to".
static CAUSE_ADJECTIVES: WordList = WordList::new("due owing");
static OTHER_SPOKEN_CAUSES: WordList = WordList::new("cause cuz cos why therefore");

pub struct Claim {
    pub wording: Wording,
    /// The terms of the clause that it gives a cause for.
    pub effect: Vec<Term>,
    /// Each name, or several in a row, with the words from there to the next.
    pub attributions: Vec<Wording>,
    pub pronoun: Option<Pronoun>,
}

impl Claim {
    pub fn of(sentence: &str, speakers: &Speakers) -> Self {
        Self {
            wording: Wording::of(sentence, speakers),
            effect: effect(sentence, speakers),
            attributions: attributions(&words(sentence).collect::<Vec<_>>(), speakers),
            pronoun: Pronoun::opening(sentence),
        }
    }
}

pub fn gives_a_cause(talk: &str) -> bool {
    let folded = talk.to_lowercase();
    let words: Vec<_> = words(&folded).collect();
    cause_start(&words).is_some() || words.iter().any(|it| OTHER_SPOKEN_CAUSES.has(it))
}

fn cause_start(words: &[&str]) -> Option<usize> {
    (0..words.len()).find(|&at| {
        let word = words[at].to_lowercase();
        CAUSE_CONJUNCTIONS.has(&word)
            || CAUSE_ADJECTIVES.has(&word) && words.get(at + 1) == Some(&"to")
    })
}

/// What comes before the cause, or else after the cause's own clause.
fn effect(sentence: &str, speakers: &Speakers) -> Vec<Term> {
    let all: Vec<_> = words(sentence).collect();
    let Some(start) = cause_start(&all) else { return Vec::new() };
    let mut clause_ends = sentence.split(',').scan(0, |end, clause| {
        *end += words(clause).count();
        Some(*end)
    });
    let end = clause_ends.find(|&end| end > start).unwrap_or(all.len());
    let [before, after] = [&all[..start], &all[end..]].map(|it| Wording::of_words(it, speakers));
    if before.terms.is_empty() { after.terms } else { before.terms }
}

fn attributions(words: &[&str], speakers: &Speakers) -> Vec<Wording> {
    let (mut attributions, mut start, mut at) = (Vec::new(), 0, 0);
    while at <= words.len() {
        let name = words.get(at).and_then(|_| speakers.opening(&words[at..]));
        if name.is_some() || at == words.len() {
            let clause = Wording::of_words(&words[start..at], speakers);
            if !clause.terms.is_empty() {
                attributions.extend((!clause.speakers.is_empty()).then_some(clause));
                start = at;
            }
        }
        at += name.map_or(1, |(_, length)| length);
    }
    attributions
}

/// A subject that means nothing without the sentence before.
#[derive(Debug, PartialEq)]
pub enum Pronoun {
    Person,
    Other,
}

impl Pronoun {
    /// It may follow a word such as "However".
    fn opening(sentence: &str) -> Option<Self> {
        words(sentence).take(2).find_map(|word| match word.to_lowercase().as_str() {
            "he" | "she" | "his" | "her" => Some(Self::Person),
            "they" | "their" | "it" | "its" | "this" | "these" => Some(Self::Other),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::wording::terms;
    use super::*;

    fn claim(sentence: &str) -> Claim {
        let mut speakers = Speakers::default();
        ["Ana", "Ben", "Cleo Park"].into_iter().for_each(|name| speakers.add_turn(name));
        Claim::of(sentence, &speakers)
    }

    #[test]
    fn the_effect_is_found_on_either_side_of_its_cause() {
        for (sentence, effect) in [
            ("The launch slipped because parts were late, Ana said.", "launch slipped"),
            ("However, since parts were late, the launch slipped.", "launch slipped"),
            ("The launch slipped due to late parts.", "launch slipped"),
            ("Because parts were late.", ""),
            ("The parts are due on Friday.", ""),
        ] {
            assert_eq!(claim(sentence).effect, terms(effect), "{sentence}");
        }
    }

    #[test]
    fn words_belong_to_the_names_before_them() {
        let claim = claim("For paint, Ana agreed with Ben on red, but Cleo Park wanted blue.");
        let found: Vec<_> =
            claim.attributions.into_iter().map(|it| (it.speakers, it.terms)).collect();
        assert_eq!(found, [(vec![0, 1], terms("red")), (vec![2], terms("wanted blue"))]);
    }

    #[test]
    fn a_pronoun_leans_back_only_if_it_opens_the_sentence() {
        let sentences = ["She also left.", "However, they left.", "The team liked it."];
        assert_eq!(
            sentences.map(|it| claim(it).pronoun),
            [Some(Pronoun::Person), Some(Pronoun::Other), None]
        );
    }
}
