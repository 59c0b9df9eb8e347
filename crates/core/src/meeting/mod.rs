//! Answers to queries about a meeting, by the method of Dong, Lu, Shah and Shah: BART reads the
//! query, the meeting's relevant turns, and a related query with its answer.
//! May import `pipeline`, `model` and `document`.
//!
//! ```text
//! read -> history -> locate -> input -> answerer
//! (turns) (order)    (turns)   (ids)    (BART)
//! ```

mod answerer;
mod cache;
mod examples;
mod history;
mod input;
mod locate;
mod transcript;

use serde::Serialize;

pub use answerer::{Answer, Answerer, JobId, Options};
pub use cache::Cache;
pub use examples::MeetingExamples;
pub use goalsum_document::meeting::{Meeting, Query, Turn, read_text};
pub use history::History;
pub use input::{Encoders, Fit};

/// Where the turns for a query come from.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum Spans {
    /// The spans that a QMSum file gives for the query, if any
    Given,
    /// The whole meeting, from which goalsum picks what fits
    Located,
}
