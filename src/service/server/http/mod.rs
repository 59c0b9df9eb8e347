//! The HTTP door. It turns a body into the protocol's messages, and the replies into JSON; all
//! between is what gRPC calls go through.
//!
//! Each file imports only those before it: `spool`, `query`, `body`, `reply`, `openapi`, `page`.

mod body;
mod openapi;
mod page;
mod query;
mod reply;
mod spool;

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::Version;
use axum::middleware::{from_fn_with_state, map_request, map_response};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Extension, Router};
use tonic::Status;

use super::call::Call;
use super::drained::drained;
use super::gate::{gated, keep_sites_out};
use super::method::Method;
use super::monitoring::health;
use super::shared::Shared;
use super::wire::status;
use super::{answer, classify, describe, score, summarize};
use body::Incoming;
use query::Query;

type Admitted = Extension<Arc<Call>>;

pub fn routes(shared: &Arc<Shared>) -> Router {
    let patience = shared.limits.handshake_timeout;
    // HTTP/1 can refuse the rest of a body only by closing the connection, and the reason with it.
    let drain = move |request: Request| async move {
        if request.version() < Version::HTTP_2 { drained(request, patience, None) } else { request }
    };
    let refuse = |refusal: Status| move || std::future::ready(refusal.into_http::<Body>());
    Router::new()
        .route("/v1/score", gated(shared, Method::Score, post(score)))
        .route("/v1/summarize", gated(shared, Method::Summarize, post(summarize)))
        .route("/v1/classify", gated(shared, Method::Classify, post(classify)))
        .route("/v1/answer", gated(shared, Method::Answer, post(answer)))
        .route("/v1/model", gated(shared, Method::GetModel, get(get_model)))
        .route("/openapi.json", get(openapi::serve))
        .route("/healthz", get(health).with_state(shared.clone()))
        .merge(page::routes(shared))
        .fallback(refuse(Status::not_found("there is no such route; /openapi.json lists them")))
        .method_not_allowed_fallback(refuse(Status::unimplemented(
            "this route takes another method",
        )))
        .layer(from_fn_with_state(shared.clone(), keep_sites_out))
        .layer(map_request(drain))
        .layer(map_response(reply::finish))
        .with_state(())
}

async fn score(Extension(call): Admitted, request: Request) -> Response {
    reply::lines(call.stream(|call, replies| async move {
        let request = drained(request, call.limits.idle_timeout, Some(call.lease.clone()));
        let messages = async { Incoming::new(&call, Method::Score, request)?.score().await };
        score::run(&call, messages.await.map_err(status)?, replies).await
    }))
    .await
}

async fn summarize(Extension(call): Admitted, request: Request) -> Response {
    let messages = async { Incoming::new(&call, Method::Summarize, request)?.summarize().await };
    reply::json(async { summarize::run(&call, messages.await.map_err(status)?).await }).await
}

async fn classify(Extension(call): Admitted, request: Request) -> Response {
    let messages = async { Incoming::new(&call, Method::Classify, request)?.classify().await };
    reply::json(async { classify::run(&call, messages.await.map_err(status)?).await }).await
}

async fn answer(Extension(call): Admitted, request: Request) -> Response {
    reply::lines(call.stream(|call, replies| async move {
        let messages = async { Incoming::new(&call, Method::Answer, request)?.answer().await };
        answer::run(&call, messages.await.map_err(status)?, replies).await
    }))
    .await
}

async fn get_model(Extension(call): Admitted, request: Request) -> Response {
    let query = Query::parse(Method::GetModel, request.uri()).map_err(status);
    reply::json(async { describe::run(&call, &query?.options.model).await }).await
}
