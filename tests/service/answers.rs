//! `Answer`.

use serde_json::Value;
use tonic::{Code, Status, Streaming};

use crate::common::bart::TOPICS;
use crate::common::{Outcome, Sandbox, sentences};
use crate::proto::{AnswerRequest, AnswerResponse, Turn};
use crate::server::{Server, assert_refused, eventually, given};

pub const MODELS: &str = "--answer-model bart --turn-encoder model --query-encoder model";

pub async fn answers(
    server: &Server,
    request: AnswerRequest,
) -> Result<Vec<AnswerResponse>, Status> {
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
    assert_refused(answers(&server, request()).await, Code::FailedPrecondition, "cannot load BART");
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
        (about("we cut waste", &[&"w".repeat(20_000)]), Code::OutOfRange, "16384 bytes"),
        (
            AnswerRequest { transcript: "A: so\n".repeat(50_001), ..Default::default() },
            Code::OutOfRange,
            "50000 turns",
        ),
        (
            AnswerRequest {
                turns: vec![Turn { speaker: "A ".repeat(3000), text: "waste ".repeat(3000) }],
                ..request()
            },
            Code::OutOfRange,
            "names are too long",
        ),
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
async fn an_answer_is_the_same_beside_a_long_call() {
    let sandbox = Sandbox::with_bart();
    let server = Server::start(&sandbox, MODELS).await;
    let alone = answers(&server, about("we built wells", &["water"])).await.unwrap();
    let long = AnswerRequest {
        beams: Some(16),
        min_length: Some(60),
        ..about("we cut waste", &["waste"; 100])
    };
    let mut stream = server.client().answer(long).await.unwrap().into_inner();
    eventually(stream.message()).await.unwrap().unwrap();
    assert_eq!(answers(&server, about("we built wells", &["water"])).await.unwrap(), alone);
}

/// 3,000 tokens, of which those that speak on the query have to be picked, in two chores.
fn long_meeting() -> AnswerRequest {
    let turn = |word: &str| format!("A: {}\n", [word; 8].join(" "));
    let transcript = turn("cities").repeat(280) + &turn("forests").repeat(20);
    AnswerRequest { transcript, queries: vec!["forests".into()], ..Default::default() }
}

#[tokio::test]
async fn a_model_that_is_not_at_hand_is_a_failed_precondition() {
    let sandbox = Sandbox::with_bart();
    let server = Server::start(&sandbox, "").await;
    let refusal = answers(&server, about("we cut waste", &["waste"])).await;
    assert_refused(refusal, Code::FailedPrecondition, "cannot load BART");

    // Scoring's encoder does not stand in for the one that picks turns.
    let server = Server::start(&sandbox, "--answer-model bart --encoder model").await;
    let refusal = answers(&server, long_meeting()).await;
    assert_refused(refusal, Code::FailedPrecondition, "all-MiniLM-L6-v2");
}

/// A server whose turn encoder has a pipe for its configuration, so that picking turns takes for
/// as long as the test likes.
#[cfg(unix)]
struct SlowPicking {
    sandbox: Sandbox,
    server: Server,
}

#[cfg(unix)]
impl SlowPicking {
    async fn start() -> Self {
        let sandbox = Sandbox::with_bart();
        for file in ["model.safetensors", "tokenizer.json"] {
            let bytes = std::fs::read(sandbox.path("model").join(file)).unwrap();
            sandbox.write(&format!("slow/{file}"), bytes);
        }
        std::process::Command::new("mkfifo").arg(sandbox.path("slow/config.json")).succeeds();
        let flags = "--answer-model bart --turn-encoder slow --log trace";
        Self { server: Server::start(&sandbox, flags).await, sandbox }
    }

    /// A call that has come as far as picking its turns.
    async fn stuck_call(&mut self) -> Streaming<AnswerResponse> {
        let stream = self.server.client().answer(long_meeting()).await.unwrap().into_inner();
        self.server.logs("picking turns").await;
        stream
    }

    async fn cancel(&mut self, call: Streaming<AnswerResponse>) {
        drop(call);
        self.server.logs("CANCELLED").await;
    }
}

#[cfg(unix)]
#[tokio::test]
async fn picking_turns_holds_up_no_short_call_and_ends_with_its_own() {
    let mut slow = SlowPicking::start().await;
    let first = slow.stuck_call().await;
    assert_eq!(answers(&slow.server, about("we cut waste", &["waste"])).await.unwrap().len(), 1);
    slow.cancel(first).await;
    for _ in 0..40 {
        let call = slow.stuck_call().await;
        slow.cancel(call).await;
    }

    let mut kept = slow.stuck_call().await;
    slow.sandbox.write("slow/config.json", slow.sandbox.read("model/config.json"));
    assert!(eventually(kept.message()).await.unwrap().unwrap().turns.ends_with(&[298, 299]));
    // The worker takes calls round robin, so it would have encoded some of each of the others.
    let log = slow.server.logs("ended").await;
    assert_eq!(log.matches("encoding passages").count(), 2, "{log}");
}

#[cfg(unix)]
#[tokio::test]
async fn calls_are_limited_and_a_cancelled_one_frees_its_permit() {
    let (mut slow, mut calls) = (SlowPicking::start().await, Vec::new());
    for _ in 0..32 {
        calls.push(slow.stuck_call().await);
    }
    let short = || about("we cut waste", &["waste"]);
    assert_refused(answers(&slow.server, short()).await, Code::ResourceExhausted, "max_answers");
    slow.cancel(calls.remove(7)).await;
    let is_refused = |status: Status| status.code() == Code::ResourceExhausted;
    eventually(async { while answers(&slow.server, short()).await.is_err_and(is_refused) {} })
        .await;
    assert_eq!(answers(&slow.server, short()).await.unwrap().len(), 1);
}
