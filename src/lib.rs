//! Streaming, per-goal extractive summaries of long reports.
#![allow(dead_code, unused_imports)]

mod backend;
#[doc(hidden)]
pub mod cli;
mod corpus;
mod document;
mod error;
mod labels;
mod metrics;
mod model;
mod window;

pub use error::{Error, ErrorKind, Result};
