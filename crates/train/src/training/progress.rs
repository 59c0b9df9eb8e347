//! A progress bar on a terminal, and a line a minute elsewhere.

use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

const LOG_EVERY: Duration = Duration::from_secs(60);
/// The steps over which the figures are smoothed.
const MEMORY: f64 = 50.0;

pub struct Progress {
    bar: ProgressBar,
    logged: Instant,
    /// Moving averages of a step's loss, tokens and seconds.
    averages: [f64; 3],
    seen: f64,
}

impl Progress {
    pub fn new(done: usize, steps: usize) -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {msg}").expect("a valid style");
        let bar = ProgressBar::new(steps as u64).with_style(style).with_position(done as u64);
        Self { bar, logged: Instant::now(), averages: [0.0; 3], seen: 0.0 }
    }

    pub fn step(&mut self, loss: f32, tokens: usize, seconds: f64) {
        self.seen = MEMORY.min(self.seen + 1.0);
        for (average, new) in self.averages.iter_mut().zip([loss.into(), tokens as f64, seconds]) {
            *average += (new - *average) / self.seen;
        }
        self.bar.inc(1);
        let [loss, tokens, seconds] = self.averages;
        let (step, steps) = (self.bar.position(), self.bar.length().unwrap_or(0));
        let left = HumanDuration(Duration::from_secs_f64(seconds * (steps - step) as f64));
        let speed = tokens / seconds;
        let line = format!("step {step}/{steps}, loss {loss:.4}, {speed:.0} tokens/s, {left} left");
        if self.bar.is_hidden() && self.logged.elapsed() >= LOG_EVERY {
            tracing::info!("{line}");
            self.logged = Instant::now();
        }
        self.bar.set_message(line);
    }

    pub fn say(&self, line: impl std::fmt::Display) {
        self.bar.suspend(|| tracing::info!("{line}"));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
