//! Whether English words make a clause, with a subject and a finite verb, as far as lists can tell.

use super::words::{WordList, words};

/// These are subjects or finite verbs wherever they stand.
static SURE: WordList = WordList::new(
    "we we're we've we'll i it's they they're is are was were has have had will would can cannot \
     could may must should shall do does did",
);
/// In the plain form, or in a past that does not end in "ed".
static VERBS: WordList = WordList::new(
    "accept account achieve act address affect aim allow apply assess become begin believe belong \
     bring build buy carry collaborate collect combine come commit comply comprise conduct \
     consider consist contain continue contribute cover create define deliver demonstrate depend \
     describe develop drive emit employ enable encourage engage ensure establish evaluate exceed \
     exist expect extend follow generate give go govern grow halve help hold identify implement improve \
     include inform intend invest involve keep lead lie live maintain make manage mean meet \
     monitor need offer operate oversee own participate pay perform plan play prevent produce \
     prohibit promote protect provide publish pursue reach receive recognise recognize reduce \
     reflect rely remain represent require respect run save see seek sell serve set show stand \
     strive support take teach track train understand use want work became began begun brought built \
     came cut drew dug fell gave grew held led made met paid ran rose saw sent sold spent stood \
     took went won",
);
/// What follows one of these is no finite verb.
static BEFORE_NOUNS: WordList = WordList::new(
    "to the a an our its their of in on at by for from with through as more less total",
);
/// A verb after one of these belongs to a clause inside the phrase.
static SUBORDINATORS: WordList =
    WordList::new("that which who whose where when if whether because while how what why");
static SUBJECTS: WordList = WordList::new("the a an our its all each this these it");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Clause,
    /// It starts with its verb, as an item of a list does: "Cut waste by half."
    Predicate,
    /// It only names something: "Reducing waste at our sites."
    Phrase,
}

impl Syntax {
    /// Of folded text.
    pub fn of(folded: &str) -> Self {
        let mut parts = folded.split([',', ':', ';', '–', '—']).map(main_words);
        let (first, mut later) = (parts.next().unwrap_or_default(), parts);
        let opening = first.first().copied().unwrap_or_default();
        let is_sure = |part: &[&str]| part.iter().any(|word| SURE.has(word));
        let is_predicate = VERBS.has(opening) || is_past(opening);
        if is_predicate || opening == "by" || opening.ends_with("ing") {
            // The verbs after such an opening are its own, until a subject comes.
            let has_subject = |part: Vec<&str>| {
                is_sure(&part) || part.first().is_some_and(|it| SUBJECTS.has(it)) && has_verb(&part)
            };
            let is_year = opening == "by" && first.iter().any(|it| it.starts_with("20"));
            return match is_sure(&first) || later.any(has_subject) {
                true => Self::Clause,
                false if is_predicate || is_year => Self::Predicate,
                false => Self::Phrase,
            };
        }
        match has_verb(&first) || later.any(|part| has_verb(&part)) {
            true => Self::Clause,
            false => Self::Phrase,
        }
    }
}

/// Up to any clause inside it. One that opens the part is kept, as in "while we grew".
fn main_words(part: &str) -> Vec<&str> {
    let mut all: Vec<_> = words(part).collect();
    let inner = all.iter().skip(1).position(|word| SUBORDINATORS.has(word));
    // "Suppliers that fail are dropped" has a verb of its own after the inner one.
    let has_own = |at: &usize| {
        matches!(all[at + 1], "that" | "which" | "who")
            && all[at + 1..].iter().skip(3).any(|word| SURE.has(word))
    };
    all.truncate(inner.filter(|at| !has_own(at)).map_or(usize::MAX, |at| at + 1));
    all
}

fn is_past(word: &str) -> bool {
    word.len() > 3 && word.ends_with("ed") && !word.ends_with("eed") && !word.contains('-')
}

pub fn has_verb(words: &[&str]) -> bool {
    let is_form = |word: &str| {
        let stems = [Some(word), word.strip_suffix('s'), word.strip_suffix("es")];
        is_past(word)
            || stems.into_iter().flatten().any(|stem| VERBS.has(stem))
            || matches!(
                word,
                "applies" | "carries" | "complies" | "relies" | "supplies" | "focuses"
            )
    };
    words.iter().any(|word| SURE.has(word))
        || (1..words.len()).any(|at| {
            !BEFORE_NOUNS.has(words[at - 1])
                && words.get(at + 1) != Some(&"of")
                && is_form(words[at])
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clause_has_a_subject_and_a_verb_of_its_own() {
        for (text, expected) in [
            ("we cut waste.", Syntax::Clause),
            ("our plan relies on heat pumps.", Syntax::Clause),
            (
                "building on this year's trial, the mill burns less gas and saves money.",
                Syntax::Clause,
            ),
            ("saving water is our first duty.", Syntax::Clause),
            ("suppliers that fail an audit are dropped.", Syntax::Clause),
            ("by 2030, we will halve our waste.", Syntax::Clause),
            ("opened two solar farms in spain.", Syntax::Predicate),
            ("reduce waste by half.", Syntax::Predicate),
            ("planting hedges that are native, hardy and need no water.", Syntax::Phrase),
            ("testing our wells to see if any repairs are needed.", Syntax::Phrase),
            ("loss of habitat through the use of palm oil.", Syntax::Phrase),
            ("", Syntax::Phrase),
        ] {
            assert_eq!(Syntax::of(text), expected, "{text}");
        }
    }
}
