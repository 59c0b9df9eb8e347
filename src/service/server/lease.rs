//! A call's claim on memory. It outlasts the call, whose last replies wait in the transport for as
//! long as the client does not read them.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use goalsum_base::{Error, ErrorKind, Result};
use http_body_util::BodyExt;
use tokio::sync::watch;
use tonic::Status;

use super::connections::Peer;
use super::permits::{Permit, Permits};

/// Held results are counted in blocks of this size. A call's first is its own.
pub const BLOCK_BYTES: usize = 512 << 10;

pub struct Lease {
    peer: Arc<Peer>,
    blocks: Permits,
    held: Mutex<(usize, Vec<Permit>)>,
    _open_calls: Vec<Permit>,
    /// Never sends: it is dropped.
    ended: watch::Sender<()>,
}

impl Lease {
    /// Takes one of each of `open_calls`, and later of `blocks` as the call needs them.
    pub fn take(
        peer: Arc<Peer>,
        open_calls: [&Permits; 2],
        blocks: Permits,
    ) -> Result<Arc<Self>, Status> {
        let take = |permits: &Permits| {
            permits.take().ok_or_else(|| {
                let limit = permits.limit();
                Status::resource_exhausted(format!(
                    "max_open_calls: {limit} calls are under way, or have ended unread"
                ))
            })
        };
        let _open_calls =
            open_calls.into_iter().chain([&peer.calls]).map(take).collect::<Result<_, _>>()?;
        let (held, ended) = Default::default();
        Ok(Arc::new(Self { peer, blocks, held, _open_calls, ended }))
    }

    /// Counts more bytes that the call holds until its end.
    pub fn hold(&self, more: usize) -> Result<()> {
        let (bytes, taken) = &mut *self.held.lock().unwrap_or_else(PoisonError::into_inner);
        *bytes += more;
        let (needed, limit) = (*bytes / BLOCK_BYTES, self.blocks.limit() as usize);
        let refusal = |kind, cause| {
            let cause = format_args!("{cause} the limit of {} MiB", (limit * BLOCK_BYTES) >> 20);
            Error::new(kind, cause).within("max_held_bytes")
        };
        if needed > limit {
            return Err(refusal(ErrorKind::Limit, "the document and its extracts pass"));
        }
        while taken.len() < needed {
            let busy = || refusal(ErrorKind::Busy, "the documents under way have reached");
            taken.push(self.blocks.take().ok_or_else(busy)?);
        }
        Ok(())
    }

    /// Closes the connection if the lease lasts that long, since nothing else frees its replies.
    pub fn expire_after(&self, time: Duration) {
        let (peer, mut ended) = (self.peer.clone(), self.ended.subscribe());
        tokio::spawn(async move {
            if tokio::time::timeout(time, ended.changed()).await.is_err() {
                tracing::info!(peer = %peer.address, "closing a connection that leaves calls unread");
                peer.close();
            }
        });
    }
}

/// Keeps `claim` until the transport has sent the response's last byte, or has dropped it.
pub fn keep_until_sent<T: Send + Sync + 'static>(response: Response, claim: Arc<T>) -> Response {
    struct Claimed<T>(Bytes, #[expect(dead_code)] Arc<T>);
    impl<T> AsRef<[u8]> for Claimed<T> {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    // A status in the headers must end the stream with them, which only a bare body shows.
    if response.headers().contains_key(Status::GRPC_STATUS) {
        return response;
    }
    let claim = move |data| Bytes::from_owner(Claimed(data, claim.clone()));
    response.map(|body| Body::new(body.map_frame(move |frame| frame.map_data(&claim))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_share_the_blocks_past_their_first_and_give_them_back() {
        let (peer, blocks) = (Arc::new(Peer::new(([127, 0, 0, 1], 1).into())), Permits::new(4));
        let calls = Permits::new(9);
        let lease = || Lease::take(peer.clone(), [&calls, &calls], blocks.clone()).unwrap();
        let (large, small) = (lease(), lease());
        large.hold(4 * BLOCK_BYTES).unwrap();
        small.hold(BLOCK_BYTES - 1).unwrap();
        assert_eq!(small.hold(1).unwrap_err().kind(), ErrorKind::Busy);
        assert_eq!(large.hold(BLOCK_BYTES).unwrap_err().kind(), ErrorKind::Limit);
        drop(large);
        small.hold(3 * BLOCK_BYTES).unwrap();
    }
}
