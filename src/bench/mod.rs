//! Measures speed at three depths: the model alone, whole documents, and a running server.
//! May import `service`, `train` and what lies under them.
//!
//! Each report is `Serialize` for programs and `Display` for people. Times are in seconds.

pub mod documents;
mod latency;
pub mod load;
mod milestones;
pub mod model;
pub mod training;

use std::time::{Duration, Instant};

use crate::error::Result;

/// A text, split before any clock starts.
pub struct Document {
    pub name: String,
    pub sentences: Vec<String>,
}

/// The time of each run of `work`, which runs at least once and until `budget` is spent.
fn time_runs(budget: Duration, mut work: impl FnMut() -> Result<()>) -> Result<Vec<Duration>> {
    let (started, mut times) = (Instant::now(), Vec::new());
    while times.is_empty() || started.elapsed() < budget {
        let run = Instant::now();
        work()?;
        times.push(run.elapsed());
    }
    Ok(times)
}
