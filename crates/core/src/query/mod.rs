//! Scores for any typed query, with no training. May import `pipeline` and `model`.
//!
//! The cosine of two embeddings finds the sentences that might match, and a cross-encoder says which
//! do. Each sentence is judged alone, so a document can be cut anywhere.

mod reranker;
mod topics;

use std::sync::Arc;

use goalsum_backend::{DeviceInfo, DeviceOptions};
use goalsum_base::{Error, Result, files};
use goalsum_document::{Languages, Unit, check_length};
use sha2::{Digest, Sha256};

use crate::engine::{Caller, Tokens};
use crate::labels::Labels;
use crate::model::{CrossEncoder, Encoder, Model, RERANKER};
use crate::pipeline::{Embedder, ScoredSentence, Selection};
pub(crate) use reranker::Reranker;

pub const MOST_QUERIES: usize = 100;
/// How many passages a query gets, unless its caller says.
pub const USUAL_ANSWERS: usize = 10;
/// Below this cosine a sentence is seldom about the query, in all-MiniLM-L6-v2's embeddings.
/// Reranked scores are scaled to the same threshold.
pub const THRESHOLD: f32 = 0.3;
/// Below this logit of ms-marco-MiniLM-L6-v2, a sentence seldom shares more than a word with the query.
const MATCH_LOGIT: f32 = -2.0;
/// Spreads its logits, from about -11 to 9, over the scores.
const TEMPERATURE: f32 = 2.5;

/// The queries as labels, numbered from 1.
pub fn selection(queries: &[String]) -> Result<Selection> {
    if queries.len() > MOST_QUERIES {
        return Err(Error::usage(format_args!("there may be at most {MOST_QUERIES} queries")));
    }
    for query in queries {
        check_length(query)?;
        if !query.contains(char::is_alphanumeric) {
            return Err(Error::usage("a query needs a word"));
        }
    }
    let labels = Labels::new(queries.to_vec()).map_err(Error::usage)?;
    Selection::new(&labels, &vec![THRESHOLD; queries.len()], &[], &[])
}

/// Whether a model's queries go through [`RERANKER`], which reads only English.
pub fn is_reranked(model: &Model) -> bool {
    matches!(&model.manifest().languages()[..], [only] if only == "en")
}

/// The networks that answer queries, on a device. Any number of callers may use them at once.
#[derive(Clone)]
pub struct Searcher {
    embedder: Arc<Embedder>,
    reranker: Option<Arc<Reranker>>,
    languages: Languages,
    fingerprint: String,
}

impl Searcher {
    /// Without a reranker, a score is the cosine.
    pub fn start(
        encoder: Encoder,
        languages: Languages,
        reranker: Option<CrossEncoder>,
        device: DeviceOptions,
    ) -> Result<Self> {
        let digests = [Some(encoder.digest), reranker.as_ref().map(|it| it.encoder.digest)];
        let digests: Vec<_> = digests.into_iter().flatten().flatten().collect();
        let reranker = reranker.map(|it| Reranker::start(it, device)).transpose()?;
        Ok(Self {
            embedder: Arc::new(Embedder::start(encoder, device)?),
            reranker: reranker.map(Arc::new),
            languages,
            fingerprint: files::hex(&Sha256::digest(digests)[..8]),
        })
    }

    /// Over a model's base encoder, and the usual reranker if [`is_reranked`].
    pub fn for_model(model: &Model, device: DeviceOptions, may_download: bool) -> Result<Self> {
        if is_reranked(model) && !may_download && !CrossEncoder::is_at_hand(RERANKER) {
            return Err(Error::model("queries need a reranker; run goalsum fetch --query"));
        }
        let reranker = is_reranked(model).then(|| CrossEncoder::named(RERANKER)).transpose()?;
        let languages = Languages::stated(&model.manifest().languages());
        Self::start(model.encoder().clone(), languages, reranker, device)
    }

    /// The same networks and devices, for another caller.
    pub fn for_caller(&self, caller: Caller) -> Self {
        Self {
            embedder: Arc::new(self.embedder.for_caller(caller.clone())),
            reranker: self.reranker.as_ref().map(|it| Arc::new(it.for_caller(caller))),
            ..self.clone()
        }
    }

    pub fn info(&self) -> &DeviceInfo {
        self.embedder.info()
    }

    /// Differs between any two that could score differently.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Blocks while the queries are encoded.
    pub fn search(&self, queries: &[String]) -> Result<Search> {
        let selection = selection(queries)?;
        let encode = |query: &String| {
            // A wider query needs the reranker to keep it from matching everything.
            let Some(reranker) = &self.reranker else {
                return Ok(Query { vectors: self.embedder.embed(&[query])?, tokens: Vec::new() });
            };
            let phrasings = topics::phrasings(query);
            let tokens = phrasings.iter().map(|it| reranker.query(it)).collect::<Result<_>>()?;
            Ok(Query { vectors: self.embedder.embed(&phrasings)?, tokens })
        };
        let queries = queries.iter().map(encode).collect::<Result<_>>()?;
        Ok(Search { searcher: self.clone(), selection, queries })
    }
}

/// Each of a query's phrasings, as the two networks read it.
struct Query {
    /// `[phrasing][width]`, of unit length.
    vectors: Vec<f32>,
    tokens: Vec<Tokens>,
}

impl Query {
    /// The phrasing that is closest to a sentence, and their cosine.
    fn closest(&self, sentence: &[f32]) -> (usize, f32) {
        let cosine = |own: &[f32]| own.iter().zip(sentence).map(|(a, b)| a * b).sum::<f32>();
        let cosines = self.vectors.chunks_exact(sentence.len()).map(cosine).enumerate();
        cosines.max_by(|a, b| a.1.total_cmp(&b.1)).expect("a query has a phrasing")
    }
}

/// Some queries, ready to be put to documents.
pub struct Search {
    searcher: Searcher,
    selection: Selection,
    queries: Vec<Query>,
}

impl Search {
    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    pub fn languages(&self) -> &Languages {
        &self.searcher.languages
    }

    /// Blocks for the scores of a document's units, of which the first has this index.
    pub fn score(&self, first_index: usize, units: Vec<Unit>) -> Result<Vec<ScoredSentence>> {
        let Searcher { embedder, reranker, languages, .. } = &self.searcher;
        let unscored = |(index, unit)| {
            let mut sentence = ScoredSentence::new(index, unit, vec![0.0; self.queries.len()]);
            sentence.foreign_language = languages.foreign(&sentence.text);
            sentence.language = sentence.foreign_language.or(languages.only());
            sentence
        };
        let mut sentences: Vec<_> = (first_index..).zip(units).map(unscored).collect();
        let texts: Vec<_> = sentences.iter().map(|it| it.text.as_str()).collect();
        let (vectors, mut pairs) = (embedder.embed(&texts)?, Vec::new());
        // The sentence, the query and the score, of each cell that is not 0.
        let mut cells = Vec::new();
        for (row, vector) in vectors.chunks_exact(embedder.width()).enumerate() {
            for (column, query) in self.queries.iter().enumerate() {
                let (phrasing, cosine) = query.closest(vector);
                if reranker.is_none() || cosine >= THRESHOLD {
                    cells.push((row, column, cosine.clamp(0.0, 1.0)));
                    pairs.extend(query.tokens.get(phrasing).map(|tokens| (tokens, texts[row])));
                }
            }
        }
        if let Some(reranker) = reranker {
            let logits = reranker.logits(&pairs)?;
            cells.iter_mut().zip(logits).for_each(|(cell, logit)| cell.2 = calibrated(logit));
        }
        cells.into_iter().for_each(|(row, column, score)| sentences[row].scores[column] = score);
        Ok(sentences)
    }
}

/// A sigmoid that gives [`THRESHOLD`] at [`MATCH_LOGIT`].
fn calibrated(logit: f32) -> f32 {
    1.0 / (1.0 + (1.0 / THRESHOLD - 1.0) * ((MATCH_LOGIT - logit) / TEMPERATURE).exp())
}
