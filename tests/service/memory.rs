//! No message within the limits takes much more memory than its own size.

use bytes::{Buf, BufMut, Bytes};
use pdf_writer::{Name, Pdf, Rect, Ref};
use prost::Message;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::{Code, Request, Status, Streaming};

use crate::common::Sandbox;
use crate::proto::summarize_request::Document;
use crate::proto::{Options, SummarizeRequest};
use crate::server::{Server, assert_refused, eventually, given, options};

/// Two million values of field 1, all empty: sentences to `Score`, and turns to `Answer`.
fn empties() -> Bytes {
    [0x0a, 0].repeat(2_000_000).into()
}

/// Sends a message that is encoded already, which spares this process the memory in question.
async fn send(server: &Server, method: &str, message: Bytes) -> Streaming<()> {
    let mut client = tonic::client::Grpc::new(server.channel.clone());
    client.ready().await.unwrap();
    let path = format!("/goalsum.v1.Summarizer/{method}").parse().unwrap();
    let request = Request::new(tokio_stream::once(message));
    client.streaming(request, path, Encoded).await.unwrap().into_inner()
}

#[tokio::test]
async fn ten_messages_of_two_million_empty_sentences() {
    let (server, mut streams) = (Server::start(&Sandbox::new(), "").await, Vec::new());
    for _ in 0..10 {
        streams.push(send(&server, "Score", empties()).await);
    }
    for stream in &mut streams {
        eventually(stream.message()).await.unwrap().unwrap();
    }
    assert!(server.peak_megabytes() < 200, "{} MB", server.peak_megabytes());
}

#[tokio::test]
async fn ten_sentences_of_a_million_dots() {
    let (server, mut streams) = (Server::start(&Sandbox::new(), "").await, Vec::new());
    let message = Bytes::from(given(&[".".repeat(1_000_000)]).encode_to_vec());
    for _ in 0..10 {
        streams.push(send(&server, "Score", message.clone()).await);
    }
    server
        .metric_reaches("goalsum_stage_seconds_count{tenant='default',stage='tokenize'}", 10.0)
        .await;
    assert!(server.peak_megabytes() < 200, "{} MB", server.peak_megabytes());
}

#[tokio::test]
async fn a_window_does_not_hold_the_text_of_its_long_sentences() {
    let server = Server::start(&Sandbox::new(), "").await;
    let (before, blank) = (server.peak_megabytes(), given(&[" ".repeat(1_000_000)]));
    // They have no words, so that one window takes them all.
    assert_eq!(server.score(vec![blank; 30]).await.unwrap().len(), 30);
    assert!(server.peak_megabytes() < before + 24, "{before} to {} MB", server.peak_megabytes());
}

#[tokio::test]
async fn what_is_decoded_whole_is_refused_first_if_it_is_large() {
    let server = Server::start(&Sandbox::new(), "").await;
    let before = server.peak_megabytes();
    let turns = send(&server, "Answer", empties()).await.message().await;
    assert_refused(turns, Code::OutOfRange, "max_turns");
    assert!(server.peak_megabytes() < before + 40, "{} MB", server.peak_megabytes());

    let goals = options(Options { goals: vec![1; 100_000], ..Options::default() });
    assert_refused(server.score([goals]).await, Code::OutOfRange, "max_options_bytes");
    let piece = SummarizeRequest {
        document: Some(Document::File(vec![b'a'; 1 << 20])),
        file_name: "a.md".into(),
        options: None,
    };
    let markdown = server.client().summarize_upload(tokio_stream::iter(vec![piece; 17])).await;
    assert_refused(markdown, Code::OutOfRange, "max_markdown_bytes");
}

#[tokio::test]
async fn a_pdf_past_the_memory_limit_is_refused_by_that_name() {
    let [catalog, tree, page, contents] = [1, 2, 3, 4].map(Ref::new);
    let mut pdf = Pdf::new();
    pdf.catalog(catalog).pages(tree);
    pdf.pages(tree).count(1).kids([page]);
    pdf.page(page).parent(tree).media_box(Rect::new(0.0, 0.0, 9.0, 9.0)).contents(contents);
    // Two bytes 0x81 stand for 128 of themselves, so each filter makes 64 times as many. Each also
    // needs an end marker, which the filter before it passes on as it is.
    let end =
        (1..6).fold(vec![0x80], |end, _| [&[end.len() as u8 - 1], &end[..], &[0x80]].concat());
    let (bomb, filters) = ([vec![0x81; 2], end].concat(), [Name(b"RunLengthDecode"); 6]);
    pdf.stream(contents, &bomb).insert(Name(b"Filter")).array().items(filters);

    // The reader inherits this limit, and so reaches it sooner than its own.
    let server = Server::start_under("-d 200000", &Sandbox::new(), "--threads 1").await;
    let document = Some(Document::File(pdf.finish()));
    let result =
        server.client().summarize(SummarizeRequest { document, ..Default::default() }).await;
    assert_refused(result, Code::OutOfRange, "max_pdf_memory: the file needs more than");
}

/// Sends bytes as they are, and passes over what it receives.
struct Encoded;

impl Codec for Encoded {
    type Encode = Bytes;
    type Decode = ();
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Encoded {
    type Item = Bytes;
    type Error = Status;

    fn encode(&mut self, message: Bytes, to: &mut EncodeBuf) -> Result<(), Status> {
        to.put_slice(&message);
        Ok(())
    }
}

impl Decoder for Encoded {
    type Item = ();
    type Error = Status;

    fn decode(&mut self, message: &mut DecodeBuf) -> Result<Option<()>, Status> {
        message.advance(message.remaining());
        Ok(Some(()))
    }
}
