//! Intervals from resampling whole documents, since a document's sentences err together.

use serde::Serialize;

const RESAMPLES: usize = 2000;
/// The resamples that a 95% interval leaves out on each side.
const TAIL: usize = RESAMPLES / 40;

/// Where the middle 95% of a figure's resampled values lie.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval(pub f64, pub f64);

/// A figure on each of a fixed series of draws of the documents, with replacement.
pub struct Resampled(Vec<f64>);

impl Resampled {
    /// `figure` is given the indices of the documents drawn.
    pub fn new(documents: usize, figure: impl Fn(&[usize]) -> f64) -> Self {
        // One seed, so that results repeat and any two figures are paired draw by draw.
        let mut random = fastrand::Rng::with_seed(0);
        let mut draw = || Vec::from_iter((0..documents).map(|_| random.usize(..documents)));
        Self((0..RESAMPLES).map(|_| figure(&draw())).collect())
    }

    /// The gap to another figure of the same documents.
    pub fn minus(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(own, other)| own - other).collect())
    }

    pub fn interval(&self) -> Interval {
        let mut values = self.0.clone();
        values.sort_by(f64::total_cmp);
        Interval(values[TAIL], values[RESAMPLES - 1 - TAIL])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mean_of(value: impl Fn(usize) -> f64) -> Resampled {
        Resampled::new(400, |drawn| drawn.iter().map(|&at| value(at)).sum::<f64>() / 400.0)
    }

    #[test]
    fn a_means_interval_is_that_of_the_normal_law() {
        // A fair coin's mean has a standard error of 0.5 / sqrt(400).
        let Interval(low, high) = mean_of(|at| (at % 2) as f64).interval();
        assert!((low - 0.451).abs() < 0.005 && (high - 0.549).abs() < 0.005, "{low}, {high}");
    }

    #[test]
    fn pairing_finds_a_gap_far_smaller_than_the_spread() {
        let [worse, better] = [0.0, 0.01].map(|gap| mean_of(|at| (at % 2) as f64 + gap));
        let Interval(low, high) = better.minus(&worse).interval();
        assert!((low - 0.01).abs() < 1e-9 && (high - 0.01).abs() < 1e-9, "{low}, {high}");
    }
}
