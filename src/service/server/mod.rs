//! The server: its two doors, and a shutdown that always ends. May import `protocol` and `client`,
//! and for the page, `render`.
//!
//! A call comes through `connections` and `transport` to `grpc` or `http`. Either sends it through
//! the `gate`, which names its tenant, admits it and opens its `record`, and then hands the `call`
//! and its messages to its method's file.
//!
//! A file imports only from the rows above its own, and from those to its left:
//!
//! ```text
//! limits  permits  tenants  tls  connections  lease    who may take what
//! wire  method  fields  requests  codec  drained       the protocol's types and ours
//! metrics  traces  record  progress                    what is left behind
//! catalog  models  answering                           what does the work
//! sites  shared  call  gate                            admission
//! reading  searching  upload                           what methods share
//! score  summarize  classify  answer  describe         the methods
//! health  monitoring  grpc  http  transport            the doors
//! ```

mod answer;
mod answering;
mod call;
mod catalog;
mod classify;
mod codec;
mod connections;
mod describe;
mod drained;
mod fields;
mod gate;
mod grpc;
mod health;
mod http;
mod lease;
mod limits;
mod method;
mod metrics;
mod models;
mod monitoring;
mod permits;
mod progress;
mod reading;
mod record;
mod requests;
mod score;
mod searching;
mod shared;
mod sites;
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

use goalsum_base::Result;
use tokio::net::TcpListener;
use tokio::sync::watch;

pub use answering::{AnswerModel, Answering};
pub use catalog::Catalog;
use limits::MAX_SCRAPERS;
pub use limits::{Limits, MOST_STREAMS};
pub use models::{DEFAULT_MODEL, Models};
pub use shared::Credentials;
use shared::Shared;
use sites::Sites;
pub use tenants::Tenants;
pub use tls::Tls;
pub use traces::Traces;
use transport::Transport;

use super::protocol::proto;

/// How long streams that were cut short have to deliver their status.
const FAREWELL: Duration = Duration::from_millis(500);
/// How long the last traces have to reach their collector.
const LAST_EXPORT: Duration = Duration::from_millis(300);

/// All that a server needs but its models.
pub struct Setup {
    pub answering: Answering,
    pub listener: TcpListener,
    pub limits: Limits,
    pub credentials: watch::Receiver<Credentials>,
    /// The names under which browsers may reach it, beside `localhost` and any address.
    pub allowed_hosts: Vec<String>,
    pub metrics: Option<TcpListener>,
    pub traces: Option<Traces>,
}

/// Serves until `shutdown`, and then for at most the grace period.
pub async fn serve(
    models: Arc<Models>,
    Setup { answering, listener, limits, credentials, allowed_hosts, metrics, traces }: Setup,
    shutdown: impl Future<Output = ()>,
) -> Result<()> {
    let sites = |listener: &TcpListener| Sites {
        allowed_hosts: allowed_hosts.clone(),
        is_loopback: listener.local_addr().is_ok_and(|it| it.ip().to_canonical().is_loopback()),
    };
    let shared =
        Arc::new(Shared::new(models, answering, limits, credentials, sites(&listener), traces));
    let transport = Transport::new(shared.clone(), grpc::routes(&shared)?, http::routes(&shared));
    let service = |socket, peer| transport.clone().serve(socket, peer);
    let monitoring = async {
        let Some(listener) = metrics else { return pending().await };
        let routes = monitoring::routes(shared.clone(), sites(&listener));
        let serve = |socket, _| monitoring::serve(routes.clone(), socket, limits.handshake_timeout);
        connections::accept(listener, MAX_SCRAPERS, serve).await
    };
    tokio::select! {
        never = connections::accept(listener, limits.max_connections, service) => match never {},
        never = monitoring => match never {},
        () = transport.drained() => {}
        () = wind_down(&shared, shutdown) => {}
    }
    if let Some(traces) = &shared.telemetry.traces {
        traces.flush(LAST_EXPORT).await;
    }
    Ok(())
}

/// Ends when the server must.
async fn wind_down(shared: &Shared, shutdown: impl Future<Output = ()>) {
    let watch_device = async {
        tracing::error!("{}", shared.models.failure().await);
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
