//! Timing, also of work that is killed and taken up again.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use goalsum_base::Result;
use goalsum_base::files;

/// The most time that goes uncounted when the process is killed.
const TICK: Duration = Duration::from_secs(5);

/// What `work` gives, and the seconds that it took.
pub fn time<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let started = Instant::now();
    (work(), started.elapsed().as_secs_f64())
}

/// The seconds that `work` has taken over all its starts, which `file` keeps count of.
pub fn time_across_starts(file: &Path, work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let before = std::fs::read_to_string(file).ok().and_then(|text| text.trim().parse().ok());
    let started = Instant::now();
    let note = move || {
        let seconds = before.unwrap_or(0.0) + started.elapsed().as_secs_f64();
        files::write_json(file, &seconds).map(|()| seconds)
    };
    let (running, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) && note().is_ok() {}
        });
        let _running = running;
        work()
    })?;
    note()
}

#[cfg(test)]
mod tests {
    #[test]
    fn earlier_starts_count() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("seconds");
        std::fs::write(&file, "86400.5\n").unwrap();
        let first = super::time_across_starts(&file, || Ok(())).unwrap();
        assert!(first >= 86400.5);
        assert!(super::time_across_starts(&file, || Ok(())).unwrap() >= first);
    }
}
