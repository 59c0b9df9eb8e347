//! LEAD: a document's first L sentences, whatever they say.

use super::{Rankings, best_length, selections};
use crate::corpus::Corpus;

const LONGEST: usize = 1000;

/// The L with the best F1 for a label; the smallest on a tie.
pub fn search(corpus: &Corpus, column: usize) -> usize {
    best_length(corpus, column, &in_order(corpus), 1..=LONGEST).0
}

/// Whether each sentence of the corpus is selected.
pub fn select(corpus: &Corpus, length: usize) -> Vec<bool> {
    selections(corpus, &in_order(corpus), length)
}

fn in_order(corpus: &Corpus) -> Rankings {
    corpus.documents.iter().map(|document| (0..document.sentences.len()).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::super::tests::corpus;
    use super::*;

    #[test]
    fn the_smallest_of_the_best_lengths_wins() {
        // One sentence and four both give 2/3.
        assert_eq!(search(&corpus("any", &[&["!", ".", ".", "!", "."]]), 0), 1);
        assert_eq!(search(&corpus("any", &[&[".", "!"], &[".", "!", "!"]]), 0), 3);
        assert_eq!(search(&corpus("any", &[&[".", "."]]), 0), 1);
        assert_eq!(search(&corpus("any", &[&["!"; 1200]]), 0), 1000);
    }

    #[test]
    fn each_document_has_its_own_lead() {
        let corpus = corpus("any", &[&["."], &[".", ".", "."]]);
        assert_eq!(select(&corpus, 2), [true, true, true, false]);
    }
}
