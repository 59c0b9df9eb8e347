//! The flags that ask for less than every goal's every sentence: `--query` and `--top`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use goalsum_base::Result;
use goalsum_core::model::{CrossEncoder, Encoder, RERANKER};
use goalsum_core::query::{self, Search, Searcher, USUAL_ANSWERS};
use goalsum_document::Languages;

use super::ModelArgs;

#[derive(clap::Args)]
pub struct FocusArgs {
    /// Select for this topic or question in place of the goals, with no training; repeatable
    #[arg(long = "query", env = "GOALSUM_QUERY", value_name = "TEXT", value_parser = one_line)]
    #[arg(conflicts_with_all = ["goals", "targets"])]
    queries: Vec<String>,
    /// The cross-encoder that judges a query's matches [default: ms-marco-MiniLM-L6-v2, for English]
    #[arg(long, env = "GOALSUM_RERANKER", value_name = "DIR|NAME|none")]
    pub reranker: Option<PathBuf>,
    /// Keep each summary's N best passages, in every format [default with --query: 10]
    #[arg(long, env = "GOALSUM_TOP", value_name = "N")]
    top: Option<NonZeroUsize>,
}

impl FocusArgs {
    pub fn queries(&self) -> &[String] {
        &self.queries
    }

    pub fn top(&self) -> Option<usize> {
        self.top.map(NonZeroUsize::get)
    }

    /// How many passages a summary may have, unless a format's own flag says.
    pub fn limit(&self) -> Option<usize> {
        self.top().or((!self.queries.is_empty()).then_some(USUAL_ANSWERS))
    }

    pub fn check(&self) -> Result<()> {
        if !self.queries.is_empty() {
            query::selection(&self.queries).map_err(|error| error.within("--query"))?;
        }
        Ok(())
    }

    pub fn search(&self, model: &ModelArgs) -> Result<Search> {
        // Nothing tuned is used, so any encoder will do.
        let (encoder, languages, is_reranked) = match &model.encoder {
            Some(name) => (Encoder::named(name)?, Languages::default(), false),
            None => {
                let model = model.load()?;
                let languages = Languages::stated(&model.manifest().languages());
                (model.encoder().clone(), languages, query::is_reranked(&model))
            }
        };
        let reranker = match &self.reranker {
            Some(name) if name == "none" => None,
            Some(name) => Some(CrossEncoder::named(name)?),
            None => is_reranked.then(usual_reranker).flatten(),
        };
        let searcher = Searcher::start(encoder, languages, reranker, model.device.options())?;
        tracing::info!("running on {}", searcher.info());
        searcher.search(&self.queries)
    }
}

/// A machine with no network, and only the encoder in its cache, can still put queries.
fn usual_reranker() -> Option<CrossEncoder> {
    let warn = |error: &_| {
        tracing::warn!("matches will be looser without the reranker of goalsum fetch: {error}");
    };
    CrossEncoder::named(RERANKER).inspect_err(warn).ok()
}

fn one_line(text: &str) -> Result<String> {
    Ok(text.split_whitespace().collect::<Vec<_>>().join(" "))
}
