//! Streaming, per-goal extractive summaries of long reports.
//!
//! A [`Summarizer`] scores every sentence of a document against the 17 Sustainable Development
//! Goals. The sentences that reach a goal's threshold are that goal's summary. A [`Remote`] has
//! running servers do the scoring.
//!
//! ```no_run
//! use goalsum::{Options, Summarizer};
//!
//! // The built-in model on the best device. Its encoder is downloaded on first use.
//! let summarizer = Summarizer::new(&Options::default())?;
//! let report = "We brought clean drinking water to 40 villages. Sales rose by 3%.";
//! for summary in summarizer.summarize(report)? {
//!     for extract in summary.extracts {
//!         println!("{} ({:.2}): {}", summary.title, extract.score, extract.text);
//!     }
//! }
//! # Ok::<(), goalsum::Error>(())
//! ```
//!
//! With `default-features = false` this crate is `Summarizer` alone. The feature `client` adds
//! `Remote`, and `cli` the binary, with the server, training and the file formats.
#![warn(missing_docs)]

#[cfg(feature = "cli")]
mod bench;
mod built_in;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "cli")]
mod render;
// Without the binary, part of the client has no caller.
#[cfg(feature = "client")]
#[cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]
mod service;
mod summarizer;

pub use goalsum_backend::{Device, Precision};
pub use goalsum_base::{Error, ErrorKind, Result};
pub use goalsum_core::details::{Statement, Target};
pub use goalsum_core::labels::Goal;
pub use goalsum_core::pipeline::{Extract, ScoredSentence, Summary};
pub use goalsum_core::window::Stride;
pub use goalsum_document::Language;
#[cfg(feature = "client")]
pub use service::Remote;
pub use summarizer::{Options, Summarizer};
