//! Which lines could support a sentence of an answer, by their words and their speakers.

use super::evidence::Line;
use super::wording::{Speakers, Term, Wording, frequency};

/// The most lines that one sentence is put together from, beside their neighbours.
const MOST_SOURCES: usize = 4;
/// The least share of a sentence's terms that its premise must hold.
const LEAST_COVERAGE: f32 = 0.5;

/// Lines, by their places, that a sentence may follow from.
pub struct Premise {
    pub places: Vec<usize>,
    /// The share of the sentence's terms that they hold.
    pub coverage: f32,
}

/// The shortest first. Each holds the claim's figures, its speakers and most of its words.
pub fn premises(claim: &Wording, lines: &[Line], speakers: &Speakers) -> Vec<Premise> {
    let sources = sources(claim, lines, speakers);
    let with_neighbours = |&at: &usize| {
        let follows = |at: usize| lines.get(at).is_some_and(|line| line.follows);
        at.saturating_sub(usize::from(follows(at)))..=at + usize::from(follows(at + 1))
    };
    let mut widened: Vec<_> = sources.iter().flat_map(with_neighbours).collect();
    widened.sort_unstable();
    widened.dedup();
    let mut all = vec![sources, widened];
    all.dedup();
    let premise = |places: Vec<usize>| {
        let holds = |term: &&Term| places.iter().any(|&at| frequency(&lines[at].terms, **term) > 0);
        let coverage =
            claim.terms.iter().filter(holds).count() as f32 / claim.terms.len().max(1) as f32;
        let involves = |speaker: &usize| {
            places.iter().map(|&at| &lines[at]).any(|line| {
                speakers.of(line.turn) == *speaker
                    || Wording::of(&line.text, speakers).speakers.contains(speaker)
            })
        };
        let is_fit = coverage >= LEAST_COVERAGE
            && claim.figures.iter().all(|figure| holds(&figure))
            && claim.speakers.iter().all(involves);
        is_fit.then_some(Premise { places, coverage })
    };
    all.into_iter().filter_map(premise).collect()
}

/// The fewest lines that hold the claim's terms, in the meeting's order. Of equals, a named
/// speaker's is taken, and then the latest, since that is where things are settled.
fn sources(claim: &Wording, lines: &[Line], speakers: &Speakers) -> Vec<usize> {
    let (mut wanted, mut sources) = (claim.terms.clone(), Vec::new());
    while sources.len() < MOST_SOURCES {
        let held =
            |line: &Line| wanted.iter().filter(|&&it| frequency(&line.terms, it) > 0).count();
        let merit = |line: &Line| (held(line), claim.speakers.contains(&speakers.of(line.turn)));
        let best = (0..lines.len()).max_by_key(|&at| merit(&lines[at]));
        let Some(best) = best.filter(|&at| held(&lines[at]) > 0) else { break };
        wanted.retain(|&term| frequency(&lines[best].terms, term) == 0);
        sources.push(best);
    }
    sources.sort_unstable();
    sources
}
