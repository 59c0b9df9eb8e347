//! A goal's passages in the order of maximal marginal relevance: each is the one with the most
//! merit, less what those before it have said already.

use super::candidates::{Candidate, Grade, Hit, Pool};
use super::report::Lengths;
use super::terms::dot;

/// The TF-IDF cosine from which two sentences say the same in nearly the same words.
const NEAR_REPEAT: f32 = 0.62;
/// The same for two that give the same figures.
const RESTATED: f32 = 0.3;
/// What a cosine of 1 with an earlier passage would cost.
const SAME_SUBJECT: f32 = 3.0;
/// What each earlier passage costs that is the same kind of statement.
const SAME_KIND: f32 = 0.25;
/// What it costs to stand within a few sentences of an earlier passage.
const SAME_PLACE: f32 = 0.35;
const NEARBY: usize = 4;
/// The first passages, among which kinds and places should vary.
const LEADING: usize = 5;
/// Each pick is compared with all that remain, so beyond this many, or as many as are wanted, the
/// order is left as it stands.
const USUAL_PICKS: usize = 50;
/// However many are wanted, since the time grows with the picks and nothing can cancel it.
const MOST_PICKS: usize = 200;

struct Waiting<'a> {
    candidate: Candidate<'a>,
    /// Its greatest cosine with a passage that was picked.
    likeness: f32,
    monotony: f32,
}

impl Waiting<'_> {
    /// The better first, and the earlier of equals.
    fn compare(&self, other: &Self) -> std::cmp::Ordering {
        let margin = |it: &Self| it.candidate.merit - SAME_SUBJECT * it.likeness - it.monotony;
        let (own, others) = (&self.candidate, &other.candidate);
        (own.grade.cmp(&others.grade))
            .then_with(|| margin(other).total_cmp(&margin(self)))
            .then(own.hit.at.cmp(&others.hit.at))
    }
}

/// Every selected sentence ends up in exactly one of the passages.
pub fn rank<'a>(pool: &Pool, hits: &[&'a Hit], wanted: usize) -> (Vec<Candidate<'a>>, Lengths) {
    let (candidates, vectors) = pool.candidates(hits);
    let wait = |candidate| Waiting { candidate, likeness: 0.0, monotony: 0.0 };
    let mut waiting: Vec<_> = candidates.into_iter().map(wait).collect();
    let (mut ranked, mut dense) = (Vec::new(), vec![0.0; pool.terms.count]);
    let mut is_taken = vec![false; pool.kept.len()];
    while ranked.len() < wanted.clamp(USUAL_PICKS, MOST_PICKS) {
        let best = (0..waiting.len()).min_by(|&a, &b| waiting[a].compare(&waiting[b]));
        let Some(best) = best else { break };
        let pick = waiting.swap_remove(best).candidate;
        is_taken[pick.first..=pick.hit.at].fill(true);
        waiting.retain_mut(|it| make_way(&mut it.candidate, &is_taken));
        for at in pick.first..=pick.hit.at {
            let (vector, figures) = (&vectors[at], pool.wordings[at].figures);
            vector.iter().for_each(|&(term, weight)| dense[term as usize] = weight);
            for Waiting { candidate, likeness, .. } in &mut waiting {
                let held = candidate.first..=candidate.hit.at;
                for (vector, wording) in vectors[held.clone()].iter().zip(&pool.wordings[held]) {
                    let (cosine, own) = (dot(vector, &dense), wording.figures);
                    let has_same_figures = own.has_measure && own.digest == figures.digest;
                    if cosine >= if has_same_figures { RESTATED } else { NEAR_REPEAT } {
                        candidate.grade = Grade::Repeat;
                    }
                    *likeness = likeness.max(cosine);
                }
            }
            vector.iter().for_each(|&(term, _)| dense[term as usize] = 0.0);
        }
        if ranked.len() < LEADING && !pool.is_for_queries {
            let picked = &pool.kept[pick.hit.at];
            for Waiting { candidate, monotony, .. } in &mut waiting {
                let own = &pool.kept[candidate.hit.at];
                *monotony += SAME_KIND * f32::from(own.statement == picked.statement)
                    + SAME_PLACE * f32::from(own.index.abs_diff(picked.index) <= NEARBY);
            }
        }
        ranked.push(pick);
    }
    waiting.sort_by(Waiting::compare);
    for Waiting { mut candidate, .. } in waiting {
        if make_way(&mut candidate, &is_taken) {
            is_taken[candidate.first..=candidate.hit.at].fill(true);
            ranked.push(candidate);
        }
    }
    ranked.sort_by_key(|it| it.grade);
    let below = |grade| ranked.partition_point(|it| it.grade < grade);
    let lengths =
        Lengths { quotable: below(Grade::Awkward).max(1), distinct: below(Grade::Repeat) };
    (ranked, lengths)
}

/// Gives up a lead-in that another passage has. Returns whether anything is left.
fn make_way(candidate: &mut Candidate, is_taken: &[bool]) -> bool {
    if is_taken[candidate.first..candidate.hit.at].contains(&true) {
        (candidate.first, candidate.grade) = (candidate.hit.at, candidate.grade.max(Grade::Scrap));
    }
    !is_taken[candidate.hit.at]
}
