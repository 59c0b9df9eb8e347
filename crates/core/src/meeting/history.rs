//! The order in which a meeting's queries are answered, and which earlier answer each is shown.

use serde::{Deserialize, Serialize};

/// Where the answer to a related query comes from.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum History {
    /// Each query is answered alone
    Off,
    /// The model's own answer to the related query
    Generated,
    /// The reference answer to the related query, for evaluation only
    Gold,
}

/// A query, and the one whose answer it is shown. Queries go by their place in the list that was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub query: usize,
    pub related: Option<usize>,
}

/// The cosines between the vectors of a meeting's queries.
pub struct Similarities(Vec<Vec<f64>>);

impl Similarities {
    pub fn of(vectors: &[Vec<f32>]) -> Self {
        let dot = |a: &[f32], b: &[f32]| -> f64 {
            a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
        };
        let cosine = |a, b| dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(f64::MIN_POSITIVE);
        Self(vectors.iter().map(|a| vectors.iter().map(|b| cosine(a, b)).collect()).collect())
    }

    /// Queries most like all the others come first, and each takes the most similar before it.
    /// Ties go to the earlier query.
    pub fn plan(&self) -> Vec<Step> {
        let importance = |query: usize| self.others(query).map(|it| self.0[query][it]).sum::<f64>();
        let mut order: Vec<_> = (0..self.0.len()).collect();
        order.sort_by(|&a, &b| importance(b).total_cmp(&importance(a)));
        let steps = order.iter().enumerate().map(|(answered, &query)| Step {
            query,
            related: self.closest(query, order[..answered].iter().copied()),
        });
        steps.collect()
    }

    /// The related query in training, where every answer is known beforehand.
    pub fn most_similar(&self, query: usize) -> Option<usize> {
        self.closest(query, self.others(query))
    }

    fn others(&self, query: usize) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(move |&other| other != query)
    }

    fn closest(&self, query: usize, among: impl Iterator<Item = usize>) -> Option<usize> {
        among.min_by(|&a, &b| self.0[query][b].total_cmp(&self.0[query][a]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_central_query_is_first_and_the_closest_earlier_one_is_related() {
        let at =
            |degrees: f32| vec![3.0 * degrees.to_radians().cos(), 3.0 * degrees.to_radians().sin()];
        let similarities = Similarities::of(&[at(0.0), at(90.0), at(30.0), at(85.0), at(50.0)]);
        let plan: Vec<_> = similarities.plan().iter().map(|it| (it.query, it.related)).collect();
        assert_eq!(plan, [(4, None), (2, Some(4)), (3, Some(4)), (1, Some(3)), (0, Some(2))]);
        assert_eq!(similarities.most_similar(3), Some(1));
    }

    #[test]
    fn no_query_is_shown_a_later_one() {
        let mut random = fastrand::Rng::with_seed(8);
        for count in (0..200).map(|case| case % 12) {
            // So few values that equal and zero vectors are common.
            let vector = |_| (0..3).map(|_| f32::from(random.i8(-1..=1))).collect();
            let plan = Similarities::of(&(0..count).map(vector).collect::<Vec<_>>()).plan();
            let mut answered = Vec::new();
            for Step { query, related } in plan {
                assert!(related.map_or(answered.is_empty(), |it| answered.contains(&it)));
                assert!(!answered.contains(&query));
                answered.push(query);
            }
            assert_eq!(answered.len(), count);
        }
    }
}
