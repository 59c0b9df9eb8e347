//! Fits how a model picks a query's turns, and when it says that a meeting has no answer.

use goalsum_base::{Error, Result};
use goalsum_core::meeting::{Sample, Samples};
use goalsum_core::model::bart::Calibration;

/// The shares of answerable queries that the threshold refuses, and that the least cosine does.
const UNDER_THRESHOLD: f32 = 0.04;
const UNDER_COSINE: f32 = 0.01;
const SWEEPS: usize = 100;
/// The L2 penalty, which keeps the weights finite where the samples can be told apart exactly.
const PENALTY: f32 = 0.1;

pub fn calibrate(samples: &mut Samples) -> Result<Calibration> {
    let mut calibration = Calibration::default();
    let passages = samples.of_passages()?;
    for (is_long, fitted) in [(false, &mut calibration.short), (true, &mut calibration.long)] {
        let lack = "queries whose spans mark a part of their meeting";
        fitted.relevance = logistic_regression(&of_length(&passages, is_long, lack)?);
    }
    let queries = samples.of_queries(calibration)?;
    for Sample { is_long, signals, is_positive } in &queries {
        tracing::debug!(is_long, is_answered = is_positive, ?signals);
    }
    let lack = "both answered and unanswered queries";
    // The best of a short meeting's few passages is the lower.
    calibration.least_cosine =
        quantile(&of_length(&queries, false, lack)?, |it| it[2], UNDER_COSINE);
    for is_long in [false, true] {
        let queries = of_length(&queries, is_long, lack)?;
        let fitted = if is_long { &mut calibration.long } else { &mut calibration.short };
        fitted.answerable = logistic_regression(&queries);
        fitted.threshold = quantile(&queries, |it| fitted.answerability_of(it), UNDER_THRESHOLD);
        let [answered, unanswered] = [true, false].map(|is_positive| {
            let own = queries.iter().filter(|it| it.is_positive == is_positive);
            let refused = own.clone().filter(|it| calibration.refuses(is_long, &it.signals));
            format!("{} of {}", refused.count(), own.count())
        });
        let length = if is_long { "long" } else { "short" };
        tracing::info!(
            "{length} meetings: refusing {unanswered} unanswered queries, and {answered} others"
        );
    }
    Ok(calibration)
}

/// The value under which this share of the answered queries lies.
fn quantile(queries: &[&Sample<4>], value: impl Fn(&[f32; 4]) -> f32, share: f32) -> f32 {
    let answered = queries.iter().filter(|it| it.is_positive);
    let mut values: Vec<_> = answered.map(|it| value(&it.signals)).collect();
    values.sort_by(f32::total_cmp);
    values[(share * values.len() as f32) as usize]
}

/// Those of meetings of this length, or else all.
fn of_length<'a, const N: usize>(
    all: &'a [Sample<N>],
    is_long: bool,
    lack: &str,
) -> Result<Vec<&'a Sample<N>>> {
    let own = all.iter().filter(|it| it.is_long == is_long).collect();
    let has_both = |some: &Vec<&Sample<N>>| {
        some.iter().any(|it| it.is_positive) && some.iter().any(|it| !it.is_positive)
    };
    let found = [own, all.iter().collect()].into_iter().find(has_both);
    found.ok_or_else(|| Error::input(format_args!("tuning needs {lack}")))
}

/// The weights, by coordinate descent. Each step takes the loss's greatest curvature, and so cannot
/// overshoot.
fn logistic_regression<const N: usize>(samples: &[&Sample<N>]) -> [f32; N] {
    let centered = |nth: usize| {
        let mean = samples.iter().map(|it| it.signals[nth]).sum::<f32>() / samples.len() as f32;
        samples.iter().map(|it| it.signals[nth] - mean).collect::<Vec<_>>()
    };
    let columns: Vec<_> = (0..N).map(centered).chain([vec![1.0; samples.len()]]).collect();
    let (mut weights, mut logits) = (vec![0.0; N + 1], vec![0.0_f32; samples.len()]);
    for _ in 0..SWEEPS {
        for (weight, column) in weights.iter_mut().zip(&columns) {
            let (mut gradient, mut curvature) = (PENALTY * *weight, PENALTY);
            for ((sample, logit), value) in samples.iter().zip(&logits).zip(column) {
                gradient += value * (1.0 / (1.0 + (-logit).exp()) - f32::from(sample.is_positive));
                curvature += value * value / 4.0;
            }
            let step = gradient / curvature;
            *weight -= step;
            logits.iter_mut().zip(column).for_each(|(logit, value)| *logit -= step * value);
        }
    }
    std::array::from_fn(|nth| weights[nth])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_regression_finds_the_weights_that_drew_its_labels() {
        let mut random = fastrand::Rng::with_seed(5);
        let sample = |_| {
            let signals = [4.0 * random.f32(), 3.0 + 2.0 * random.f32(), random.f32()];
            let logit = 1.5 * signals[0] - 2.0 * signals[1] + 4.0;
            let is_positive = random.f32() < 1.0 / (1.0 + (-logit).exp());
            Sample { is_long: false, signals, is_positive }
        };
        let samples: Vec<_> = (0..4000).map(sample).collect();
        let weights = logistic_regression(&of_length(&samples, true, "").unwrap());
        for (weight, expected) in weights.into_iter().zip([1.5, -2.0, 0.0]) {
            assert!((weight - expected).abs() < 0.35, "{weights:?}");
        }
    }
}
