//! The spread of a set of times.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

/// Nearest-rank percentiles, in seconds: each is a time that was really seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Latency {
    pub count: usize,
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
    pub max: f64,
}

impl Latency {
    /// The titles of the columns that `Display` writes.
    pub const HEADER: &str = "   count     p50 ms     p95 ms     p99 ms     max ms";

    pub fn of(mut times: Vec<Duration>) -> Self {
        times.sort_unstable();
        let count = times.len();
        let [p50, p95, p99, max] = [50, 95, 99, 100].map(|percent| {
            let rank = (count * percent).div_ceil(100);
            times[..rank].last().map_or(0.0, Duration::as_secs_f64)
        });
        Self { count, p50, p95, p99, max }
    }
}

impl fmt::Display for Latency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>8}", self.count)?;
        let times = [self.p50, self.p95, self.p99, self.max];
        times.iter().try_for_each(|seconds| write!(f, " {:>10.2}", 1e3 * seconds))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_nearest_ranks() {
        let of = |count| Latency::of((1..=count).rev().map(Duration::from_secs).collect());
        assert_eq!(of(200), Latency { count: 200, p50: 100.0, p95: 190.0, p99: 198.0, max: 200.0 });
        assert_eq!(of(3), Latency { count: 3, p50: 2.0, p95: 3.0, p99: 3.0, max: 3.0 });
        assert_eq!(of(0), Latency::default());
    }
}
