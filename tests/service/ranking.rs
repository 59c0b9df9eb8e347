//! Ranked passages, queries, statements and targets are those of the command line.

use serde_json::{Value, json};

use crate::common::{Outcome, Sandbox, model, sentences};
use crate::proto::{ClassifyResponse, Options, ScoreRequest};
use crate::reply::TEXT;
use crate::server::{Server, joined, options, text};

/// Its model also has heads for the four statements and the 169 targets.
fn with_details() -> Sandbox {
    let sandbox = Sandbox::new();
    model::add_details(&sandbox.path("model"));
    sandbox.write("a.txt", sentences(60, 1).join(" "));
    sandbox
}

/// What both forms say of each goal.
fn outline(summaries: &Value) -> Vec<Value> {
    let passage = |it: &Value| {
        json!([it["text"], it["score"], it["targets"], it["statement"].as_str().unwrap_or("")])
    };
    let summary = |it: &Value| {
        let passages = Vec::from_iter(it["passages"].as_array().unwrap().iter().map(passage));
        json!([it["goal"], it["title"], it["count"], it["share"], it["more_passages"], passages])
    };
    summaries.as_array().unwrap().iter().map(summary).collect()
}

#[tokio::test]
async fn passages_are_ranked_as_the_command_ranks_them() {
    let sandbox = with_details();
    let server = Server::start(&sandbox, "").await;
    for (flags, query) in [
        ("", ""),
        ("--top 5 --targets", "top=5&targets"),
        ("--query water --query solar", "queries=water&queries=solar"),
    ] {
        let command = format!("summarize a.txt --model model --format json {flags}");
        let local: Value = sandbox.goalsum(&command).succeeds().parse().unwrap();
        let route = format!("POST /v1/summarize?{query}");
        let served: Value = server.http(&route, &[TEXT], sandbox.read("a.txt")).json();
        let served = outline(&served["summaries"]);
        assert_eq!(served, outline(&local["documents"][0]["summaries"]), "{flags}");
        assert!(served.iter().any(|summary| summary[5] != json!([])), "{flags}");
    }
    server
        .post("/v1/summarize?queries=pay&goals=5", json!({"text": ""}))
        .assert_refused(400, "place of goals");
}

#[tokio::test]
async fn a_text_of_one_sentence_has_that_sentences_targets_and_statement() {
    let (server, texts) = (Server::start(&with_details(), "").await, sentences(8, 1));
    let reply: ClassifyResponse =
        server.post("/v1/classify?targets", json!({"texts": texts})).json();
    assert!(reply.results.iter().any(|it| !it.targets.is_empty()));
    for (result, alone) in reply.results.iter().zip(&texts) {
        let asked = options(Options { targets: true, ..Options::default() });
        let alone = &server.score([asked, text(alone)]).await.unwrap()[0];
        assert_eq!((&result.targets, &result.statement), (&alone.targets, &alone.statement));
        assert_eq!((&result.scores, alone.statement_scores.len()), (&alone.scores, 4));
    }
    let unasked = server.score([text(&texts.join(" "))]).await.unwrap();
    assert!(unasked.iter().all(|it| it.targets.is_empty() && it.candidate_targets.is_empty()));
}

#[tokio::test]
async fn a_stream_with_queries_resumes_after_any_message() {
    let (sandbox, whole) = (Sandbox::new(), sentences(300, 1).join(" "));
    let server = Server::start(&sandbox, "").await;
    let request = |resume, rest: &str| {
        let options = Options { queries: vec!["water".into()], resume, ..Options::default() };
        ScoreRequest { options: Some(options), ..text(rest) }
    };
    let stream = server.open().await.unwrap();
    stream.send(request(None, &whole));
    let responses = stream.finish().await.unwrap();
    let (all, local) = (joined(responses.clone()), sandbox.score(&whole, "--query water"));
    assert!(all.iter().map(|it| &it.scores).eq(local.iter().map(|it| &it.scores)));
    for point in responses.into_iter().map(|it| it.resume.unwrap()) {
        let (rest, next) = (&whole[point.byte_offset as usize..], point.next_index as usize);
        assert_eq!(server.score([request(Some(point), rest)]).await.unwrap(), all[next..]);
    }
}
