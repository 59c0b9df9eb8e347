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
#![warn(missing_docs)]

mod bench;
mod built_in;
#[doc(hidden)]
pub mod cli;
mod render;
mod service;
mod summarizer;

pub use goalsum_backend::{Device, Precision};
pub use goalsum_base::{Error, ErrorKind, Result};
pub use goalsum_core::labels::Goal;
pub use goalsum_core::pipeline::{Extract, ScoredSentence, Summary};
pub use goalsum_core::window::Stride;
pub use goalsum_document::Language;
pub use service::Remote;
pub use summarizer::{Options, Summarizer};
