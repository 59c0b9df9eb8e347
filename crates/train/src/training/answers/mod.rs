//! Fine-tuning BART on meetings' queries and their answers.

mod job;
mod network;
mod recipe;

pub use job::{Inputs, train};
pub use recipe::{Preset, Recipe, Shown, Tuning};
