//! The servers that a client may use, and its connection to the one in use.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use goalsum_base::{Error, ErrorKind, Result};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpStream, lookup_host};
use tokio::sync::Mutex;
use tokio::time::timeout;
use tonic::Status;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, Endpoint, Uri};

use super::access::{Access, Bearer};
use super::failure::{Failure, Retry, until_sent};
use crate::service::protocol::proto::summarizer_client::SummarizerClient;
use crate::service::protocol::proto::{GetModelRequest, GetModelResponse};
use crate::service::protocol::{CONNECTION_WINDOW, STREAM_WINDOW};

/// For a server to describe its model, from the first packet on.
const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
/// For one of a name's addresses, before the next is tried.
const ADDRESS_TIMEOUT: Duration = Duration::from_secs(4);
/// How often a server is pinged during a call, and how long it has to answer. A frozen one closes
/// no connection, so only this shows it.
const KEEPALIVE: Duration = Duration::from_secs(10);

pub struct Connection {
    pub url: String,
    pub stub: SummarizerClient<InterceptedService<Channel, Bearer>>,
    pub model: GetModelResponse,
}

pub struct Replicas {
    /// The name of the model that is used, or empty for the default one.
    pub model: String,
    servers: Vec<(String, Endpoint)>,
    bearer: Bearer,
    state: Mutex<State>,
}

struct State {
    /// Counts through the servers, round after round.
    next: usize,
    connection: Option<Arc<Connection>>,
}

impl Replicas {
    /// Nothing is sent yet. The `first` to be tried is counted round the list.
    pub fn new(urls: &[impl AsRef<str>], first: usize, access: &Access) -> Result<Self> {
        let server = |url: &str| {
            let endpoint = (access.endpoint(url).map_err(|error| error.within(url))?)
                .http2_keep_alive_interval(KEEPALIVE)
                .keep_alive_timeout(KEEPALIVE)
                .initial_stream_window_size(STREAM_WINDOW)
                .initial_connection_window_size(CONNECTION_WINDOW);
            Ok((url.to_owned(), endpoint))
        };
        let servers = urls.iter().map(|url| server(url.as_ref().trim()));
        let servers: Vec<_> = servers.collect::<Result<_>>()?;
        let next = first.checked_rem(servers.len()).ok_or(Error::usage("no server was named"))?;
        let state = Mutex::new(State { next, connection: None });
        Ok(Self { model: String::new(), servers, bearer: access.bearer(), state })
    }

    pub fn count(&self) -> usize {
        self.servers.len()
    }

    /// The connection in use, or else a new one to the next server.
    pub async fn connection(&self) -> Result<Arc<Connection>, Failure> {
        let mut state = self.state.lock().await;
        if let Some(connection) = &state.connection {
            return Ok(connection.clone());
        }
        let (url, endpoint) = &self.servers[state.next % self.count()];
        state.next += 1;
        let greet = async {
            let channel = endpoint.connect_with_connector(tower::service_fn(dial)).await;
            let channel = channel.map_err(|error| Status::from_error(error.into()))?;
            let stub = SummarizerClient::with_interceptor(channel, self.bearer.clone());
            let model = until_sent(|| {
                let (mut stub, model) = (stub.clone(), self.model.clone());
                async move { stub.get_model(GetModelRequest { model }).await }
            });
            let model = model.await?.into_inner();
            Ok(Arc::new(Connection { url: url.clone(), stub, model }))
        };
        let silent =
            |_| Failure::new(Retry::Later, ErrorKind::Timeout, "the server did not answer");
        let greeted = timeout(GREETING_TIMEOUT, greet).await.map_err(silent).flatten();
        Ok(state.connection.insert(greeted.map_err(|failure| failure.within(url))?).clone())
    }

    /// Has the next call use another server, unless some other call has seen to that.
    pub async fn leave(&self, failed: &Arc<Connection>) {
        self.state.lock().await.connection.take_if(|in_use| Arc::ptr_eq(in_use, failed));
    }
}

/// Looks the name up anew and takes its addresses in a random order, so that calls spread over the
/// replicas behind it, find those that are new, and get past one that is frozen.
async fn dial(uri: Uri) -> io::Result<TokioIo<TcpStream>> {
    let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 });
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    let mut addresses: Vec<_> = lookup_host((host, port)).await?.collect();
    fastrand::shuffle(&mut addresses);
    let mut failure = io::Error::other("the name has no address");
    for address in addresses {
        match timeout(ADDRESS_TIMEOUT, TcpStream::connect(address)).await {
            Ok(Ok(socket)) => return socket.set_nodelay(true).map(|()| TokioIo::new(socket)),
            Ok(Err(cause)) => failure = cause,
            Err(late) => failure = late.into(),
        }
    }
    Err(failure)
}
