//! Asks two cross-encoders whether a meeting speaks on a query, and whether it says what BART wrote.

use std::ops::Range;

use goalsum_backend::DeviceOptions;
use goalsum_base::Result;

use super::encoders::LazyEncoder;
use super::evidence::{self, Evidence, Line, gather, spoken};
use super::focus::{Focus, Ranking};
use super::support::{self, Support};
use super::wording::{Speakers, Wording};
use crate::model::CrossEncoder;
use crate::model::bart::Grounding;
use crate::query::Reranker;
use crate::scheduler::TenantId;

/// About the 2,048 tokens that the other encoders take at a time.
const CHORE_PAIRS: usize = 24;
/// The least log-odds that a sentence follows from its turn.
const LEAST_ENTAILMENT: f32 = 0.0;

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

    /// Keeps the sentences that the lines support. `is_cut` if the last one is unfinished.
    pub async fn check(
        &self,
        reading: Reading<'_>,
        focus: &Focus,
        written: &str,
        is_cut: bool,
    ) -> Result<Checked> {
        let sentences = goalsum_document::sentences(written);
        let (mut kept, mut places) = (Vec::new(), Vec::new());
        for sentence in &sentences[..sentences.len().saturating_sub(is_cut.into())] {
            // The first answers the query, and later ones may add to it.
            let to_the_point = Some(focus).filter(|_| kept.is_empty());
            if let Some(source) = self.source(reading, &sentence.text, to_the_point).await? {
                kept.push(sentence.text.as_str());
                places.extend(source);
            }
        }
        // A remnant of an answer would pass for the whole.
        let quoted = kept.is_empty() || 2 * kept.len() < sentences.len();
        if quoted {
            (kept, places) = (Vec::new(), focus.quotation(reading.lines));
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
        focus: Option<&Focus>,
    ) -> Result<Option<Range<usize>>> {
        let [claim, query] = [sentence, query].map(|text| Wording::of(text, speakers));
        let Some(Support { source, premise }) = support::find(&claim, &query, lines, speakers)
        else {
            return Ok(None);
        };
        if !query.is_general() && focus.is_some_and(|it| !it.meets(&source)) {
            return Ok(None);
        }
        let pair = [spoken(&gather(lines, premise.clone(), speakers), ["", ""]), sentence.into()];
        let logit = logits(&self.entailment, tenant, vec![pair]).await?[0];
        let lends_a_term = |&at: &usize| lines[at].terms.iter().any(|it| claim.terms.contains(it));
        let start = (premise.start..source.start).find(lends_a_term).unwrap_or(source.start);
        Ok((logit >= LEAST_ENTAILMENT).then_some(start..source.end))
    }

    pub async fn rank(&self, reading: Reading<'_>) -> Result<Ranking> {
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
