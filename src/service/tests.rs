//! What the real binary cannot be made to do on demand. The rest is in `tests/service`.

use std::time::Duration;

use goalsum_base::Error;
use goalsum_core::pipeline::Router;
use goalsum_core::pipeline::testing::pipeline;
use goalsum_core::window::Stride;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tonic::transport::Endpoint;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use super::*;

const LIMITS: Limits = Limits {
    max_streams: 4,
    max_connections: 8,
    max_upload_bytes: 0,
    handshake_timeout: Duration::from_secs(60),
    max_connection_age: None,
    keepalive: None,
    stall_timeout: Duration::from_secs(60),
    idle_timeout: Duration::from_secs(60),
    call_timeout: None,
    shutdown_grace: Duration::ZERO,
};

#[tokio::test]
async fn a_failed_device_ends_every_stream_and_shows_in_health() {
    let mut batches = 0;
    let pipeline = pipeline(Stride::Percent(50), move |_| {
        batches += 1;
        if batches < 3 { Ok(()) } else { Err(Error::device("the GPU is gone")) }
    });
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let setup = Setup {
        answering: super::Answering::start(super::AnswerModel::default()).unwrap(),
        listener,
        limits: LIMITS,
        credentials: watch::channel(Credentials { tenants: Tenants::open(4), tls: None }).1,
        allowed_hosts: Vec::new(),
        metrics: None,
        traces: None,
    };
    let models = Models::new(Router::new(pipeline), Catalog::default()).unwrap();
    tokio::spawn(serve(models, setup, std::future::pending()));
    let mut health = HealthClient::new(Endpoint::new(url.clone()).unwrap().connect_lazy());
    let mut states = health.watch(HealthCheckRequest::default()).await.unwrap().into_inner();
    assert_eq!(states.message().await.unwrap().unwrap().status(), ServingStatus::Serving);

    let client = Client::connect(&url, &Access::default()).await.unwrap().without_retries();
    let document = tokio_stream::once(Ok(vec!["We dug wells.".to_owned(); 100]));
    let (idle, busy) = tokio::join!(
        client.score(tokio_stream::pending::<crate::Result<Vec<String>>>(), |_| Ok(())),
        client.score(document, |_| Ok(())),
    );
    for result in [idle, busy] {
        assert!(result.unwrap_err().to_string().contains("the GPU is gone"));
    }
    assert_eq!(states.message().await.unwrap().unwrap().status(), ServingStatus::NotServing);
    let late = client.score(tokio_stream::once(Ok(vec![String::new()])), |_| Ok(())).await;
    assert!(late.unwrap_err().to_string().contains("the GPU is gone"));
}
