//! What the model cannot read is marked or refused, and never passes for covering nothing.

use goalsum::Remote;
use serde_json::{Value, json};
use tonic::Code;

use crate::common::booklet::booklet;
use crate::common::{Sandbox, assert_contains, sentences};
use crate::proto::summarize_request::Document;
use crate::proto::{GetModelRequest, Options, SummarizeRequest};
use crate::server::{Server, assert_refused, given, joined, options};

const GERMAN: [&str; 2] = [
    "Die Fabrik hat ihren Abfall um ein Viertel verringert.",
    "Wir bauen Brunnen und Schulen in der ganzen Umgebung.",
];

/// It reads English, and is untrained for goal 2.
async fn server() -> Server {
    let sandbox = Sandbox::new();
    let mut manifest: Value = serde_json::from_str(&sandbox.read("model/model.json")).unwrap();
    (manifest["languages"], manifest["untrained"]) = (json!(["en"]), json!(["2"]));
    sandbox.write("model/model.json", manifest.to_string());
    Server::start(&sandbox, "").await
}

fn file(name: &str, bytes: impl Into<Vec<u8>>) -> SummarizeRequest {
    let document = Some(Document::File(bytes.into()));
    SummarizeRequest { document, file_name: name.into(), options: None }
}

#[tokio::test]
async fn foreign_sentences_and_untrained_goals_are_marked_and_never_selected() {
    let (server, document) =
        (server().await, [sentences(3, 1), GERMAN.map(String::from).into()].concat());
    let model = server.client().get_model(GetModelRequest::default()).await.unwrap().into_inner();
    assert_eq!(model.languages, ["en"]);
    assert!(model.labels.iter().filter(|label| label.untrained).map(|label| label.goal).eq([2]));

    let stream = server.open().await.unwrap();
    let thresholds = [(1, 0.0), (2, 0.0)].into();
    stream.send(options(Options { goals: vec![1, 2], thresholds, ..Options::default() }));
    stream.send(given(&document));
    let responses = stream.finish().await.unwrap();
    assert_eq!(responses.last().unwrap().totals.unwrap().foreign_sentences, 2);
    let scored = joined(responses);
    let marks: Vec<_> = scored.iter().map(|it| (&*it.foreign_language, &*it.goals)).collect();
    assert_eq!(marks, [("", &[1][..]), ("", &[1]), ("", &[1]), ("de", &[]), ("de", &[])]);

    let remote =
        Remote::new([&server.address]).score(document.clone().into_iter().map(Ok)).unwrap();
    let codes = remote.map(|result| result.unwrap().0.foreign_language.map(|it| it.code()));
    assert!(codes.eq([None, None, None, Some("de"), Some("de")]));

    for name in ["a.txt", "a.md"] {
        let report = server.client().summarize(file(name, document.join(" "))).await;
        let report = report.unwrap().into_inner();
        assert_eq!((report.totals.unwrap().foreign_sentences, report.summaries.len()), (2, 16));
        assert_contains(&report.warnings.concat(), "left out: 2 of 5 sentences");
    }
}

#[tokio::test]
async fn a_mostly_foreign_document_and_a_file_of_another_type_are_refused() {
    let (server, german) = (server().await, GERMAN.join(" ") + " We built wells.");
    let text = SummarizeRequest { document: Some(Document::Text(german.clone())), ..file("", "") };
    for (request, cause) in [
        (text, "mostly in German"),
        (file("a.md", german), "mostly in German"),
        (file("", booklet(&[GERMAN.map(String::from).into()], 0)), "mostly in German"),
        (file("", r"{\rtf1 We built wells.}"), "RTF"),
        (file("a.txt", *b"\xff\xd8\xff\xe0\0\x10JFIF"), "JPEG"),
        (file("a.jsonl", r#"{"text": "We built wells."}"#), "JSON"),
    ] {
        assert_refused(server.client().summarize(request).await, Code::InvalidArgument, cause);
    }
}
