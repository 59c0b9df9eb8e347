//! What one `Score` stream gives.

use tonic::Code;

use crate::common::model::{self, GOALS, MAX_TOKENS, THRESHOLD};
use crate::common::{Sandbox, sentences};
use crate::proto::{GetModelRequest, Options, ScoreRequest};
use crate::server::{Server, assert_refused, given, joined, options, text};

#[tokio::test]
async fn final_scores_come_while_the_client_still_sends() {
    let (sandbox, mut document) = (Sandbox::new(), sentences(200, 1));
    document[150] = "water and waste ".repeat(50) + "fell.";
    let server = Server::start(&sandbox, "").await;
    let mut stream = server.open().await.unwrap();
    stream.send(given(&document[..100]));
    let mut responses = Vec::new();
    // All but the window that is still open.
    while joined(responses.clone()).len() < 85 {
        responses.push(stream.next().await);
    }
    document[100..].chunks(7).for_each(|piece| stream.send(given(piece)));
    responses.extend(stream.finish().await.unwrap());

    let model = server.client().get_model(GetModelRequest::default()).await.unwrap().into_inner();
    assert_eq!((model.labels.len(), model.max_tokens as usize), (GOALS, MAX_TOKENS));
    assert_eq!(
        (&*model.labels[12].title, model.labels[12].threshold),
        ("Climate Action", THRESHOLD)
    );
    assert!(responses.iter().all(|response| response.fingerprint == model.fingerprint));
    let (last, earlier) = responses.split_last().unwrap();
    assert!(earlier.iter().all(|response| response.totals.is_none()));
    assert_eq!(last.totals.unwrap().sentences, 200);

    let served = joined(responses).into_iter();
    let served = served.map(|got| (got.index as usize, got.scores, got.goals, got.split));
    let local = sandbox.score(&document.join("\n"), "--lines").into_iter();
    let local = local.map(|got| (got.index, got.scores, got.goals, got.split));
    assert_eq!(Vec::from_iter(served), Vec::from_iter(local));
}

#[tokio::test]
async fn raw_text_may_be_cut_anywhere_and_spans_point_into_it() {
    let sandbox = Sandbox::new();
    let written = ["Côte d’Ivoire cut CO₂ 🌍.", "We cut emis-\nsions by half\nin 2023."];
    let document = format!("{} {}", written.join(" "), sentences(150, 2).join(" "));
    let server = Server::start(&sandbox, "").await;
    let whole = server.score([text(&document)]).await.unwrap();
    let characters: Vec<_> = document.chars().collect();
    let pieces = characters.chunks(11).map(|piece| text(&String::from_iter(piece)));
    assert_eq!(server.score(pieces).await.unwrap(), whole);

    let spans = whole.iter().map(|sentence| sentence.span.unwrap());
    let slices: Vec<_> = spans.map(|at| &document[at.start as usize..at.end as usize]).collect();
    assert_eq!((&slices[..2], slices.len()), (&written[..], 152));
    assert_eq!(whole[1].text, "We cut emissions by half in 2023.");
    let local = sandbox.score(&document, "").into_iter().map(|got| (got.text, got.scores));
    assert!(whole.into_iter().map(|got| (got.text, got.scores)).eq(local));
}

#[tokio::test]
async fn no_cut_between_two_messages_moves_a_boundary() {
    let document = "Aims\r\n\r\n1. Water\r\n  – wells\r\nIt fell 3.5% in May. See Fig. 4.¹ Go!";
    let server = Server::start(&Sandbox::new(), "").await;
    let whole = server.score([text(document)]).await.unwrap();
    let kinds: Vec<_> = whole.iter().map(|sentence| &*sentence.kind).collect();
    assert_eq!(kinds, ["heading", "bullet", "bullet", "prose", "prose"]);
    for (at, _) in document.char_indices() {
        let (before, after) = document.split_at(at);
        assert_eq!(server.score([text(before), text(after)]).await.unwrap(), whole, "at {at}");
    }
}

#[tokio::test]
async fn empty_input_is_an_empty_result() {
    let server = Server::start(&Sandbox::new(), "").await;
    for requests in [vec![], vec![ScoreRequest::default()], vec![text(" \n\t ")]] {
        let stream = server.open().await.unwrap();
        requests.into_iter().for_each(|request| stream.send(request));
        let responses = stream.finish().await.unwrap();
        assert_eq!((responses.len(), responses[0].totals.unwrap().sentences), (1, 0));
    }
    let empty_sentences = server.score([given(&[String::new(), " ".into()])]).await;
    assert_eq!(empty_sentences.unwrap().len(), 2, "indexes stay those of the client");
}

#[tokio::test]
async fn options_change_the_selection_and_never_the_scores() {
    let (server, document) = (Server::start(&Sandbox::new(), "").await, given(&sentences(30, 3)));
    let thresholds = [(3, 0.0), (7, 1.0), (13, 0.0)].into();
    let chosen = options(Options { goals: vec![13, 7], thresholds, ..Options::default() });
    let plain = server.score([document.clone()]).await.unwrap();
    let chosen = server.score([chosen, document]).await.unwrap();
    assert!(chosen.iter().all(|sentence| sentence.goals == [13]));
    assert!(chosen.iter().map(|got| &got.scores).eq(plain.iter().map(|got| &got.scores)));
}

#[tokio::test]
async fn wrong_requests_are_refused_with_their_cause() {
    let (server, one) = (Server::start(&Sandbox::new(), "").await, given(&sentences(1, 4)));
    let default = Options::default;
    for (requests, cause) in [
        (vec![options(Options { goals: vec![18], ..default() })], "no goal 18"),
        (vec![options(Options { thresholds: [(1, f32::NAN)].into(), ..default() })], "0 to 1"),
        (vec![one.clone(), options(default())], "first message only"),
        (vec![one.clone(), text("We cut waste.")], "not both"),
        (vec![ScoreRequest { text: "We cut waste.".into(), ..one }], "not both"),
    ] {
        assert_refused(server.score(requests).await, Code::InvalidArgument, cause);
    }
}

#[tokio::test]
async fn a_pause_gives_provisional_scores_and_final_ones_follow() {
    let (server, document) = (Server::start(&Sandbox::new(), "").await, sentences(40, 5));
    let mut stream = server.open().await.unwrap();
    stream.send(options(Options { provisional: true, ..Options::default() }));
    stream.send(given(&document[..3]));
    let mut expected = server.score([given(&document[..3])]).await.unwrap();
    expected.iter_mut().for_each(|sentence| sentence.provisional = true);
    let early = stream.next().await;
    assert_eq!((early.sentences, early.resume.unwrap().next_index), (expected, 0));

    stream.send(given(&document[3..]));
    let mut rest = joined(stream.finish().await.unwrap());
    rest.retain(|sentence| !sentence.provisional);
    assert_eq!(rest, server.score([given(&document)]).await.unwrap());
}

#[tokio::test]
async fn another_server_takes_up_a_lost_stream_with_the_same_scores() {
    let (sandbox, document) = (Sandbox::new(), sentences(400, 6));
    let (prose, second) = (document.join(" "), Server::start(&sandbox, "").await);
    for as_text in [false, true] {
        let first = Server::start(&sandbox, "").await;
        let mut stream = first.open().await.unwrap();
        stream.send(if as_text { text(&prose) } else { given(&document) });
        let mut received = vec![stream.next().await];
        while joined(received.clone()).len() < 200 {
            received.push(stream.next().await);
        }
        drop(first);

        let point = received.last().unwrap().resume.clone().unwrap();
        assert!(point.index > 100, "only the document's end is sent again");
        let (whole, rest) = match as_text {
            true => (text(&prose), text(&prose[point.byte_offset as usize..])),
            false => (given(&document), given(&document[point.index as usize..])),
        };
        let resume = options(Options { resume: Some(point), ..Options::default() });
        let resumed = [joined(received), second.score([resume, rest]).await.unwrap()].concat();
        assert_eq!(resumed, second.score([whole]).await.unwrap());
    }
}

#[tokio::test]
async fn another_model_or_stride_refuses_a_resume_point() {
    let sandbox = Sandbox::new();
    model::write(&sandbox.path("other"), 1);
    let server = Server::start(&sandbox, "").await;
    let resume = server.open().await.unwrap().finish().await.unwrap().remove(0).resume;
    let resume = options(Options { resume, ..Options::default() });
    server.score([resume.clone()]).await.unwrap();
    for flags in ["--model other", "--stride 2"] {
        let result = Server::start(&sandbox, flags).await.score([resume.clone()]).await;
        assert_refused(result, Code::FailedPrecondition, "not for this model");
    }
}
