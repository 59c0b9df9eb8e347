//! The metrics port: `/metrics`, and `/healthz` for probes that cannot speak gRPC or TLS.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::IntoResponse;
use axum::routing::get;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use prometheus_client::encoding::{prometheus_text, text};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;
use tokio::net::TcpStream;

use super::metrics::{Labels, labels};
use super::shared::Shared;
use super::sites::Sites;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn routes(shared: Arc<Shared>, sites: Sites) -> Router {
    let keep_sites_out =
        async |State(sites): State<Arc<Sites>>, request: Request, next: Next| match sites
            .check(&request, true)
        {
            Ok(()) => next.run(request).await,
            Err(refusal) => (StatusCode::FORBIDDEN, refusal.message().to_owned()).into_response(),
        };
    Router::new()
        .route("/metrics", get(scrape))
        .route_layer(from_fn_with_state(Arc::new(sites), keep_sites_out))
        .route("/healthz", get(health))
        .with_state(shared)
}

/// Answers one request, within `patience`.
pub async fn serve(routes: Router, socket: TcpStream, patience: Duration) {
    let (socket, service) = (TokioIo::new(socket), TowerToHyperService::new(routes));
    let connection = http1::Builder::new().keep_alive(false).serve_connection(socket, service);
    let _ = tokio::time::timeout(patience, connection).await;
}

pub async fn health(State(shared): State<Arc<Shared>>) -> impl IntoResponse {
    match shared.is_serving() {
        true => (StatusCode::OK, "SERVING\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "NOT_SERVING\n"),
    }
}

async fn scrape(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> impl IntoResponse {
    let mut registry = Registry::default();
    let ours = registry.sub_registry_with_prefix("goalsum");
    shared.telemetry.metrics.register(ours);
    register_levels(&shared, ours);
    if let Some(bytes) = resident_bytes() {
        registry.register("process_resident_memory_bytes", "Memory in use", ConstGauge::new(bytes));
    }
    let accepted = headers.get(ACCEPT).and_then(|header| header.to_str().ok());
    let mut page = String::new();
    let (content_type, written) = match accepted.is_some_and(prefers_open_metrics) {
        true => (OPEN_METRICS, text::encode(&mut page, &registry)),
        false => (prometheus_text::CONTENT_TYPE, prometheus_text::encode(&mut page, &registry)),
    };
    written.expect("a string takes it");
    ([(CONTENT_TYPE, content_type)], page)
}

/// OpenMetrics is only for those who name it, and weigh Prometheus's own text format no higher.
fn prefers_open_metrics(accepted: &str) -> bool {
    let weight = |wanted: &str| {
        let weights = accepted.split(',').filter_map(|choice| {
            let mut parts = choice.split(';').map(str::trim);
            parts.next().filter(|media_type| media_type.eq_ignore_ascii_case(wanted))?;
            Some(parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0))
        });
        weights.fold(0.0, f32::max)
    };
    let open_metrics = weight("application/openmetrics-text");
    open_metrics > 0.0 && open_metrics >= weight("text/plain")
}

fn register_levels(shared: &Shared, to: &mut Registry) {
    let [streams, max_streams]: [Family<Labels, Gauge>; 2] = Default::default();
    for tenant in shared.credentials.borrow().tenants.all() {
        let labels = labels(&tenant.name, []);
        streams.get_or_create(&labels).set(tenant.streams.taken().into());
        max_streams.get_or_create(&labels).set(tenant.streams.limit().into());
        // An autoscaler should read zero from an idle server, not nothing.
        shared.telemetry.metrics.windows(&tenant.name);
    }
    to.register("streams", "A tenant's documents under way", streams);
    to.register("max_streams", "The most that it may have", max_streams);

    let (models, mut queued_windows) = (Family::<Labels, Gauge>::default(), 0);
    for (name, loaded) in shared.models.loaded() {
        let fingerprint = loaded.router.settings().fingerprint.clone();
        models.get_or_create(&vec![("model", name), ("fingerprint", fingerprint)]).set(1);
        queued_windows += loaded.router.queued_windows();
    }
    to.register("loaded_models", "The models that new calls find loaded", models);

    let default = shared.models.default_model();
    let engine = default.router.primary().engine();
    let mut level = |name, help, level: i64| to.register(name, help, ConstGauge::new(level));
    let free_streams = shared.streams.limit() - shared.streams.taken();
    level("free_streams", "Documents that the server has room for", free_streams.into());
    level("open_calls", "Calls under way, or ended and unread", shared.open_calls.taken().into());
    level("queued_windows", "Windows that wait for a batch", queued_windows as i64);
    level("model_bytes", "The weights of listed models", shared.models.used_bytes() as i64);
    level("serving", "Whether health says SERVING", shared.is_serving().into());
    let facts = [
        ("version", env!("CARGO_PKG_VERSION").to_owned()),
        ("fingerprint", default.router.settings().fingerprint.clone()),
        ("device", engine.info().device.clone()),
        ("precision", engine.info().precision.to_string()),
    ];
    to.register("server", "What is running", Info::new(facts));
}

/// On Linux.
fn resident_bytes() -> Option<i64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(size.trim_end_matches("kB").trim().parse::<i64>().ok()? << 10)
}
