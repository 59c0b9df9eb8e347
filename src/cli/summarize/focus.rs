//! The flags that ask for less than every goal's every sentence: `--query` and `--top`.

use std::num::NonZeroUsize;

use goalsum_base::{Error, Result};
use goalsum_core::labels::Labels;
use goalsum_core::model::Encoder;
use goalsum_core::pipeline::{Embedder, ScoredSentence, Selection};
use goalsum_document::{Languages, check_length};
use goalsum_train::baselines::query::{Embeddings, QueryScorer};
use goalsum_train::baselines::shortlist;

use super::ModelArgs;
use crate::render::Marked;

const USUAL_ANSWERS: usize = 10;

#[derive(clap::Args)]
pub struct FocusArgs {
    /// Select for this topic or question in place of the goals, with no training; repeatable
    #[arg(long = "query", env = "GOALSUM_QUERY", value_name = "TEXT", value_parser = query)]
    #[arg(conflicts_with_all = ["goals", "server"])]
    queries: Vec<String>,
    /// Keep each summary's N best sentences, without near-repeats [default: all; 10 with --query]
    #[arg(long, env = "GOALSUM_TOP", value_name = "N")]
    top: Option<NonZeroUsize>,
}

impl FocusArgs {
    /// How many sentences a summary may have.
    pub fn limit(&self) -> Option<usize> {
        self.top.map(NonZeroUsize::get).or((!self.queries.is_empty()).then_some(USUAL_ANSWERS))
    }

    /// `None` without a query. With it come the languages that its encoder reads.
    pub fn query_scorer(&self, model: &ModelArgs) -> Result<Option<(QueryScorer, Languages)>> {
        if self.queries.is_empty() {
            return Ok(None);
        }
        let labels = Labels::new(self.queries.clone());
        let labels = labels.map_err(|cause| Error::usage(cause).within("--query"))?;
        // Nothing tuned is used, so any encoder will do.
        let (encoder, languages) = match &model.encoder {
            Some(name) => (Encoder::named(name)?, Languages::default()),
            None => {
                let model = model.load()?;
                (model.encoder().clone(), Languages::stated(&model.manifest().languages()))
            }
        };
        let embedder = Embedder::start(encoder, model.device.options())?;
        tracing::info!("running on {}", embedder.info());
        Ok(Some((QueryScorer::new(labels, embedder)?, languages)))
    }
}

/// A whole document, of which only each summary's `limit` best sentences are shown.
pub fn mark_best(
    sentences: Vec<ScoredSentence>,
    selection: &Selection,
    limit: usize,
    embeddings: Option<&Embeddings>,
) -> Vec<Marked> {
    let goals = shortlist(&sentences, selection, limit, embeddings);
    let mark = |(sentence, shown)| Marked { shown, ..Marked::new(sentence, selection) };
    sentences.into_iter().zip(goals).map(mark).collect()
}

fn query(text: &str) -> Result<String> {
    check_length(text)?;
    match text.contains(char::is_alphanumeric) {
        true => Ok(text.split_whitespace().collect::<Vec<_>>().join(" ")),
        false => Err(Error::usage("a query needs a word")),
    }
}
