//! A request's body that, once dropped, is still read for a while and thrown away. A client that is
//! stuck in sending gets to read why its call ended only if its sends go through.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body as HttpBody, Frame, SizeHint};

use super::lease::Lease;

/// `lease` is kept meanwhile.
pub fn drained(request: Request, patience: Duration, lease: Option<Arc<Lease>>) -> Request {
    request.map(|body| Body::new(Drained { body, lease, patience }))
}

struct Drained {
    body: Body,
    lease: Option<Arc<Lease>>,
    patience: Duration,
}

impl HttpBody for Drained {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.body).poll_frame(context)
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Drained {
    fn drop(&mut self) {
        if self.body.is_end_stream() {
            return;
        }
        let (mut body, lease) = (std::mem::take(&mut self.body), self.lease.take());
        let discard = async move {
            while let Some(Ok(_)) = body.frame().await {}
            drop(lease);
        };
        tokio::spawn(tokio::time::timeout(self.patience, discard));
    }
}
