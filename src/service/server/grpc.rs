//! The gRPC door: each route hands its admitted call to the file that runs its method.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::middleware::from_fn_with_state;
use axum::response::Response;
use axum::routing::{post, post_service};
use axum::{Extension, Router};
use goalsum_base::{Error, ErrorKind, Result};
use tonic::Status;
use tonic::codec::CompressionEncoding::Gzip;

use super::call::Call;
use super::drained::drained;
use super::gate::{gated, keep_sites_out};
use super::limits::MAX_OPTIONS_BYTES;
use super::method::Method;
use super::proto::summarizer_server::SERVICE_NAME;
use super::requests::{self, messages};
use super::shared::Shared;
use super::wire::status;
use super::{answer, classify, codec, describe, health, score, summarize};
use crate::service::protocol::{DESCRIPTORS, MAX_MESSAGE_BYTES};

pub fn routes(shared: &Arc<Shared>) -> Result<Router> {
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let failed = |cause| Error::new(ErrorKind::Io, cause).within("cannot describe the service");
    let (v1, v1alpha) =
        (reflection().build_v1().map_err(failed)?, reflection().build_v1alpha().map_err(failed)?);
    let v1 = v1.accept_compressed(Gzip).max_decoding_message_size(MAX_OPTIONS_BYTES);
    let v1alpha = v1alpha.accept_compressed(Gzip).max_decoding_message_size(MAX_OPTIONS_BYTES);
    let reflect = Method::ServerReflectionInfo;
    let methods = [
        (SERVICE_NAME, Method::Score, post(score)),
        (SERVICE_NAME, Method::Summarize, post(summarize)),
        (SERVICE_NAME, Method::SummarizeUpload, post(summarize)),
        (SERVICE_NAME, Method::Classify, post(classify)),
        (SERVICE_NAME, Method::Answer, post(answer)),
        (SERVICE_NAME, Method::GetModel, post(get_model)),
        ("grpc.reflection.v1.ServerReflection", reflect, post_service(v1)),
        ("grpc.reflection.v1alpha.ServerReflection", reflect, post_service(v1alpha)),
    ];
    let routes = methods.into_iter().fold(Router::new(), |routes, (service, method, handler)| {
        routes.route(&format!("/{service}/{method}"), gated(shared, method, handler))
    });
    let unknown = async || Status::unimplemented("there is no such method").into_http::<Body>();
    let routes = routes.merge(health::routes(shared.clone())).fallback(unknown);
    // With its state given, a router does not build its routes again for each request.
    Ok(routes.layer(from_fn_with_state(shared.clone(), keep_sites_out)).with_state(()))
}

async fn score(Extension(call): Extension<Arc<Call>>, request: Request) -> Response {
    let idle = call.limits.idle_timeout;
    let request = drained(request, idle, Some(call.lease.clone()));
    codec::stream(request, MAX_MESSAGE_BYTES, |received| {
        let messages = messages(received, MAX_MESSAGE_BYTES, idle);
        call.clone()
            .stream(|call, replies| async move { score::run(&call, messages, replies).await })
    })
    .await
}

async fn summarize(Extension(call): Extension<Arc<Call>>, request: Request) -> Response {
    codec::reply(request, MAX_MESSAGE_BYTES, |received| {
        summarize::run(&call, messages(received, MAX_MESSAGE_BYTES, call.limits.idle_timeout))
    })
    .await
}

async fn classify(Extension(call): Extension<Arc<Call>>, request: Request) -> Response {
    codec::reply(request, MAX_MESSAGE_BYTES, |received| {
        classify::run(&call, messages(received, MAX_MESSAGE_BYTES, call.limits.idle_timeout))
    })
    .await
}

async fn answer(Extension(call): Extension<Arc<Call>>, request: Request) -> Response {
    codec::stream(request, MAX_MESSAGE_BYTES, |received| {
        let messages = messages(received, MAX_MESSAGE_BYTES, call.limits.idle_timeout);
        call.clone()
            .stream(|call, replies| async move { answer::run(&call, messages, replies).await })
    })
    .await
}

async fn get_model(Extension(call): Extension<Arc<Call>>, request: Request) -> Response {
    codec::reply(request, MAX_OPTIONS_BYTES, |received| async {
        let messages = messages(received, MAX_OPTIONS_BYTES, call.limits.idle_timeout);
        describe::run(&call, &requests::get_model(messages).await.map_err(status)?.model).await
    })
    .await
}
