//! Asks two cross-encoders whether a meeting speaks on a query, and whether it says what BART wrote.

use std::ops::Range;

use goalsum_backend::DeviceOptions;
use goalsum_base::Result;

use super::encoders::LazyEncoder;
use super::evidence::{self, Evidence, Line, gather, spoken};
use super::relevance::Findings;
use super::support::{self, Support};
use super::wording::{Speakers, Wording};
use crate::model::CrossEncoder;
use crate::model::bart::Grounding;
use crate::query::Reranker;
use crate::scheduler::TenantId;

/// About the 2,048 tokens that the other encoders take at a time.
const CHORE_PAIRS: usize = 24;
/// An answer that is made of quotations has at least this many words.
const QUOTED_WORDS: usize = 60;
/// The least log-odds that a sentence follows from its turn.
const LEAST_ENTAILMENT: f32 = 0.0;
/// A sentence is beside the point if the reranker's logit for its turn is this far below the best.
const MOST_DIGRESSION: f32 = 1.0;

pub struct Checker {
    reranker: LazyEncoder<Reranker>,
    entailment: LazyEncoder<Reranker>,
}

/// What the model read for one query.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub tenant: TenantId,
    pub query: &'a str,
    pub lines: &'a [Line],
    pub speakers: &'a Speakers,
}

/// A window of lines, and the reranker's logit for it.
type Ranked = (Range<usize>, f32);

pub struct Checked {
    pub answer: String,
    pub evidence: Vec<Evidence>,
    pub dropped_sentences: usize,
    /// Whether too little was left, so that the answer is the evidence itself.
    pub quoted: bool,
}

impl Checked {
    /// Words that no check was made of.
    pub fn none(answer: &str) -> Self {
        Self { answer: answer.into(), evidence: Vec::new(), dropped_sentences: 0, quoted: false }
    }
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

    /// In the order of `Coefficients::answerable`.
    pub async fn signals(&self, reading: Reading<'_>, findings: &Findings) -> Result<[f32; 3]> {
        let best = self.ranked_windows(reading).await?.first().map_or(0.0, |(_, logit)| *logit);
        Ok([best, findings.best_cosine, findings.unsaid_share])
    }

    /// Keeps the sentences that the lines support. `is_cut` if the last one is unfinished.
    pub async fn check(
        &self,
        reading: Reading<'_>,
        written: &str,
        is_cut: bool,
    ) -> Result<Checked> {
        let (sentences, ranked) =
            (goalsum_document::sentences(written), self.ranked_windows(reading).await?);
        let (mut kept, mut places) = (Vec::new(), Vec::new());
        for sentence in &sentences[..sentences.len().saturating_sub(is_cut.into())] {
            // The first answers the query, and later ones may add to it.
            let to_the_point = Some(&ranked[..]).filter(|_| kept.is_empty());
            if let Some(source) = self.source(reading, &sentence.text, to_the_point).await? {
                kept.push(sentence.text.as_str());
                places.extend(source);
            }
        }
        // A remnant of an answer would pass for the whole.
        let quoted = kept.is_empty() || 2 * kept.len() < sentences.len();
        if quoted {
            (kept, places) = (Vec::new(), quotation(reading.lines, &ranked));
        }
        let evidence = gather(reading.lines, places, reading.speakers);
        let answer = if quoted { spoken(&evidence, ["“", "”"]) } else { kept.join(" ") };
        Ok(Checked { answer, evidence, dropped_sentences: sentences.len() - kept.len(), quoted })
    }

    /// The places of the lines from which a sentence follows, if there are such.
    async fn source(
        &self,
        Reading { tenant, query, lines, speakers }: Reading<'_>,
        sentence: &str,
        ranked: Option<&[Ranked]>,
    ) -> Result<Option<Range<usize>>> {
        let [claim, query] = [sentence, query].map(|text| Wording::of(text, speakers));
        let Some(Support { source, premise }) = support::find(&claim, &query, lines, speakers)
        else {
            return Ok(None);
        };
        let digresses = |ranked: &[Ranked]| {
            let mut best = ranked.iter().take_while(|it| it.1 >= ranked[0].1 - MOST_DIGRESSION);
            !best.any(|(window, _)| window.start < source.end && source.start < window.end)
        };
        if !query.is_general() && ranked.is_some_and(digresses) {
            return Ok(None);
        }
        let pair = [spoken(&gather(lines, premise.clone(), speakers), ["", ""]), sentence.into()];
        let logit = logits(&self.entailment, tenant, vec![pair]).await?[0];
        let lends_a_term = |&at: &usize| lines[at].terms.iter().any(|it| claim.terms.contains(it));
        let start = (premise.start..source.start).find(lends_a_term).unwrap_or(source.start);
        Ok((logit >= LEAST_ENTAILMENT).then_some(start..source.end))
    }

    /// The best first.
    async fn ranked_windows(&self, reading: Reading<'_>) -> Result<Vec<Ranked>> {
        let Reading { tenant, query, lines, speakers } = reading;
        let pair = |window: &Range<usize>| {
            [query.into(), spoken(&gather(lines, window.clone(), speakers), ["", ""])]
        };
        let mut ranked = Vec::new();
        for windows in evidence::windows(lines).chunks(CHORE_PAIRS) {
            let pairs = windows.iter().map(pair).collect();
            ranked
                .extend(windows.iter().cloned().zip(logits(&self.reranker, tenant, pairs).await?));
        }
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(ranked)
    }
}

fn quotation(lines: &[Line], ranked: &[Ranked]) -> Vec<usize> {
    let mut places: Vec<usize> = Vec::new();
    for (window, _) in ranked {
        if places.iter().map(|&at| lines[at].words()).sum::<usize>() >= QUOTED_WORDS {
            break;
        }
        places.retain(|at| !window.contains(at));
        places.extend(window.clone());
    }
    places
}

async fn logits(
    model: &LazyEncoder<Reranker>,
    tenant: TenantId,
    pairs: Vec<[String; 2]>,
) -> Result<Vec<f32>> {
    let bytes = pairs.iter().flatten().map(String::len).sum();
    model.run(tenant, bytes, move |model| model.logits_of_texts(&pairs)).await
}
