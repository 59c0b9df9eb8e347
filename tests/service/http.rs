//! The HTTP door gives what the gRPC door gives, under the same keys, limits and shutdown.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use crate::common::booklet::{booklet, pages};
use crate::common::{Sandbox, assert_contains, sentences};
use crate::proto::summarize_request::Document;
use crate::proto::{
    AnswerRequest, AnswerResponse, GetModelRequest, GetModelResponse, Options, ScoreResponse,
    SummarizeRequest, SummarizeResponse,
};
use crate::reply::{JSON, TEXT};
use crate::server::{Server, given, joined, text};

/// A `/v1/score` request whose body is sent a chunk at a time.
struct Live(BufReader<TcpStream>);

impl Live {
    fn open(server: &Server, first: &str) -> Self {
        let mut socket = TcpStream::connect(&server.address).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        let head =
            "POST /v1/score HTTP/1.1\r\nhost: localhost\r\ntransfer-encoding: chunked\r\n\r\n";
        socket.write_all(head.as_bytes()).unwrap();
        let mut live = Self(BufReader::new(socket));
        live.send(first);
        live
    }

    /// An empty chunk ends the body.
    fn send(&mut self, chunk: &str) {
        write!(self.0.get_mut(), "{:x}\r\n{chunk}\r\n", chunk.len()).unwrap();
    }

    fn reads(&mut self, words: &str) {
        assert!(self.0.by_ref().lines().any(|line| line.unwrap().contains(words)), "no {words}");
    }
}

#[tokio::test]
async fn scores_are_those_of_grpc_in_every_form_of_body() {
    let (server, document) = (Server::start(&Sandbox::new(), "").await, sentences(90, 1));
    let whole = document.join(" ") + " Côte 🌍.";
    let score = |headers: &[_], body: &[u8]| {
        joined(server.http("POST /v1/score", headers, body).lines::<ScoreResponse>())
    };
    let due = server.score([text(&whole)]).await.unwrap();
    let utf16 =
        format!("\u{feff}{whole}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let json = json!({"text": whole}).to_string();
    let as_curl_has_it = ("content-type", "application/x-www-form-urlencoded");
    assert_eq!(score(&[TEXT], whole.as_bytes()), due);
    assert_eq!(score(&[], &utf16), due);
    assert_eq!(score(&[JSON], format!("\u{feff}{json}").as_bytes()), due);
    assert_eq!(score(&[as_curl_has_it], json.as_bytes()), due);

    let line = |piece| format!("{}\r\n\n", json!({"sentences": piece}));
    let lines: String = document.chunks(7).map(line).collect();
    let due = server.score([given(&document)]).await.unwrap();
    assert_eq!(score(&[("content-type", "application/x-ndjson")], lines.as_bytes()), due);
    assert_eq!(score(&[TEXT], b""), []);
}

#[tokio::test]
async fn summaries_and_the_model_are_those_of_grpc() {
    let (server, pdf) = (Server::start(&Sandbox::new(), "").await, booklet(&pages(), 0));
    let model = server.client().get_model(GetModelRequest::default()).await.unwrap().into_inner();
    assert_eq!(server.http("GET /v1/model", &[], "").json::<GetModelResponse>(), model);

    let options = Options {
        goals: vec![6, 7],
        thresholds: [(6, 0.1)].into(),
        top: Some(2),
        ..Options::default()
    };
    let grpc = async |document| {
        let request = SummarizeRequest {
            document: Some(document),
            options: Some(options.clone()),
            file_name: String::new(),
        };
        server.client().summarize(request).await.unwrap().into_inner().summaries
    };
    let due = grpc(Document::File(pdf.clone())).await;
    assert!(due[0].passages[0].page > 0);
    let head = "--cut\r\ncontent-disposition: form-data; name=\"file\"; filename=\"a.pdf\"\r\n\r\n";
    let form = [head.as_bytes(), &pdf, b"\r\n--cut--\r\n"].concat();
    for (content_type, body) in
        [("application/pdf", pdf), ("multipart/form-data; boundary=cut", form)]
    {
        let route = "POST /v1/summarize?goals=6,7&thresholds=6:0.1&top=2";
        let reply = server.http(route, &[("content-type", content_type)], body);
        assert_eq!(reply.json::<SummarizeResponse>().summaries, due);
    }
    let whole = sentences(30, 1).join(" ");
    let reply = server.post("/v1/summarize", json!({"text": whole, "options": options}));
    assert_eq!(reply.json::<SummarizeResponse>().summaries, grpc(Document::Text(whole)).await);
}

#[tokio::test]
async fn answers_are_those_of_grpc() {
    let sandbox = Sandbox::with_grounded_bart(true);
    let server = Server::start(&sandbox, &crate::answers::MODELS.replace("bart", "tuned")).await;
    let request = AnswerRequest { transcript: sandbox.read("meeting.json"), ..Default::default() };
    let mut got: Vec<AnswerResponse> = server.post("/v1/answer", json!(request)).lines();
    let mut due = crate::answers::answers(&server, request).await.unwrap();
    [&mut got, &mut due].into_iter().for_each(|all| all.sort_by_key(|it| it.index));
    assert_eq!(got, due);
    assert_eq!((got[1].answered, got[1].evidence[0].turn, got[5].answered), (true, 3, false));
}

#[tokio::test]
async fn a_client_that_reads_only_after_sending_far_more_than_buffers_hold_is_served() {
    let server = Server::start(&Sandbox::new(), "").await;
    // The replies are 12 MB, and wait behind 16 MB of blank lines.
    let (texts, blank) = (json!({"sentences": vec![""; 50_000]}), " ".repeat(1 << 20) + "\n");
    let body = format!("{texts}\n{}", blank.repeat(16));
    let reply = server.http("POST /v1/score", &[("content-type", "application/jsonl")], body);
    assert_contains(reply.text().lines().last().unwrap(), r#""totals":{"sentences":50000,"#);
}

#[tokio::test]
async fn a_wrong_request_gets_its_status_and_cause_and_is_never_quoted() {
    let mut server = Server::start(&Sandbox::new(), "--max-upload 1000").await;
    let large = "a".repeat(5 << 20);
    for (route, header, body, status, cause) in [
        ("POST /v1/classify", JSON, r#"{"texts": "secret"}"#, 400, "texts: invalid type"),
        ("POST /v1/classify", JSON, r#"{"text": []}"#, 400, "unknown field `text`"),
        ("POST /v1/classify", JSON, r#"["secret"]"#, 400, "a JSON object is expected"),
        ("POST /v1/classify", JSON, "{} {}", 400, "trailing"),
        ("POST /v1/classify", JSON, &large, 413, "max_message_bytes"),
        ("POST /v1/classify", ("content-encoding", "br"), "{}", 400, "Content-Encoding"),
        ("POST /v1/classify?goal=6", JSON, "{}", 400, "there are goals, "),
        ("POST /v1/classify?model=x", JSON, "{}", 404, "there are default"),
        ("POST /v1/score?goals=18", TEXT, "", 400, "no goal 18"),
        ("POST /v1/score?thresholds=6:nan", TEXT, "", 400, "not from 0 to 1"),
        ("POST /v1/summarize", JSON, "{}", 400, "missing field `text`"),
        ("POST /v1/summarize", TEXT, &large, 413, "max_upload_bytes"),
        ("POST /v1/summarize", TEXT, "%PDF-1.4 secret", 400, "PDF"),
        ("POST /v1/summarize", ("content-type", "multipart/form-data"), "", 400, "boundary"),
        ("GET /v1/classify", JSON, "", 405, "another method"),
        ("GET /v2", JSON, "", 404, "/openapi.json"),
    ] {
        server.http(route, &[header], body).assert_refused(status, cause);
    }
    let log = server.logs("boundary").await;
    assert!(log.contains("invalid type") && !log.contains("secret"), "{log}");
}

#[tokio::test]
async fn keys_limits_and_metrics_are_shared_with_grpc() {
    let server = Server::start(&Sandbox::new(), "--keys a:one:1,b:two").await;
    let [one, two] = ["Bearer one", "Bearer two"].map(|key| [("authorization", key)]);
    let posts =
        ["v1/score", "v1/summarize", "v1/classify", "v1/answer", "page/read", "page/render"];
    for route in
        posts.map(|path| format!("POST /{path}")).into_iter().chain(["GET /v1/model".into()])
    {
        let reply = server.http(&route, &[], "{}");
        reply.assert_refused(401, "send a key");
        assert_eq!(reply.headers["www-authenticate"], "Bearer");
    }
    let _held = server.open_with(&one).await.unwrap();
    let refused = server.http("POST /v1/classify", &one, "{}");
    refused.assert_refused(429, "max_tenant_streams");
    assert_eq!(refused.headers["retry-after"], "1");
    server.http("POST /v1/classify", &two, r#"{"texts": ["We built wells."]}"#).text();
    for (series, value) in [
        ("goalsum_calls_total{tenant='b',method='Classify',code='OK'}", 1.0),
        ("goalsum_tokens_total{tenant='b'}", 6.0),
        ("goalsum_errors_total{tenant='a',code='RESOURCE_EXHAUSTED'}", 1.0),
        ("goalsum_errors_total{tenant='',code='UNAUTHENTICATED'}", 7.0),
    ] {
        assert_eq!(server.metric(series).await, value, "{series}");
    }
}

#[tokio::test]
async fn scores_come_while_the_body_is_open_and_a_client_that_leaves_frees_its_permit() {
    let server = Server::start(&Sandbox::new(), "--max-streams 1").await;
    let mut live = Live::open(&server, &sentences(150, 1).join(" "));
    live.reads(r#"{"sentences":[{"index":0,"#);
    drop(live);
    server.metric_reaches("goalsum_errors_total{tenant='default',code='CANCELLED'}", 1.0).await;
    server.metric_reaches("goalsum_free_streams", 1.0).await;

    let server = Server::start(&Sandbox::new(), "--idle-timeout 1").await;
    Live::open(&server, "We").reads("408 Request Timeout");
}

#[cfg(unix)]
#[tokio::test]
async fn a_stream_may_end_after_the_signal_and_one_that_is_cut_says_so() {
    let document = sentences(150, 1).join(" ");
    let mut server = Server::start(&Sandbox::new(), "--shutdown-grace 1000").await;
    let mut live = Live::open(&server, &document);
    live.reads("sentences");
    server.signal("TERM");
    server.logs("stopping").await;
    server.post("/v1/classify", json!({})).assert_refused(503, "stopping");
    assert_eq!(server.http("GET /healthz", &[], "").status, 503);
    live.send("");
    live.reads(r#""totals":{"sentences":150,"#);
    assert!(server.exit_status().await.success());

    let server = Server::start(&Sandbox::new(), "--shutdown-grace 0").await;
    let mut live = Live::open(&server, &document);
    live.reads("sentences");
    server.signal("TERM");
    live.reads(r#"{"error":{"code":"UNAVAILABLE""#);
}

/// Checks the names and the presence of fields, which `build.rs` and the description each decide.
fn assert_described(value: &Value, schema: &Value, description: &Value) {
    if let Some(place) = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str()) {
        return assert_described(value, description.pointer(&place[1..]).unwrap(), description);
    }
    let kind = match value {
        Value::Object(fields) => {
            for name in schema["required"].as_array().into_iter().flatten() {
                assert!(fields.contains_key(name.as_str().unwrap()), "{value} lacks {name}");
            }
            fields.iter().for_each(|(name, it)| {
                assert_described(it, &schema["properties"][name], description)
            });
            "object"
        }
        Value::Array(items) => {
            items.iter().for_each(|it| assert_described(it, &schema["items"], description));
            "array"
        }
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
    };
    assert_eq!(schema["type"], kind, "{value}");
}

#[tokio::test]
async fn the_descriptions_examples_get_the_replies_that_it_describes() {
    let server = Server::start(&Sandbox::new(), "").await;
    let description: Value = server.http("GET /openapi.json", &[], "").json();
    assert_contains(&description.to_string(), "At most 10,000, each a sentence or more.");
    for (path, query, reply) in [
        ("/v1/summarize", "?all_sentences&thresholds=6:0", "SummarizeResponse"),
        ("/v1/classify", "", "ClassifyResponse"),
        ("/v1/score", "", "ScoreResponse"),
    ] {
        let example =
            &description["paths"][path]["post"]["requestBody"]["content"][JSON.1]["example"];
        let schema = &description["components"]["schemas"][reply];
        for line in server.post(&format!("{path}{query}"), example.clone()).lines() {
            assert_described(&line, schema, &description);
        }
    }
    let schema = &description["components"]["schemas"]["GetModelResponse"];
    assert_described(&server.http("GET /v1/model", &[], "").json(), schema, &description);
}
