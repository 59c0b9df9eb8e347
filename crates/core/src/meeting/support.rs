//! Whether a sentence of an answer retells one turn, by its words, its figures and its speakers.
//!
//! BART's usual faults are to join the words of two turns, to give a turn to another speaker, and
//! to take a figure that is corrected just after. A small entailment model passes all three.

use std::ops::Range;

use super::evidence::Line;
use super::wording::{Speakers, Term, Wording, frequency};

/// The most lines of one turn that a sentence retells.
const SOURCE_LINES: usize = 4;
/// The lines before them, which say what "it" is.
const CONTEXT_LINES: usize = 3;
/// The lines after them, in which a figure may be corrected.
const CORRECTION_LINES: usize = 4;
/// Of a sentence's terms, one in this many may be the writer's own, and one in any case.
const TERMS_PER_NEW_TERM: usize = 8;

/// Places among the lines.
#[derive(Debug, PartialEq)]
pub struct Support {
    pub source: Range<usize>,
    /// The source, and what leads up to it.
    pub premise: Range<usize>,
}

pub fn find(
    claim: &Wording,
    query: &Wording,
    lines: &[Line],
    speakers: &Speakers,
) -> Option<Support> {
    let holds = |places: &Range<usize>, term: Term| {
        lines[places.clone()].iter().any(|line| frequency(&line.terms, term) > 0)
    };
    let news: Vec<_> = claim.terms.iter().copied().filter(|it| !query.terms.contains(it)).collect();
    let count = |places: &Range<usize>, terms: &[Term]| {
        terms.iter().filter(|&&term| holds(places, term)).count()
    };
    let speaker = |places: &Range<usize>| speakers.of(lines[places.start].turn);
    let is_named = |places: &Range<usize>| claim.speakers.contains(&speaker(places));
    // Of equals the last is taken, since that is where things are settled.
    let source = (0..lines.len())
        .map(|start| within_turn(lines, start))
        .max_by_key(|it| (count(it, &news), count(it, &claim.terms), is_named(it), it.len()))
        .filter(|it| count(it, &news) > 0)?;
    let leading = (1..=source.start).rev().take(CONTEXT_LINES).take_while(|&at| lines[at].follows);
    let premise = source.start - leading.count()..source.end;
    let trailing = lines[source.end..].iter().take(CORRECTION_LINES).take_while(|it| it.follows);
    let with_sequel = source.start..source.end + trailing.count();

    let unsaid: Vec<_> = news.into_iter().filter(|&term| !holds(&premise, term)).collect();
    let is_retold = unsaid.len() <= (claim.terms.len() / TERMS_PER_NEW_TERM).max(1)
        && count(&(0..lines.len()), &unsaid) == 0;

    let wordings =
        |places: Range<usize>| lines[places].iter().map(|it| Wording::of(&it.text, speakers));
    let is_involved = |named: &usize| {
        speaker(&source) == *named || wordings(source.clone()).any(|it| it.speakers.contains(named))
    };
    let has_its_speakers = claim.speakers.iter().all(is_involved)
        && (query.speakers.is_empty() || query.speakers.iter().any(is_involved));

    let mut stated = claim.figures.iter().filter(|it| !query.figures.contains(it)).peekable();
    let mut said = wordings(with_sequel).flat_map(|it| it.figures);
    let has_its_figures = stated.peek().is_none()
        || stated.all(|&it| holds(&source, it)) && said.all(|it| claim.figures.contains(&it));

    (is_retold && has_its_speakers && has_its_figures).then_some(Support { source, premise })
}

fn within_turn(lines: &[Line], start: usize) -> Range<usize> {
    let goes_on = |line: &&Line| line.follows && line.turn == lines[start].turn;
    start..start + 1 + lines[start + 1..].iter().take(SOURCE_LINES - 1).take_while(goes_on).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_must_retell_one_turn_with_its_speaker_and_its_last_figure() {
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
            let [wording, query] = [claim, query].map(|text| Wording::of(text, &speakers));
            let found = find(&wording, &query, &lines, &speakers);
            assert_eq!(found.map(|it| it.source.start), source, "{claim}");
        }
    }
}
