//! The flags that ask for less than every goal's every sentence: `--query` and `--top`.

use std::num::NonZeroUsize;

use goalsum_base::{Error, Result};
use goalsum_core::labels::Labels;
use goalsum_core::model::Encoder;
use goalsum_core::pipeline::{Embedder, ScoredSentence, Selection};
use goalsum_document::check_length;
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

    /// `None` without a query.
    pub fn query_scorer(&self, model: &ModelArgs) -> Result<Option<QueryScorer>> {
        if self.queries.is_empty() {
            return Ok(None);
        }
        let labels = Labels::new(self.queries.clone());
        let labels = labels.map_err(|cause| Error::usage(cause).within("--query"))?;
        // Nothing tuned is used, so any encoder will do.
        let encoder = match &model.encoder {
            Some(folder) => Encoder::open(folder)?,
            None => model.load()?.encoder().clone(),
        };
        let embedder = Embedder::start(encoder, model.device.options())?;
        tracing::info!("running on {}", embedder.info());
        QueryScorer::new(labels, embedder).map(Some)
    }
}

/// A whole document, of which only each summary's `limit` best sentences are selected.
pub fn mark_best(
    sentences: Vec<ScoredSentence>,
    selection: &Selection,
    limit: usize,
    embeddings: Option<&Embeddings>,
) -> Vec<Marked> {
    let goals = shortlist(&sentences, selection, limit, embeddings);
    sentences.into_iter().zip(goals).map(|(sentence, goals)| Marked { sentence, goals }).collect()
}

fn query(text: &str) -> Result<String> {
    check_length(text)?;
    match text.contains(char::is_alphanumeric) {
        true => Ok(text.split_whitespace().collect::<Vec<_>>().join(" ")),
        false => Err(Error::usage("a query needs a word")),
    }
}
