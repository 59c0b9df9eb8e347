//! Answers to queries about a meeting, by the method of Dong, Lu, Shah and Shah: BART reads the
//! query, the meeting's relevant turns, and a related query with its answer.
//! May import `scheduler`, `engine`, `pipeline`, `query`, `ranking`, `model` and `document`.
//!
//! ```text
//! tokenizing -> history -> locate  -> reading -> input -> checker -> worker -> reply
//! (transcript)  (order)    (passages) (words)    (ids)    (refusal)  (BART)    (evidence)
//! ```
//!
//! `answerer` takes a meeting through these steps, `examples` as far as the input, and `samples`
//! as far as the refusal.

mod answerer;
mod cache;
mod checker;
mod claim;
mod drafts;
mod encoders;
mod evidence;
mod examples;
mod focus;
mod history;
mod input;
mod locate;
mod reading;
mod relevance;
mod reply;
mod samples;
mod support;
mod tokenizing;
mod transcript;
mod wording;
mod worker;

use serde::Serialize;

pub use answerer::{Answer, Answerer, Answers, Keep, Options};
pub use cache::Cache;
pub use encoders::Encoders;
pub use evidence::Evidence;
pub use examples::{MeetingExamples, Showing};
pub use goalsum_document::meeting::{MAX_QUERIES, MAX_TURNS, Meeting, Query, Turn, read_text};
pub use history::History;
pub use input::{Excerpt, Fit};
pub use reading::{Lesson, lessons};
pub use samples::{Sample, Samples};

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
