//! Streams beside one another, all on one connection.

use tokio::task::JoinSet;
use tonic::Code;

use crate::common::{Sandbox, sentences};
use crate::server::{Server, assert_refused, given, joined};

#[tokio::test]
async fn a_short_document_is_scored_beside_endless_ones() {
    let (server, mut readers) = (Server::start(&Sandbox::new(), "").await, JoinSet::new());
    for _ in 0..3 {
        let mut endless = server.open_endless().await;
        endless.next().await;
        readers.spawn(async move { endless.rest().await });
    }
    assert_eq!(server.score([given(&sentences(20, 1))]).await.unwrap().len(), 20);
    assert!(readers.try_join_next().is_none(), "the others go on");
}

#[tokio::test]
async fn scores_do_not_depend_on_255_other_streams() {
    let (server, mut streams) = (Server::start(&Sandbox::new(), "").await, Vec::new());
    let document = |nth: usize| given(&sentences(12, nth as u64 % 8));
    for _ in 0..256 {
        streams.push(server.open().await.unwrap());
    }
    streams.iter().enumerate().for_each(|(nth, stream)| stream.send(document(nth)));
    let readers = streams.into_iter().map(|stream| tokio::spawn(stream.finish()));
    let mut together = Vec::new();
    for reader in Vec::from_iter(readers) {
        together.push(joined(reader.await.unwrap().unwrap()));
    }
    for nth in 0..8 {
        let alone = server.score([document(nth)]).await.unwrap();
        assert!(together[nth..].iter().step_by(8).all(|scores| *scores == alone));
    }
}

#[tokio::test]
async fn streams_that_are_never_read_do_not_block_their_connection() {
    let server = Server::start(&Sandbox::new(), "--stall-timeout 1000").await;
    // Their waiting input is twice the window that a connection has by default.
    let mut unread = Vec::new();
    for _ in 0..16 {
        unread.push(server.open_endless().await);
    }
    for seed in 0..5 {
        assert_eq!(server.score([given(&sentences(20, seed))]).await.unwrap().len(), 20);
    }
}

#[tokio::test]
async fn a_client_that_never_reads_is_told_why_it_was_cut() {
    let mut server = Server::start(&Sandbox::new(), "--stall-timeout 0.5").await;
    let mut stalled = server.open_endless().await;
    server.logs("stall_timeout: the results were not read").await;
    // Its input is endless, so whatever the server took beyond its buffers would show here.
    let tokens = server.metric("goalsum_tokens_total{tenant='default'}").await;
    assert!(tokens < 100_000.0, "{tokens}");
    assert_eq!(server.metric("goalsum_free_streams").await, 512.0);
    assert_refused(stalled.rest().await, Code::DeadlineExceeded, "read them while you send");
}

#[tokio::test]
async fn streams_past_the_limit_are_refused_and_cancelled_ones_free_their_permits() {
    let server = Server::start(&Sandbox::new(), "--max-streams 2 --stall-timeout 1000").await;
    let (mut busy, idle) = (server.open().await.unwrap(), server.open().await.unwrap());
    // Little to send, and more results than any buffer takes: unread, this stream cannot end.
    busy.send(given(&vec![String::new(); 40_000]));
    busy.next().await;
    for _ in 0..48 {
        assert_refused(
            server.open().await,
            Code::ResourceExhausted,
            "max_streams: the server is at its limit of 2 streams",
        );
    }
    drop((busy, idle));
    for round in 0..25 {
        let pair = [server.open_when_free().await, server.open_when_free().await];
        pair.iter().for_each(|stream| stream.send(given(&sentences(10, round))));
        let [cancelled, kept] = pair;
        drop(cancelled);
        assert_eq!(joined(kept.finish().await.unwrap()).len(), 10);
    }
    let _all = [server.open_when_free().await, server.open_when_free().await];
}
