//! Each limit is stated by `GetModel`, and named by the error that enforces it.

use std::io::{Read, Write};
use std::time::Duration;

use tonic::codec::CompressionEncoding;
use tonic::{Code, Request};
use tonic_prost::ProstCodec;

use crate::common::{Sandbox, sentences};
use crate::proto::summarize_request::Document;
use crate::proto::{GetModelRequest, Limits, Options, SummarizeRequest, SummarizeResponse};
use crate::server::{Server, assert_refused, given, text};

async fn limits(server: &Server) -> Limits {
    server
        .client()
        .get_model(GetModelRequest::default())
        .await
        .unwrap()
        .into_inner()
        .limits
        .unwrap()
}

fn piece(text: String) -> SummarizeRequest {
    SummarizeRequest { document: Some(Document::Text(text)), ..SummarizeRequest::default() }
}

#[tokio::test]
async fn a_message_and_a_sentence_have_a_size() {
    let server = Server::start(&Sandbox::new(), "").await;
    let Limits { max_message_bytes, max_sentence_bytes, .. } = limits(&server).await;
    let over = |limit: u64| " ".repeat(limit as usize + 1);
    for (request, name, limit) in [
        (text(&over(max_message_bytes)), "max_message_bytes", max_message_bytes),
        (given(&[over(max_sentence_bytes)]), "max_sentence_bytes", max_sentence_bytes),
    ] {
        let result = server.score([request]).await;
        assert_refused(result.clone(), Code::OutOfRange, name);
        assert_refused(result, Code::OutOfRange, &limit.to_string());
    }
    let unary = server.client().summarize(piece(over(max_message_bytes))).await;
    assert_refused(unary, Code::OutOfRange, "max_message_bytes: a message is over the limit");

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
async fn a_silent_client_loses_its_permit() {
    let server = Server::start(&Sandbox::new(), "--idle-timeout 0.2 --max-streams 1").await;
    assert_eq!(limits(&server).await.idle_timeout_seconds, 0.2);
    let mut silent = server.open().await.unwrap();
    assert_refused(silent.rest().await, Code::DeadlineExceeded, "idle_timeout: nothing was sent");

    // A call of one message, which never comes.
    let mut raw = tonic::client::Grpc::new(server.channel.clone());
    raw.ready().await.unwrap();
    let (path, codec) = ("/goalsum.v1.Summarizer/Summarize", ProstCodec::default());
    let request = Request::new(tokio_stream::pending::<SummarizeRequest>());
    let result: Result<tonic::Response<SummarizeResponse>, _> =
        raw.client_streaming(request, path.parse().unwrap(), codec).await;
    assert_refused(result, Code::DeadlineExceeded, "idle_timeout: nothing was sent");
    server.open().await.unwrap();
}

#[tokio::test]
async fn the_earlier_of_two_deadlines_ends_a_stream_and_frees_its_permit() {
    let server = Server::start(&Sandbox::new(), "--call-timeout 2 --max-streams 1").await;
    assert_eq!(limits(&server).await.call_timeout_seconds, 2.0);
    for (asked, cause) in [("1500m", "the caller's deadline"), ("1H", "call_timeout: ")] {
        let mut stream = server.open_with(&[("grpc-timeout", asked)]).await.unwrap();
        assert_refused(stream.rest().await, Code::DeadlineExceeded, cause);
    }
}

#[tokio::test]
async fn a_peer_that_answers_no_ping_loses_its_connection() {
    const EMPTY_SETTINGS: [u8; 9] = [0, 0, 0, 4, 0, 0, 0, 0, 0];
    const PING_HEADER: [u8; 9] = [0, 0, 8, 6, 0, 0, 0, 0, 0];
    let server = Server::start(&Sandbox::new(), "--keepalive 0.1").await;
    let mut peer = std::net::TcpStream::connect(&server.address).unwrap();
    peer.write_all(&[b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", &EMPTY_SETTINGS[..]].concat()).unwrap();
    peer.set_read_timeout(Some(Duration::from_secs(50))).unwrap();
    let mut frames = Vec::new();
    peer.read_to_end(&mut frames).unwrap();
    assert!(frames.windows(9).any(|header| header == PING_HEADER));
}

#[tokio::test]
async fn a_gzip_request_is_read_up_to_the_size_of_any_other() {
    let server = Server::start(&Sandbox::new(), "").await;
    let mut gzip = server.client().send_compressed(CompressionEncoding::Gzip);
    let document = piece(sentences(20, 1).join(" "));
    let plain = server.client().summarize(document.clone()).await.unwrap().into_inner();
    assert_eq!(gzip.summarize(document).await.unwrap().into_inner().summaries, plain.summaries);
    let over = " ".repeat(limits(&server).await.max_message_bytes as usize);
    assert_refused(gzip.summarize(piece(over)).await, Code::OutOfRange, "max_message_bytes");
}
