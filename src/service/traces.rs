//! OpenTelemetry traces: a span for each call, under the caller's, with its stages under it.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use axum::http::HeaderMap;
use goalsum_base::{Error, Result};
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{Span, SpanKind, TraceContextExt, TraceId, Tracer, TracerProvider};
use opentelemetry::{Context, KeyValue};
use opentelemetry_otlp::{SpanExporter, WithTonicConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
use tonic::{Code, Status};

use super::Access;
use super::proto::summarizer_server::SERVICE_NAME;

/// A long document passes each stage thousands of times. Past these, only the sums are kept.
const SPANS_PER_STAGE: i64 = 8;
const EXPORT_TIMEOUT: Duration = Duration::from_secs(10);

/// Sends spans in batches from a thread of its own, and drops them if the collector falls behind.
pub struct Traces {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

impl Traces {
    /// Sampling, headers and the resource follow the standard `OTEL_*` variables.
    pub fn export_to(url: &str) -> Result<Self> {
        let endpoint = Access::default().endpoint(url).map_err(|error| error.within(url))?;
        let channel = endpoint.timeout(EXPORT_TIMEOUT).connect_lazy();
        let exporter = SpanExporter::builder().with_tonic().with_channel(channel).build();
        let exporter = exporter.map_err(|cause| Error::usage(cause).within(url))?;
        let name = std::env::var("OTEL_SERVICE_NAME").unwrap_or_else(|_| "goalsum".into());
        let provider = SdkTracerProvider::builder()
            .with_resource(Resource::builder().with_service_name(name).build())
            .with_batch_exporter(exporter)
            .build();
        Ok(Self { tracer: provider.tracer("goalsum"), provider })
    }

    pub(super) fn begin(&self, parent: &Context, method: &'static str, tenant: &str) -> Trace {
        let span = (self.tracer.span_builder(format!("{SERVICE_NAME}/{method}")))
            .with_kind(SpanKind::Server)
            .with_attributes([
                KeyValue::new("rpc.system", "grpc"),
                KeyValue::new("rpc.service", SERVICE_NAME),
                KeyValue::new("rpc.method", method),
                KeyValue::new("goalsum.tenant", tenant.to_owned()),
            ])
            .start_with_context(&self.tracer, parent);
        let (tracer, context) = (self.tracer.clone(), parent.with_span(span));
        Trace { tracer, context, stages: Mutex::default() }
    }

    /// Sends what is left, for at most `patience`.
    pub(super) async fn flush(&self, patience: Duration) {
        let provider = self.provider.clone();
        let flushed = tokio::task::spawn_blocking(move || provider.shutdown_with_timeout(patience));
        if let Ok(Err(cause)) = flushed.await {
            tracing::warn!("the last traces were not sent: {cause}");
        }
    }
}

/// The caller's span, from its W3C headers.
pub fn parent(headers: &HeaderMap) -> Context {
    let read = |name: &str| Some((name.to_owned(), headers.get(name)?.to_str().ok()?.to_owned()));
    let headers: HashMap<_, _> =
        ["traceparent", "tracestate"].into_iter().filter_map(read).collect();
    TraceContextPropagator::new().extract_with_context(&Context::new(), &headers)
}

pub fn id(context: &Context) -> Option<TraceId> {
    Some(context.span().span_context().trace_id()).filter(|id| *id != TraceId::INVALID)
}

/// One call's span.
pub struct Trace {
    tracer: SdkTracer,
    context: Context,
    /// How often each stage was passed, and its time in all.
    stages: Mutex<BTreeMap<&'static str, (i64, Duration)>>,
}

impl Trace {
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// A stage has just ended.
    pub fn stage(&self, stage: &'static str, time: Duration) {
        let mut stages = self.stages.lock().unwrap_or_else(PoisonError::into_inner);
        let (count, sum) = stages.entry(stage).or_default();
        *count += 1;
        *sum += time;
        if *count <= SPANS_PER_STAGE {
            let span = self.tracer.span_builder(stage).with_start_time(SystemTime::now() - time);
            span.start_with_context(&self.tracer, &self.context).end();
        }
    }

    pub fn end(&self, failure: Option<&Status>) {
        let span = self.context.span();
        for (stage, (count, sum)) in &*self.stages.lock().unwrap_or_else(PoisonError::into_inner) {
            span.set_attribute(KeyValue::new(format!("goalsum.{stage}.count"), *count));
            span.set_attribute(KeyValue::new(
                format!("goalsum.{stage}.seconds"),
                sum.as_secs_f64(),
            ));
        }
        let code = failure.map_or(Code::Ok, Status::code);
        span.set_attribute(KeyValue::new("rpc.grpc.status_code", code as i64));
        if let Some(failure) = failure {
            span.set_status(opentelemetry::trace::Status::error(failure.message().to_owned()));
        }
        span.end();
    }
}
