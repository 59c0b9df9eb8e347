//! `Summarize`, its uploading twin, and `summarize --server`.

use tokio::net::TcpSocket;
use tonic::Code;

use crate::common::{Outcome, Sandbox, assert_contains, sentences};
use crate::proto::summarize_request::Document;
use crate::proto::{Options, SummarizeRequest};
use crate::server::{Server, assert_refused};

fn request(document: Document) -> SummarizeRequest {
    SummarizeRequest { document: Some(document), ..SummarizeRequest::default() }
}

#[tokio::test]
async fn summaries_hold_the_selected_sentences_however_the_file_arrives() {
    let (sandbox, text) = (Sandbox::new(), sentences(60, 1).join(" ") + " Côte 🌍.");
    let server = Server::start(&sandbox, "").await;
    let mut client = server.client();
    let whole = client.summarize(request(Document::Text(text.clone()))).await.unwrap().into_inner();
    let records = sandbox.score(&text, "");
    assert!(records.iter().any(|record| !record.goals.is_empty()));
    assert!(whole.summaries.iter().map(|summary| summary.goal).eq(1..=17));
    for (column, summary) in whole.summaries.iter().enumerate() {
        let selected = records.iter().filter(|record| record.goals.contains(&summary.goal));
        let expected = selected.map(|got| (got.index as u64, &got.text, got.scores[column]));
        assert!(summary.extracts.iter().map(|got| (got.index, &got.text, got.score)).eq(expected));
    }

    let utf16: Vec<u8> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut pieces: Vec<_> = utf16.chunks(101).map(|b| request(Document::File(b.into()))).collect();
    pieces[0].options = Some(Options { goals: vec![6, 7], ..Options::default() });
    let uploaded = client.summarize_upload(tokio_stream::iter(pieces)).await.unwrap().into_inner();
    assert_eq!(uploaded.summaries, whole.summaries[5..7]);

    let empty = client.summarize(SummarizeRequest::default()).await.unwrap().into_inner();
    assert!(empty.summaries.iter().map(|summary| summary.extracts.len()).eq([0; 17]));
    let cut_short = client.summarize(request(Document::File(b"C\xc3".into()))).await;
    assert_refused(cut_short, Code::InvalidArgument, "not UTF-8");
}

#[tokio::test]
async fn the_command_prints_the_same_through_a_server() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", sentences(700, 2).join(" "));
    sandbox.write("empty.txt", "");
    let server = Server::start(&sandbox, "").await;
    for flags in ["--goals 3,7,13", "--format jsonl"] {
        let run =
            |with: &str| sandbox.goalsum(&format!("summarize a.txt empty.txt {flags} {with}"));
        let remote = run(&format!("--server http://{}", server.address)).succeeds();
        assert!(!remote.is_empty() && remote == run("--model model").succeeds());
    }
    sandbox.write("cut.txt", [sandbox.read("a.txt").as_bytes(), b"\xff"].concat());
    let log = sandbox.goalsum(&format!("summarize cut.txt --server {}", server.address)).fails(1);
    assert_contains(&log, "cut.txt: this is not UTF-8");
}

#[tokio::test]
async fn an_absent_server_is_named() {
    let (sandbox, socket) = (Sandbox::new(), TcpSocket::new_v4().unwrap());
    // Bound and not listening, so that nothing else can answer there.
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    let log = sandbox.goalsum(&format!("summarize - --server {address}")).fails(1);
    assert_contains(&log, &format!("{address}: the connection failed"));
    let log = sandbox.goalsum(&format!("summarize - --server ftp://{address}")).fails(2);
    assert_contains(&log, "a server is HOST:PORT");
}
