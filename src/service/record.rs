//! What a call leaves behind in logs, metrics and traces. None of it holds a document's text.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use axum::extract::Request;
use goalsum_core::engine::{Observer, Step};
use tonic::{Code, Status};
use tracing::Span;
use tracing::field::display;

use super::metrics::Metrics;
use super::server::Shared;
use super::traces::{self, Trace};
use super::wire::code_name;

pub struct Record {
    method: &'static str,
    /// Empty for a caller without a known key.
    tenant: String,
    began: Instant,
    has_ended: AtomicBool,
    span: Span,
    metrics: Arc<Metrics>,
    trace: Option<Trace>,
}

impl Record {
    pub fn begin(shared: &Shared, request: &Request, method: &'static str, tenant: &str) -> Self {
        let parent = traces::parent(request.headers());
        let trace = shared.traces.as_ref().map(|traces| traces.begin(&parent, method, tenant));
        let trace_id = traces::id(trace.as_ref().map_or(&parent, Trace::context)).map(display);
        let head = tonic::Request::from_parts(Default::default(), request.extensions().clone(), ());
        let peer = head.remote_addr().map(display);
        let id = shared.calls.fetch_add(1, Ordering::Relaxed);
        Self {
            method,
            tenant: tenant.into(),
            began: Instant::now(),
            has_ended: AtomicBool::new(false),
            span: tracing::info_span!("call", method, id, peer, tenant, trace_id),
            metrics: shared.metrics.clone(),
            trace,
        }
    }

    pub fn span(&self) -> &Span {
        &self.span
    }

    /// A stage of the call's work has just ended.
    pub fn stage(&self, stage: &'static str, began: Instant) {
        let time = began.elapsed();
        self.metrics.stage(&self.tenant, stage, time);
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
        match step {
            Step::Tokenize => self.stage("tokenize", began),
            Step::Queue => {
                self.metrics.waited(&self.tenant, began.elapsed());
                self.stage("queue", began);
            }
            Step::Device { tokens } => {
                self.metrics.scored(&self.tenant, tokens);
                self.stage("device", began);
            }
        }
    }
}
