//! The MMR baseline: TF-IDF cosines to the label's query, and between sentences.

use rayon::prelude::*;

use super::ranking::Ranking;
use super::tfidf::Index;
use super::{Rankings, best_length, selections};
use crate::corpus::Corpus;

const LENGTH_STEP: usize = 5;
const LONGEST: usize = 300;

/// What is searched for each label.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameters {
    pub lambda: f32,
    pub length: usize,
}

/// A corpus with each document's own TF-IDF vectors.
pub struct Indexed<'a> {
    corpus: &'a Corpus,
    indexes: Vec<Index>,
}

impl<'a> Indexed<'a> {
    pub fn new(corpus: &'a Corpus) -> Self {
        let indexes = corpus.documents.par_iter().map(|it| Index::new(&it.sentences)).collect();
        Self { corpus, indexes }
    }

    /// The λ from 0 to 1 by 0.1 and the L from 5 to 300 by 5 with the best F1 for a label. Ties go
    /// to the greater λ, and then to the smaller L.
    pub fn search(&self, column: usize) -> Parameters {
        let lambdas: Vec<_> = (0..=10_u8).rev().map(|tenths| f32::from(tenths) / 10.0).collect();
        // A shorter summary is the start of a longer one, so one ranking serves every L.
        let rankings = self.rank(column, &lambdas, LONGEST);
        let candidates = lambdas.iter().zip(&rankings).map(|(&lambda, rankings)| {
            let lengths = (LENGTH_STEP..=LONGEST).step_by(LENGTH_STEP);
            let (length, f1) = best_length(self.corpus, column, rankings, lengths);
            (Parameters { lambda, length }, f1)
        });
        let best = candidates.reduce(|best, next| if next.1 > best.1 { next } else { best });
        best.expect("a lambda to try").0
    }

    /// Whether each sentence of the corpus is selected for a label.
    pub fn select(&self, column: usize, Parameters { lambda, length }: Parameters) -> Vec<bool> {
        selections(self.corpus, &self.rank(column, &[lambda], length)[0], length)
    }

    /// The rankings under each of `lambdas`.
    fn rank(&self, column: usize, lambdas: &[f32], length: usize) -> Vec<Rankings> {
        let mut all = vec![Rankings::new(); lambdas.len()];
        for index in &self.indexes {
            let relevance = index.relevance(self.corpus.labels.query(column));
            // Different lambdas pick much the same sentences.
            let mut similarities = vec![None; relevance.len()];
            for (rankings, &lambda) in all.iter_mut().zip(lambdas) {
                let mut ranking = Ranking::new(&relevance, lambda);
                let picks = std::iter::from_fn(|| {
                    let at = ranking.pick()?;
                    let row = similarities[at].get_or_insert_with(|| index.similarities(at));
                    ranking.discount(row);
                    Some(at)
                });
                rankings.push(picks.take(length).collect());
            }
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::corpus;
    use super::*;

    #[test]
    fn novelty_is_weighed_only_where_it_helps() {
        let wanted = ["Clean water!", "Water for all!", "Water wells!", "Less water!", "Water!"];
        let plain = [&["Sales rose."; 9][..], &wanted].concat();
        let found = Indexed::new(&corpus("clean water", &[&plain])).search(0);
        assert_eq!(found, Parameters { lambda: 1.0, length: 5 });

        let repetitive = [&wanted[..], &["Clean water."; 9]].concat();
        let corpus = corpus("clean water", &[&repetitive]);
        let indexed = Indexed::new(&corpus);
        let found = indexed.search(0);
        assert!(found.lambda < 1.0 && found.length == 5, "{found:?}");
        assert_eq!(indexed.select(0, found), corpus.targets());
    }
}
