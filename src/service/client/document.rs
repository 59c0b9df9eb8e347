//! One document's `Score` stream, taken up again on another replica whenever it is lost.

use std::sync::Arc;

use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use goalsum_base::{ErrorKind, Result};
use goalsum_document::Unit;
use tokio::sync::mpsc;
use tokio_stream::Stream;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use super::attempts::Attempts;
use super::backlog::{Backlog, Scored};
use super::failure::{Failure, Retry};
use super::replicas::{Connection, Replicas};
use crate::service::protocol::proto::{Options, ScoreRequest, ScoreResponse, Totals};

pub const DEFAULT_RETRIES: u32 = 10;

pub struct Document<'a, S> {
    replicas: &'a Replicas,
    retries: u32,
    backlog: Backlog<S>,
    /// The only model whose scores are taken, if the caller has already used its labels.
    fingerprint: Option<&'a str>,
    connection: Option<Arc<Connection>>,
    stream: Option<OpenStream>,
    attempts: Attempts,
    totals: Option<Totals>,
}

struct OpenStream {
    /// `None` once it takes no more.
    requests: Option<mpsc::Sender<ScoreRequest>>,
    responses: BoxStream<'static, Result<ScoreResponse, Status>>,
}

impl<'a, S: Stream<Item = Result<P>>, P: IntoIterator<Item: Into<Unit>>> Document<'a, S> {
    /// `retries` is how often it waits and tries every server again, with no result between.
    pub fn new(replicas: &'a Replicas, retries: u32, source: S) -> Self {
        let (fingerprint, connection, stream, attempts, totals) = Default::default();
        let backlog = Backlog::new(source);
        Self { replicas, retries, backlog, fingerprint, connection, stream, attempts, totals }
    }

    pub fn asking(mut self, options: Options) -> Self {
        self.backlog.options = options;
        self
    }

    pub fn only_from(self, fingerprint: &'a str) -> Self {
        Self { fingerprint: Some(fingerprint), ..self }
    }

    /// The next results, each given once and in order, or `None` after the last. Stop at an error.
    pub async fn next(&mut self) -> Result<Option<Vec<Scored>>> {
        while self.totals.is_none() {
            match self.receive().await {
                Ok(scored) if scored.is_empty() => {}
                Ok(scored) => {
                    self.attempts = Attempts::after_a_result();
                    return Ok(Some(scored));
                }
                Err(failure) => {
                    self.stream = None;
                    let Self { attempts, replicas, retries, connection, .. } = self;
                    attempts.prepare_retry(failure, replicas, *retries, connection).await?;
                }
            }
        }
        Ok(None)
    }

    /// What the stream that ended the document did.
    pub fn totals(&self) -> Totals {
        self.totals.unwrap_or_default()
    }

    /// Sends until a response comes.
    async fn receive(&mut self) -> Result<Vec<Scored>, Failure> {
        let connection = match &self.connection {
            Some(connection) => connection.clone(),
            None => self.connection.insert(self.replicas.connection().await?).clone(),
        };
        let fault = |retry, kind, cause| Failure::new(retry, kind, cause).within(&connection.url);
        let lost = |status| Failure::from(status).within(&connection.url);
        let OpenStream { requests, responses } = match &mut self.stream {
            Some(stream) => stream,
            None => {
                let (requests, queued) = mpsc::channel(1);
                requests.try_send(self.backlog.restart()).expect("the channel is new");
                // Not awaited here: other servers send no headers until they have results.
                let mut stub = connection.stub.clone();
                let opening = async move { stub.score(ReceiverStream::new(queued)).await };
                let responses =
                    stream::once(opening).map_ok(|it| it.into_inner()).try_flatten().boxed();
                self.stream.insert(OpenStream { requests: Some(requests), responses })
            }
        };
        let response = loop {
            let send = async {
                let Ok(room) = requests.as_ref()?.reserve().await else { return None };
                let request = self.backlog.request().await.transpose()?;
                Some(request.map(|request| room.send(request)))
            };
            tokio::select! {
                biased;
                sent = send, if requests.is_some() => match sent {
                    Some(sent) => sent.map_err(|error| Failure { error, retry: Retry::Never })?,
                    None => *requests = None,
                },
                response = responses.try_next() => break response.map_err(lost)?,
            }
        };
        let cut = || fault(Retry::Later, ErrorKind::Io, "the stream ended before the document did");
        let ScoreResponse { sentences, fingerprint, resume, totals } = response.ok_or_else(cut)?;
        if fingerprint != self.fingerprint.unwrap_or(&connection.model.fingerprint) {
            return Err(fault(
                Retry::Elsewhere,
                ErrorKind::Model,
                "the server has another model now",
            ));
        }
        let scored = self.backlog.settle(sentences, resume, connection.model.labels.len());
        self.totals = totals;
        let mismatch =
            || fault(Retry::Never, ErrorKind::Model, "the scores do not match what was sent");
        scored.filter(|_| totals.is_none() || self.backlog.is_settled()).ok_or_else(mismatch)
    }
}
