//! The transport: HTTP/2 settings, health, reflection, and a shutdown that always ends.

use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tonic::server::NamedService;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use super::handlers::{Handlers, Shared};
use super::proto::DESCRIPTORS;
use super::proto::summarizer_server::SummarizerServer;
use super::{CONNECTION_WINDOW, Limits, MAX_MESSAGE_BYTES, MOST_STREAMS, STREAM_WINDOW};
use crate::error::{Error, ErrorKind, Result};
use crate::pipeline::Pipeline;

/// How long streams that were cut short have to deliver their status.
const FAREWELL: Duration = Duration::from_millis(500);
/// How often a quiet connection is asked whether its peer is still there.
const KEEPALIVE: Duration = Duration::from_secs(60);

/// Serves until `shutdown`, and then for at most the grace period.
pub async fn serve(
    pipeline: Pipeline,
    limits: Limits,
    listener: TcpListener,
    shutdown: impl Future<Output = ()>,
) -> Result<()> {
    let shared = Arc::new(Shared::new(pipeline, limits));
    let (health, health_service) = tonic_health::server::health_reporter();
    report(&health, ServingStatus::Serving).await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let summarizer = SummarizerServer::new(Handlers(shared.clone()));
    let (stop_accepting, stopped) = oneshot::channel::<()>();
    let server = Server::builder()
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        // By default, a client that cancels 20 calls at once loses its connection.
        .http2_max_pending_accept_reset_streams(Some(MOST_STREAMS as usize))
        .http2_keepalive_interval(Some(KEEPALIVE))
        .add_service(summarizer.max_decoding_message_size(MAX_MESSAGE_BYTES))
        .add_service(health_service)
        .add_service(reflection().build_v1().map_err(failed)?)
        .add_service(reflection().build_v1alpha().map_err(failed)?)
        .serve_with_incoming_shutdown(
            TcpIncoming::from(listener).with_nodelay(Some(true)),
            async { drop(stopped.await) },
        );

    let watch_device = async {
        let error = shared.pipeline.engine().failure().await;
        tracing::error!("{error}");
        report(&health, ServingStatus::NotServing).await;
        std::future::pending().await
    };
    let wind_down = async {
        tokio::select! {
            () = shutdown => {}
            () = watch_device => {}
        }
        tracing::info!("stopping; documents under way have {:?}", limits.shutdown_grace);
        report(&health, ServingStatus::NotServing).await;
        drop(stop_accepting);
        tokio::time::sleep(limits.shutdown_grace).await;
        shared.cut_all();
        tokio::time::sleep(FAREWELL).await;
    };
    // The server alone would wait for ever on a connection that says nothing.
    tokio::select! {
        result = server => result.map_err(failed),
        () = wind_down => Ok(()),
    }
}

async fn report(health: &HealthReporter, status: ServingStatus) {
    for service in ["", SummarizerServer::<Handlers>::NAME] {
        health.set_service_status(service, status).await;
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Io, cause).within("the server has failed")
}
