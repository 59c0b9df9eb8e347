//! `Summarize`, its uploading twin, and `summarize --server`.

use tokio::net::TcpSocket;
use tonic::Code;

use crate::common::booklet::{booklet, pages};
use crate::common::{Outcome, Record, Sandbox, assert_contains, model, records, sentences};
use crate::proto::summarize_request::Document;
use crate::proto::{Options, SummarizeRequest};
use crate::server::{Server, assert_refused, options};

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
    sandbox.write("a.txt", sentences(200, 2).join(" "));
    sandbox.write("empty.txt", "");
    sandbox.write("b.pdf", booklet(&pages(), 30_000_000));
    let server = Server::start(&sandbox, "").await;
    for flags in ["--goals 3,7,13", "--format jsonl", "--format csv", "--format html"] {
        let run = |with: &str| {
            sandbox.goalsum(&format!("summarize a.txt empty.txt b.pdf {flags} {with}"))
        };
        let remote = run(&format!("--server http://{}", server.address)).succeeds();
        assert!(!remote.is_empty() && remote == run("--model model").succeeds());
    }
    // As standard input, so that the fault is met only once the stream is under way.
    sandbox.write("cut.txt", [sandbox.read("a.txt").repeat(3).as_bytes(), b"\xff"].concat());
    let mut command = sandbox.goalsum(&format!("summarize - --server {}", server.address));
    let log = command.stdin(std::fs::File::open(sandbox.path("cut.txt")).unwrap()).fails(1);
    assert_contains(&log, "standard input: this is not UTF-8");
}

#[tokio::test]
async fn targets_queries_and_a_named_model_work_through_a_server() {
    let sandbox = Sandbox::new();
    model::write(&sandbox.path("detailed"), 1);
    model::add_details(&sandbox.path("detailed"));
    sandbox.write("a.txt", sentences(40, 2).join(" "));
    let server = Server::start(&sandbox, "--models detailed").await;
    for flags in [
        "--model detailed --targets --format jsonl",
        "--model detailed --targets --top 5 --format json",
        "--model model --query water --query solar --format json",
    ] {
        let run = |with: &str| sandbox.goalsum(&format!("summarize a.txt {flags} {with}"));
        assert_eq!(run(&format!("--server {}", server.address)).succeeds(), run("").succeeds());
    }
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

fn file(bytes: &[u8], file_name: &str, options: Options) -> Vec<SummarizeRequest> {
    // The first pieces are too short to tell a PDF by.
    let pieces = [&bytes[..2], &bytes[2..3]].into_iter().chain(bytes[3..].chunks(1 << 20));
    let mut pieces: Vec<_> = pieces.map(|piece| request(Document::File(piece.into()))).collect();
    (pieces[0].file_name, pieces[0].options) = (file_name.into(), Some(options));
    pieces
}

#[tokio::test]
async fn a_pdf_is_summarized_with_its_pages_in_one_message_or_in_many() {
    let (sandbox, pages) = (Sandbox::new(), [pages(), vec![vec![]]].concat());
    let server = Server::start(&sandbox, "").await;
    let mut client = server.client();
    sandbox.write("a.pdf", booklet(&pages, 0));
    let local =
        records(&sandbox.goalsum("summarize a.pdf --model model --format jsonl").succeeds());

    let small = client.summarize(request(Document::File(booklet(&pages, 0)))).await;
    let small = small.unwrap().into_inner();
    assert_eq!((small.pages, small.warnings.len(), small.sentences.len()), (4, 1, 0));
    assert_contains(&small.warnings[0], "page 4");
    let extracts: Vec<_> = small.summaries.iter().flat_map(|summary| &summary.extracts).collect();
    assert_eq!(extracts.len(), local.iter().map(|record| record.goals.len()).sum::<usize>());
    for got in extracts {
        let Record { text, kind, page, printed_page, .. } = &local[got.index as usize];
        assert_eq!((&got.text, &got.kind, Some(got.page)), (text, kind, *page));
        assert_eq!(Some(&got.printed_page), printed_page.as_ref());
    }

    let options = Options { all_sentences: true, ..Options::default() };
    let large = file(&booklet(&pages, 30_000_000), "", options.clone());
    let large = client.summarize_upload(tokio_stream::iter(large)).await.unwrap().into_inner();
    assert_eq!(large.summaries, small.summaries);
    let all = large.sentences.into_iter().map(|got| (got.text, got.scores, Some(got.page)));
    assert!(all.eq(local.into_iter().map(|got| (got.text, got.scores, got.page))));

    let part = file(&booklet(&pages, 0), "", Options { pages: "2".into(), ..options });
    let part = client.summarize_upload(tokio_stream::iter(part)).await.unwrap().into_inner();
    assert!(part.sentences.iter().map(|got| &got.text).eq(&pages[1]));
}

#[tokio::test]
async fn a_bad_file_is_refused_with_its_cause_and_the_server_goes_on() {
    let server = Server::start(&Sandbox::new(), "--max-upload 100000").await;
    let upload = async |bytes: &[u8], name: &str, pages: &str| {
        let options = Options { pages: pages.into(), all_sentences: true, ..Options::default() };
        server.client().summarize_upload(tokio_stream::iter(file(bytes, name, options))).await
    };
    let pdf = booklet(&pages(), 0);
    assert_refused(upload(&pdf[..pdf.len() / 2], "", "").await, Code::InvalidArgument, "cut off");
    assert_refused(upload(b"<html>", "a.PDF", "").await, Code::InvalidArgument, "not a PDF");
    assert_refused(upload(&pdf, "", "two").await, Code::InvalidArgument, "pages count from 1");
    let large = upload(&booklet(&pages(), 100_000), "", "").await;
    assert_refused(large, Code::OutOfRange, "limit of 100000 bytes");

    let long = booklet(&vec![vec![]; 5001], 0);
    let roomy = Server::start(&Sandbox::new(), "").await;
    let long = roomy.client().summarize(request(Document::File(long))).await;
    assert_refused(long, Code::OutOfRange, "max_pdf_pages: the PDF has 5001 pages");

    let notes = upload(b"# Water\nWe *built* wells.", "a.md", "").await.unwrap().into_inner();
    let notes: Vec<_> = notes.sentences.iter().map(|got| (&*got.kind, &*got.text)).collect();
    assert_eq!(notes, [("heading", "Water"), ("prose", "We built wells.")]);
    let options = options(Options { pages: "2".into(), ..Options::default() });
    assert_refused(server.score([options]).await, Code::InvalidArgument, "no option of Score");
}
