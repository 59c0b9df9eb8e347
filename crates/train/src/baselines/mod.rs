//! Ways to select sentences that need no training. May import `corpus` and `metrics`.
//!
//! LEAD and MMR both rank a document's sentences, and select the first L of the ranking.

pub mod lead;
pub mod mmr;
mod ranking;
mod tfidf;

use crate::corpus::Corpus;
use crate::metrics::Counts;

/// For each document, some of its sentences by their indices, the best first.
type Rankings = Vec<Vec<usize>>;

/// Of rising `lengths`, the first at which the rankings have their best F1 for a label.
fn best_length(
    corpus: &Corpus,
    column: usize,
    rankings: &Rankings,
    lengths: impl Iterator<Item = usize>,
) -> (usize, f64) {
    let target = |document: usize, sentence: usize| {
        corpus.documents[document].targets[sentence * corpus.labels.count() + column]
    };
    let mut counts = Counts::default();
    for (at, document) in corpus.documents.iter().enumerate() {
        (0..document.sentences.len()).for_each(|index| counts.record(false, target(at, index)));
    }
    let mut taken = 0;
    let curve = lengths.map(|length| {
        for (at, ranking) in rankings.iter().enumerate() {
            let next = ranking.iter().take(length).skip(taken);
            next.for_each(|&index| counts.select(target(at, index)));
        }
        taken = length;
        (length, counts.f1())
    });
    curve.reduce(|best, next| if next.1 > best.1 { next } else { best }).expect("a length to try")
}

/// Whether each sentence of the corpus is among the first `length` of its document's ranking.
fn selections(corpus: &Corpus, rankings: &Rankings, length: usize) -> Vec<bool> {
    let documents = corpus.documents.iter().zip(rankings).flat_map(|(document, ranking)| {
        let mut selected = vec![false; document.sentences.len()];
        ranking.iter().take(length).for_each(|&index| selected[index] = true);
        selected
    });
    documents.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::corpus::Document;
    use goalsum_core::labels::Labels;

    /// One label, `query`, which the sentences that end in `!` have.
    pub fn corpus(query: &str, documents: &[&[&str]]) -> Corpus {
        let document = |sentences: &&[&str]| Document {
            sentences: sentences.iter().map(ToString::to_string).collect(),
            targets: sentences.iter().map(|sentence| sentence.ends_with('!')).collect(),
            ..Document::default()
        };
        let labels = Labels::new(vec![query.into()]).unwrap();
        Corpus { labels, documents: documents.iter().map(document).collect() }
    }

    #[test]
    fn the_running_counts_find_what_counting_each_length_anew_would() {
        for seed in 0..50 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut sentence = || if random.u8(..4) == 0 { "!" } else { "." };
            let texts = [0, 7, 30].map(|count| Vec::from_iter((0..count).map(|_| sentence())));
            let corpus = corpus("any", &texts.each_ref().map(Vec::as_slice));
            let mut rankings: Rankings = texts.iter().map(|it| (0..it.len()).collect()).collect();
            rankings.iter_mut().for_each(|ranking| random.shuffle(ranking));

            let f1 = |length| {
                Counts::of(selections(&corpus, &rankings, length).into_iter().zip(corpus.targets()))
                    .f1()
            };
            let lengths = (2..40).step_by(3);
            let best = lengths.clone().map(f1).fold(0.0, f64::max);
            let first = lengths.clone().find(|&length| f1(length) == best).unwrap();
            assert_eq!(best_length(&corpus, 0, &rankings, lengths), (first, best));
        }
    }
}
