//! `goalsum serve` and its clients, through the real binary and a real gRPC client.

#[path = "../common/mod.rs"]
mod common;

mod answers;
mod bench;
mod classify;
mod connections;
mod failover;
mod http;
mod languages;
mod lifecycle;
mod limits;
#[cfg(target_os = "linux")]
mod memory;
mod methods;
mod models;
mod observability;
mod ranking;
mod reply;
mod scoring;
mod security;
mod server;
mod sharing;
mod summaries;
mod tables;
mod web;

#[allow(missing_docs, dead_code)]
mod proto {
    tonic::include_proto!("goalsum.v1");

    fn is_unset<T: Default + PartialEq>(value: &T) -> bool {
        *value == T::default()
    }
}
