//! Inference: from sentences to scores, and from a meeting to answers.

pub mod details;
pub mod engine;
pub mod labels;
pub mod meeting;
pub mod model;
pub mod pipeline;
pub mod query;
pub mod ranking;
pub mod scheduler;
pub mod window;
