//! Which of the lines that were read answer a query, as the reader and the reranker see it.

use std::ops::Range;

use super::checker::Reading;
use super::evidence::Line;
use super::input::Input;
use super::relevance::Findings;
use super::wording::{Wording, frequency};

/// An answer made of quotations has at least this many words.
const QUOTED_WORDS: usize = 60;
/// A window is beside the point if the reranker's logit for it is this far below the best.
const MOST_DIGRESSION: f32 = 1.0;
/// The most lines before the marked ones that are quoted to say what those are about.
const LEAD_UP_LINES: usize = 3;
/// The talk after them, where an offer is turned down or a figure corrected.
const SEQUEL_WORDS: usize = 30;

/// Windows of lines with the reranker's logits, the best first.
#[derive(Default)]
pub struct Ranking(Vec<(Range<usize>, f32)>);

impl Ranking {
    pub fn of(mut windows: Vec<(Range<usize>, f32)>) -> Self {
        windows.sort_by(|a, b| b.1.total_cmp(&a.1));
        Self(windows)
    }

    fn best(&self) -> f32 {
        self.0.first().map_or(0.0, |(_, logit)| *logit)
    }

    /// In the order of `Coefficients::answerable`.
    pub fn signals(&self, findings: &Findings) -> [f32; 4] {
        [findings.confidence, self.best(), findings.best_cosine, findings.unsaid_share]
    }
}

pub struct Focus {
    /// The reader's lines, with what they need around them.
    marked: Option<Range<usize>>,
    ranking: Ranking,
}

impl Focus {
    /// In a long meeting, an unsure reader has most likely been asked to sum up a discussion.
    pub fn new(
        Reading { query, lines, speakers, .. }: Reading<'_>,
        input: &Input,
        ranking: Ranking,
    ) -> Self {
        let is_heeded =
            input.findings.as_ref().is_some_and(|it| it.confidence > 0.0 || !it.is_long);
        let query = Wording::of(query, speakers);
        let widened = |marked| with_sequel(lines, with_lead_up(lines, marked, &query));
        Self { marked: input.marked.clone().filter(|_| is_heeded).map(widened), ranking }
    }

    /// Whether both take some of these lines to be to the point.
    pub fn meets(&self, places: &Range<usize>) -> bool {
        let overlaps = |it: &Range<usize>| it.start < places.end && places.start < it.end;
        let least = self.ranking.best() - MOST_DIGRESSION;
        let mut best = self.ranking.0.iter().take_while(|it| it.1 >= least);
        best.any(|(window, _)| overlaps(window)) && self.marked.as_ref().is_none_or(overlaps)
    }

    /// The places of the lines that can stand for an answer.
    pub fn quotation(&self, lines: &[Line]) -> Vec<usize> {
        let mut places: Vec<usize> = self.marked.clone().unwrap_or_default().collect();
        for (window, _) in &self.ranking.0 {
            if places.iter().map(|&at| lines[at].words()).sum::<usize>() >= QUOTED_WORDS {
                break;
            }
            places.retain(|at| !window.contains(at));
            places.extend(window.clone());
        }
        places
    }
}

fn with_sequel(lines: &[Line], Range { start, mut end }: Range<usize>) -> Range<usize> {
    let mut words = 0;
    while let Some(line) = lines.get(end).filter(|line| line.follows && words < SEQUEL_WORDS) {
        (end, words) = (end + 1, words + line.words());
    }
    start..end
}

/// Goes back for the lines that name more of what was asked about, as "It is cheap" names nothing.
fn with_lead_up(lines: &[Line], marked: Range<usize>, query: &Wording) -> Range<usize> {
    let named = |start: usize| {
        let is_said =
            |&&term: &&_| lines[start..marked.end].iter().any(|it| frequency(&it.terms, term) > 0);
        query.terms.iter().filter(is_said).count()
    };
    let reach = (1..=marked.start).rev().take(LEAD_UP_LINES).take_while(|&at| lines[at].follows);
    let earliest = marked.start - reach.count();
    // Of equals, the last is taken.
    (earliest..=marked.start).max_by_key(|&start| named(start)).unwrap_or(marked.start)..marked.end
}

#[cfg(test)]
mod tests {
    use super::super::wording::Speakers;
    use super::*;

    fn lines(said: &[&str]) -> Vec<Line> {
        (0..).zip(said).map(|(at, &it)| Line::new(at, it.into(), at > 0)).collect()
    }

    #[test]
    fn marked_words_are_quoted_with_the_talk_that_may_overturn_them() {
        let talk = "word ".repeat(SEQUEL_WORDS);
        let mut lines = lines(&["They cost twelve.", "No.", "Fourteen now.", &talk, "Next."]);
        assert_eq!(with_sequel(&lines, 0..1), 0..4);
        lines[3].follows = false;
        assert_eq!(with_sequel(&lines, 0..1), 0..3);
    }

    #[test]
    fn marked_lines_take_in_only_the_lead_up_that_names_their_subject() {
        let said =
            ["The roof leaks.", "What about solar cells?", "No.", "They are dear.", "Cells break."];
        let lines = lines(&said);
        for (query, marked, quoted) in [
            ("Why no solar cells?", 3..4, 1..4),
            ("Why no cells?", 4..5, 4..5),
            ("Why is the roof dear?", 4..5, 3..5),
        ] {
            let query = Wording::of(query, &Speakers::default());
            assert_eq!(with_lead_up(&lines, marked, &query), quoted);
        }
    }
}
