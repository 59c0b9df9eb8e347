//! Every learned method behind the one service.

use crate::common::{Outcome, Sandbox, records, sentences};
use crate::proto::GetModelRequest;
use crate::server::{Server, given};

#[tokio::test]
async fn each_method_streams_what_the_command_line_gives() {
    let (sandbox, document) = (Sandbox::with_corpus(40, 0), sentences(40, 3));
    sandbox.write("input.txt", document.join("\n"));
    let mut fingerprints = Vec::new();
    for method in ["transformer", "span --one-vs-rest", "sentence-bert", "query-bert"] {
        let out = format!("model-{}", fingerprints.len());
        let recipe = format!("--method {method} --max-tokens 48 --batch-tokens 128 --steps 2");
        let train = format!("train corpus --encoder model --validate never --out {out} {recipe}");
        sandbox.goalsum(&train).succeeds();
        let summarize = format!("summarize input.txt --lines --format jsonl --model {out}");
        let local = records(&sandbox.goalsum(&summarize).succeeds());
        assert!(local.iter().any(|record| record.scores != local[0].scores), "{method}");

        let server = Server::start(&sandbox, &format!("--model {out}")).await;
        let served = server.score(document.chunks(7).map(given)).await.unwrap();
        let served: Vec<_> = served.into_iter().map(|got| (got.scores, got.goals)).collect();
        assert_eq!(served, Vec::from_iter(local.into_iter().map(|it| (it.scores, it.goals))));
        let model =
            server.client().get_model(GetModelRequest::default()).await.unwrap().into_inner();
        assert!(model.labels.len() == 3 && !fingerprints.contains(&model.fingerprint));
        fingerprints.push(model.fingerprint);
    }
}
