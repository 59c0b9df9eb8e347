//! Metrics, logs and traces tell what was done, and never what a document says.

use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{
    TraceService, TraceServiceServer,
};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, Span};
use serde_json::Value;
use tokio::sync::mpsc;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status};

use crate::common::{Outcome, Sandbox, assert_contains, sentences};
use crate::proto::summarize_request::Document;
use crate::proto::{GetModelRequest, ScoreRequest, SummarizeRequest};
use crate::server::{Server, eventually, given, text};

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const PARENT: &str = "b7ad6b7169203331";

#[tokio::test]
async fn metrics_count_what_the_totals_say() {
    let server = Server::start(&Sandbox::new(), "").await;
    assert_eq!(server.metric("goalsum_queue_seconds_count{tenant='default'}").await, 0.0);
    let document = Some(Document::Text(sentences(40, 1).join(" ")));
    let request = SummarizeRequest { document, ..SummarizeRequest::default() };
    let totals = server.client().summarize(request).await.unwrap().into_inner().totals.unwrap();
    let (tokens, windows) = (totals.tokens as f64, totals.windows as f64);
    server.score([given(&["A.".into()]), text("B.")]).await.unwrap_err();
    for (series, value) in [
        ("goalsum_tokens_total{tenant='default'}", tokens),
        ("goalsum_batch_tokens_sum", tokens),
        ("goalsum_batch_windows_sum", windows),
        ("goalsum_queue_seconds_count{tenant='default'}", windows),
        ("goalsum_stage_seconds_count{tenant='default',stage='device'}", windows),
        ("goalsum_call_seconds_count{tenant='default',method='Summarize'}", 1.0),
        ("goalsum_calls_total{tenant='default',method='Summarize',code='OK'}", 1.0),
        ("goalsum_errors_total{tenant='default',code='INVALID_ARGUMENT'}", 1.0),
        ("goalsum_queued_windows", 0.0),
        ("goalsum_serving", 1.0),
    ] {
        assert_eq!(server.metric(series).await, value, "{series}");
    }
}

#[tokio::test]
async fn json_logs_name_the_call_and_hold_neither_text_nor_keys() {
    let (sandbox, variables) = (Sandbox::new(), [("GOALSUM_LOG_FORMAT", "json")]);
    let flags = "--keys acme:hunter2 --log trace,h2=info";
    let mut server = Server::start_with(&sandbox, flags, &variables).await;
    let parent = format!("00-{TRACE}-{PARENT}-01");
    let headers = [("authorization", "Bearer hunter2"), ("traceparent", &parent)];
    let secret = || text("The merger with Zanzibar is secret.");
    for request in [secret(), ScoreRequest { sentences: vec!["Zanzibar".into()], ..secret() }] {
        let stream = server.open_with(&headers).await.unwrap();
        stream.send(request);
        drop(stream.finish().await);
    }
    let log = server.greeting.clone() + &server.logs("INVALID_ARGUMENT").await;
    assert!(!log.to_lowercase().contains("zanzibar") && !log.contains("hunter2"), "{log}");
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let (call, last) = (&lines.last().unwrap()["span"], lines.last().unwrap());
    assert_eq!([&call["method"], &call["tenant"], &call["trace_id"]], ["Score", "acme", TRACE]);
    assert_eq!(last["cause"], "a message has either sentences or text, not both");

    let failure = sandbox.goalsum("info --model absent").envs(variables).output().unwrap();
    let line: Value = serde_json::from_slice(&failure.stderr).unwrap();
    assert_contains(line["message"].as_str().unwrap(), "absent");
}

#[tokio::test]
async fn metrics_are_in_the_format_that_the_scraper_asks_for() {
    let server = Server::start(&Sandbox::new(), "").await;
    for (accept, is_open_metrics) in [
        ("*/*", false),
        ("text/plain;version=0.0.4", false),
        ("application/openmetrics-text;q=0.2, text/plain", false),
        ("application/openmetrics-text;version=1.0.0;q=0.5,text/plain;q=0.4,*/*;q=0.1", true),
    ] {
        let (_, content_type, page) = server.page_as("metrics", accept).await;
        assert_eq!(content_type.starts_with("application/openmetrics-text"), is_open_metrics);
        assert_eq!([page.contains(" info\n"), page.ends_with("# EOF\n")], [is_open_metrics; 2]);
        assert_contains(&page, "\ngoalsum_server_info{version=");
    }
}

/// Passes on each span, with its service's name.
struct Collector(mpsc::UnboundedSender<(Span, String)>);

impl Collector {
    fn start() -> (String, mpsc::UnboundedReceiver<(Span, String)>) {
        let (keep, exported) = mpsc::unbounded_channel();
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
        let url = format!("http://{}", incoming.local_addr().unwrap());
        let collector = TraceServiceServer::new(Self(keep));
        tokio::spawn(tonic::transport::Server::builder().serve_with_incoming(collector, incoming));
        (url, exported)
    }
}

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        for ResourceSpans { resource, scope_spans, .. } in request.into_inner().resource_spans {
            let mut attributes = resource.unwrap().attributes.into_iter();
            let service = format!("{:?}", attributes.find(|it| it.key == "service.name"));
            for span in scope_spans.into_iter().flat_map(|scope| scope.spans) {
                drop(self.0.send((span, service.clone())));
            }
        }
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}

#[tokio::test]
async fn a_trace_continues_the_callers() {
    let (url, mut exported) = Collector::start();
    let (sandbox, flags) = (Sandbox::new(), format!("--otlp-endpoint {url}"));
    let server = Server::start_with(&sandbox, &flags, &[("OTEL_BSP_SCHEDULE_DELAY", "10")]).await;

    // The first caller does not sample, so nothing of its call may come.
    for parent in [format!("00-{}-{PARENT}-00", "1".repeat(32)), format!("00-{TRACE}-{PARENT}-01")]
    {
        let stream = server.open_with(&[("traceparent", &parent)]).await.unwrap();
        stream.send(given(&sentences(100, 1)));
        stream.finish().await.unwrap();
    }
    let mut stages = Vec::new();
    let call = loop {
        match eventually(exported.recv()).await.unwrap().0 {
            span if span.name == "goalsum.v1.Summarizer/Score" => break span,
            span => stages.push(span),
        }
    };
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    assert_eq!([hex(&call.trace_id), hex(&call.parent_span_id)], [TRACE, PARENT]);
    assert!(
        stages.iter().all(|it| it.trace_id == call.trace_id && it.parent_span_id == call.span_id)
    );
    let count = |name: &str| stages.iter().filter(|span| span.name == name).count();
    assert!(count("tokenize") > 0 && count("send") > 0);
    assert_eq!([count("queue"), count("device")], [8, 8]);
    assert!(call.attributes.iter().any(|attribute| attribute.key == "goalsum.queue.seconds"));

    let log =
        sandbox.goalsum("serve --listen 127.0.0.1:0 --otlp-endpoint ftp://127.0.0.1").fails(2);
    assert_contains(&log, "http://HOST:PORT");
}

#[tokio::test]
async fn the_standard_variables_name_the_collector_and_the_service_or_turn_traces_off() {
    let (sandbox, (url, mut exported)) = (Sandbox::new(), Collector::start());
    let call_with = async |variables: &[(&str, &str)]| {
        let always = [("OTEL_EXPORTER_OTLP_ENDPOINT", &*url), ("OTEL_BSP_SCHEDULE_DELAY", "10")];
        let variables = [&always, variables].concat();
        let mut server = Server::start_with(&sandbox, "--log debug", &variables).await;
        server.client().get_model(GetModelRequest::default()).await.unwrap();
        (server.logs("ended").await.contains("trace_id"), server)
    };
    let attribute = ("OTEL_RESOURCE_ATTRIBUTES", "service.name=scoring");
    for (variables, service) in [
        (&[("OTEL_SERVICE_NAME", "")][..], "goalsum"),
        (&[attribute], "scoring"),
        (&[attribute, ("OTEL_SERVICE_NAME", "reports")], "reports"),
    ] {
        let (is_traced, _server) = call_with(variables).await;
        assert!(is_traced);
        assert_contains(&eventually(exported.recv()).await.unwrap().1, &format!("{service:?}"));
    }
    for off in [
        ("OTEL_SDK_DISABLED", "TRUE"),
        ("OTEL_TRACES_EXPORTER", "none"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf"),
    ] {
        assert!(!call_with(&[off]).await.0, "{off:?}");
    }
}
