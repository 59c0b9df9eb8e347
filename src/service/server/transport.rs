//! One connection: its handshakes, its version of HTTP, the door that each request goes to, and its
//! end.

use std::error::Error;
use std::io::Cursor;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::header::CONNECTION;
use axum::http::{HeaderValue, Request};
use futures_util::TryFutureExt;
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use tokio::io::{self, AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::{SetOnce, watch};
use tokio::time::{Instant, sleep_until, timeout_at};
use tower::ServiceExt;

use super::connections::Peer;
use super::limits::{Limits, MOST_STREAMS};
use super::shared::Shared;
use super::tls::Tls;
use super::wire::is_grpc;
use crate::service::protocol::{CONNECTION_WINDOW, STREAM_WINDOW};

/// The longest that a peer has to answer a ping.
const PING_TIMEOUT: Duration = Duration::from_secs(20);
const HTTP2_PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
/// What an HTTP/2 client sends unasked: its preface, and the header of its first frame.
const GREETING_BYTES: usize = HTTP2_PREFACE.len() + 9;

type Outcome = Result<(), Box<dyn Error + Send + Sync>>;

#[derive(Clone)]
pub struct Transport {
    shared: Arc<Shared>,
    grpc: Router,
    http: Router,
    /// Never sends. Each connection that was open before the signal to stop has a receiver.
    draining: watch::Sender<()>,
}

impl Transport {
    pub fn new(shared: Arc<Shared>, grpc: Router, http: Router) -> Self {
        Self { shared, grpc, http, draining: watch::Sender::default() }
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
        let deadline = Instant::now() + self.shared.limits.handshake_timeout;
        socket.set_nodelay(true)?;
        let tls = self.shared.credentials.borrow().tls.clone();
        match tls {
            None => self.speak(socket, |socket| socket, peer, deadline).await,
            Some(Tls(acceptor)) => {
                let socket = timeout_at(deadline, acceptor.accept(socket)).await??;
                self.speak(socket, |socket| socket.get_ref().0, peer, deadline).await
            }
        }
    }

    async fn speak<S: AsyncRead + AsyncWrite + Unpin + Send + 'static>(
        &self,
        mut socket: S,
        tcp: fn(&S) -> &TcpStream,
        peer: Arc<Peer>,
        deadline: Instant,
    ) -> Outcome {
        let limits = &self.shared.limits;
        // Read here and put back, since hyper would wait for it without end.
        let greeting = timeout_at(deadline, greeting(&mut socket)).await??;
        let is_http2 = greeting.starts_with(HTTP2_PREFACE);
        if is_http2 {
            notice_deafness(tcp(&socket), limits)?;
        }
        let (input, output) = io::split(socket);
        let socket = TokioIo::new(io::join(Cursor::new(greeting).chain(input), output));

        // Spread, so that connections which were made together are not made again together.
        let age = limits.max_connection_age.map(|age| age.mul_f32(1.0 - fastrand::f32() / 10.0));
        let retirement = age.map(|age| Instant::now() + age);
        let first_request = Arc::new(SetOnce::new());
        let (doors, has_asked) = ([self.grpc.clone(), self.http.clone()], first_request.clone());
        let routes = tower::service_fn(move |mut request: Request<Incoming>| {
            let _ = has_asked.set(());
            peer.mark_used();
            request.extensions_mut().insert(peer.clone());
            let [grpc, http] = &doors;
            let door = if is_grpc(&request) { grpc } else { http }.clone();
            door.oneshot(request).map_ok(move |mut response| {
                // To close it unannounced would cross the client's next request.
                if !is_http2 && retirement.is_some_and(|time| time <= Instant::now()) {
                    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
                }
                response
            })
        });
        let settings = settings(limits);
        let mut connection =
            pin!(settings.serve_connection(socket, TowerToHyperService::new(routes)));

        // A latecomer is served too, so that a probe hears NOT_SERVING and not silence.
        let draining = (!self.shared.stopping.initialized()).then(|| self.draining.subscribe());
        tokio::select! {
            outcome = &mut connection => return outcome,
            Err(late) = timeout_at(deadline, first_request.wait()), if !is_http2 => {
                return Err(late.into());
            }
            _ = self.shared.stopping.wait(), if draining.is_some() => {}
            () = sleep_until(retirement.unwrap_or(deadline)), if is_http2 && age.is_some() => {}
        }
        // Sends new calls elsewhere. Those under way go on, for however long.
        connection.as_mut().graceful_shutdown();
        connection.await
    }
}

/// HTTP/2's, or as much of another as shows that it is one.
async fn greeting(socket: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let (mut greeting, mut length) = ([0; GREETING_BYTES], 0);
    while length < GREETING_BYTES
        && greeting[..length].iter().zip(HTTP2_PREFACE).all(|(a, b)| a == b)
    {
        match socket.read(&mut greeting[length..]).await? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            more => length += more,
        }
    }
    Ok(greeting[..length].into())
}

/// No ping gets through to a peer that has stopped reading its socket. In HTTP/1, a client may do
/// that for as long as it sends.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
fn notice_deafness(socket: &TcpStream, limits: &Limits) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(socket)
        .set_tcp_user_timeout(limits.keepalive.map(|interval| interval + PING_TIMEOUT))?;
    Ok(())
}

fn settings(limits: &Limits) -> auto::Builder<TokioExecutor> {
    let mut settings = auto::Builder::new(TokioExecutor::new());
    settings.http1().timer(TokioTimer::new()).header_read_timeout(limits.idle_timeout);
    settings
        .http2()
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
