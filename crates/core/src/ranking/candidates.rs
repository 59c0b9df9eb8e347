//! Each selected sentence as a passage: where it must start, and what it is worth to a reader.

use goalsum_document::{Kind, Language, Page};

use super::terms::{Terms, dot};
use super::wording::{Dependence, Wording};
use crate::details::{Statement, Target};

/// The longest passage that is still a quotation.
pub const QUOTE_BYTES: usize = 420;
/// From here on, length counts against a passage.
const EASY_BYTES: usize = 260;
/// The most sentences that are put before a selected one.
pub const MOST_LEAD_IN: usize = 2;

/// A sentence that is selected, or stands beside one that is.
pub struct Kept {
    pub index: usize,
    pub text: String,
    pub kind: Kind,
    pub page: Option<Page>,
    pub statement: Option<Statement>,
    pub language: Option<Language>,
    pub is_boilerplate: bool,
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
    /// A table's row, a note, or a sentence of great length.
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
    /// Whoever asks a question wants its answer first, whatever its form.
    pub is_for_queries: bool,
}

impl<'a> Pool<'a> {
    pub fn new(kept: &'a [Kept], is_for_queries: bool) -> Self {
        let texts = || kept.iter().map(|it| it.text.as_str());
        let (wordings, terms) =
            rayon::join(|| texts().map(Wording::of).collect(), || Terms::of(texts()));
        Self { kept, wordings, terms, is_for_queries }
    }

    /// One for each of a goal's selected sentences.
    pub fn candidates<'h>(&self, hits: &[&'h Hit]) -> Vec<Candidate<'h>> {
        let candidate = |(&hit, centrality): (&&'h Hit, f32)| {
            let (first, grade) = self.bounds(hit.at);
            let (relevance, form) = (relevance(hit.score), self.form(first, hit.at));
            if self.is_for_queries {
                let merit = 8.0 * hit.score + 0.3 * (form + self.substance(hit.at));
                let merit = merit - f32::from(grade as u8);
                return Candidate { hit, first, grade: Grade::Quotable, merit };
            }
            // A sentence that is more about another goal belongs in that one's summary.
            let aside = 1.2 * (self::relevance(hit.best_score) - relevance);
            let merit = 2.4 * relevance - aside + 0.8 * centrality + self.substance(hit.at) + form;
            Candidate { hit, first, grade, merit }
        };
        hits.iter().zip(self.centralities(hits)).map(candidate).collect()
    }

    /// Whether it states a target. Without a model's word for that, a deadline must do.
    pub fn is_commitment(&self, at: usize, has_statements: bool) -> bool {
        let (kept, wording) = (&self.kept[at], &self.wordings[at]);
        !kept.is_boilerplate
            && match has_statements {
                true => kept.statement == Some(Statement::Target),
                false => wording.figures.has_deadline,
            }
    }

    /// Goes back until the pronouns are explained. If they never are, the sentence stays alone.
    fn bounds(&self, last: usize) -> (usize, Grade) {
        let (kept, wording) = (&self.kept[last], &self.wordings[last]);
        if kept.is_boilerplate || wording.is_scrap && kept.kind != Kind::TableRow {
            return (last, Grade::Scrap);
        }
        if matches!(kept.kind, Kind::TableRow | Kind::Footnote) {
            return (last, Grade::Awkward);
        }
        let mut first = last;
        while self.wordings[first].dependence == Dependence::Full {
            let leads_in = |before: &usize| {
                self.kept[*before].index + 1 == self.kept[first].index
                    && matches!(self.kept[*before].kind, Kind::Prose | Kind::Bullet)
                    && !self.wordings[*before].is_scrap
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
        let Wording { figures, is_first_person, .. } = self.wordings[at];
        let concreteness = match (figures.has_measure, figures.has_deadline) {
            (true, true) => 1.2,
            (true, false) => 1.0,
            (false, true) => 0.8,
            (false, false) => 0.4 * f32::from(figures.quantities > 0),
        };
        let kind = match self.kept[at].statement {
            Some(Statement::Target | Statement::Result) => 0.9,
            Some(Statement::Action) => 0.6,
            Some(Statement::Policy) => 0.35,
            None => 0.0,
        };
        concreteness + kind + 0.25 * f32::from(is_first_person)
    }

    /// What its form takes from a passage: 0 for one whole sentence of an easy length.
    fn form(&self, first: usize, last: usize) -> f32 {
        let (opening, own) = (&self.wordings[first], &self.wordings[last]);
        let excess = self.bytes(first, last).saturating_sub(EASY_BYTES) as f32;
        -(0.25 * (last - first) as f32
            + 0.6 * f32::from(opening.dependence == Dependence::Slight)
            + 0.5 * f32::from(!(opening.is_whole && own.is_whole))
            + 0.1 * 10_usize.saturating_sub(own.words) as f32
            + 0.15 * own.figures.quantities.saturating_sub(5) as f32
            + 0.4 * (excess / (QUOTE_BYTES - EASY_BYTES) as f32).min(3.0))
    }

    /// From 0 to 1: how much each sentence shares with the goal's others.
    fn centralities(&self, hits: &[&Hit]) -> Vec<f32> {
        let vectors = || hits.iter().map(|hit| &self.terms.vectors[hit.at]);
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
