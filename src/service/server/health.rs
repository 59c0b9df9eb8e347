//! gRPC's health service, which needs no key.

use std::sync::Arc;

use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use axum::response::Response;
use axum::{Extension, Router};
use futures_util::stream::{self, StreamExt};
use tonic::Status;
use tonic::codec::CompressionEncoding;
use tonic::codegen::BoxStream;
use tonic::service::Routes;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_server::{self, HealthServer};
use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse};

use super::connections::Peer;
use super::lease::keep_until_sent;
use super::proto::summarizer_server::SERVICE_NAME;
use super::shared::Shared;

/// A request is a service's name.
const MAX_REQUEST_BYTES: usize = 1 << 10;

pub fn routes(shared: Arc<Shared>) -> Router {
    let service = HealthServer::new(Health(shared))
        .accept_compressed(CompressionEncoding::Gzip)
        .max_decoding_message_size(MAX_REQUEST_BYTES);
    Routes::from(Router::new()).add_service(service).into_axum_router().route_layer(from_fn(count))
}

async fn count(Extension(peer): Extension<Arc<Peer>>, request: Request, next: Next) -> Response {
    match peer.probes.take() {
        Some(permit) => keep_until_sent(next.run(request).await, Arc::new(permit)),
        None => {
            let cause = format!("a connection may have {} health calls", peer.probes.limit());
            Status::resource_exhausted(cause).into_http()
        }
    }
}

struct Health(Arc<Shared>);

impl Health {
    fn status(&self, request: &HealthCheckRequest) -> Result<ServingStatus, Status> {
        match (["", SERVICE_NAME].contains(&&*request.service), self.0.is_serving()) {
            (false, _) => Err(Status::not_found("there is no such service here")),
            (true, true) => Ok(ServingStatus::Serving),
            (true, false) => Ok(ServingStatus::NotServing),
        }
    }
}

#[tonic::async_trait]
impl health_server::Health for Health {
    type WatchStream = BoxStream<HealthCheckResponse>;

    async fn check(
        &self,
        request: tonic::Request<HealthCheckRequest>,
    ) -> Result<tonic::Response<HealthCheckResponse>, Status> {
        Ok(HealthCheckResponse { status: self.status(request.get_ref())?.into() }.into())
    }

    /// Ends when the server stops, which would otherwise wait for it.
    async fn watch(
        &self,
        request: tonic::Request<HealthCheckRequest>,
    ) -> Result<tonic::Response<Self::WatchStream>, Status> {
        let (now, shared) = (self.status(request.get_ref())?, self.0.clone());
        let later = stream::unfold((now, shared), |(last, shared)| async move {
            if last == ServingStatus::Serving {
                shared.out_of_service().await;
                return Some((ServingStatus::NotServing, (ServingStatus::NotServing, shared)));
            }
            shared.stopping.wait().await;
            None
        });
        let statuses = stream::iter([now]).chain(later);
        let responses = statuses.map(|status| Ok(HealthCheckResponse { status: status.into() }));
        Ok(tonic::Response::new(Box::pin(responses)))
    }
}
