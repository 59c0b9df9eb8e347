//! Each selected sentence as a passage: where it must start, and what it is worth to a reader.

use std::collections::BTreeSet;

use goalsum_document::{Kind, Language, Page};

use super::jargon::Jargon;
use super::report::USUAL_STEP;
use super::terms::{Terms, Vector, dot};
use super::wording::{Dependence, Wording};
use crate::details::{Statement, Target};

/// The longest passage that is still a quotation.
pub const QUOTE_BYTES: usize = 420;
/// From here on, length counts against a passage.
const EASY_BYTES: usize = 260;
/// The most sentences that are put before a selected one.
pub const MOST_LEAD_IN: usize = 2;
/// A sentence that is less likely than this to be a statement tells nothing of the company.
const BACKGROUND: f32 = 0.15;
/// A sentence that this step does not select is too often about something else.
const SURE_STEP: usize = USUAL_STEP + 2;
/// A model that never reaches this in a document has modest scores, which then mean no doubt.
const DECISIVE: f32 = 0.98;

/// A sentence that is selected, or stands beside one that is.
pub struct Kept {
    pub index: usize,
    pub text: String,
    pub kind: Kind,
    pub page: Option<Page>,
    pub statement: Option<Statement>,
    /// The probability of each of [`Statement::ALL`], from a model that tells them apart.
    pub statement_scores: Option<[f32; 4]>,
    pub language: Option<Language>,
    pub is_boilerplate: bool,
}

impl Kept {
    /// The probability that it is of any kind of statement.
    fn stated(&self) -> Option<f32> {
        self.statement_scores.map(|kinds| kinds.iter().sum::<f32>().min(1.0))
    }
}

/// A sentence's score for one goal.
pub struct Hit {
    /// Its place among those that are kept.
    pub at: usize,
    pub score: f32,
    /// Its best score for any goal.
    pub best_score: f32,
    /// The strictest step that selects it.
    pub step: usize,
    pub target: Option<Target>,
}

/// The better first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    Quotable,
    /// A table's row, a note, a fragment, background, a doubtful match, or a very long passage.
    Awkward,
    /// It cannot be understood alone, or is not the company speaking.
    Scrap,
    /// It says what a better passage says.
    Repeat,
}

/// The kept sentences `first..=hit.at`.
pub struct Candidate<'a> {
    pub hit: &'a Hit,
    pub first: usize,
    pub grade: Grade,
    pub merit: f32,
}

/// What the rankings of a document's goals share.
pub struct Pool<'a> {
    pub kept: &'a [Kept],
    pub wordings: Vec<Wording>,
    pub terms: Terms,
    jargon: &'a Jargon,
    /// The document's, for any goal.
    best_score: f32,
    /// Whoever asks a question wants its answer first, whatever its form.
    pub is_for_queries: bool,
}

impl<'a> Pool<'a> {
    pub fn new(
        kept: &'a [Kept],
        jargon: &'a Jargon,
        best_score: f32,
        is_for_queries: bool,
    ) -> Self {
        let wording = |it: &Kept| {
            Wording::of(&it.text, it.language.is_none_or(|language| language.code() == "en"))
        };
        let (wordings, terms) = rayon::join(
            || kept.iter().map(wording).collect(),
            || Terms::of(kept.iter().map(|it| it.text.as_str())),
        );
        Self { kept, wordings, terms, jargon, best_score, is_for_queries }
    }

    /// One for each of a goal's selected sentences, and the vectors of the sentences in them.
    pub fn candidates<'h>(&self, hits: &[&'h Hit]) -> (Vec<Candidate<'h>>, Vec<Vector>) {
        let bounds: Vec<_> = hits.iter().map(|hit| self.bounds(hit.at)).collect();
        let quoted = hits.iter().zip(&bounds).flat_map(|(hit, &(first, _))| first..=hit.at);
        let vectors = self.terms.vectors(&Vec::from_iter(BTreeSet::from_iter(quoted)));
        let candidate =
            |((&hit, (first, grade)), centrality): ((&&'h Hit, (usize, Grade)), f32)| {
                let (relevance, form) = (relevance(hit.score), self.form(first, hit.at));
                if self.is_for_queries {
                    let merit = 8.0 * hit.score + 0.3 * (form + self.substance(hit.at));
                    let merit = merit - f32::from(grade as u8);
                    return Candidate { hit, first, grade: Grade::Quotable, merit };
                }
                let is_background = self.kept[hit.at].stated().is_some_and(|it| it < BACKGROUND);
                let is_weak = is_background || hit.step < SURE_STEP && self.best_score >= DECISIVE;
                let grade = if is_weak { grade.max(Grade::Awkward) } else { grade };
                // A sentence that is more about another goal belongs in that one's summary.
                let aside = 1.2 * (self::relevance(hit.best_score) - relevance);
                let merit =
                    2.4 * relevance - aside + 0.8 * centrality + self.substance(hit.at) + form;
                Candidate { hit, first, grade, merit }
            };
        let centralities = self.centralities(hits, &vectors);
        (hits.iter().zip(bounds).zip(centralities).map(candidate).collect(), vectors)
    }

    /// Whether it states a target, and can be read alone. The more concrete it is, the less sure the
    /// model need be; without a model's word, a deadline must do.
    pub fn is_commitment(&self, at: usize) -> bool {
        let (kept, wording) = (&self.kept[at], &self.wordings[at]);
        let needed = match (wording.figures.has_deadline, wording.figures.has_measure) {
            (true, _) => 0.15,
            (false, true) => 0.5,
            (false, false) => 0.8,
        };
        let is_likely = |kinds: [f32; 4]| kinds[Statement::Target as usize] >= needed;
        !(kept.is_boilerplate || wording.is_scrap || wording.is_fragment)
            && wording.dependence != Dependence::Full
            && kept.statement_scores.map_or(wording.figures.has_deadline, is_likely)
    }

    /// Goes back until the pronouns are explained. If they never are, the sentence stays alone.
    fn bounds(&self, last: usize) -> (usize, Grade) {
        let (kept, wording) = (&self.kept[last], &self.wordings[last]);
        if kept.is_boilerplate || wording.is_scrap && kept.kind != Kind::TableRow {
            return (last, Grade::Scrap);
        }
        if matches!(kept.kind, Kind::TableRow | Kind::Footnote) || wording.is_fragment {
            return (last, Grade::Awkward);
        }
        let mut first = last;
        while self.wordings[first].dependence == Dependence::Full {
            let leads_in = |before: &usize| {
                self.kept[*before].index + 1 == self.kept[first].index
                    && matches!(self.kept[*before].kind, Kind::Prose | Kind::Bullet)
                    && !self.wordings[*before].is_scrap
                    && self.wordings[*before].is_whole
                    && last - before <= MOST_LEAD_IN
            };
            let Some(before) = first.checked_sub(1).filter(leads_in) else {
                return (last, Grade::Scrap);
            };
            first = before;
        }
        (
            first,
            if self.bytes(first, last) <= QUOTE_BYTES { Grade::Quotable } else { Grade::Awkward },
        )
    }

    fn bytes(&self, first: usize, last: usize) -> usize {
        self.kept[first..=last].iter().map(|it| it.text.len() + 1).sum::<usize>() - 1
    }

    /// How much a sentence tells of what the company did or will do.
    fn substance(&self, at: usize) -> f32 {
        /// Of a target, a result, an action and a policy.
        const WORTH: [f32; 4] = [1.2, 1.3, 0.9, 0.5];
        let Wording { figures, is_first_person, has_trend, .. } = self.wordings[at];
        let concreteness = match (figures.has_measure, figures.has_deadline) {
            (true, true) => 1.3,
            (true, false) => 1.0 + 0.3 * f32::from(has_trend),
            (false, true) => 0.8,
            (false, false) => 0.3 * f32::from(figures.quantities > 0),
        };
        let kept = &self.kept[at];
        let kinds = kept.statement_scores.unwrap_or_default();
        // A figure of the background, or of a method, is worth half.
        concreteness * (0.5 + 0.5 * kept.stated().unwrap_or(1.0))
            + kinds.iter().zip(WORTH).map(|(chance, worth)| chance * worth).sum::<f32>()
            + 0.25 * f32::from(is_first_person)
    }

    /// What its form takes from a passage: 0 for one whole sentence of an easy length.
    fn form(&self, first: usize, last: usize) -> f32 {
        let (opening, own) = (&self.wordings[first], &self.wordings[last]);
        let excess = self.bytes(first, last).saturating_sub(EASY_BYTES) as f32;
        -(0.25 * (last - first) as f32
            + 0.6 * f32::from(opening.dependence == Dependence::Slight)
            + 0.6 * f32::from(!own.is_whole)
            + 0.6 * f32::from(self.jargon.is_unexplained_in(&self.kept[first].text))
            + 0.1 * 10_usize.saturating_sub(own.words) as f32
            + 0.15 * own.figures.quantities.saturating_sub(5) as f32
            + 0.4 * (excess / (QUOTE_BYTES - EASY_BYTES) as f32).min(3.0))
    }

    /// From 0 to 1: how much each sentence shares with the goal's others.
    fn centralities(&self, hits: &[&Hit], all: &[Vector]) -> Vec<f32> {
        let vectors = || hits.iter().map(|hit| &all[hit.at]);
        let mut sum = vec![0.0; self.terms.count];
        vectors().flatten().for_each(|&(term, weight)| sum[term as usize] += weight);
        // Less its cosine with itself.
        let shared: Vec<_> = vectors().map(|it| (dot(it, &sum) - 1.0).max(0.0)).collect();
        let most = shared.iter().copied().fold(0.5, f32::max);
        shared.iter().map(|shared| shared / most).collect()
    }
}

/// From 0 to 1. Scores crowd near 1, and their logits still tell them apart.
fn relevance(score: f32) -> f32 {
    const SURE: f32 = 6.0;
    ((score / (1.0 - score)).ln() / SURE).clamp(0.0, 1.0)
}
