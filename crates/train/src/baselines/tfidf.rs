//! TF-IDF vectors of one document's sentences, as scikit-learn's `TfidfVectorizer` makes them by
//! default: raw counts, smoothed inverse frequencies, and unit length.

use std::collections::HashMap;

/// The weights that are not zero, each with its place.
type Sparse = Vec<(usize, f32)>;

pub struct Index {
    terms: HashMap<String, usize>,
    idf: Vec<f32>,
    by_sentence: Vec<Sparse>,
    /// The same weights, so that a cosine visits only the sentences that share a term.
    by_term: Vec<Sparse>,
}

impl Index {
    pub fn new(sentences: &[impl AsRef<str>]) -> Self {
        let mut terms = HashMap::new();
        let mut number = |word: &str| {
            let next = terms.len();
            Some(*terms.entry(word.to_owned()).or_insert(next))
        };
        let counts: Vec<_> = sentences.iter().map(|it| count(it.as_ref(), &mut number)).collect();

        let mut holders = vec![0_usize; terms.len()];
        counts.iter().flatten().for_each(|&(term, _)| holders[term] += 1);
        let idf = |&holders: &usize| ((1 + counts.len()) as f32 / (1 + holders) as f32).ln() + 1.0;
        let idf: Vec<_> = holders.iter().map(idf).collect();

        let by_sentence: Vec<_> = counts.into_iter().map(|counts| weigh(counts, &idf)).collect();
        let mut by_term = vec![Sparse::new(); terms.len()];
        for (sentence, vector) in by_sentence.iter().enumerate() {
            vector.iter().for_each(|&(term, weight)| by_term[term].push((sentence, weight)));
        }
        Self { terms, idf, by_sentence, by_term }
    }

    /// Every sentence's cosine with a query, of which words that the document lacks are ignored.
    pub fn relevance(&self, query: &str) -> Vec<f32> {
        self.cosines(&self.vector(query))
    }

    /// Every sentence's cosine with one of them.
    pub fn similarities(&self, sentence: usize) -> Vec<f32> {
        self.cosines(&self.by_sentence[sentence])
    }

    fn vector(&self, text: &str) -> Sparse {
        weigh(count(text, |word| self.terms.get(word).copied()), &self.idf)
    }

    fn cosines(&self, vector: &Sparse) -> Vec<f32> {
        let mut cosines = vec![0.0; self.by_sentence.len()];
        for &(term, weight) in vector {
            self.by_term[term].iter().for_each(|&(at, other)| cosines[at] += weight * other);
        }
        cosines
    }
}

/// How often each term occurs. A word is two or more letters, digits or underscores.
fn count(text: &str, term: impl FnMut(&str) -> Option<usize>) -> Sparse {
    let text = text.to_lowercase();
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let mut terms: Vec<_> =
        words.filter(|word| word.chars().count() > 1).filter_map(term).collect();
    terms.sort_unstable();
    terms.chunk_by(usize::eq).map(|run| (run[0], run.len() as f32)).collect()
}

fn weigh(mut counts: Sparse, idf: &[f32]) -> Sparse {
    counts.iter_mut().for_each(|(term, weight)| *weight *= idf[*term]);
    let length = counts.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
    counts.iter_mut().for_each(|(_, weight)| *weight /= length);
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    const SENTENCES: [&str; 4] = [
        "We cut water use, and we cut WASTE by 3.5% in 2023.",
        "Côte d’Ivoire: CO₂ and water_stress, a risk.",
        "!",
        "Water—clean water—for İzmir's 40 villages.",
    ];
    const QUERY: &str = "Clean water and sanitation for all";
    /// From scikit-learn 1.10: `TfidfVectorizer().fit(SENTENCES).transform(SENTENCES + [QUERY])`.
    const VECTORS: [&str; 5] = [
        "2023 .26497 and .208905 by .26497 cut .52994 in .26497 use .26497 waste .26497 \
         water .208905 we .52994",
        "and .332524 co₂ .421765 côte .421765 ivoire .421765 risk .421765 water_stress .421765",
        "",
        "40 .365481 clean .365481 for .365481 villages .365481 water .576298 zmir .365481",
        "and .437791 clean .555283 for .555283 water .437791",
    ];

    fn assert_close(found: &[f32], expected: &[f32]) {
        let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 2e-6);
        assert!(close && found.len() == expected.len(), "{found:?} against {expected:?}");
    }

    #[test]
    fn vectors_and_cosines_match_scikit_learn() {
        let index = Index::new(&SENTENCES);
        let dense = |sparse: &Sparse| {
            let mut dense = vec![0.0; index.terms.len()];
            sparse.iter().for_each(|&(term, weight)| dense[term] = weight);
            dense
        };
        let expected = VECTORS.map(|text| {
            let words: Vec<_> = text.split_whitespace().collect();
            let weight = |pair: &[&str]| (index.terms[pair[0]], pair[1].parse().unwrap());
            dense(&words.chunks(2).map(weight).collect())
        });
        let query = index.vector(QUERY);
        for (found, expected) in index.by_sentence.iter().chain([&query]).zip(&expected) {
            assert_close(&dense(found), expected);
        }

        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let cosines = |with: usize| [0, 1, 2, 3].map(|at| dot(&expected[at], &expected[with]));
        assert_close(&index.relevance(QUERY), &cosines(4));
        (0..4).for_each(|at| assert_close(&index.similarities(at), &cosines(at)));
    }
}
