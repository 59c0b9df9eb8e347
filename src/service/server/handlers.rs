//! The service's methods: each hands its admitted call to the file that runs it.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;
use axum::routing::post;
use axum::{Extension, Router};
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Frame;

use super::answer::{self, Answering};
use super::call::Call;
use super::lease::Lease;
use super::limits::MAX_OPTIONS_BYTES;
use super::proto::summarizer_server::SERVICE_NAME;
use super::requests::{self, messages};
use super::wire::{self, status};
use super::{codec, score, summarize};
use crate::service::protocol::MAX_MESSAGE_BYTES;

/// They expect the gate before them.
pub fn routes(answering: Answering) -> Router {
    let methods = [
        ("Score", post(score)),
        ("Summarize", post(summarize)),
        ("SummarizeUpload", post(summarize)),
        ("Answer", post(answer).with_state(Arc::new(answering))),
        ("GetModel", post(get_model)),
    ];
    methods.into_iter().fold(Router::new(), |routes, (method, handler)| {
        routes.route(&format!("/{SERVICE_NAME}/{method}"), handler)
    })
}

async fn score(Extension(call): Extension<Arc<Call>>, request: Request) -> Response {
    let (lease, idle) = (call.lease.clone(), call.limits.idle_timeout);
    let request = request.map(|body| Body::new(Drained { body, lease, patience: idle }));
    codec::stream(request, MAX_MESSAGE_BYTES, |received| {
        let messages = messages(received, MAX_MESSAGE_BYTES, idle);
        call.clone()
            .stream(|call, replies| async move { score::run(&call, messages, replies).await })
    })
    .await
}

async fn summarize(Extension(call): Extension<Arc<Call>>, request: Request) -> Response {
    codec::reply(request, MAX_MESSAGE_BYTES, |received| async {
        let messages = messages(received, MAX_MESSAGE_BYTES, call.limits.idle_timeout);
        summarize::run(&call, messages).await.map_err(status)
    })
    .await
}

async fn answer(
    State(answering): State<Arc<Answering>>,
    Extension(call): Extension<Arc<Call>>,
    request: Request,
) -> Response {
    codec::stream(request, MAX_MESSAGE_BYTES, |received| {
        let messages = messages(received, MAX_MESSAGE_BYTES, call.limits.idle_timeout);
        let answering = answering.clone();
        call.clone().stream(|call, replies| async move {
            let request = requests::answer(messages).await.map_err(status)?;
            answer::run(&answering, &call, request, replies).await
        })
    })
    .await
}

async fn get_model(Extension(call): Extension<Arc<Call>>, request: Request) -> Response {
    codec::reply(request, MAX_OPTIONS_BYTES, |received| async {
        let messages = messages(received, MAX_OPTIONS_BYTES, call.limits.idle_timeout);
        requests::only(messages).await.map_err(status)?;
        Ok(wire::model(&call.pipeline, &call.limits, &call.tenant))
    })
    .await
}

/// A request's body. Once dropped it is still read for a while, and thrown away: a client that is
/// stuck in sending gets to read why its stream ended only if its sends go through.
struct Drained {
    body: Body,
    lease: Arc<Lease>,
    patience: Duration,
}

impl hyper::body::Body for Drained {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.body).poll_frame(context)
    }
}

impl Drop for Drained {
    fn drop(&mut self) {
        let (mut body, lease) = (std::mem::take(&mut self.body), self.lease.clone());
        let discard = async move {
            while let Some(Ok(_)) = body.frame().await {}
            drop(lease);
        };
        tokio::spawn(tokio::time::timeout(self.patience, discard));
    }
}
