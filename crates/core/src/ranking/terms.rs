//! TF-IDF vectors of the sentences that a document's summaries are drawn from.

use rustc_hash::FxHashMap;

use super::words::{WordList, fold, is_unspaced};

/// A word's first letters stand for it, so that "recycled" meets "recycling".
const STEM_CHARS: usize = 6;

static COMMON: WordList = WordList::new(
    "a an the and or of to in on at by for from with as is are was were be been has have had will \
     we our us it its their this that these which also all more than not can s ve re ll",
);

/// Weights by term, in the terms' order and of unit length.
pub type Vector = Vec<(u32, f32)>;

pub struct Terms {
    /// One for each text, in their order.
    pub vectors: Vec<Vector>,
    /// Every term is below this.
    pub count: usize,
}

impl Terms {
    pub fn of<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let (mut numbers, mut holders) = (FxHashMap::<String, u32>::default(), Vec::new());
        let mut distinct = |text: &str| {
            let mut terms = Vec::new();
            each_term(&fold(text), |term| {
                let known = numbers.get(term).copied();
                terms.push(known.unwrap_or_else(|| {
                    numbers.insert(term.into(), holders.len() as u32);
                    holders.push(0_usize);
                    holders.len() as u32 - 1
                }));
            });
            terms.sort_unstable();
            terms.dedup();
            terms.iter().for_each(|&term| holders[term as usize] += 1);
            terms
        };
        let all: Vec<_> = texts.map(&mut distinct).collect();
        let idf = |&holders: &usize| ((1 + all.len()) as f32 / (1 + holders) as f32).ln() + 1.0;
        let idf: Vec<_> = holders.iter().map(idf).collect();
        let weigh = |terms: &Vec<u32>| {
            let length = terms.iter().map(|&it| idf[it as usize].powi(2)).sum::<f32>().sqrt();
            terms.iter().map(|&term| (term, idf[term as usize] / length)).collect()
        };
        Self { vectors: all.iter().map(weigh).collect(), count: idf.len() }
    }
}

/// With a vector that has a weight for every term.
pub fn dot(vector: &Vector, dense: &[f32]) -> f32 {
    vector.iter().map(|&(term, weight)| weight * dense[term as usize]).sum()
}

fn each_term(folded: &str, mut take: impl FnMut(&str)) {
    let words = folded.split(|c: char| !c.is_alphanumeric());
    for word in words.filter(|word| !word.is_empty() && !COMMON.has(word)) {
        let mut starts = word.char_indices().map(|(at, _)| at);
        if word.contains(is_unspaced) {
            let starts: Vec<_> = starts.chain([word.len()]).collect();
            starts.windows(3).for_each(|pair| take(&word[pair[0]..pair[2]]));
        } else {
            take(&word[..starts.nth(STEM_CHARS).unwrap_or(word.len())]);
        }
    }
}
