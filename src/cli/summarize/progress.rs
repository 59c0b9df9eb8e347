//! The progress bar, which shows only where standard error is a terminal.

use std::time::Duration;

use goalsum_base::printable;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tracing::Level;

/// Every document has this much of the bar, since its length is not known until it is read.
const DOCUMENT: u64 = 1000;

pub struct Progress {
    bar: ProgressBar,
    documents: usize,
    start: u64,
    bytes_done: u64,
}

impl Progress {
    pub fn new(documents: usize, is_wanted: bool) -> Self {
        let bar = match is_wanted && tracing::enabled!(Level::INFO) {
            true => ProgressBar::new(documents as u64 * DOCUMENT),
            false => ProgressBar::hidden(),
        };
        let style = ProgressStyle::with_template("{bar:30.cyan} {percent:>3}% {eta:>4} {wide_msg}");
        let bar = bar.with_style(style.expect("the template is valid"));
        let bar = bar.with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(250));
        }
        Self { bar, documents, start: 0, bytes_done: 0 }
    }

    pub fn begin(&mut self, index: usize, name: &str) {
        (self.start, self.bytes_done) = (index as u64 * DOCUMENT, 0);
        self.bar.set_position(self.start);
        self.bar.set_message(format!("{}/{} {}", index + 1, self.documents, printable(name)));
    }

    /// Another `bytes` of the document's `total` are scored.
    pub fn advance(&mut self, bytes: usize, total: Option<u64>) {
        self.bytes_done += bytes as u64;
        let done = total.and_then(|total| (DOCUMENT * self.bytes_done).checked_div(total));
        self.bar.set_position(self.start + done.unwrap_or(0).min(DOCUMENT));
    }

    /// Takes the bar down while something else may be written to the terminal.
    pub fn aside<T>(&self, write: impl FnOnce() -> T) -> T {
        self.bar.suspend(write)
    }
}
