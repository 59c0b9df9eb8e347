//! `goalsum bench` counts the work that was really done. How long that took is not tested.

use serde_json::Value;

use crate::common::{Outcome, Sandbox, assert_contains, sentences};
use crate::server::{Server, given};

fn figures(sandbox: &Sandbox, arguments: &str) -> Value {
    let arguments = format!("bench {arguments} --model model");
    serde_json::from_str(&sandbox.goalsum(&format!("{arguments} --format json")).succeeds())
        .unwrap()
}

#[test]
fn the_model_is_timed_at_the_shapes_asked_for() {
    let sandbox = Sandbox::new();
    let row = &figures(&sandbox, "model --shapes 3x50 --seconds 0")["shapes"][0];
    let operations = row["operations"].as_array().unwrap();
    let flops: f64 = operations.iter().map(|operation| operation["flops"].as_f64().unwrap()).sum();
    // Two layers of width 64 and 128, and 17 heads over each window's two sentences.
    let token = 2 * (4 * 64 * 64 + 2 * 64 * 128) + 4 * 50 * 64;
    assert_eq!(flops, f64::from(150 * 2 * token + 6 * 2 * 17 * 64));

    let step = &figures(&sandbox, "model --shapes 3x50 --seconds 0 --train full")["shapes"][0];
    for row in [row, step] {
        let [seconds, rate] = ["seconds", "tokens_per_second"].map(|at| row[at].as_f64().unwrap());
        assert_eq!((seconds * rate).round(), 150.0);
    }
    for (shape, cause) in [("1x513", "only 512 positions"), ("0x8", "a shape is")] {
        let mut command = sandbox.goalsum(&format!("bench model --model model --shapes {shape}"));
        assert_contains(&command.fails(2), cause);
    }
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
    for flags in ["--concurrency 3", "--rate 500 --pace 1000", "--concurrency 3 --http"] {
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
    for door in ["", "--http"] {
        let load = format!("server {} a.txt --concurrency 4 --pace 4 {door}", server.address);
        let report = figures(&sandbox, &load);
        let refused = report["refused"].as_u64().unwrap();
        assert!(refused > 0 && report["sentences"] == 3 * (4 - refused), "{report}");
    }
}

#[tokio::test]
async fn a_soak_checks_scores_and_permits_and_fails_when_they_are_off() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", sentences(10, 2).join(" "));
    let server = Server::start(&sandbox, "--max-streams 2 --stall-timeout 0.05").await;
    let soak = format!("bench soak {} a.txt --calibration 0 --seconds 0.1 --http", server.address);
    let report = sandbox.goalsum(&format!("{soak} --format json")).succeeds();
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!([&report["wrong"], &report["places_free"]], [0, 2]);
    let outcomes = ["correct", "refused", "cancelled"].map(|at| report[at].as_u64().unwrap());
    assert!(outcomes.iter().sum::<u64>() >= 2, "{report}");

    let server = Server::start(&sandbox, "--max-streams 3 --stall-timeout 0.05").await;
    let strict = format!("bench soak {} a.txt --calibration 0 --seconds 0", server.address);
    let log = sandbox.goalsum(&format!("{strict} --tolerance=-1")).fails(1);
    assert_contains(&log, "1 documents had other scores than when alone");
}

#[tokio::test]
async fn a_flood_takes_two_tenants_and_times_the_quiet_one() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", sentences(25, 2).join(" "));
    let server = Server::start(&sandbox, "--keys quiet:q,loud:l").await;
    let (address, metrics) = (&server.address, server.metrics_address());
    let flood = format!("bench flood {address} a.txt --metrics {metrics} --streams 3 --probes 4");
    let report = sandbox.goalsum(&format!("{flood} --key q --flood-key l --format json"));
    let report: Value = serde_json::from_str(&{ report }.succeeds()).unwrap();
    let [idle, onset, flooded] =
        ["idle", "onset", "flooded"].map(|at| report[at]["count"].as_f64().unwrap());
    assert_eq!((idle, flooded, &report["sentences"]), (4.0, 4.0, &20.into()));
    let calls = server.metric("goalsum_calls_total{tenant='quiet',method='Score',code='OK'}");
    assert_eq!(calls.await, 1.0 + idle + onset + flooded);
    let log = sandbox.goalsum(&format!("{flood} --key q --flood-key q")).fails(2);
    assert_contains(&log, "two tenants");
}
