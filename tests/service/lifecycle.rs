//! Starting, describing itself, and stopping.

use tonic::Code;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;
use tonic_reflection::pb::v1::ServerReflectionRequest;
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;

use crate::common::{Outcome, Sandbox, assert_contains, sentences};
use crate::server::{Server, assert_refused, connect, eventually, given, joined};

const SERVICE: &str = "goalsum.v1.Summarizer";

#[tokio::test]
async fn health_and_reflection_know_the_service() {
    let server = Server::start(&Sandbox::new(), "").await;
    for service in ["", SERVICE] {
        let mut client = HealthClient::new(server.channel.clone());
        let health = client.check(HealthCheckRequest { service: service.into() }).await;
        assert_eq!(health.unwrap().into_inner().status(), ServingStatus::Serving);
    }
    let message_request = Some(MessageRequest::ListServices(String::new()));
    let list = tokio_stream::once(ServerReflectionRequest { message_request, host: String::new() });
    let mut client = ServerReflectionClient::new(server.channel.clone());
    let mut answers = client.server_reflection_info(list).await.unwrap().into_inner();
    assert_contains(&format!("{:?}", answers.message().await.unwrap()), SERVICE);
}

#[test]
fn a_port_in_use_is_one_line() {
    let (sandbox, taken) = (Sandbox::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let address = taken.local_addr().unwrap();
    let log = sandbox.goalsum(&format!("serve --model model --listen {address}")).fails(1);
    assert!(log.starts_with(&format!("error: cannot listen on {address}: ")), "{log}");
    assert_eq!(log.lines().count(), 1);
    assert_contains(&sandbox.goalsum("serve --listen 50051").fails(2), "cannot listen on 50051");
}

#[tokio::test]
async fn without_a_driver_auto_serves_on_the_cpu_and_cuda_is_an_error() {
    let (sandbox, no_gpu) = (Sandbox::new(), [("CUDA_VISIBLE_DEVICES", "")]);
    let server = Server::start_with(&sandbox, "--device auto", &no_gpu).await;
    assert_contains(&server.greeting, "running on cpu");
    assert_contains(&server.greeting, "; no GPU: ");
    let mut cuda = sandbox.goalsum("serve --model model --listen 127.0.0.1:0 --device cuda");
    assert_eq!(cuda.envs(no_gpu).fails(1).lines().count(), 1);
}

#[tokio::test]
async fn headers_come_before_the_client_sends() {
    let server = Server::start(&Sandbox::new(), "").await;
    let stream = server.open().await.unwrap();
    stream.send(given(&sentences(1, 1)));
    assert_eq!(joined(stream.finish().await.unwrap()).len(), 1);
}

#[test]
fn shells_learn_the_commands_and_their_flags() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish"] {
        let script = sandbox.goalsum(&format!("completions {shell}")).succeeds();
        assert!(script.contains("summarize") && script.contains("metrics-listen"), "{shell}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn documents_under_way_may_end_after_the_signal() {
    let mut server = Server::start(&Sandbox::new(), "--shutdown-grace 1000").await;
    let stream = server.open().await.unwrap();
    server.signal("TERM");
    server.logs("stopping").await;
    assert_eq!(server.health().await, ServingStatus::NotServing);
    assert_eq!(server.page("healthz").await, (503, "NOT_SERVING\n".into()));
    server.channel = connect(&server.address);
    assert_refused(server.open().await, Code::Unavailable, "the server is stopping");
    stream.send(given(&sentences(30, 1)));
    assert_eq!(joined(stream.finish().await.unwrap()).len(), 30);
    assert!(server.exit_status().await.success());
}

#[cfg(unix)]
#[tokio::test]
async fn an_idle_stream_and_a_silent_connection_cannot_hold_the_server() {
    let server = Server::start(&Sandbox::new(), "--shutdown-grace 0.1").await;
    let _silent = std::net::TcpStream::connect(&server.address).unwrap();
    let mut idle = server.open().await.unwrap();
    server.signal("TERM");
    assert_refused(idle.rest().await, Code::Unavailable, "the server is stopping");
    assert!(server.exit_status().await.success());
}

#[cfg(unix)]
#[tokio::test]
async fn a_health_watch_hears_of_the_stop_and_does_not_hold_the_server() {
    let server = Server::start(&Sandbox::new(), "--shutdown-grace 1000").await;
    let mut health = HealthClient::new(server.channel.clone());
    let mut watch = health.watch(HealthCheckRequest::default()).await.unwrap().into_inner();
    let mut next = async || eventually(watch.message()).await.unwrap().map(|it| it.status());
    assert_eq!(next().await, Some(ServingStatus::Serving));
    server.signal("TERM");
    assert_eq!([next().await, next().await], [Some(ServingStatus::NotServing), None]);
    assert!(server.exit_status().await.success());
}
