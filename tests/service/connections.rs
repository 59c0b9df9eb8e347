//! Connections are counted, and have a time for their handshake and a greatest age.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tonic::Code;
use tonic::transport::Endpoint;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::common::{Outcome, Sandbox, assert_contains, sentences};
use crate::server::{Server, assert_refused, connect, eventually, given, joined};

/// What the server sends until it closes the connection.
async fn until_closed(mut socket: TcpStream) -> Vec<u8> {
    let mut received = Vec::new();
    let _ = eventually(socket.read_to_end(&mut received)).await;
    received
}

#[cfg(unix)]
#[tokio::test]
async fn silent_connections_past_the_descriptors_displace_each_other_and_no_caller() {
    let server = Server::start_under("-n 256", &Sandbox::new(), "--handshake-timeout 1000").await;
    assert_contains(&server.greeting, "connections, as ulimit -n is 256");
    let (stream, mut silent) = (server.open().await.unwrap(), Vec::new());
    for _ in 0..300 {
        silent.push(TcpStream::connect(&server.address).await.unwrap());
    }
    assert_eq!(eventually(server.health()).await, ServingStatus::Serving);
    for displaced in silent.drain(..150) {
        until_closed(displaced).await;
    }
    stream.send(given(&sentences(5, 1)));
    assert_eq!(joined(stream.finish().await.unwrap()).len(), 5);
}

#[tokio::test]
async fn a_handshake_that_is_not_finished_is_closed_on_both_ports() {
    let server = Server::start(&Sandbox::new(), "--handshake-timeout 0.2 --keepalive 0").await;
    for address in [&server.address, server.metrics_address()] {
        let silent = TcpStream::connect(address).await.unwrap();
        let mut halting = TcpStream::connect(address).await.unwrap();
        halting.write_all(b"PRI * HT").await.unwrap();
        assert_eq!(tokio::join!(until_closed(silent), until_closed(halting)), (vec![], vec![]));
    }
}

#[tokio::test]
async fn with_every_connection_at_work_one_more_is_closed() {
    let mut server =
        Server::start(&Sandbox::new(), "--max-connections 1 --handshake-timeout 1000").await;
    let stream = server.open().await.unwrap();
    until_closed(TcpStream::connect(&server.address).await.unwrap()).await;
    stream.finish().await.unwrap();
    server.metric_reaches("goalsum_open_calls", 0.0).await;
    server.channel = connect(&server.address);
    server.open().await.unwrap();
}

#[tokio::test]
async fn an_old_connection_is_replaced_and_its_streams_go_on() {
    let flags = "--max-connection-age 0.1 --log debug";
    let (sandbox, document) = (Sandbox::new(), sentences(30, 1));
    let mut server = Server::start(&sandbox, flags).await;
    let long = server.open().await.unwrap();
    long.send(given(&document[..10]));
    let mut peers = std::collections::HashSet::new();
    eventually(async {
        while peers.len() < 3 {
            tokio::time::sleep(Duration::from_millis(40)).await;
            // Tonic learns that a connection is old only from a call, which it then never sends.
            while let Err(status) = server.score([]).await {
                assert_eq!(status.code(), Code::Cancelled);
            }
            let log = server.logs("ended").await;
            peers.insert(log.rsplit("peer=").next().unwrap().split(' ').next().unwrap().to_owned());
        }
    })
    .await;
    long.send(given(&document[10..]));
    assert_eq!(joined(long.finish().await.unwrap()).len(), 30);

    // The load generator never retries, so it would show a call that was lost between connections.
    sandbox.write("a.txt", document[..3].join(" "));
    let load = format!(
        "bench server {} a.txt --model model --rate 100 --pace 20 --streams 60",
        server.address
    );
    assert_contains(&sandbox.goalsum(&load).succeeds(), "60 streams, 0 refused");
}

#[tokio::test]
async fn calls_that_end_unread_are_counted_and_at_last_cost_their_connection() {
    let flags = "--max-streams 1 --stall-timeout 1 --idle-timeout 1";
    let mut server = Server::start(&Sandbox::new(), flags).await;
    let deaf = Endpoint::from_shared(format!("http://{}", server.address)).unwrap();
    server.channel = deaf.initial_stream_window_size(1).connect_lazy();
    let mut unread = Vec::new();
    let refusal = loop {
        match server.client().score(tokio_stream::empty()).await {
            Ok(stream) => unread.push(stream),
            Err(status) if status.message().starts_with("max_streams") => {}
            refusal => break refusal,
        }
        assert!(unread.len() < 100);
    };
    assert_refused(refusal, Code::ResourceExhausted, "max_open_calls: 18 calls");
    server.logs("closing a connection that leaves calls unread").await;
    server.metric_reaches("goalsum_open_calls", 0.0).await;
}

#[tokio::test]
async fn a_connection_has_few_health_watches() {
    let server = Server::start(&Sandbox::new(), "").await;
    let (mut health, mut watches) = (HealthClient::new(server.channel.clone()), Vec::new());
    for _ in 0..8 {
        watches.push(health.watch(HealthCheckRequest::default()).await.unwrap());
    }
    let refused = health.watch(HealthCheckRequest::default()).await;
    assert_refused(refused, Code::ResourceExhausted, "8 health calls");
    assert_eq!(server.health().await, ServingStatus::Serving);
}
