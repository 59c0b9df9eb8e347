//! The server: its routes, and a shutdown that always ends. May import `protocol` and `client`.
//!
//! A call comes through `connections` and `transport` to the `gate`, which names its tenant, admits
//! it and opens its `record`. `handlers` then hands the `call` to its method's file.
//!
//! A file imports only from the rows above its own, and from those to its left:
//!
//! ```text
//! limits  permits  tenants  tls  connections  lease    who may take what
//! wire  fields  requests  codec                        the protocol's types and ours
//! metrics  traces  record  progress                    what is left behind
//! shared  call  gate                                   admission
//! score  upload  summarize  answer  handlers           the methods
//! health  pages  transport                             the doors
//! ```

mod answer;
mod call;
mod codec;
mod connections;
mod fields;
mod gate;
mod handlers;
mod health;
mod lease;
mod limits;
mod metrics;
mod pages;
mod permits;
mod progress;
mod record;
mod requests;
mod score;
mod shared;
mod summarize;
mod tenants;
mod tls;
mod traces;
mod transport;
mod upload;
mod wire;

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::middleware::from_fn_with_state;
use goalsum_base::{Error, ErrorKind, Result};
use goalsum_core::pipeline::Pipeline;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tonic::Status;
use tonic::codec::CompressionEncoding::Gzip;
use tonic::service::Routes;

pub use answer::{AnswerModel, Answering};
pub use limits::{Limits, MOST_STREAMS};
use limits::{MAX_OPTIONS_BYTES, MAX_SCRAPERS};
pub use shared::Credentials;
use shared::Shared;
pub use tenants::Tenants;
pub use tls::Tls;
pub use traces::Traces;
use transport::Transport;

use super::protocol::proto;

/// How long streams that were cut short have to deliver their status.
const FAREWELL: Duration = Duration::from_millis(500);
/// How long the last traces have to reach their collector.
const LAST_EXPORT: Duration = Duration::from_millis(300);

/// All that a server needs but its model.
pub struct Setup {
    pub answering: Answering,
    pub listener: TcpListener,
    pub limits: Limits,
    pub credentials: watch::Receiver<Credentials>,
    pub metrics: Option<TcpListener>,
    pub traces: Option<Traces>,
}

/// Serves until `shutdown`, and then for at most the grace period.
pub async fn serve(
    pipeline: Pipeline,
    Setup { answering, listener, limits, credentials, metrics, traces }: Setup,
    shutdown: impl Future<Output = ()>,
) -> Result<()> {
    let shared = Arc::new(Shared::new(pipeline, limits, credentials, traces));
    let transport = Transport::new(shared.clone(), routes(&shared, answering)?);
    let grpc = |socket, peer| transport.clone().serve(socket, peer);
    let pages = async {
        let Some(listener) = metrics else { return pending().await };
        let serve = |socket, _| pages::serve(shared.clone(), socket);
        connections::accept(listener, MAX_SCRAPERS, serve).await
    };
    tokio::select! {
        never = connections::accept(listener, limits.max_connections, grpc) => match never {},
        never = pages => match never {},
        () = transport.drained() => {}
        () = wind_down(&shared, shutdown) => {}
    }
    if let Some(traces) = &shared.telemetry.traces {
        traces.flush(LAST_EXPORT).await;
    }
    Ok(())
}

fn routes(shared: &Arc<Shared>, answering: Answering) -> Result<Router> {
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(tonic::include_file_descriptor_set!(
                "descriptors"
            ))
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let failed = |cause| Error::new(ErrorKind::Io, cause).within("cannot describe the service");
    let (v1, v1alpha) =
        (reflection().build_v1().map_err(failed)?, reflection().build_v1alpha().map_err(failed)?);
    let gated = Routes::from(handlers::routes(answering))
        .add_service(v1.accept_compressed(Gzip).max_decoding_message_size(MAX_OPTIONS_BYTES))
        .add_service(v1alpha.accept_compressed(Gzip).max_decoding_message_size(MAX_OPTIONS_BYTES))
        .into_axum_router()
        .route_layer(from_fn_with_state(shared.clone(), gate::pass));
    let unknown = async || Status::unimplemented("there is no such method").into_http::<Body>();
    // With its state given, a router does not build its routes again for each request.
    Ok(gated.merge(health::routes(shared.clone())).fallback(unknown).with_state(()))
}

/// Ends when the server must.
async fn wind_down(shared: &Shared, shutdown: impl Future<Output = ()>) {
    let watch_device = async {
        tracing::error!("{}", shared.pipeline.engine().failure().await);
        pending().await
    };
    tokio::select! {
        () = shutdown => {}
        () = watch_device => {}
    }
    let _ = shared.stopping.set(());
    tracing::info!("stopping; documents under way have {:?}", shared.limits.shutdown_grace);
    tokio::time::sleep(shared.limits.shutdown_grace).await;
    let _ = shared.cut.set(());
    tokio::time::sleep(FAREWELL).await;
}
