//! One gRPC connection: its handshakes, its HTTP/2 settings, and its end.

use std::error::Error;
use std::io::Cursor;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{self, AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};
use tower::ServiceExt;

use super::connections::Peer;
use super::limits::{Limits, MOST_STREAMS};
use super::shared::Shared;
use super::tls::Tls;
use crate::service::protocol::{CONNECTION_WINDOW, STREAM_WINDOW};

/// The longest that a peer has to answer a ping.
const PING_TIMEOUT: Duration = Duration::from_secs(20);
/// What an HTTP/2 client sends unasked: its preface, and the header of its first frame.
const GREETING_BYTES: usize = 24 + 9;

type Outcome = Result<(), Box<dyn Error + Send + Sync>>;

#[derive(Clone)]
pub struct Transport {
    shared: Arc<Shared>,
    routes: Router,
    /// Never sends. Each connection that was open before the signal to stop has a receiver.
    draining: watch::Sender<()>,
}

impl Transport {
    pub fn new(shared: Arc<Shared>, routes: Router) -> Self {
        Self { shared, routes, draining: watch::Sender::default() }
    }

    /// Waits until the server is stopping, and the connections that it had then have closed.
    pub async fn drained(&self) {
        self.shared.stopping.wait().await;
        self.draining.closed().await;
    }

    pub async fn serve(self, socket: TcpStream, peer: Arc<Peer>) {
        let address = peer.address;
        if let Err(cause) = self.serve_socket(socket, peer).await {
            tracing::debug!(peer = %address, "a connection has failed: {cause}");
        }
    }

    async fn serve_socket(&self, socket: TcpStream, peer: Arc<Peer>) -> Outcome {
        let Limits { handshake_timeout, keepalive, .. } = self.shared.limits;
        let deadline = Instant::now() + handshake_timeout;
        socket.set_nodelay(true)?;
        // No ping gets through to a peer that has stopped reading its socket.
        #[cfg(target_os = "linux")]
        socket2::SockRef::from(&socket)
            .set_tcp_user_timeout(keepalive.map(|interval| interval + PING_TIMEOUT))?;
        let tls = self.shared.credentials.borrow().tls.clone();
        match tls {
            None => self.speak(socket, peer, deadline).await,
            Some(Tls(acceptor)) => {
                let socket = timeout_at(deadline, acceptor.accept(socket)).await??;
                self.speak(socket, peer, deadline).await
            }
        }
    }

    async fn speak(
        &self,
        mut socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        peer: Arc<Peer>,
        deadline: Instant,
    ) -> Outcome {
        // Read here and put back, since hyper would wait for it without end.
        let mut greeting = [0; GREETING_BYTES];
        timeout_at(deadline, socket.read_exact(&mut greeting)).await??;
        let (input, output) = io::split(socket);
        let socket = TokioIo::new(io::join(Cursor::new(greeting).chain(input), output));
        let routes = self.routes.clone().map_request(move |mut request: hyper::Request<_>| {
            peer.mark_used();
            request.extensions_mut().insert(peer.clone());
            request
        });
        let limits = &self.shared.limits;
        let connection =
            settings(limits).serve_connection(socket, TowerToHyperService::new(routes));
        let mut connection = pin!(connection);

        // A latecomer is served too, so that a probe hears NOT_SERVING and not silence.
        let draining = (!self.shared.stopping.initialized()).then(|| self.draining.subscribe());
        // Spread, so that connections which were made together are not made again together.
        let age = limits.max_connection_age.map(|age| age.mul_f32(1.0 - fastrand::f32() / 10.0));
        tokio::select! {
            outcome = &mut connection => return Ok(outcome?),
            _ = self.shared.stopping.wait(), if draining.is_some() => {}
            () = sleep(age.unwrap_or_default()), if age.is_some() => {}
        }
        // Sends new calls elsewhere. Those under way go on, for however long.
        connection.as_mut().graceful_shutdown();
        Ok(connection.await?)
    }
}

fn settings(limits: &Limits) -> http2::Builder<TokioExecutor> {
    let mut settings = http2::Builder::new(TokioExecutor::new());
    settings
        .timer(TokioTimer::new())
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_send_buf_size(STREAM_WINDOW as usize)
        .max_concurrent_streams(limits.max_connection_calls())
        // By default, a client that cancels 20 calls at once loses its connection.
        .max_pending_accept_reset_streams(MOST_STREAMS as usize)
        .keep_alive_interval(limits.keepalive)
        .keep_alive_timeout(limits.keepalive.unwrap_or_default().min(PING_TIMEOUT));
    settings
}
