//! A server's `Score` stream by either protocol, so that one load can go through both.

use futures_util::stream::{BoxStream, Stream, StreamExt, TryStreamExt};
use goalsum_base::{Error, ErrorKind, Result};

use super::http::HttpClient;
use crate::ScoredSentence;
use crate::service::Client;
use crate::service::proto::{ScoreRequest, ScoreResponse, Totals};

#[derive(Clone)]
pub enum Door {
    Grpc(Box<Client>),
    Http(Box<HttpClient>),
}

impl Door {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Grpc(_) => "gRPC",
            Self::Http(_) => "HTTP",
        }
    }

    /// A bare stream, for a client that misbehaves on purpose.
    pub async fn open<S: Stream<Item = ScoreRequest> + Send + 'static>(
        &self,
        requests: impl Fn() -> S,
    ) -> Result<BoxStream<'static, Result<ScoreResponse>>> {
        match self.clone() {
            Self::Grpc(client) => {
                Ok(client.open(requests).await?.map_err(move |it| client.failure(it)).boxed())
            }
            Self::Http(client) => client.open(requests()).await,
        }
    }

    /// Sends sentences as they come, while handing `receive` each one's scores in order.
    pub async fn score(
        &self,
        messages: impl Stream<Item = Vec<String>> + Send + 'static,
        mut receive: impl FnMut(Vec<Vec<f32>>) -> Result<()>,
    ) -> Result<Totals> {
        match self {
            Self::Grpc(client) => {
                let scores = |all: Vec<ScoredSentence>| all.into_iter().map(|it| it.scores);
                client.score(messages.map(Ok), |all| receive(scores(all).collect())).await
            }
            Self::Http(client) => {
                let request = |sentences| ScoreRequest { sentences, ..ScoreRequest::default() };
                let (mut replies, mut totals) = (client.open(messages.map(request)).await?, None);
                while let Some(reply) = replies.try_next().await? {
                    totals = reply.totals;
                    receive(reply.sentences.into_iter().map(|it| it.scores).collect())?;
                }
                totals.ok_or_else(|| Error::new(ErrorKind::Io, "the stream was cut"))
            }
        }
    }
}
