//! What is counted for Prometheus as it happens. `monitoring` adds the levels, and shows both.

use std::time::Duration;

use goalsum_core::engine::BatchReport;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use tonic::Code;

use super::wire::code_name;

/// Every value is one of ours or a tenant's name, so callers cannot add series.
pub type Labels = Vec<(&'static str, String)>;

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

/// A tenant's series that every window adds to, which a call therefore looks up only once.
pub struct WindowSeries {
    tokens: Counter,
    queue: [Histogram; 2],
    device: Histogram,
}

impl WindowSeries {
    pub fn waited(&self, time: Duration) {
        self.queue.iter().for_each(|series| series.observe(time.as_secs_f64()));
    }

    pub fn scored(&self, tokens: usize, time: Duration) {
        self.tokens.inc_by(tokens as u64);
        self.device.observe(time.as_secs_f64());
    }
}

impl Metrics {
    pub fn new() -> Self {
        // From a GPU's smallest batch to a long report on a busy CPU: 0.125 ms to 9 minutes.
        let seconds = || Histogram::new(exponential_buckets(0.000_125, 2.0, 23));
        Self {
            calls: Family::default(),
            errors: Family::default(),
            tokens: Family::default(),
            call_seconds: Family::new_with_constructor(seconds),
            queue_seconds: Family::new_with_constructor(seconds),
            stage_seconds: Family::new_with_constructor(seconds),
            batch_seconds: seconds(),
            batch_tokens: Histogram::new(exponential_buckets(16.0, 2.0, 14)),
            batch_windows: Histogram::new(exponential_buckets(1.0, 2.0, 11)),
        }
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

    pub fn windows(&self, tenant: &str) -> WindowSeries {
        let stage =
            |name| self.stage_seconds.get_or_create_owned(&labels(tenant, [("stage", name)]));
        WindowSeries {
            tokens: self.tokens.get_or_create_owned(&labels(tenant, [])),
            queue: [self.queue_seconds.get_or_create_owned(&labels(tenant, [])), stage("queue")],
            device: stage("device"),
        }
    }

    pub fn batch(&self, BatchReport { windows, tokens, time }: BatchReport) {
        self.batch_seconds.observe(time.as_secs_f64());
        self.batch_tokens.observe(tokens as f64);
        self.batch_windows.observe(windows as f64);
    }

    pub fn register(&self, to: &mut Registry) {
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

pub fn labels<const N: usize>(tenant: &str, others: [(&'static str, &str); N]) -> Labels {
    let all = [("tenant", tenant)].into_iter().chain(others);
    all.map(|(name, value)| (name, value.to_owned())).collect()
}
