//! Sliding windows over a document: where they fall, and whose score each sentence keeps.
//!
//! Pure arithmetic over lengths and scores, in both an incremental and a whole-document form.
//! The parts of a sentence too long for a window count as sentences here. Imports only `labels`.

mod merger;
mod planner;
mod stride;
#[cfg(test)]
mod tests;

#[cfg(any(test, feature = "testing"))]
pub use merger::merge;
pub use merger::{Alignment, Merger, join_parts, keep_maximum};
pub use planner::{Planner, Window, plan};
pub use stride::Stride;

use crate::labels::is_selected;

/// The columns that a row of scores is selected for.
pub fn select<'a>(scores: &'a [f32], thresholds: &'a [f32]) -> impl Iterator<Item = usize> + 'a {
    (0..scores.len()).filter(|&column| is_selected(scores[column], thresholds[column]))
}
