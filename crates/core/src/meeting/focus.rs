//! Which of the lines that were read answer a query, as the reader and the reranker see it.

use std::ops::Range;

use super::evidence::{Line, is_noise};
use super::input::Input;
use super::relevance::Findings;
use super::reply::Reply;
use super::support::{Scope, held};
use super::wording::Wording;

/// An answer that lost sentences is filled with quotations to this many words.
const QUOTED_WORDS: usize = 60;
/// For a fact, with no window whose logit is more than this under the best.
const FACT_MARGIN: f32 = 1.0;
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

/// The words that the reader takes for the answer.
pub struct Mark {
    /// The places of their lines.
    pub lines: Range<usize>,
    pub words: Wording,
}

impl Mark {
    /// Whether a claim comes from these lines, with half of these words and all of their figures.
    pub fn is_told_by(&self, claim: &Wording, source: &Range<usize>) -> bool {
        let Wording { terms, figures, .. } = &self.words;
        let told = terms.iter().filter(|it| claim.terms.contains(it)).count();
        let overlaps = self.lines.start < source.end && source.start < self.lines.end;
        overlaps
            && 2 * told >= terms.len().max(1)
            && figures.iter().all(|it| claim.figures.contains(it))
    }
}

pub struct Focus {
    /// The reader's lines: alone, and with what they need around them.
    marked: Option<[Range<usize>; 2]>,
    ranking: Ranking,
}

impl Focus {
    pub fn new(Input { lines, wording, mark, .. }: &Input, ranking: Ranking) -> Self {
        let widened =
            |it: &Mark| with_sequel(lines, with_lead_up(lines, it.lines.clone(), wording));
        Self { marked: mark.as_ref().map(|it| [it.lines.clone(), widened(it)]), ranking }
    }

    /// Quotes the marked lines, unless a written sentence rests on them.
    pub fn add_marked(&self, reply: &mut Reply) {
        let untold =
            self.marked.clone().filter(|[own, _]| !own.clone().any(|at| reply.retells(at)));
        reply.quote(untold.into_iter().flat_map(|[_, widened]| widened));
    }

    /// Quotes the reranker's best lines, until the answer is long enough to stand or they stray.
    pub fn fill(&self, reply: &mut Reply, lines: &[Line], scope: Scope) {
        let is_all_noise = (0..lines.len()).all(|at| is_noise(lines, at));
        for (window, logit) in &self.ranking.0 {
            let strays = scope == Scope::Turn && self.ranking.best() - logit > FACT_MARGIN;
            if strays || reply.words(lines) >= QUOTED_WORDS {
                break;
            }
            reply.quote(window.clone().filter(|&at| is_all_noise || !is_noise(lines, at)));
        }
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
    let named = |start: usize| held(&lines[start..marked.end], &query.terms);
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
    fn the_mark_is_quoted_unless_a_sentence_retells_it() {
        let lines = lines(&["Which case?", "Rubber.", "No, wood."]);
        let focus = Focus { marked: Some([1..2, 0..3]), ranking: Ranking::default() };
        for (source, quoted_words) in [(0..1, 3), (1..2, 0)] {
            let mut reply = Reply::default();
            reply.write("", source);
            focus.add_marked(&mut reply);
            assert_eq!(reply.words(&lines), quoted_words);
        }
    }

    #[test]
    fn a_fact_is_not_padded_with_talk_on_other_things() {
        let lines = lines(&["Lunch is late.", "Which case?", "Rubber."]);
        let ranking = Ranking::of(vec![(0..1, -9.0), (1..2, 2.5), (2..3, 2.0)]);
        let focus = Focus { marked: None, ranking };
        for (scope, quoted_words) in [(Scope::Turn, 3), (Scope::Exchange, 6)] {
            let mut reply = Reply::default();
            focus.fill(&mut reply, &lines, scope);
            assert_eq!(reply.words(&lines), quoted_words);
        }
    }

    #[test]
    fn a_claim_tells_a_mark_if_it_has_its_place_its_figures_and_half_of_its_words() {
        let wording = |text| Wording::of(text, &Speakers::default());
        let mark = Mark { lines: 2..3, words: wording("nine blue wooden crates") };
        for (claim, source, tells) in [
            ("They bought nine crates.", 1..3, true),
            ("They bought nine crates.", 3..4, false),
            ("They bought ten blue wooden crates.", 2..3, false),
            ("They bought nine.", 2..3, false),
        ] {
            assert_eq!(mark.is_told_by(&wording(claim), &source), tells, "{claim}");
        }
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
