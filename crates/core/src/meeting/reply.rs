//! An answer as it is put together: the sentences that passed, and quotations for the others.

use super::evidence::{Evidence, Line, gather, is_noise, spoken};
use super::wording::Speakers;

const QUOTATION_MARKS: [&str; 2] = ["“", "”"];
const OMISSION: &str = " […] ";

pub struct Checked {
    pub answer: String,
    pub evidence: Vec<Evidence>,
    pub dropped_sentences: usize,
    /// Whether no written sentence is left, so that the answer is the evidence itself.
    pub quoted: bool,
}

impl Checked {
    /// Words that no check was made of.
    pub fn none(answer: &str) -> Self {
        Self { answer: answer.into(), evidence: Vec::new(), dropped_sentences: 0, quoted: false }
    }
}

enum Part<'a> {
    Written(&'a str),
    /// Places among the lines.
    Quoted(Vec<usize>),
}

#[derive(Default)]
pub struct Reply<'a> {
    parts: Vec<Part<'a>>,
    /// The places of all that the parts rest on.
    evidence: Vec<usize>,
}

impl<'a> Reply<'a> {
    pub fn write(&mut self, sentence: &'a str, source: impl Iterator<Item = usize>) {
        self.parts.push(Part::Written(sentence));
        self.evidence.extend(source);
    }

    /// Those of the lines that the answer has not told yet.
    pub fn quote(&mut self, places: impl Iterator<Item = usize>) {
        let new: Vec<_> = places.filter(|at| !self.evidence.contains(at)).collect();
        self.evidence.extend(&new);
        match self.parts.last_mut() {
            Some(Part::Quoted(last)) => last.extend(new),
            _ => self.parts.extend((!new.is_empty()).then_some(Part::Quoted(new))),
        }
    }

    /// Whether a written sentence rests on a line.
    pub fn retells(&self, line: usize) -> bool {
        let quotes = |part: &Part| matches!(part, Part::Quoted(places) if places.contains(&line));
        self.evidence.contains(&line) && !self.parts.iter().any(quotes)
    }

    pub fn sentences(&self) -> usize {
        self.parts.iter().filter(|it| matches!(it, Part::Written(_))).count()
    }

    pub fn words(&self, lines: &[Line]) -> usize {
        let words = |part: &Part| match part {
            Part::Written(sentence) => sentence.split_whitespace().count(),
            Part::Quoted(places) => places.iter().map(|&at| lines[at].words()).sum(),
        };
        self.parts.iter().map(words).sum()
    }

    /// `written` is how many sentences there were before the checks.
    pub fn finish(self, written: usize, lines: &[Line], speakers: &Speakers) -> Checked {
        let kept = self.sentences();
        let text = |part| match part {
            Part::Written(sentence) => sentence.into(),
            Part::Quoted(places) => quotation(places, lines, speakers),
        };
        Checked {
            answer: self.parts.into_iter().map(text).collect::<Vec<_>>().join(" "),
            evidence: gather(lines, self.evidence, speakers),
            dropped_sentences: written - kept,
            quoted: kept == 0,
        }
    }
}

/// What is left out is marked, or a turn would seem to answer one that it did not.
fn quotation(mut places: Vec<usize>, lines: &[Line], speakers: &Speakers) -> String {
    places.sort_unstable();
    let runs_on = |&a: &usize, &b: &usize| {
        (a + 1..=b).all(|at| lines[at].follows && (at == b || is_noise(lines, at)))
    };
    let said = |run: &[usize]| spoken(&gather(lines, run.to_vec(), speakers), QUOTATION_MARKS);
    places.chunk_by(runs_on).map(said).collect::<Vec<_>>().join(OMISSION)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotations_stand_among_the_sentences_in_the_meetings_order_and_repeat_nothing() {
        let mut speakers = Speakers::default();
        ["Ana", "Ben", "Cleo"].into_iter().for_each(|name| speakers.add_turn(name));
        let lines = [(0, "One."), (1, "Two."), (2, "Three.")];
        let lines = lines.map(|(turn, text)| Line::new(turn, text.into(), true));
        let mut reply = Reply::default();
        reply.write("Ben said two.", 1..2);
        reply.quote(1..2);
        reply.write("So he did.", 1..2);
        reply.quote(1..3);
        reply.quote(0..3);
        assert_eq!(reply.words(&lines), 8);
        let Checked { answer, evidence, dropped_sentences, quoted } =
            reply.finish(5, &lines, &speakers);
        assert_eq!(answer, "Ben said two. So he did. Ana: “One.” […] Cleo: “Three.”");
        assert_eq!((evidence.len(), dropped_sentences, quoted), (3, 3, false));
    }

    #[test]
    fn any_gap_in_a_quotation_is_marked_unless_it_is_only_noise() {
        let mut speakers = Speakers::default();
        speakers.add_turn("");
        let said = [("One.", true), ("Mm.", true), ("Two.", true), ("Nine.", false)];
        let lines = said.map(|(text, follows)| Line::new(0, text.into(), follows));
        assert_eq!(quotation(vec![3, 0, 2], &lines, &speakers), "“One.” “Two.” […] “Nine.”");
    }
}
