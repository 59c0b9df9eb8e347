//! Where the scores come from: a model in this process, a server, or the likeness to a query.

use goalsum_base::Result;
use goalsum_core::labels::Goal;
use goalsum_core::pipeline::{Input, Router, ScoredSentence, Selection};
use goalsum_document::Languages;
use goalsum_train::baselines::query::{self, Embeddings, QueryScorer};
use tokio_stream::StreamExt;

use super::Args;
use super::reading::Pieces;
use crate::built_in::Downloads;
use crate::service::Client;

pub enum Scorer {
    Local(Router),
    Remote(Box<Client>),
    Query(QueryScorer, Languages),
}

impl Scorer {
    pub async fn open(Args { server, model, access, focus, .. }: &Args) -> Result<Self> {
        if let Some((scorer, languages)) = focus.query_scorer(model)? {
            return Ok(Self::Query(scorer, languages));
        }
        let Some(url) = server else { return model.router(Downloads::Allowed).map(Self::Local) };
        if model.model.is_some() || model.encoder.is_some() || model.stride.is_some() {
            tracing::warn!("--model, --encoder and --stride are ignored: the server has its own");
        }
        Ok(Self::Remote(Box::new(Client::connect(url, &access.load()?).await?)))
    }

    /// Selects for `goals`, or for all if there are none.
    pub fn selection(&self, goals: &[Goal]) -> Result<Selection> {
        match self {
            Self::Local(router) => router.settings().selection(goals, &[]),
            Self::Remote(client) => {
                let (labels, thresholds) = client.labels()?;
                Selection::new(&labels, &thresholds, goals, &[])?.without(&client.untrained())
            }
            Self::Query(scorer, _) => {
                let thresholds = vec![query::THRESHOLD; scorer.labels().count()];
                Selection::new(scorer.labels(), &thresholds, goals, &[])
            }
        }
    }

    pub fn languages(&self) -> Languages {
        match self {
            Self::Local(router) => router.languages(),
            Self::Remote(client) => client.languages(),
            Self::Query(_, languages) => languages.clone(),
        }
    }

    /// Returns the sentences' embeddings, if that is where their scores came from.
    pub async fn score(
        &self,
        mut pieces: Pieces,
        mut receive: impl FnMut(Vec<ScoredSentence>) -> Result<()>,
    ) -> Result<Option<Embeddings>> {
        match self {
            Self::Local(router) => {
                let mut scoring = router.score(pieces.map(|piece| piece.map(Input::Units)));
                while let Some(sentences) = scoring.try_next().await? {
                    receive(sentences)?;
                }
                Ok(None)
            }
            Self::Remote(client) => client.score(pieces, receive).await.map(|_| None),
            Self::Query(scorer, languages) => {
                let mut embeddings = scorer.no_embeddings();
                while let Some(units) = pieces.try_next().await? {
                    let mut scored = scorer.score(units, &mut embeddings)?;
                    scored
                        .iter_mut()
                        .for_each(|it| it.foreign_language = languages.foreign(&it.text));
                    receive(scored)?;
                }
                Ok(Some(embeddings))
            }
        }
    }
}
