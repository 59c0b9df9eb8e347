//! `POST /v1/score` over plain HTTP/1.1, with a connection for each open stream.

use std::convert::Infallible;
use std::error::Error as Cause;

use axum::body::Body;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::{HeaderValue, Request, Uri};
use futures_util::stream::{BoxStream, Stream, StreamExt, TryStreamExt};
use goalsum_base::{Error, ErrorKind, Result};
use http_body_util::BodyExt;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use serde_json::Value;

use crate::service::json_lines;
use crate::service::proto::{ScoreRequest, ScoreResponse};

/// Clones share their idle connections.
#[derive(Clone)]
pub struct HttpClient {
    client: Client<HttpConnector, Body>,
    url: Uri,
    bearer: Option<HeaderValue>,
}

impl HttpClient {
    pub fn new(server: &str, key: Option<&str>) -> Result<Self> {
        let address = server.trim_start_matches("http://").trim_end_matches('/');
        let url = format!("http://{address}/v1/score").parse().ok();
        let url = url.filter(|_| !address.contains(['/', ',']));
        let bearer = key.map(|key| format!("Bearer {}", key.trim()).parse().map_err(Error::usage));
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        Ok(Self {
            client: Client::builder(TokioExecutor::new()).build(connector),
            url: url.ok_or_else(|| Error::usage("--http takes one server, without TLS"))?,
            bearer: bearer.transpose()?,
        })
    }

    /// Sends `requests` while the replies are read, and whether or not they are.
    pub async fn open(
        &self,
        requests: impl Stream<Item = ScoreRequest> + Send + 'static,
    ) -> Result<BoxStream<'static, Result<ScoreResponse>>> {
        let lines = requests.map(|request| {
            let mut line = serde_json::to_vec(&request).expect("a message is JSON");
            line.push(b'\n');
            Ok::<_, Infallible>(line)
        });
        let request = Request::post(&self.url).header(CONTENT_TYPE, "application/x-ndjson");
        let request = self.bearer.iter().fold(request, |it, key| it.header(AUTHORIZATION, key));
        let request = request.body(Body::from_stream(lines)).expect("its parts were checked");
        let response = self.client.request(request).await.map_err(lost)?;
        if !response.status().is_success() {
            return Err(failure(&response.collect().await.map_err(lost)?.to_bytes()));
        }
        let lines = json_lines(response.into_data_stream().map_err(lost).boxed());
        let parse = |line: &[u8]| serde_json::from_slice(line).map_err(|_| failure(line));
        Ok(lines.map(move |line| parse(&line?)).boxed())
    }
}

fn failure(json: &[u8]) -> Error {
    let error = &serde_json::from_slice::<Value>(json).unwrap_or_default()["error"];
    let kind = if error["code"] == "RESOURCE_EXHAUSTED" { ErrorKind::Busy } else { ErrorKind::Io };
    Error::new(kind, error["message"].as_str().unwrap_or("the reply is not this service's JSON"))
}

fn lost(error: impl Cause) -> Error {
    let cause = std::iter::successors(error.source(), |&it| it.source()).last();
    Error::new(ErrorKind::Io, cause.unwrap_or(&error)).within("the connection failed")
}
