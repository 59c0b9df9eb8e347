//! Asks two cross-encoders whether a meeting speaks on a query, and whether it says what BART wrote.

use std::ops::Range;

use goalsum_backend::DeviceOptions;
use goalsum_base::Result;

use super::claim::{Claim, Pronoun};
use super::encoders::LazyEncoder;
use super::evidence::{self, Line, gather, is_noise, spoken};
use super::focus::{Focus, Mark, Ranking};
use super::reply::{Checked, Reply};
use super::support::{self, Scope, Support, held};
use super::wording::{Speakers, Wording};
use crate::model::CrossEncoder;
use crate::model::bart::Grounding;
use crate::query::Reranker;
use crate::scheduler::TenantId;

/// About the 2,048 tokens that the other encoders take at a time.
const CHORE_PAIRS: usize = 24;
/// The least log-odds that a sentence follows from its turn.
const LEAST_ENTAILMENT: f32 = 0.0;
/// The same, if the reader marked the words that it tells. Only a contradiction is feared then.
const LEAST_MARKED_ENTAILMENT: f32 = -3.0;
/// A place that shares fewer terms with a sentence is not where that came from.
const LEAST_SHARED_TERMS: usize = 2;

pub struct Checker {
    reranker: LazyEncoder<Reranker>,
    entailment: LazyEncoder<Reranker>,
}

/// What the model read for one query.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub tenant: TenantId,
    pub query: &'a str,
    pub wording: &'a Wording,
    pub scope: Scope,
    pub mark: Option<&'a Mark>,
    pub lines: &'a [Line],
    pub speakers: &'a Speakers,
}

impl Checker {
    pub fn start(grounding: &Grounding, device: DeviceOptions) -> Result<Self> {
        let device = device.each()?[0];
        let lazy = |role, name: &str| {
            LazyEncoder::start(role, name.into(), device, |encoder, device| {
                Reranker::start(CrossEncoder::of(encoder)?, device)
            })
        };
        Ok(Self {
            reranker: lazy("reranker", &grounding.reranker)?,
            entailment: lazy("entailment model", &grounding.entailment)?,
        })
    }

    /// Keeps the sentences that the lines support. `is_cut` if the last one is unfinished.
    pub async fn check(
        &self,
        reading: Reading<'_>,
        focus: &Focus,
        written: &str,
        is_cut: bool,
    ) -> Result<Checked> {
        let Reading { wording: query, scope, mark, lines, speakers, .. } = reading;
        let sentences = goalsum_document::sentences(written);
        let mut reply = Reply::default();
        // The speakers of the sentence before, or of the query. `None` after one that was dropped.
        let mut named_before = Some(query.speakers.clone());
        for sentence in &sentences[..sentences.len().saturating_sub(is_cut.into())] {
            let (text, before) = (sentence.text.as_str(), named_before.take());
            let mut claim = Claim::of(text, speakers);
            if claim.pronoun == Some(Pronoun::Person) {
                claim.wording.speakers.extend(before.iter().flatten());
            }
            let Some(support) = support::find(&claim, query, scope, (lines, speakers)) else {
                continue;
            };
            let Claim { wording: claim, pronoun, .. } = claim;
            let Support { source, premise, quotation, is_kept_to } = support;
            // Of a pointed answer the first sentence gives the fact, and later ones may add to it.
            let due = mark.filter(|_| scope == Scope::Turn && reply.sentences() == 0);
            let least = due.map_or(LEAST_ENTAILMENT, |_| LEAST_MARKED_ENTAILMENT);
            let has_its_subject = pronoun.is_none() || before.is_some();
            if is_kept_to
                && has_its_subject
                && due.is_none_or(|mark| mark.is_told_by(&claim, &source))
                && self.entailment(reading, &premise, text).await? >= least
            {
                let lends_a_term = |&at: &usize| held([&lines[at]], &claim.terms) > 0;
                let start = (premise.start..source.start).find(lends_a_term);
                reply.write(text, start.unwrap_or(source.start)..source.end);
                named_before = Some(claim.speakers);
            } else if scope == Scope::Exchange
                && held(&lines[source.clone()], &claim.terms) >= LEAST_SHARED_TERMS
            {
                reply.quote(quotation.filter(|&at| !is_noise(lines, at)));
            }
        }
        // A remnant of an answer would pass for the whole.
        if scope == Scope::Turn && 2 * reply.sentences() < sentences.len() {
            reply = Reply::default();
        }
        focus.add_marked(&mut reply);
        let has_gaps = scope == Scope::Exchange && reply.sentences() < sentences.len();
        if has_gaps || reply.sentences() == 0 {
            focus.fill(&mut reply, lines, scope);
        }
        Ok(reply.finish(sentences.len(), lines, speakers))
    }

    async fn entailment(
        &self,
        Reading { tenant, lines, speakers, .. }: Reading<'_>,
        premise: &Range<usize>,
        sentence: &str,
    ) -> Result<f32> {
        let pair = [spoken(&gather(lines, premise.clone(), speakers), ["", ""]), sentence.into()];
        Ok(logits(&self.entailment, tenant, vec![pair]).await?[0])
    }

    pub async fn rank(&self, reading: Reading<'_>) -> Result<Ranking> {
        let Reading { tenant, query, lines, speakers, .. } = reading;
        let pair = |window: &Range<usize>| {
            [query.into(), spoken(&gather(lines, window.clone(), speakers), ["", ""])]
        };
        let mut ranked = Vec::new();
        for windows in evidence::windows(lines).chunks(CHORE_PAIRS) {
            let pairs = windows.iter().map(pair).collect();
            ranked
                .extend(windows.iter().cloned().zip(logits(&self.reranker, tenant, pairs).await?));
        }
        Ok(Ranking::of(ranked))
    }
}

async fn logits(
    model: &LazyEncoder<Reranker>,
    tenant: TenantId,
    pairs: Vec<[String; 2]>,
) -> Result<Vec<f32>> {
    let bytes = pairs.iter().flatten().map(String::len).sum();
    model.run(tenant, bytes, move |model| model.logits_of_texts(&pairs)).await
}
