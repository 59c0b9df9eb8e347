//! Asks two cross-encoders whether a meeting speaks on a query, and whether it says what BART wrote.

use std::ops::Range;

use goalsum_backend::DeviceOptions;
use goalsum_base::Result;

use super::encoders::LazyEncoder;
use super::evidence::{self, Evidence, Line, gather, spoken};
use super::relevance::Findings;
use super::support::{Premise, premises};
use super::wording::{Speakers, Wording};
use crate::model::CrossEncoder;
use crate::model::bart::Grounding;
use crate::query::Reranker;
use crate::scheduler::TenantId;

/// About the 2,048 tokens that the other encoders take at a time.
const CHORE_PAIRS: usize = 24;
/// An answer that is made of quotations has at least this many words.
const QUOTED_WORDS: usize = 60;
/// The least log-odds of entailment for a sentence whose every term was said.
const LEAST_ENTAILMENT: f32 = -2.0;
/// How many more it takes if none was.
const UNSAID_PENALTY: f32 = 4.0;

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

pub struct Checked {
    pub answer: String,
    pub evidence: Vec<Evidence>,
    pub dropped_sentences: usize,
    /// Whether no sentence was left, so that the answer is the evidence itself.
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
        let Reading { lines, speakers, .. } = reading;
        let (sentences, mut kept, mut places) =
            (goalsum_document::sentences(written), vec![], vec![]);
        for sentence in &sentences[..sentences.len().saturating_sub(is_cut.into())] {
            if let Some(support) = self.support(reading, &sentence.text).await? {
                kept.push(sentence.text.as_str());
                places.extend(support);
            }
        }
        let (quoted, dropped_sentences) = (kept.is_empty(), sentences.len() - kept.len());
        if quoted {
            places = self.quotation(reading).await?;
        }
        let evidence = gather(lines, places, speakers);
        let answer = if quoted { spoken(&evidence, ["“", "”"]) } else { kept.join(" ") };
        Ok(Checked { answer, evidence, dropped_sentences, quoted })
    }

    /// The places of the lines from which a sentence follows, if there are such.
    async fn support(&self, reading: Reading<'_>, sentence: &str) -> Result<Option<Vec<usize>>> {
        let Reading { tenant, lines, speakers, .. } = reading;
        let claim = Wording::of(sentence, speakers);
        for Premise { places, coverage } in premises(&claim, lines, speakers) {
            let premise = spoken(&gather(lines, places.iter().copied(), speakers), ["", ""]);
            let logit =
                logits(&self.entailment, tenant, vec![[premise, sentence.into()]]).await?[0];
            if logit >= LEAST_ENTAILMENT + UNSAID_PENALTY * (1.0 - coverage) {
                return Ok(Some(places));
            }
        }
        Ok(None)
    }

    async fn quotation(&self, reading: Reading<'_>) -> Result<Vec<usize>> {
        let mut places: Vec<usize> = Vec::new();
        for (window, _) in self.ranked_windows(reading).await? {
            if places.iter().map(|&at| reading.lines[at].words()).sum::<usize>() >= QUOTED_WORDS {
                break;
            }
            places.retain(|at| !window.contains(at));
            places.extend(window);
        }
        Ok(places)
    }

    /// With the reranker's logits, the best first.
    async fn ranked_windows(&self, reading: Reading<'_>) -> Result<Vec<(Range<usize>, f32)>> {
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

async fn logits(
    model: &LazyEncoder<Reranker>,
    tenant: TenantId,
    pairs: Vec<[String; 2]>,
) -> Result<Vec<f32>> {
    let bytes = pairs.iter().flatten().map(String::len).sum();
    model.run(tenant, bytes, move |model| model.logits_of_texts(&pairs)).await
}
