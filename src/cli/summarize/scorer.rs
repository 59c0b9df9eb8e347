//! Where the scores come from: a model in this process, a server, or the likeness to a query.

use goalsum_base::Result;
use goalsum_core::labels::Goal;
use goalsum_core::pipeline::{Input, Router, ScoredSentence, Selection};
use goalsum_core::query::Search;
use goalsum_document::Languages;
use tokio_stream::StreamExt;

use super::Args;
use super::reading::Pieces;
use crate::built_in::Downloads;
use crate::service::Client;

pub enum Scorer {
    Local(Router),
    Remote(Box<Client>),
    Query(Search),
}

impl Scorer {
    pub async fn open(args: &Args) -> Result<Self> {
        match &args.server {
            Some(url) => Ok(Self::Remote(Box::new(connect(url, args).await?))),
            None if args.focus.queries().is_empty() => {
                args.model.router(Downloads::Allowed).map(Self::Local)
            }
            None => args.focus.search(&args.model).map(Self::Query),
        }
    }

    /// Selects for `goals`, or for all if there are none.
    pub fn selection(&self, goals: &[Goal]) -> Result<Selection> {
        match self {
            Self::Local(router) => router.settings().selection(goals, &[]),
            Self::Remote(client) => client.selection(goals),
            Self::Query(search) => Ok(search.selection().clone()),
        }
    }

    pub fn languages(&self) -> Languages {
        match self {
            Self::Local(router) => router.languages(),
            Self::Remote(client) => client.languages(),
            Self::Query(search) => search.languages().clone(),
        }
    }

    pub fn has_targets(&self) -> bool {
        match self {
            Self::Local(router) => router.settings().details.targets,
            Self::Remote(client) => client.model().has_targets,
            Self::Query(_) => false,
        }
    }

    pub async fn score(
        &self,
        mut pieces: Pieces,
        mut receive: impl FnMut(Vec<ScoredSentence>) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Local(router) => {
                let mut scoring = router.score(pieces.map(|piece| piece.map(Input::Units)));
                while let Some(sentences) = scoring.try_next().await? {
                    receive(sentences)?;
                }
                Ok(())
            }
            Self::Remote(client) => client.score_by_language(pieces, receive).await,
            Self::Query(search) => {
                let mut index = 0;
                while let Some(units) = pieces.try_next().await? {
                    let scored = search.score(index, units)?;
                    index += scored.len();
                    receive(scored)?;
                }
                Ok(())
            }
        }
    }
}

async fn connect(url: &str, Args { model, access, focus, formats, .. }: &Args) -> Result<Client> {
    let client = model.connect(url, access).await?;
    if focus.reranker.is_some() {
        tracing::warn!("--reranker is ignored: the server has its own");
    }
    Ok(client.asking(focus.queries(), formats.targets))
}
