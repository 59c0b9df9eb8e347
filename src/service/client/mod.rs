//! The one client, under `Remote`, `summarize --server` and `bench`. May import `protocol`.
//!
//! Each file imports only those before it: `access`, `failure`, `replicas`, `attempts`, `backlog`,
//! `document`, and then its two faces, [`Client`] for async code and [`Remote`] for blocking code.

mod access;
mod attempts;
mod backlog;
mod classify;
mod document;
mod failure;
mod passages;
mod remote;
mod replicas;

use std::sync::Arc;

use goalsum_backend::Batch;
use goalsum_base::{Error, Result};
use goalsum_core::labels::{Goal, Labels};
use goalsum_core::pipeline::{ScoredSentence, Selection};
use goalsum_core::query;
use goalsum_core::window::Stride;
use goalsum_document::{Languages, Unit};
use tokio_stream::Stream;
use tonic::{Response, Status, Streaming};

pub use access::Access;
use document::{DEFAULT_RETRIES, Document};
use failure::{Failure, Retry, until_sent};
pub use remote::Remote;
use replicas::{Connection, Replicas};

use super::protocol::proto::{GetModelResponse, Options, ScoreRequest, ScoreResponse, Totals};

/// Servers of one model. Clones share a connection.
#[derive(Clone)]
pub struct Client {
    replicas: Arc<Replicas>,
    /// To the server that answered first, whose model all scores must come from.
    first: Arc<Connection>,
    retries: u32,
    /// What each document asks for.
    options: Options,
}

impl Client {
    /// Asks for the model. `servers` is `host:port`, with `http://` or `https://` or neither, or
    /// several with commas between them. Each is tried once now; a document is more patient.
    pub async fn connect(servers: &str, access: &Access) -> Result<Self> {
        Self::connect_for("", servers, access).await
    }

    /// As [`Self::connect`], for one of the servers' models by its name.
    pub async fn connect_for(model: &str, servers: &str, access: &Access) -> Result<Self> {
        let mut replicas = Replicas::new(&Vec::from_iter(servers.split(',')), 0, access)?;
        replicas.model = model.into();
        let mut left = replicas.count();
        loop {
            left -= 1;
            match replicas.connection().await {
                Ok(first) => {
                    return Ok(Self {
                        replicas: Arc::new(replicas),
                        first,
                        retries: DEFAULT_RETRIES,
                        options: Options { model: model.into(), ..Options::default() },
                    });
                }
                Err(Failure { error, retry }) if left == 0 || retry == Retry::Never => {
                    return Err(error);
                }
                Err(Failure { error, .. }) => tracing::warn!("{error}"),
            }
        }
    }

    /// Has documents scored for `queries` if there are any, and given their `targets` if so wanted.
    pub fn asking(mut self, queries: &[String], targets: bool) -> Self {
        (self.options.queries, self.options.targets) = (queries.into(), targets);
        self
    }

    /// For measuring: a document does not wait for its servers to come back, or to have room.
    pub fn without_retries(&self) -> Self {
        Self { retries: 0, ..self.clone() }
    }

    /// A bare `Score` stream, for a load generator that misbehaves on purpose. It never resumes.
    pub async fn open<S>(&self, requests: impl Fn() -> S) -> Result<Streaming<ScoreResponse>>
    where
        S: Stream<Item = ScoreRequest> + Send + 'static,
    {
        let opened = until_sent(|| {
            let (mut stub, requests) = (self.first.stub.clone(), requests());
            async move { stub.score(requests).await }
        })
        .await;
        opened.map(Response::into_inner).map_err(|failure| failure.within(&self.first.url).error)
    }

    /// A status from a stream of [`Self::open`], as an error that names the server.
    pub fn failure(&self, status: Status) -> Error {
        Failure::from(status).within(&self.first.url).error
    }

    pub fn model(&self) -> &GetModelResponse {
        &self.first.model
    }

    /// For the queries; or else for `goals`, or for all if there are none, at the model's thresholds.
    pub fn selection(&self, goals: &[Goal]) -> Result<Selection> {
        if !self.options.queries.is_empty() {
            return query::selection(&self.options.queries);
        }
        let all = &self.model().labels;
        let (names, thresholds): (_, Vec<_>) =
            all.iter().map(|label| (label.name.clone(), label.threshold)).unzip();
        let labels = Labels::new(names).map_err(|error| error.within(&self.first.url))?;
        let untrained: Vec<_> = (0..all.len()).filter(|&column| all[column].untrained).collect();
        Selection::new(&labels, &thresholds, goals, &[])?.without(&untrained)
    }

    pub fn languages(&self) -> Languages {
        Languages::stated(&self.model().languages)
    }

    /// The most tokens in the server's windows, and the step between them.
    pub fn windows(&self) -> Result<(usize, Stride)> {
        match (self.model().max_tokens as usize, self.model().stride.parse()) {
            (tokens, Ok(stride)) if tokens > Batch::MIN_SENTENCE_TOKENS => Ok((tokens, stride)),
            _ => {
                Err(Error::model("the server does not describe its windows")
                    .within(&self.first.url))
            }
        }
    }

    /// Sends a document's sentences as they come, while handing their scores to `receive` in order.
    pub async fn score(
        &self,
        pieces: impl Stream<Item = Result<Vec<impl Into<Unit>>>>,
        mut receive: impl FnMut(Vec<ScoredSentence>) -> Result<()>,
    ) -> Result<Totals> {
        let mut document = Document::new(&self.replicas, self.retries, pieces)
            .asking(self.options.clone())
            .only_from(&self.model().fingerprint);
        while let Some(scored) = document.next().await? {
            receive(scored.into_iter().map(|(sentence, _)| sentence).collect())?;
        }
        Ok(document.totals())
    }
}
