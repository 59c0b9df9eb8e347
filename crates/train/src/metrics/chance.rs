//! Whether a model's scores say anything about the labels.

/// Thresholds are hundredths, so scores that differ by less are tied.
const BINS: usize = 101;
/// Scores that stay this close together are one score, unless they rank the sentences well.
const FLAT_RANGE: f32 = 0.05;
const GOOD_AUC: f64 = 0.8;
/// With a greater standard error, even a good model might not be told from chance.
const TELLING_ERROR: f64 = 0.1;

/// Whether these scores show that their model does no better than chance: it gives every sentence
/// much the same score, or its area under the ROC curve is within two standard errors of a half.
/// Too few sentences show nothing.
pub fn is_at_chance(scores: &[f32], targets: &[bool], labels: usize) -> bool {
    // The labels' areas are weighted by the inverse of their variances under chance.
    let (mut weights, mut weighted, mut range) = (0.0, 0.0, 0_f32);
    for column in 0..labels {
        let cells = || scores.iter().zip(targets).skip(column).step_by(labels);
        let mut bins = [[0.0; 2]; BINS];
        for (score, &target) in cells() {
            bins[((100.0 * score) as usize).min(BINS - 1)][usize::from(target)] += 1.0;
        }
        let (mut negatives, mut positives, mut wins) = (0.0, 0.0, 0.0);
        for [negative, positive] in bins {
            wins += positive * (negatives + negative / 2.0);
            (negatives, positives) = (negatives + negative, positives + positive);
        }
        if positives * negatives > 0.0 {
            let weight = 12.0 * positives * negatives / (positives + negatives + 1.0);
            weights += weight;
            weighted += weight * wins / (positives * negatives);
            let (least, most) =
                cells().fold((1_f32, 0_f32), |(a, b), (&it, _)| (a.min(it), b.max(it)));
            range = range.max(most - least);
        }
    }
    let (auc, error) = (weighted / weights, f64::sqrt(1.0 / weights));
    weights > 0.0
        && (range < FLAT_RANGE && auc < GOOD_AUC
            || error <= TELLING_ERROR && auc < 0.5 + 2.0 * error)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(sentences: usize, mut score: impl FnMut(bool) -> f32) -> bool {
        let targets: Vec<_> = (0..sentences).map(|nth| nth % 4 == 0).collect();
        is_at_chance(&Vec::from_iter(targets.iter().map(|&target| score(target))), &targets, 1)
    }

    #[test]
    fn noise_and_one_score_are_chance_and_a_weak_signal_is_not() {
        let mut random = fastrand::Rng::with_seed(0);
        assert!(judge(400, |_| random.f32()));
        assert!(judge(8, |_| 0.3));
        assert!(!judge(400, |target| 0.8 * random.f32() + 0.2 * f32::from(target)));
        assert!(!judge(400, |target| if target { 0.04 } else { 0.01 }), "low, but well ranked");
    }

    #[test]
    fn too_few_sentences_or_no_positives_show_nothing() {
        assert!(!judge(8, |target| f32::from(!target)));
        assert!(!is_at_chance(&[0.0; 99], &[false; 99], 1));
    }
}
