//! Each limit is stated by `GetModel`, and named by the error that enforces it.

use tonic::Code;

use crate::common::{Sandbox, sentences};
use crate::proto::summarize_request::Document;
use crate::proto::{GetModelRequest, Limits, Options, SummarizeRequest};
use crate::server::{Server, assert_refused, given, text};

async fn limits(server: &Server) -> Limits {
    server.client().get_model(GetModelRequest {}).await.unwrap().into_inner().limits.unwrap()
}

fn piece(text: String) -> SummarizeRequest {
    SummarizeRequest { document: Some(Document::Text(text)), ..SummarizeRequest::default() }
}

#[tokio::test]
async fn a_message_and_a_sentence_have_a_size() {
    let server = Server::start(&Sandbox::new(), "").await;
    let Limits { max_message_bytes, max_sentence_bytes, .. } = limits(&server).await;
    let over = |limit: u64| " ".repeat(limit as usize + 1);
    for (request, limit) in [
        (text(&over(max_message_bytes)), max_message_bytes),
        (given(&[over(max_sentence_bytes)]), max_sentence_bytes),
    ] {
        assert_refused(server.score([request]).await, Code::OutOfRange, &limit.to_string());
    }
    let unary = server.client().summarize(piece(over(max_message_bytes))).await;
    assert_refused(unary, Code::OutOfRange, &max_message_bytes.to_string());

    let pieces = [over(max_message_bytes / 2), over(max_message_bytes / 2), "We cut waste.".into()];
    let upload = server.client().summarize_upload(tokio_stream::iter(pieces.map(piece))).await;
    assert_eq!(upload.unwrap().into_inner().totals.unwrap().sentences, 1);
}

#[tokio::test]
async fn an_upload_and_its_extracts_have_a_size() {
    let server = Server::start(&Sandbox::new(), "--max-upload 5000").await;
    assert_eq!(limits(&server).await.max_upload_bytes, 5000);
    let endless = tokio_stream::iter(std::iter::repeat(piece(" ".repeat(1000))));
    let upload = server.client().summarize_upload(endless).await;
    assert_refused(upload, Code::OutOfRange, "upload passes the limit of 5000 bytes");

    let thresholds = (1..=17).map(|goal| (goal, 0.0)).collect();
    let options = Some(Options { thresholds, ..Options::default() });
    let everything = SummarizeRequest { options, ..piece(sentences(20, 1).join(" ")) };
    let summary = server.client().summarize(everything).await;
    assert_refused(summary, Code::OutOfRange, "extracts pass the limit of 5000 bytes");
}

#[tokio::test]
async fn a_silent_client_loses_its_place() {
    let server = Server::start(&Sandbox::new(), "--idle-timeout 0.2 --max-streams 1").await;
    assert_eq!(limits(&server).await.idle_timeout_seconds, 0.2);
    let mut silent = server.open().await.unwrap();
    assert_refused(silent.rest().await, Code::DeadlineExceeded, "nothing was sent");
    server.open().await.unwrap();
}
