//! `goalsum bench` counts the work that was really done. How long that took is not tested.

use serde_json::Value;

use crate::common::{Outcome, Sandbox, assert_contains, sentences};
use crate::server::{Server, given};

fn figures(sandbox: &Sandbox, arguments: &str) -> Value {
    let arguments = format!("bench {arguments} --model model");
    serde_json::from_str(&sandbox.goalsum(&format!("{arguments} --format json")).succeeds())
        .unwrap()
}

#[tokio::test]
async fn documents_and_load_count_what_the_server_does() {
    let (sandbox, document) = (Sandbox::new(), sentences(40, 1));
    sandbox.write("a.txt", document.join(" "));
    let server = Server::start(&sandbox, "").await;
    let stream = server.open().await.unwrap();
    stream.send(given(&document));
    let totals = stream.finish().await.unwrap().pop().unwrap().totals.unwrap();

    let row = &figures(&sandbox, "documents a.txt --seconds 0")["documents"][0];
    let counts = ["sentences", "windows", "tokens"].map(|name| row[name].as_u64().unwrap());
    assert_eq!(counts, [40, totals.windows, totals.tokens]);

    let load = format!("server {} a.txt --streams 5", server.address);
    for flags in ["--concurrency 3", "--rate 500 --pace 1000"] {
        let report = figures(&sandbox, &format!("{load} {flags}"));
        let waits = ["first_score", "window", "sentence", "document"];
        let counts = waits.map(|wait| report[wait]["count"].as_u64().unwrap());
        assert_eq!(counts, [5, 5 * totals.windows, 200, 5]);
        assert_eq!(report["tokens"], 5 * totals.tokens);
    }
    let table = sandbox.goalsum(&format!("bench {load} --model model")).succeeds();
    assert_contains(&table, "1 at a time: 5 streams, 0 refused\n200 sentences in");
}

#[tokio::test]
async fn refused_streams_are_counted_apart() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", sentences(3, 2).join(" "));
    let server = Server::start(&sandbox, "--max-streams 1").await;
    let load = format!("server {} a.txt --concurrency 4 --pace 4", server.address);
    let report = figures(&sandbox, &load);
    let refused = report["refused"].as_u64().unwrap();
    assert!(refused > 0 && report["sentences"] == 3 * (4 - refused), "{report}");
}
