//! `goalsum serve` and its clients, through the real binary and a real gRPC client.

#[path = "../common/mod.rs"]
mod common;

mod answers;
mod bench;
mod connections;
mod failover;
mod languages;
mod lifecycle;
mod limits;
#[cfg(target_os = "linux")]
mod memory;
mod methods;
mod observability;
mod scoring;
mod security;
mod server;
mod sharing;
mod summaries;

#[allow(missing_docs, dead_code)]
mod proto {
    tonic::include_proto!("goalsum.v1");
}
