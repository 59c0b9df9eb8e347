//! OpenTelemetry traces: a span for each call, under the caller's, with its stages under it.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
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
use opentelemetry_sdk::resource::{ResourceDetector, SdkProvidedResourceDetector};
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};
use tonic::{Code, Status};

use super::proto::summarizer_server::SERVICE_NAME;
use crate::service::client::Access;

/// A long document passes each stage thousands of times. Past these, only the sums are kept.
const SPANS_PER_STAGE: i64 = 8;
const EXPORT_TIMEOUT: Duration = Duration::from_secs(10);

/// Sends spans in batches from a thread of its own, and drops them if the collector falls behind.
pub struct Traces {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

impl Traces {
    /// Exports to `url`, or else to the collector that the standard `OTEL_*` variables name, unless
    /// those turn tracing off. They may be meant for other programs, so they never stop a server.
    pub fn start(url: Option<&str>) -> Result<Option<Self>> {
        let is =
            |name, value: &str| variable(name).is_some_and(|it| it.eq_ignore_ascii_case(value));
        if is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none") {
            return Ok(None);
        }
        if let Some(url) = url {
            return Self::export_to(url).map(Some);
        }
        let Some(url) = exporter_variable("ENDPOINT") else { return Ok(None) };
        let is_insecure =
            exporter_variable("INSECURE").is_some_and(|it| it.eq_ignore_ascii_case("true"));
        let traces = match exporter_variable("PROTOCOL") {
            Some(protocol) if !protocol.eq_ignore_ascii_case("grpc") => {
                Err(Error::usage(format_args!("the OTLP protocol is {protocol}, and not grpc")))
            }
            _ if url.contains("://") => Self::export_to(&url),
            _ if is_insecure => Self::export_to(&format!("http://{url}")),
            _ => Self::export_to(&format!("https://{url}")),
        };
        Ok(traces.inspect_err(|error| tracing::warn!("no traces are sent: {error}")).ok())
    }

    fn export_to(url: &str) -> Result<Self> {
        let file = |name| exporter_variable(name).filter(|_| !url.starts_with("http://"));
        let [ca, chain, key] = ["CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"]
            .map(|it| file(it).map(PathBuf::from));
        let access = Access::new(None, ca.as_deref(), chain.as_deref().zip(key.as_deref()))?;
        let endpoint = access.endpoint(url).map_err(|error| error.within(url))?;
        let timeout = exporter_variable("TIMEOUT").and_then(|millis| millis.parse().ok());
        let channel =
            endpoint.timeout(timeout.map_or(EXPORT_TIMEOUT, Duration::from_millis)).connect_lazy();
        let exporter = SpanExporter::builder().with_tonic().with_channel(channel).build();
        let exporter = exporter.map_err(|cause| Error::usage(cause).within(url))?;
        let name = SdkProvidedResourceDetector.detect().get(&"service.name".into());
        let name = name.filter(|name| !name.as_str().starts_with("unknown_service"));
        let name = name.unwrap_or_else(|| "goalsum".into());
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

/// An empty variable is one that is not set.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The setting for traces, or else that for all signals.
fn exporter_variable(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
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
