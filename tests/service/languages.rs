//! What the model cannot read is marked or refused, and never passes for covering nothing.

use goalsum::Remote;
use serde_json::{Value, json};
use tonic::Code;

use crate::classify::classify;
use crate::common::booklet::booklet;
use crate::common::{Outcome, Sandbox, assert_contains, model, sentences};
use crate::proto::summarize_request::Document;
use crate::proto::{GetModelRequest, Options, SummarizeRequest};
use crate::server::{Server, assert_refused, given, joined, options, text};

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

/// `model` reads English, and behind it `other` reads German too.
async fn bilingual() -> (Sandbox, Server) {
    let sandbox = Sandbox::new();
    model::write(&sandbox.path("other"), 1);
    for (folder, languages) in [("model", json!(["en"])), ("other", json!(["en", "de"]))] {
        let file = format!("{folder}/model.json");
        let mut manifest: Value = sandbox.read(&file).parse().unwrap();
        manifest["languages"] = languages;
        sandbox.write(&file, manifest.to_string());
    }
    let server = Server::start(&sandbox, "--fallback-model other").await;
    (sandbox, server)
}

#[tokio::test]
async fn a_streams_language_does_not_depend_on_cuts_or_on_resuming() {
    let (sandbox, server) = bilingual().await;
    // The rest alone would pass for English.
    let whole = (GERMAN.join(" ") + " ").repeat(12) + &sentences(40, 1).join(" ");
    let stream = server.open().await.unwrap();
    stream.send(text(&whole));
    let responses = stream.finish().await.unwrap();
    let all = joined(responses.clone());
    assert!(all.iter().all(|it| it.language == "de" && it.foreign_language.is_empty()));
    let alone = Server::start(&sandbox, "--model other").await;
    assert_eq!(alone.score([text(&whole)]).await.unwrap(), all);

    let pieces = whole.as_bytes().chunks(7).map(|it| text(str::from_utf8(it).unwrap()));
    assert_eq!(server.score(pieces).await.unwrap(), all);
    for point in responses.into_iter().map(|it| it.resume.unwrap()) {
        let (rest, next) = (&whole[point.byte_offset as usize..], point.next_index as usize);
        let resume = options(Options { resume: Some(point), ..Options::default() });
        assert_eq!(server.score([resume, text(rest)]).await.unwrap(), all[next..]);
    }

    let stated = |code: &str| options(Options { language: code.into(), ..Options::default() });
    let english = server.score([stated("de"), text("We built wells.")]).await.unwrap();
    assert_eq!(english[0].scores, alone.score([text("We built wells.")]).await.unwrap()[0].scores);
    assert_refused(server.score([stated("fr")]).await, Code::InvalidArgument, "reads only");
}

#[tokio::test]
async fn each_passage_of_a_file_and_each_text_goes_to_the_model_of_its_language() {
    let (sandbox, server) = bilingual().await;
    let texts = [sentences(9, 1).join(" "), GERMAN.join(" "), sentences(9, 2).join(" ")];
    let options = Some(Options { all_sentences: true, ..Options::default() });
    let request = SummarizeRequest { options, ..file("a.txt", texts.join("\n\n")) };
    let served = server.client().summarize(request).await.unwrap().into_inner().sentences;
    let local = sandbox.score(&texts.join("\n\n"), "--fallback-model other");
    assert!(served.iter().map(|it| &it.scores).eq(local.iter().map(|it| &it.scores)));
    assert_eq!([&served[8].language, &served[9].language], ["en", "de"]);

    let results = classify(&server, &texts, Options::default()).await.unwrap();
    assert!(results.iter().map(|it| (it.index, &*it.language)).eq([
        (0, "en"),
        (1, "de"),
        (2, "en")
    ]));
    let alone = Server::start(&sandbox, "--model other").await;
    let alone = classify(&alone, &texts, Options::default()).await.unwrap();
    assert!(results.iter().zip(alone).map(|(a, b)| a.scores == b.scores).eq([false, true, false]));

    let model = server.client().get_model(GetModelRequest::default()).await.unwrap().into_inner();
    assert_eq!((model.languages.len(), model.fallback_languages), (2, vec!["de".to_owned()]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bilingual_file_gives_the_same_rows_through_a_server() {
    let (sandbox, server) = bilingual().await;
    let (english, german) = (sentences(30, 1).join(" "), GERMAN.join(" "));
    let passages = [&english, "Unsere Umwelt", &german, "Nous avons réduit les déchets.", &english];
    sandbox.write("a.txt", passages.join("\n\n"));
    let rows = |flags: &str| {
        sandbox.goalsum(&format!("summarize a.txt --format jsonl {flags}")).succeeds()
    };
    let served = rows(&format!("--server {}", server.address));
    assert_eq!(served, rows("--model model --fallback-model other"));
    let count = |field: &str| served.matches(field).count();
    assert_eq!([r#""language":"de""#, r#""foreign_language":"#].map(count), [3, 1]);
}
