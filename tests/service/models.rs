//! Several models in one server, and their replacement.

use serde_json::json;
use tonic::Code;

use crate::classify::classify;
use crate::common::{Outcome, Sandbox, assert_contains, model, records, sentences};
use crate::proto::{GetModelResponse, Options};
use crate::server::{Server, Stream, assert_refused, given, joined, options};

/// Beside `model`, the models `a` and `b`.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    model::write(&sandbox.path("a"), 1);
    model::write(&sandbox.path("b"), 2);
    sandbox.write("input.txt", sentences(60, 1).join("\n"));
    sandbox
}

fn named(name: &str) -> Options {
    Options { model: name.into(), ..Options::default() }
}

fn local_scores(sandbox: &Sandbox, folder: &str) -> Vec<Vec<f32>> {
    let command = format!("summarize input.txt --lines --format jsonl --model {folder}");
    records(&sandbox.goalsum(&command).succeeds()).into_iter().map(|it| it.scores).collect()
}

/// A stream that has had its first scores.
struct Halfway(Stream, Vec<Vec<f32>>);

impl Halfway {
    async fn open(server: &Server, name: &str) -> Self {
        let mut stream = server.open().await.unwrap();
        stream.send(options(named(name)));
        stream.send(given(&sentences(60, 1)[..30]));
        let first = stream.next().await.sentences;
        Self(stream, first.into_iter().map(|it| it.scores).collect())
    }

    async fn scores(self) -> Vec<Vec<f32>> {
        self.0.send(given(&sentences(60, 1)[30..]));
        let rest = joined(self.0.finish().await.unwrap());
        self.1.into_iter().chain(rest.into_iter().map(|it| it.scores)).collect()
    }
}

#[tokio::test]
async fn listed_models_load_on_first_use_and_make_room_for_each_other() {
    let sandbox = sandbox();
    // One takes 0.46 MB.
    let server = Server::start(&sandbox, "--models a,second=b --model-memory 700000").await;
    let model: GetModelResponse = server.http("GET /v1/model", &[], "").json();
    assert_eq!(model.models, ["default", "a", "second"]);
    assert_eq!(server.metric("goalsum_model_bytes").await, 0.0);

    let (first, texts) = (Halfway::open(&server, "a").await, sentences(1, 1));
    let one = server.metric("goalsum_model_bytes").await;
    let crowded = classify(&server, &texts, named("second")).await;
    assert_refused(crowded, Code::ResourceExhausted, "max_model_bytes");
    assert_eq!(first.scores().await, local_scores(&sandbox, "a"));
    for (name, folder) in [("second", "b"), ("", "model"), ("a", "a")] {
        assert_eq!(
            Halfway::open(&server, name).await.scores().await,
            local_scores(&sandbox, folder)
        );
        assert_eq!(server.metric("goalsum_model_bytes").await, one);
    }
    // A folder is no name, so a caller cannot have the server open one.
    assert_refused(
        classify(&server, &texts, named("b")).await,
        Code::NotFound,
        "default, a, second",
    );

    std::fs::remove_file(sandbox.path("b/heads.safetensors")).unwrap();
    server
        .post("/v1/classify?model=second", json!({}))
        .assert_refused(409, "cannot load the model");
}

#[test]
fn a_server_with_an_unusable_list_does_not_start() {
    let sandbox = sandbox();
    for (flags, code, cause) in [
        ("a,a=b", 2, "the name a is taken"),
        ("default=a", 2, "the name default is taken"),
        ("a/b=a", 2, "NAME=DIR"),
        ("absent", 1, "cannot load the model absent"),
        ("a --model-memory 1000", 1, "--model-memory is 1000"),
    ] {
        let command = format!("serve --listen 127.0.0.1:0 --model model --models {flags}");
        assert_contains(&sandbox.goalsum(&command).fails(code), cause);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn sighup_swaps_in_retrained_models_while_streams_finish_on_the_old_ones() {
    let sandbox = sandbox();
    let mut server = Server::start(&sandbox, "--models a").await;
    let models = [("default", "model"), ("a", "a")];
    let mut under_way = Vec::new();
    for (seed, (name, folder)) in (3..).zip(models) {
        under_way.push((Halfway::open(&server, name).await, local_scores(&sandbox, folder)));
        model::write(&sandbox.path(folder), seed);
    }
    server.signal("HUP");
    server.logs("read the models again").await;
    let new = models.map(|(_, folder)| local_scores(&sandbox, folder));
    for (((name, _), (stream, old)), new) in models.into_iter().zip(under_way).zip(&new) {
        assert_eq!(&Halfway::open(&server, name).await.scores().await, new);
        assert!(stream.scores().await == old && old != *new);
    }

    models
        .iter()
        .for_each(|(_, folder)| sandbox.write(&format!("{folder}/model.safetensors"), "cut"));
    server.signal("HUP");
    let log = server.logs("read the models again").await;
    assert_eq!(log.matches("keeping the old model").count(), 2, "{log}");
    for ((name, _), new) in models.into_iter().zip(new) {
        assert_eq!(Halfway::open(&server, name).await.scores().await, new);
    }
}
