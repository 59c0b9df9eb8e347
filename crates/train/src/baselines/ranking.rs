//! Maximal marginal relevance (the thesis's equation 5.1), over any kind of similarity.

/// Picks sentences one by one, each the best trade of relevance against likeness to those before.
pub struct Ranking {
    /// λ times each sentence's relevance, or minus infinity if it cannot be picked.
    gains: Vec<f32>,
    /// Each sentence's greatest similarity to any that was picked.
    redundancy: Vec<f32>,
    penalty: f32,
}

impl Ranking {
    /// With `lambda` at 1 relevance alone counts, and at 0 novelty alone.
    pub fn new(relevance: &[f32], lambda: f32) -> Self {
        Self {
            gains: relevance.iter().map(|relevance| lambda * relevance).collect(),
            redundancy: vec![0.0; relevance.len()],
            penalty: 1.0 - lambda,
        }
    }

    /// The best sentence left, and the earliest of equals.
    pub fn pick(&mut self) -> Option<usize> {
        let (mut pick, mut best) = (None, f32::NEG_INFINITY);
        for (index, (gain, redundancy)) in self.gains.iter().zip(&self.redundancy).enumerate() {
            let margin = gain - self.penalty * redundancy;
            if margin > best {
                (pick, best) = (Some(index), margin);
            }
        }
        pick.inspect(|&index| self.gains[index] = f32::NEG_INFINITY)
    }

    /// Takes note of every sentence's similarity to one that was picked.
    pub fn discount(&mut self, similarities: &[f32]) {
        for (redundancy, &similarity) in self.redundancy.iter_mut().zip(similarities) {
            *redundancy = redundancy.max(similarity);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lambda_trades_relevance_against_novelty() {
        let relevance = [0.1, 0.9, 0.8, 0.5];
        let similarities = [
            [1.0, 0.0, 0.0, 0.6],
            [0.0, 1.0, 0.9, 0.1],
            [0.0, 0.9, 1.0, 0.2],
            [0.6, 0.1, 0.2, 1.0],
        ];
        let order = |lambda| {
            let mut ranking = Ranking::new(&relevance, lambda);
            let next = || ranking.pick().inspect(|&at| ranking.discount(&similarities[at]));
            Vec::from_iter(std::iter::from_fn(next))
        };
        assert_eq!(order(1.0), [1, 2, 3, 0]);
        assert_eq!(order(0.5), [1, 3, 2, 0]);
        assert_eq!(order(0.0), [0, 1, 3, 2]);
    }
}
