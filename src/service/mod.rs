//! The gRPC service and its client. May import `goalsum_core` and what lies under it.
//!
//! Imports run one way: `server` may use `client`, for the collector of its traces, and both may
//! use `protocol`.

mod client;
mod protocol;
#[cfg(feature = "cli")]
mod server;
#[cfg(all(test, feature = "cli"))]
mod tests;

pub use client::{Access, Client, Remote};
pub use protocol::{MAX_MESSAGE_BYTES, proto, read_text};
#[cfg(feature = "cli")]
pub use server::{
    AnswerModel, Answering, Credentials, Limits, MOST_STREAMS, Setup, Tenants, Tls, Traces, serve,
};
