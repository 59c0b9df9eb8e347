//! Each label's threshold, from 0 to 0.7 by 0.01, chosen for F1 on validation data.

use super::{Counts, Tally, ratio};

const LAST_HUNDREDTH: usize = 70;
/// Where the data cannot tell thresholds apart, the one nearest to even odds is taken.
const EVEN_HUNDREDTH: usize = 50;
/// The positives at which a label's own evidence weighs as much as the pooled evidence.
const PRIOR_POSITIVES: f64 = 1000.0;
/// F1 is averaged over this many hundredths on either side, so that a plateau beats a spike.
const SMOOTHING_HUNDREDTHS: usize = 8;
/// F1s this close differ by rounding alone.
const TIE: f64 = 1e-12;

/// How thresholds are searched for.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Search {
    /// Draw each label toward what is best for all labels together; the rarer, the further.
    #[default]
    Shrunk,
    /// Take each label's own best F1, as the thesis does.
    PerGoal,
}

/// What the search found for one label.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Choice {
    /// Which of the candidate scorings.
    pub candidate: usize,
    pub threshold: f32,
}

/// A threshold for each of `labels` columns.
pub fn fit_thresholds(scores: &[f32], targets: &[bool], labels: usize, search: Search) -> Vec<f32> {
    choose(&[scores], targets, labels, search).iter().map(|choice| choice.threshold).collect()
}

/// For each of `labels` columns, the best of several scorings of the same sentences (one an
/// alignment) with its threshold. Ties go to the earlier candidate.
pub fn choose(
    candidates: &[impl AsRef<[f32]>],
    targets: &[bool],
    labels: usize,
    search: Search,
) -> Vec<Choice> {
    let sweep = |scores: &[f32]| -> Vec<Tally> {
        let tally = |hundredth| Tally::new(scores, targets, &vec![threshold(hundredth); labels]);
        (0..=LAST_HUNDREDTH).map(tally).collect()
    };
    let sweeps: Vec<_> = candidates.iter().map(|scores| sweep(scores.as_ref())).collect();
    let choice = |column| {
        let curves: Vec<_> = sweeps.iter().map(|sweep| f1_curve(sweep, column, search)).collect();
        peak(&curves)
    };
    (0..labels).map(choice).collect()
}

fn threshold(hundredth: usize) -> f32 {
    hundredth as f32 / 100.0
}

/// One label's F1 at each threshold.
fn f1_curve(sweep: &[Tally], column: usize, search: Search) -> Vec<f64> {
    let own = sweep.iter().map(|tally| tally.0[column]);
    match search {
        Search::PerGoal => own.map(Counts::f1).collect(),
        Search::Shrunk => {
            let curve = own.zip(sweep).map(|(own, tally)| f1_under_prior(own, tally.pooled()));
            smoothed(&curve.collect::<Vec<_>>())
        }
    }
}

/// F1 after adding pseudo-counts in the pooled proportions: the posterior mean of the label's
/// confusion table under a Dirichlet prior that is centred on all labels' table.
fn f1_under_prior(own: Counts, pooled: Counts) -> f64 {
    let weight = ratio(PRIOR_POSITIVES, pooled.positives() as f64);
    let blend = |count: fn(Counts) -> u64| count(own) as f64 + weight * count(pooled) as f64;
    ratio(2.0 * blend(|c| c.true_positives), blend(Counts::positives) + blend(Counts::selected))
}

/// A moving average under a triangle.
fn smoothed(curve: &[f64]) -> Vec<f64> {
    let average = |centre: usize| {
        let weight = |at| (SMOOTHING_HUNDREDTHS + 1).saturating_sub(centre.abs_diff(at)) as f64;
        let sum: f64 = curve.iter().enumerate().map(|(at, f1)| weight(at) * f1).sum();
        sum / (0..curve.len()).map(weight).sum::<f64>()
    };
    (0..curve.len()).map(average).collect()
}

fn peak(curves: &[Vec<f64>]) -> Choice {
    let best = curves.iter().flatten().copied().fold(0.0, f64::max);
    let (candidate, hundredth) = (0..curves.len())
        .flat_map(|candidate| (0..=LAST_HUNDREDTH).map(move |hundredth| (candidate, hundredth)))
        .filter(|&(candidate, hundredth)| curves[candidate][hundredth] >= best - TIE)
        .min_by_key(|&(candidate, hundredth)| (candidate, hundredth.abs_diff(EVEN_HUNDREDTH)))
        .expect("there is a candidate");
    Choice { candidate, threshold: threshold(hundredth) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Mostly low scores, each its target's true probability times its column's `scale`.
    fn sample(seed: u64, sentences: usize, scales: &[f32]) -> (Vec<f32>, Vec<bool>) {
        let mut random = fastrand::Rng::with_seed(seed);
        let draw = |scale: &f32| {
            let probability = if random.f32() < 0.06 { random.f32() } else { 0.0 };
            (probability * scale, random.f32() < probability)
        };
        scales.iter().cycle().take(sentences * scales.len()).map(draw).unzip()
    }

    #[test]
    fn the_plain_search_takes_each_labels_best_candidate_and_threshold() {
        let targets = [[true, true], [false, false], [true, false]];
        let first = [[0.2, 0.1], [0.195, 0.6], [0.9, 0.6]];
        let second = [[0.2, 0.9], [0.195, 0.695], [0.9, 0.1]];
        let candidates = [first.as_flattened(), second.as_flattened()];
        assert_eq!(
            choose(&candidates, targets.as_flattened(), 2, Search::PerGoal),
            [Choice { candidate: 0, threshold: 0.2 }, Choice { candidate: 1, threshold: 0.7 }]
        );
    }

    #[test]
    fn shrinking_does_better_on_new_data_when_positives_are_few() {
        let (new_scores, new_targets) = sample(0, 20_000, &[1.0; 17]);
        let [shrunk, plain] = [Search::Shrunk, Search::PerGoal].map(|search| {
            let f1 = |seed| {
                let (scores, targets) = sample(seed, 300, &[1.0; 17]);
                let thresholds = fit_thresholds(&scores, &targets, 17, search);
                Tally::new(&new_scores, &new_targets, &thresholds).micro_f1()
            };
            (1..=20).map(f1).sum::<f64>() / 20.0
        });
        assert!(shrunk > plain + 0.01, "{shrunk} against {plain}");
    }

    #[test]
    fn enough_evidence_outweighs_the_prior() {
        let (scores, targets) = sample(1, 200_000, &[1.0, 1.0, 0.5]);
        let thresholds = fit_thresholds(&scores, &targets, 3, Search::Shrunk);
        // For true probabilities that are uniform, the best threshold is (3 - sqrt 5) / 2.
        for (found, best) in thresholds.iter().zip([0.382, 0.382, 0.191]) {
            assert!((found - best).abs() < 0.08, "{thresholds:?}");
        }
    }

    #[test]
    fn a_label_without_positives_follows_the_others() {
        let (scores, targets) = ([0.3, 0.0, 0.1, 0.0], [true, false, false, false]);
        let [seen, unseen] = fit_thresholds(&scores, &targets, 2, Search::Shrunk)[..] else {
            panic!("one threshold a label")
        };
        assert!((0.11..=0.3).contains(&seen) && unseen == seen, "{seen}, {unseen}");
        assert_eq!(fit_thresholds(&scores, &targets, 2, Search::PerGoal), [0.3, 0.5]);
        assert_eq!(fit_thresholds(&[], &[], 1, Search::Shrunk), [0.5]);
    }
}
