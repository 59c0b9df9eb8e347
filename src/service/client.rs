//! The client behind `summarize --server` and the load generator.

use std::collections::VecDeque;
use std::sync::mpsc;
use std::time::Duration;

use goalsum_backend::Batch;
use goalsum_base::{Error, ErrorKind, Result};
use goalsum_core::labels::Labels;
use goalsum_core::pipeline::ScoredSentence;
use goalsum_core::window::Stride;
use goalsum_document::Unit;
use tokio_stream::{Stream, StreamExt};
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Channel;
use tonic::{Code, Status};

use super::credentials::{Access, Bearer};
use super::proto::summarizer_client::SummarizerClient;
use super::proto::{GetModelRequest, GetModelResponse, ScoreRequest, Totals};
use super::{CONNECTION_WINDOW, STREAM_WINDOW, wire};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How often a server is asked during a call whether it is still there, and how long it may take.
const KEEPALIVE: Duration = Duration::from_secs(60);

pub type Stub = SummarizerClient<InterceptedService<Channel, Bearer>>;

/// A connection to a server. Clones share it.
#[derive(Clone)]
pub struct Client {
    url: String,
    stub: Stub,
    model: GetModelResponse,
}

impl Client {
    /// Connects to `host:port`, with `http://` or `https://` or neither, and asks for the model.
    pub async fn connect(url: &str, access: &Access) -> Result<Self> {
        let endpoint = (access.endpoint(url).map_err(|error| error.within(url))?)
            .http2_keep_alive_interval(KEEPALIVE)
            .keep_alive_timeout(KEEPALIVE)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW);
        let greet = async {
            let channel =
                endpoint.connect().await.map_err(|error| Status::from_error(error.into()));
            let mut stub = SummarizerClient::with_interceptor(channel?, access.bearer());
            let model = stub.get_model(GetModelRequest {}).await?.into_inner();
            Ok(Self { url: url.into(), stub, model })
        };
        match tokio::time::timeout(CONNECT_TIMEOUT, greet).await {
            Ok(client) => client.map_err(|status| failure(&status).within(url)),
            Err(_) => Err(Error::new(ErrorKind::Timeout, "the server did not answer").within(url)),
        }
    }

    /// The connection itself, which adds the key to every call.
    pub fn stub(&self) -> Stub {
        self.stub.clone()
    }

    /// A status from [`Self::stub`], as an error that names the server.
    pub fn failure(&self, status: &Status) -> Error {
        failure(status).within(&self.url)
    }

    pub fn model(&self) -> &GetModelResponse {
        &self.model
    }

    /// The model's labels and thresholds.
    pub fn labels(&self) -> Result<(Labels, Vec<f32>)> {
        wire::labels(&self.model).map_err(|error| error.within(&self.url))
    }

    /// The most tokens in the server's windows, and the step between them.
    pub fn windows(&self) -> Result<(usize, Stride)> {
        match (self.model.max_tokens as usize, self.model.stride.parse()) {
            (tokens, Ok(stride)) if tokens > Batch::MIN_SENTENCE_TOKENS => Ok((tokens, stride)),
            _ => Err(Error::model("the server does not describe its windows").within(&self.url)),
        }
    }

    /// Sends a document's sentences, a message for each piece, while handing their scores to
    /// `receive` in order.
    pub async fn score(
        &self,
        pieces: impl Stream<Item = Result<Vec<impl Into<Unit>>>> + Send + 'static,
        mut receive: impl FnMut(Vec<ScoredSentence>) -> Result<()>,
    ) -> Result<Totals> {
        // What was sent and has no scores yet, which the server's flow control keeps small.
        let (keep, kept) = mpsc::channel();
        let requests = pieces.map_while(move |piece| {
            let piece = piece.map(|piece| piece.into_iter().map(Into::into).collect::<Vec<Unit>>());
            keep.send(piece.clone()).ok()?;
            let sentences = piece.ok()?.into_iter().map(|unit| unit.text).collect();
            Some(ScoreRequest { sentences, ..ScoreRequest::default() })
        });
        let failed = |status: Status| self.failure(&status);
        let broken = |cause: &str| Error::new(ErrorKind::Io, cause).within(&self.url);
        let mut responses = self.stub().score(requests).await.map_err(failed)?.into_inner();

        let (mut units, mut indexes, mut totals) = (VecDeque::new(), 0.., None);
        while let Some(response) = responses.message().await.map_err(failed)? {
            // The server takes input that failed for a document that ended. It fails here.
            kept.try_iter().try_for_each(|piece| piece.map(|piece| units.extend(piece)))?;
            totals = response.totals.filter(|_| units.len() == response.sentences.len());
            let sentences = response.sentences.into_iter().zip(&mut indexes).map(|(got, index)| {
                let fits = got.index == index as u64 && got.scores.len() == self.model.labels.len();
                let unit = units.pop_front().filter(|_| fits)?;
                let mut sentence = ScoredSentence::new(index, unit, got.scores);
                sentence.split = got.split;
                Some(sentence)
            });
            let sentences: Option<Vec<_>> = sentences.collect();
            receive(sentences.ok_or_else(|| broken("the scores do not match what was sent"))?)?;
        }
        totals.ok_or_else(|| broken("the stream ended before the document did"))
    }
}

/// A status, with the innermost cause when it comes from the transport.
pub(super) fn failure(status: &Status) -> Error {
    let kind = match status.code() {
        Code::Unauthenticated => ErrorKind::Input,
        Code::OutOfRange => ErrorKind::Limit,
        Code::ResourceExhausted => ErrorKind::Busy,
        Code::DeadlineExceeded => ErrorKind::Timeout,
        _ => ErrorKind::Io,
    };
    let causes = std::iter::successors(std::error::Error::source(status), |cause| cause.source());
    match causes.last() {
        Some(cause) => Error::new(kind, format_args!("the connection failed: {cause}")),
        None if status.message().is_empty() => Error::new(kind, status.code().description()),
        None => Error::new(kind, status.message()),
    }
}
