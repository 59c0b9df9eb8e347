//! Where a sentence of an answer comes from, and whether it has the words, the figures and the
//! speakers of that place.
//!
//! BART's usual faults are to join the words of two places, to give a turn to another speaker, to
//! make one remark the cause of the next, and to take a figure that is corrected just after. A small
//! entailment model passes all four.

use std::cmp::Reverse;
use std::ops::Range;

use super::claim::{Claim, gives_a_cause};
use super::evidence::Line;
use super::wording::{Speakers, Term, Wording, frequency};

/// The most lines of one turn that a sentence retells.
const TURN_LINES: usize = 4;
/// The most words of an exchange that a sentence sums up, unless one line has more.
const EXCHANGE_WORDS: usize = 45;
/// The lines before them, which say what "it" is.
const CONTEXT_LINES: usize = 3;
/// The lines after them, in which a figure may be corrected.
const CORRECTION_LINES: usize = 4;
/// Of a retelling's terms, one in this many may be the writer's own, and one in any case.
const TERMS_PER_NEW_TERM: usize = 8;
/// The terms of a summing-up that may be from elsewhere, or the writer's own.
const MOST_LOOSE_TERMS: usize = 3;

/// What a sentence may rest on.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// For a query that a few words answer.
    Turn,
    /// For one about a discussion.
    Exchange,
}

/// Places among the lines.
#[derive(Debug, PartialEq)]
pub struct Support {
    pub source: Range<usize>,
    /// The source, and what leads up to it.
    pub premise: Range<usize>,
    /// The source, and any talk after it that may correct its figures.
    pub quotation: Range<usize>,
    /// Whether the sentence keeps to it.
    pub is_kept_to: bool,
}

/// `None` if the likeliest place has none of what the claim adds to the query.
pub fn find(
    Claim { wording: claim, effect, attributions, .. }: &Claim,
    query: &Wording,
    scope: Scope,
    (lines, speakers): (&[Line], &Speakers),
) -> Option<Support> {
    let news: Vec<_> = claim.terms.iter().copied().filter(|it| !query.terms.contains(it)).collect();
    let count = |places: &Range<usize>, terms: &[Term]| held(&lines[places.clone()], terms);
    let speaks = |line: &Line, named: &[usize]| named.contains(&speakers.of(line.turn));
    let starts = (0..lines.len()).filter(|&at| count(&(at..at + 1), &claim.terms) > 0);
    // Of equals the last is taken, since that is where things are settled.
    let source = match scope {
        Scope::Turn => (0..lines.len()).map(|start| within_turn(lines, start)).max_by_key(|it| {
            let is_named = speaks(&lines[it.start], &claim.speakers);
            (count(it, &news), count(it, &claim.terms), is_named, it.len())
        }),
        Scope::Exchange => starts
            .flat_map(|start| exchanges(lines, start))
            .max_by_key(|it| (count(it, &claim.terms), Reverse(it.len()))),
    };
    let source = source.filter(|it| count(it, &news) > 0)?;
    let leading = (1..=source.start).rev().take(CONTEXT_LINES).take_while(|&at| lines[at].follows);
    let premise = source.start - leading.count()..source.end;
    let trailing = lines[source.end..].iter().take(CORRECTION_LINES).take_while(|it| it.follows);
    let with_sequel = source.start..source.end + trailing.count();

    let unsaid: Vec<_> = news.into_iter().filter(|&it| count(&premise, &[it]) == 0).collect();
    let wording = |line: &Line| Wording::of(&line.text, speakers);
    let involves = |line: &Line, named: &[usize]| {
        speaks(line, named) || wording(line).speakers.iter().any(|it| named.contains(it))
    };
    let own = &lines[source.clone()];
    let is_involved = |named: &usize| own.iter().any(|line| involves(line, &[*named]));
    let is_about_the_asked = query.speakers.is_empty() || query.speakers.iter().any(is_involved);
    let has_its_words = match scope {
        Scope::Turn => {
            unsaid.len() <= (claim.terms.len() / TERMS_PER_NEW_TERM).max(1)
                && held(lines, &unsaid) == 0
                && is_about_the_asked
        }
        Scope::Exchange => {
            let is_theirs = |Wording { speakers, terms, .. }: &Wording| {
                held(own.iter().filter(|line| involves(line, speakers)), terms) == held(own, terms)
            };
            unsaid.len() <= MOST_LOOSE_TERMS.min(claim.terms.len() / 2)
                && attributions.iter().all(is_theirs)
                && if claim.speakers.is_empty() { is_about_the_asked } else { is_theirs(claim) }
        }
    };

    let mut stated = claim.figures.iter().filter(|it| !query.figures.contains(it)).peekable();
    let mut said = lines[with_sequel.clone()].iter().flat_map(|line| wording(line).figures);
    let has_its_figures = stated.peek().is_none()
        || stated.all(|&it| held(own, &[it]) > 0) && said.all(|it| claim.figures.contains(&it));

    // A query's own "why" may be answered by a bare remark.
    let has_its_cause = effect.iter().all(|it| query.terms.contains(it))
        || own.iter().any(|line| gives_a_cause(&line.text));

    let is_kept_to =
        has_its_words && has_its_figures && has_its_cause && claim.speakers.iter().all(is_involved);
    let quotation = if has_its_figures { source.clone() } else { with_sequel };
    Some(Support { source, premise, quotation, is_kept_to })
}

/// How many of the terms are in some of the lines.
pub fn held<'a>(lines: impl IntoIterator<Item = &'a Line> + Clone, terms: &[Term]) -> usize {
    let is_held =
        |&&term: &&Term| lines.clone().into_iter().any(|it| frequency(&it.terms, term) > 0);
    terms.iter().filter(is_held).count()
}

fn within_turn(lines: &[Line], start: usize) -> Range<usize> {
    let goes_on = |line: &&Line| line.follows && line.turn == lines[start].turn;
    start..start + 1 + lines[start + 1..].iter().take(TURN_LINES - 1).take_while(goes_on).count()
}

fn exchanges(lines: &[Line], start: usize) -> impl Iterator<Item = Range<usize>> {
    let mut words = lines[start].words();
    let later = lines[start + 1..].iter().take_while(|line| {
        words += line.words();
        line.follows && words <= EXCHANGE_WORDS
    });
    (0..=later.count()).map(move |more| start..start + 1 + more)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What would be quoted for the claim, and whether it keeps to that.
    fn judge(query: &str, claim: &str, scope: Scope) -> Option<(Range<usize>, bool)> {
        let turns = [
            ("Ana", "What about solar cells?"),
            ("Ben", "They cannot be fitted into rubber."),
            ("Ana", "The batteries cost twelve euros."),
            ("Ben", "Fourteen euros, since the batteries went up."),
            ("Ana", "Cleo will order the yellow paint."),
            ("Cleo", "Gladly."),
        ];
        let (mut speakers, mut lines) = (Speakers::default(), Vec::new());
        for (turn, (speaker, text)) in turns.into_iter().enumerate() {
            speakers.add_turn(speaker);
            lines.push(Line::new(turn, text.into(), turn > 0));
        }
        let (claim, query) = (Claim::of(claim, &speakers), Wording::of(query, &speakers));
        find(&claim, &query, scope, (&lines, &speakers)).map(|it| (it.quotation, it.is_kept_to))
    }

    #[test]
    fn a_sentence_on_a_discussion_may_sum_up_turns_of_those_that_it_names() {
        for (claim, expected) in [
            ("The team found that solar cells could not be fitted.", Some((0..2, true))),
            ("Ana raised solar cells, which Ben said could not be fitted.", Some((0..2, true))),
            ("Ana said that solar cells could not be fitted.", Some((0..2, false))),
            ("Ben raised solar cells, which Ana said could not be fitted.", Some((0..2, false))),
            ("Since they could not be fitted, solar cells lost.", Some((0..2, false))),
            ("Cleo thought that rubber could not be fitted.", Some((1..2, false))),
            ("The batteries cost twelve euros.", Some((2..6, false))),
            ("Buyers find rubber ugly.", Some((1..2, false))),
            ("Buyers like wood.", None),
        ] {
            assert_eq!(judge("Summarize the design.", claim, Scope::Exchange), expected, "{claim}");
        }
        let unnamed = |query| judge(query, "Rubber could not be fitted.", Scope::Exchange);
        assert_eq!(unnamed("What did Ben think?"), Some((1..2, true)));
        assert_eq!(unnamed("What did Cleo think?"), Some((1..2, false)));
    }

    #[test]
    fn a_sentence_must_retell_one_turn_with_its_speaker_and_its_last_figure() {
        for (query, claim, source) in [
            (
                "Why no solar cells?",
                "Ben said that solar cells could not be fitted into rubber.",
                Some(1),
            ),
            (
                "Why no solar cells?",
                "Ana said that solar cells could not be fitted into rubber.",
                None,
            ),
            ("Why no solar cells?", "No solar cells, because of the rubber.", Some(1)),
            ("Why no solar cells?", "They were not fitted because of the rubber.", None),
            ("Why the rise?", "It is fourteen euros because the batteries went up.", Some(3)),
            ("What did Ana say of solar cells?", "They could not be fitted into rubber.", None),
            ("Why no solar cells?", "They could not be fitted into yellow rubber.", None),
            ("Why no solar cells?", "They were ugly and heavy, and not fitted into rubber.", None),
            ("What do batteries cost?", "The batteries cost twelve euros.", None),
            ("What do batteries cost?", "The batteries cost sixteen euros.", None),
            ("What do batteries cost?", "The batteries cost fourteen euros.", Some(3)),
            ("Who will get the paint?", "Cleo will order the paint.", Some(4)),
            ("Who will get the paint?", "Ben will order the paint.", None),
            ("Who will get the paint?", "Ana will get the paint.", None),
        ] {
            let kept = judge(query, claim, Scope::Turn).filter(|(_, is_kept_to)| *is_kept_to);
            assert_eq!(kept.map(|(places, _)| places.start), source, "{claim}");
        }
    }
}
