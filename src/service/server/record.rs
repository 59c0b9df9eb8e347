//! What a call leaves behind in logs, metrics and traces. None of it holds a document's text.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use axum::http::HeaderMap;
use goalsum_core::engine::{Observer, Step};
use tonic::{Code, Status};
use tracing::Span;
use tracing::field::display;

use super::metrics::{Metrics, WindowSeries};
use super::traces::{self, Trace, Traces};
use super::wire::code_name;

/// Where the records of all calls go.
pub struct Telemetry {
    pub metrics: Arc<Metrics>,
    pub traces: Option<Traces>,
    calls: AtomicU64,
}

impl Telemetry {
    pub fn new(traces: Option<Traces>) -> Self {
        Self { metrics: Arc::new(Metrics::new()), traces, calls: AtomicU64::new(0) }
    }

    pub fn begin(
        &self,
        method: &'static str,
        tenant: &str,
        peer: SocketAddr,
        headers: &HeaderMap,
    ) -> Record {
        let parent = traces::parent(headers);
        let trace = self.traces.as_ref().map(|traces| traces.begin(&parent, method, tenant));
        let trace_id = traces::id(trace.as_ref().map_or(&parent, Trace::context)).map(display);
        let id = self.calls.fetch_add(1, Ordering::Relaxed);
        Record {
            method,
            tenant: tenant.into(),
            began: Instant::now(),
            has_ended: AtomicBool::new(false),
            span: tracing::info_span!("call", method, id, %peer, tenant, trace_id),
            metrics: self.metrics.clone(),
            windows: OnceLock::new(),
            trace,
        }
    }
}

pub struct Record {
    method: &'static str,
    /// Empty for a caller without a known key.
    tenant: String,
    began: Instant,
    has_ended: AtomicBool,
    span: Span,
    metrics: Arc<Metrics>,
    windows: OnceLock<WindowSeries>,
    trace: Option<Trace>,
}

impl Record {
    pub fn span(&self) -> &Span {
        &self.span
    }

    /// A stage of the call's work has just ended.
    pub fn stage(&self, stage: &'static str, began: Instant) {
        let time = began.elapsed();
        self.metrics.stage(&self.tenant, stage, time);
        self.trace_stage(stage, time);
    }

    fn trace_stage(&self, stage: &'static str, time: Duration) {
        if let Some(trace) = &self.trace {
            trace.stage(stage, time);
        }
    }

    /// The first end counts.
    pub fn end(&self, failure: Option<&Status>) {
        if self.has_ended.swap(true, Ordering::Relaxed) {
            return;
        }
        let (outcome, time) = (failure.map_or(Code::Ok, Status::code), self.began.elapsed());
        self.metrics.call(&self.tenant, self.method, outcome, time);
        if let Some(trace) = &self.trace {
            trace.end(failure);
        }
        let (code, seconds) = (code_name(outcome), time.as_secs_f64());
        let cause = failure.map(Status::message);
        match outcome {
            // Under overload these come in floods, which the metrics count.
            Code::Ok | Code::Cancelled | Code::ResourceExhausted => {
                tracing::debug!(parent: &self.span, code, cause, seconds, "ended");
            }
            _ => tracing::info!(parent: &self.span, code, cause, seconds, "failed"),
        }
    }
}

impl Observer for Record {
    fn ended(&self, step: Step, began: Instant) {
        let windows = || self.windows.get_or_init(|| self.metrics.windows(&self.tenant));
        let time = began.elapsed();
        match step {
            Step::Tokenize => self.stage("tokenize", began),
            Step::Queue => {
                windows().waited(time);
                self.trace_stage("queue", time);
            }
            Step::Device { tokens } => {
                windows().scored(tokens, time);
                self.trace_stage("device", time);
            }
        }
    }
}
