//! The transport: HTTP/2 settings, health, reflection, and a shutdown that always ends.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use axum::middleware::from_fn_with_state;
use goalsum_base::{Error, ErrorKind, Result};
use goalsum_core::pipeline::Pipeline;
use tokio::net::TcpListener;
use tokio::sync::SetOnce;
use tonic::service::Routes;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use super::handlers::Handlers;
use super::metrics::{self, Metrics};
use super::proto::DESCRIPTORS;
use super::proto::summarizer_server::{SERVICE_NAME, SummarizerServer};
use super::tenants::Places;
use super::{
    Answering, CONNECTION_WINDOW, Limits, MAX_MESSAGE_BYTES, MOST_STREAMS, STREAM_WINDOW, Tenants,
    Tls, Traces, gate,
};

/// How long streams that were cut short have to deliver their status.
const FAREWELL: Duration = Duration::from_millis(500);
/// The longest that a peer has to answer a ping.
const PING_TIMEOUT: Duration = Duration::from_secs(20);
/// How long the last traces have to reach their collector.
const LAST_EXPORT: Duration = Duration::from_millis(300);
/// The streams that a connection may have beyond those admitted: calls being refused, and ones
/// that have ended unread. Those hold their last replies until the client lets go.
const SPARE_STREAMS: u32 = 256;

/// All that a server needs but its model.
pub struct Setup {
    pub answering: Answering,
    pub listener: TcpListener,
    pub limits: Limits,
    pub tenants: Tenants,
    pub tls: Option<Tls>,
    /// How often a quiet connection is asked whether its peer is still there.
    pub keepalive: Option<Duration>,
    pub metrics: Option<TcpListener>,
    pub traces: Option<Traces>,
}

/// What all calls have in common.
pub struct Shared {
    pub pipeline: Pipeline,
    pub answering: Answering,
    pub limits: Limits,
    pub places: Places,
    pub tenants: Tenants,
    pub metrics: Arc<Metrics>,
    pub traces: Option<Traces>,
    pub calls: AtomicU64,
    /// Set when new calls are refused.
    pub stopping: SetOnce<()>,
    /// Set when those under way must end.
    pub cut: SetOnce<()>,
}

impl Shared {
    fn new(
        pipeline: Pipeline,
        answering: Answering,
        limits: Limits,
        tenants: Tenants,
        traces: Option<Traces>,
    ) -> Self {
        let metrics = Arc::new(Metrics::new(tenants.all().iter().map(|it| it.name.as_str())));
        let batches = metrics.clone();
        pipeline.engine().on_batch(move |batch| batches.batch(batch));
        Self {
            pipeline,
            answering,
            limits,
            places: Places::new(limits.max_streams),
            tenants,
            metrics,
            traces,
            calls: AtomicU64::new(0),
            stopping: SetOnce::new(),
            cut: SetOnce::new(),
        }
    }

    pub fn is_serving(&self) -> bool {
        !self.stopping.initialized() && !self.pipeline.engine().has_failed()
    }
}

/// Serves until `shutdown`, and then for at most the grace period.
pub async fn serve(
    pipeline: Pipeline,
    Setup { answering, listener, limits, tenants, tls, keepalive, metrics, traces }: Setup,
    shutdown: impl Future<Output = ()>,
) -> Result<()> {
    let shared = Arc::new(Shared::new(pipeline, answering, limits, tenants, traces));
    let (health, health_service) = tonic_health::server::health_reporter();
    report(&health, ServingStatus::Serving).await;
    let routes = gated_routes(&shared)?.add_service(health_service);
    let transport = transport(limits, tls, keepalive)?;
    let listener = listener.into_std().map_err(failed)?;
    let incoming = || {
        let listener = listener.try_clone().and_then(TcpListener::from_std).map_err(failed)?;
        Ok(TcpIncoming::from(listener).with_nodelay(Some(true)).with_keepalive(keepalive))
    };

    // At the signal, this asks its clients to go elsewhere, and ends when the last has gone.
    let stopping = async { *shared.stopping.wait().await };
    let drained = transport.clone().add_routes(routes.clone());
    let drained = drained.serve_with_incoming_shutdown(incoming()?, stopping);
    // Meanwhile the port stays open, so that a probe hears NOT_SERVING and not silence.
    let latecomers = async {
        shared.stopping.wait().await;
        transport.clone().add_routes(routes).serve_with_incoming(incoming()?).await.map_err(failed)
    };
    let pages = async {
        let Some(listener) = metrics else { return pending().await };
        axum::serve(listener, metrics::pages(shared.clone())).await.map_err(failed)
    };
    let result = tokio::select! {
        result = drained => result.map_err(failed),
        result = latecomers => result,
        result = pages => result,
        // The transport alone would wait for ever on a connection that says nothing.
        () = wind_down(&shared, &health, shutdown) => Ok(()),
    };
    if let Some(traces) = &shared.traces {
        traces.flush(LAST_EXPORT).await;
    }
    result
}

fn gated_routes(shared: &Arc<Shared>) -> Result<Routes> {
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let summarizer = SummarizerServer::new(Handlers).max_decoding_message_size(MAX_MESSAGE_BYTES);
    let routes = Routes::new(summarizer)
        .add_service(reflection().build_v1().map_err(failed)?)
        .add_service(reflection().build_v1alpha().map_err(failed)?);
    Ok(routes.into_axum_router().route_layer(from_fn_with_state(shared.clone(), gate::pass)).into())
}

fn transport(limits: Limits, tls: Option<Tls>, keepalive: Option<Duration>) -> Result<Server> {
    let server = Server::builder()
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_concurrent_streams(limits.max_streams + SPARE_STREAMS)
        // By default, a client that cancels 20 calls at once loses its connection.
        .http2_max_pending_accept_reset_streams(Some(MOST_STREAMS as usize))
        .http2_keepalive_interval(keepalive)
        .http2_keepalive_timeout(keepalive.map(|interval| interval.min(PING_TIMEOUT)));
    match tls {
        Some(Tls(config)) => server.tls_config(config).map_err(failed),
        None => Ok(server),
    }
}

/// Keeps health true until `shutdown`, and ends when the server must.
async fn wind_down(shared: &Shared, health: &HealthReporter, shutdown: impl Future<Output = ()>) {
    let watch_device = async {
        let error = shared.pipeline.engine().failure().await;
        tracing::error!("{error}");
        report(health, ServingStatus::NotServing).await;
        pending().await
    };
    tokio::select! {
        () = shutdown => {}
        () = watch_device => {}
    }
    report(health, ServingStatus::NotServing).await;
    let _ = shared.stopping.set(());
    tracing::info!("stopping; documents under way have {:?}", shared.limits.shutdown_grace);
    tokio::time::sleep(shared.limits.shutdown_grace).await;
    let _ = shared.cut.set(());
    tokio::time::sleep(FAREWELL).await;
}

async fn report(health: &HealthReporter, status: ServingStatus) {
    for service in ["", SERVICE_NAME] {
        health.set_service_status(service, status).await;
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Io, cause).within("the server has failed")
}
