//! Accepts connections, up to a limit. There, a new one displaces the one that has been idle for
//! longest, so that peers which only connect can keep out neither callers nor probes.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, SetOnce};

use super::permits::Permits;

/// The system's shortage of descriptors or memory does not end by asking again at once.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);
/// A connection's health calls, which need no key.
const MAX_PROBES: u32 = 8;

/// The other end of a connection.
pub struct Peer {
    pub address: SocketAddr,
    /// Its admitted calls, only counted: while it has one, it is not displaced.
    pub calls: Permits,
    pub probes: Permits,
    last_used: Mutex<Instant>,
    closed: SetOnce<()>,
}

impl Peer {
    pub fn new(address: SocketAddr) -> Self {
        Self {
            address,
            calls: Permits::new(u32::MAX),
            probes: Permits::new(MAX_PROBES),
            last_used: Mutex::new(Instant::now()),
            closed: SetOnce::new(),
        }
    }

    pub fn mark_used(&self) {
        *self.last_used.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    pub fn close(&self) {
        let _ = self.closed.set(());
    }

    fn last_used(&self) -> Instant {
        *self.last_used.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Has a task `serve` each connection, which is closed when that ends.
pub async fn accept<F>(
    listener: TcpListener,
    limit: u32,
    serve: impl Fn(TcpStream, Arc<Peer>) -> F,
) -> Infallible
where
    F: Future<Output = ()> + Send + 'static,
{
    let (room, mut peers) = (Arc::new(Semaphore::new(limit as usize)), Vec::<Arc<Peer>>::new());
    loop {
        let (socket, address) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(cause) => {
                tracing::warn!("cannot accept a connection: {cause}");
                tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                continue;
            }
        };
        peers.retain(|peer| !peer.closed.initialized());
        if peers.len() >= limit as usize {
            let idle = peers.iter().filter(|peer| peer.calls.taken() == 0);
            let Some(idlest) = idle.min_by_key(|peer| peer.last_used()) else {
                tracing::debug!(peer = %address, "max_connections: all {limit} have calls");
                continue;
            };
            idlest.close();
        }
        // Waits only for the socket of a peer that was closed.
        let permit = room.clone().acquire_owned().await.expect("it is never closed");
        let peer = Arc::new(Peer::new(address));
        peers.push(peer.clone());
        let serving = serve(socket, peer.clone());
        tokio::spawn(async move {
            tokio::select! {
                _ = peer.closed.wait() => {}
                () = serving => peer.close(),
            }
            drop(permit);
        });
    }
}
