//! Prometheus metrics, and the plain HTTP port that shows them.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use goalsum_core::engine::BatchReport;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;
use tonic::Code;

use super::server::Shared;
use super::wire::code_name;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Every value is one of ours or a tenant's name, so callers cannot add series.
type Labels = Vec<(&'static str, String)>;

/// What is counted as it happens. Levels are read when they are asked for.
pub struct Metrics {
    calls: Family<Labels, Counter>,
    errors: Family<Labels, Counter>,
    tokens: Family<Labels, Counter>,
    call_seconds: Family<Labels, Histogram>,
    queue_seconds: Family<Labels, Histogram>,
    stage_seconds: Family<Labels, Histogram>,
    batch_seconds: Histogram,
    batch_tokens: Histogram,
    batch_windows: Histogram,
}

impl Metrics {
    pub fn new<'a>(tenants: impl Iterator<Item = &'a str>) -> Self {
        // From a GPU's smallest batch to a long report on a busy CPU: 0.125 ms to 9 minutes.
        let seconds = || Histogram::new(exponential_buckets(0.000_125, 2.0, 23));
        let metrics = Self {
            calls: Family::default(),
            errors: Family::default(),
            tokens: Family::default(),
            call_seconds: Family::new_with_constructor(seconds),
            queue_seconds: Family::new_with_constructor(seconds),
            stage_seconds: Family::new_with_constructor(seconds),
            batch_seconds: seconds(),
            batch_tokens: Histogram::new(exponential_buckets(16.0, 2.0, 14)),
            batch_windows: Histogram::new(exponential_buckets(1.0, 2.0, 11)),
        };
        // An autoscaler should read zero from an idle server, not nothing.
        for tenant in tenants {
            drop(metrics.tokens.get_or_create(&labels(tenant, [])));
            drop(metrics.queue_seconds.get_or_create(&labels(tenant, [])));
        }
        metrics
    }

    pub fn call(&self, tenant: &str, method: &str, outcome: Code, time: Duration) {
        let (method, code) = (("method", method), ("code", code_name(outcome)));
        self.calls.get_or_create(&labels(tenant, [method, code])).inc();
        match outcome {
            // Refusals take no time, and would flatter a server that is overloaded.
            Code::Ok => (self.call_seconds.get_or_create(&labels(tenant, [method])))
                .observe(time.as_secs_f64()),
            _ => drop(self.errors.get_or_create(&labels(tenant, [code])).inc()),
        }
    }

    pub fn stage(&self, tenant: &str, stage: &str, time: Duration) {
        let labels = labels(tenant, [("stage", stage)]);
        self.stage_seconds.get_or_create(&labels).observe(time.as_secs_f64());
    }

    pub fn waited(&self, tenant: &str, time: Duration) {
        self.queue_seconds.get_or_create(&labels(tenant, [])).observe(time.as_secs_f64());
    }

    pub fn scored(&self, tenant: &str, tokens: usize) {
        self.tokens.get_or_create(&labels(tenant, [])).inc_by(tokens as u64);
    }

    pub fn batch(&self, BatchReport { windows, tokens, time }: BatchReport) {
        self.batch_seconds.observe(time.as_secs_f64());
        self.batch_tokens.observe(tokens as f64);
        self.batch_windows.observe(windows as f64);
    }

    fn register(&self, to: &mut Registry) {
        to.register("calls", "Calls that have ended", self.calls.clone());
        to.register("errors", "Calls that have not ended in OK", self.errors.clone());
        to.register("tokens", "Tokens encoded", self.tokens.clone());
        to.register(
            "call_seconds",
            "The time of calls that ended in OK",
            self.call_seconds.clone(),
        );
        to.register("queue_seconds", "A window's wait for a batch", self.queue_seconds.clone());
        to.register("stage_seconds", "The time of a step of a call", self.stage_seconds.clone());
        to.register("batch_seconds", "A batch's time on the device", self.batch_seconds.clone());
        to.register("batch_tokens", "The tokens in a batch", self.batch_tokens.clone());
        to.register("batch_windows", "The windows in a batch", self.batch_windows.clone());
    }
}

fn labels<const N: usize>(tenant: &str, others: [(&'static str, &str); N]) -> Labels {
    let all = [("tenant", tenant)].into_iter().chain(others);
    all.map(|(name, value)| (name, value.to_owned())).collect()
}

/// `/healthz` is for probes that cannot speak gRPC, or not through TLS.
pub fn pages(shared: Arc<Shared>) -> Router {
    Router::new().route("/metrics", get(scrape)).route("/healthz", get(health)).with_state(shared)
}

async fn health(State(shared): State<Arc<Shared>>) -> impl IntoResponse {
    match shared.is_serving() {
        true => (StatusCode::OK, "SERVING\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "NOT_SERVING\n"),
    }
}

async fn scrape(State(shared): State<Arc<Shared>>) -> impl IntoResponse {
    let mut registry = Registry::default();
    let ours = registry.sub_registry_with_prefix("goalsum");
    shared.metrics.register(ours);
    register_levels(&shared, ours);
    if let Some(bytes) = resident_bytes() {
        registry.register("process_resident_memory_bytes", "Memory in use", ConstGauge::new(bytes));
    }
    let mut page = String::new();
    prometheus_client::encoding::text::encode(&mut page, &registry).expect("a string takes it");
    ([(CONTENT_TYPE, OPEN_METRICS)], page)
}

fn register_levels(shared: &Shared, to: &mut Registry) {
    let [streams, max_streams]: [Family<Labels, Gauge>; 2] = Default::default();
    for tenant in shared.tenants.all() {
        let (labels, limit) = (labels(&tenant.name, []), tenant.places.limit());
        streams.get_or_create(&labels).set((limit - tenant.places.free()).into());
        max_streams.get_or_create(&labels).set(limit.into());
    }
    to.register("streams", "A tenant's documents under way", streams);
    to.register("max_streams", "The most that it may have", max_streams);

    let engine = shared.pipeline.engine();
    let mut level = |name, help, level: i64| to.register(name, help, ConstGauge::new(level));
    level("free_streams", "Documents that the server has room for", shared.places.free().into());
    level("queued_windows", "Windows that wait for a batch", engine.queued_windows() as i64);
    level("serving", "Whether health says SERVING", shared.is_serving().into());
    let facts = [
        ("version", env!("CARGO_PKG_VERSION").to_owned()),
        ("fingerprint", shared.pipeline.settings().fingerprint.clone()),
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
