//! `Answer`.

use serde_json::Value;
use tonic::{Code, Status};

use crate::common::bart::TOPICS;
use crate::common::{Outcome, Sandbox, sentences};
use crate::proto::{AnswerRequest, AnswerResponse, Turn};
use crate::server::{Server, assert_refused, eventually, given};

const MODELS: &str = "--answer-model bart --turn-encoder model --query-encoder model";

async fn answers(server: &Server, request: AnswerRequest) -> Result<Vec<AnswerResponse>, Status> {
    let (mut stream, mut all) = (server.client().answer(request).await?.into_inner(), Vec::new());
    while let Some(answer) = eventually(stream.message()).await? {
        all.push(answer);
    }
    Ok(all)
}

fn about(text: &str, queries: &[&str]) -> AnswerRequest {
    let turns = vec![Turn { speaker: "A".into(), text: text.into() }];
    AnswerRequest {
        turns,
        queries: queries.iter().map(|&it| it.into()).collect(),
        ..Default::default()
    }
}

#[tokio::test]
async fn answers_are_those_of_ask_and_follow_their_history() {
    let sandbox = Sandbox::with_bart();
    let server = Server::start(&sandbox, MODELS).await;
    let (transcript, history) = (sandbox.read("meeting.json"), "generated".into());
    let sent = answers(&server, AnswerRequest { transcript, history, ..Default::default() })
        .await
        .unwrap();
    let ask =
        "ask meeting.json --model bart --query-encoder model --history generated --format jsonl";
    assert_eq!(sent.len(), TOPICS.len());
    for line in sandbox.goalsum(ask).succeeds().lines() {
        let printed: Value = serde_json::from_str(line).unwrap();
        let place = sent.iter().position(|it| printed["index"] == it.index).unwrap();
        let AnswerResponse { answer, related_query, turns, .. } = &sent[place];
        assert_eq!(
            (&printed["answer"], &printed["turns"]),
            (&answer[..].into(), &turns[..].into())
        );
        assert_eq!(printed["related_query"].as_str(), related_query.as_deref());
        assert!(
            related_query.iter().all(|query| sent[..place].iter().any(|it| it.query == *query))
        );
    }
}

#[tokio::test]
async fn bart_is_loaded_when_first_asked_and_a_bad_call_harms_no_other() {
    let sandbox = Sandbox::with_bart();
    std::fs::rename(sandbox.path("bart"), sandbox.path("later")).unwrap();
    let server = Server::start(&sandbox, &MODELS.replace("bart", "./bart")).await;
    let request = || about("we cut waste", &["waste"]);
    assert_refused(answers(&server, request()).await, Code::Internal, "cannot load BART");
    std::fs::rename(sandbox.path("later"), sandbox.path("bart")).unwrap();

    for (request, code, cause) in [
        (about("we cut waste", &[]), Code::InvalidArgument, "no query"),
        (about(" ", &["waste"]), Code::InvalidArgument, "nothing is said"),
        (
            AnswerRequest { history: "gold".into(), ..request() },
            Code::InvalidArgument,
            "off or generated",
        ),
        (
            AnswerRequest { transcript: "A: so".into(), ..request() },
            Code::InvalidArgument,
            "not both",
        ),
        (about("we cut waste", &["waste"; 101]), Code::OutOfRange, "limit of 100"),
        (about("we cut waste", &[&"waste ".repeat(2040)]), Code::OutOfRange, "no room"),
    ] {
        assert_refused(answers(&server, request).await, code, cause);
    }
    assert_eq!(answers(&server, request()).await.unwrap()[0].turns, [0]);
}

/// The checkpoint's configuration is a pipe, so BART's thread waits for as long as the test likes.
#[cfg(unix)]
#[tokio::test]
async fn documents_are_scored_while_barts_thread_is_busy() {
    let sandbox = Sandbox::with_bart();
    let (path, config) = (sandbox.path("bart/config.json"), sandbox.read("bart/config.json"));
    sandbox.write("bart/generation_config.json", &config);
    std::fs::remove_file(&path).unwrap();
    std::process::Command::new("mkfifo").arg(&path).succeeds();
    let server = Server::start(&sandbox, &format!("{MODELS} --threads 1")).await;

    let mut stream =
        server.client().answer(about("we cut waste", &["waste"])).await.unwrap().into_inner();
    let opening = tokio::task::spawn_blocking(|| std::fs::File::create(path).unwrap());
    let mut pipe = eventually(opening).await.unwrap();
    assert_eq!(server.score([given(&sentences(30, 1))]).await.unwrap().len(), 30);
    std::io::Write::write_all(&mut pipe, config.as_bytes()).unwrap();
    drop(pipe);
    assert_eq!(eventually(stream.message()).await.unwrap().unwrap().query, "waste");
}

#[tokio::test]
async fn calls_take_turns_and_a_cancelled_one_frees_its_place() {
    let sandbox = Sandbox::with_bart();
    let server = Server::start(&sandbox, MODELS).await;
    let long = || AnswerRequest {
        beams: Some(16),
        min_length: Some(60),
        ..about("we cut waste", &["waste"; 100])
    };
    let mut stream = server.client().answer(long()).await.unwrap().into_inner();
    eventually(stream.message()).await.unwrap().unwrap();
    let beside = answers(&server, about("we built wells", &["water"])).await.unwrap();
    drop(stream);
    assert_eq!(answers(&server, about("we built wells", &["water"])).await.unwrap(), beside);
}
