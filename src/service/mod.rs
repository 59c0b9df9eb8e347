//! The service, in gRPC and HTTP, and its client. May import `goalsum_core` and what lies under it.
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
#[cfg(feature = "cli")]
pub use protocol::json_lines;
pub use protocol::{MAX_MESSAGE_BYTES, proto, read_text};
#[cfg(feature = "cli")]
pub use server::{
    AnswerModel, Answering, Catalog, Credentials, DEFAULT_MODEL, Limits, MOST_STREAMS, Models,
    Setup, Tenants, Tls, Traces, serve,
};
