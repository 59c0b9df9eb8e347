//! `classify --server`.

use crate::common::{Outcome, Sandbox, sentences};
use crate::server::Server;

#[tokio::test(flavor = "multi_thread")]
async fn a_table_of_more_than_a_message_gets_from_a_server_what_it_gets_here() {
    let sandbox = Sandbox::new();
    // White space fills messages, and costs the model nothing.
    let row = |text: &String| format!("1,{}\n", text.replacen(' ', &" ".repeat(10_000), 1));
    sandbox.write(
        "table.csv",
        format!("id,text\n{}", String::from_iter(sentences(600, 1).iter().map(row))),
    );
    let server = Server::start(&sandbox, "--max-streams 2").await;
    let run = |flags: &str| {
        sandbox.goalsum(&format!("classify table.csv --goals 6,13 {flags}")).succeeds()
    };
    assert!(run(&format!("--server {}", server.address)) == run("--model model"));
}
