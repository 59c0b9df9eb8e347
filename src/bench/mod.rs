//! Measures speed at four depths: the model, whole documents, the host, and a running server.
//! May import `service`, `train` and what lies under them.
//!
//! Each report is `Serialize` for programs and `Display` for people. Times are in seconds.

pub mod documents;
pub mod door;
pub mod flood;
pub mod host;
pub mod http;
mod latency;
pub mod load;
mod milestones;
pub mod model;
pub mod soak;
pub mod training;

use std::time::{Duration, Instant};

use goalsum_base::{Error, ErrorKind, Result};
use tokio::task::JoinError;
use tokio_stream::Stream;

/// The sentences in a message, when they are not paced.
const MESSAGE_SENTENCES: usize = 32;

/// A text, split before any clock starts.
pub struct Document {
    pub name: String,
    pub sentences: Vec<String>,
}

/// A document's messages, all due now.
fn all_at_once(sentences: &[String]) -> impl Stream<Item = Vec<String>> + use<> {
    let messages = sentences.chunks(MESSAGE_SENTENCES).map(<[_]>::to_vec);
    tokio_stream::iter(messages.collect::<Vec<_>>())
}

/// What a task returned.
fn joined<T>(ended: Result<Result<T>, JoinError>) -> Result<T> {
    ended.map_err(|cause| Error::new(ErrorKind::Io, cause))?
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
