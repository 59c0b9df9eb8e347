//! The gRPC service and its client. May import `pipeline` and what lies under it.
//!
//! `server` owns the transport. Every call passes the `gate`, which names its tenant, admits it
//! and opens its `record` in logs, `metrics` and `traces`. `handlers` then hands the `call` to its
//! method's file. `wire` is the one place where the crate's types and errors meet the protocol's.

mod answer;
mod call;
mod client;
mod credentials;
mod gate;
mod handlers;
mod metrics;
mod record;
mod remote;
mod score;
mod server;
mod summarize;
mod tenants;
#[cfg(test)]
mod tests;
mod traces;
mod upload;
mod wire;

/// The messages and stubs generated from `proto/goalsum/v1/summarizer.proto`.
#[allow(missing_docs)]
pub mod proto {
    tonic::include_proto!("goalsum.v1");

    pub(super) const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");
}

use std::time::Duration;

pub use answer::{AnswerModel, Answering};
pub use client::Client;
pub use credentials::{Access, Tls, read_text};
pub use remote::Remote;
pub use server::{Setup, serve};
pub use tenants::Tenants;
pub use traces::Traces;

/// The largest request message. Longer documents come in several.
pub const MAX_MESSAGE_BYTES: usize = 4 << 20;

/// `Answer` calls under way. Each holds a whole meeting, and may wait for minutes.
const MAX_ANSWERS: u32 = 32;

/// What HTTP/2 lets a peer send on one stream before the other reads.
const STREAM_WINDOW: u32 = 128 << 10;
/// The most that HTTP/2 allows. Stalled streams fill their own windows, and must not fill this.
const CONNECTION_WINDOW: u32 = i32::MAX as u32;
/// The most streams whose windows, all full, leave half of the connection's free.
pub const MOST_STREAMS: u32 = CONNECTION_WINDOW / STREAM_WINDOW / 2;

/// What a server lets its clients take.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Documents under way at once.
    pub max_streams: u32,
    /// Of an upload, and of the extracts that answer it.
    pub max_upload_bytes: usize,
    /// How long a client may leave its results unread.
    pub stall_timeout: Duration,
    /// How long a client may send nothing.
    pub idle_timeout: Duration,
    /// How long any call may take.
    pub call_timeout: Option<Duration>,
    /// How long documents under way may go on after the signal to stop.
    pub shutdown_grace: Duration,
}
