//! TF-IDF vectors of the sentences that a document's summaries are drawn from.

use std::mem::replace;

use rustc_hash::FxHashMap;

use super::words::{WordList, fold, is_unspaced};

/// A word's first letters stand for it, so that "recycled" meets "recycling".
const STEM_CHARS: usize = 6;

static COMMON: WordList = WordList::new(
    "a an the and or of to in on at by for from with as is are was were be been has have had will \
     we our us it its their this that these which also all more than not can s ve re ll",
);

/// Weights by term, of unit length.
pub type Vector = Vec<(u32, f32)>;

pub struct Terms {
    /// Each text's, without repeats.
    sets: Vec<Vec<u32>>,
    /// Every term is below this.
    pub count: usize,
}

impl Terms {
    pub fn of<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        // Each term's number, and the last text that had it.
        let mut known = FxHashMap::<String, (u32, usize)>::default();
        let distinct = |(at, text): (usize, &str)| {
            let mut set = Vec::new();
            each_term(&fold(text), |term| match known.get_mut(term) {
                Some((number, last)) => set.extend((replace(last, at) != at).then_some(*number)),
                None => {
                    set.push(known.len() as u32);
                    known.insert(term.into(), (known.len() as u32, at));
                }
            });
            set
        };
        Self { sets: texts.enumerate().map(distinct).collect(), count: known.len() }
    }

    /// A vector for each text, which is empty unless it is among the `wanted`. Terms weigh by their
    /// rarity in those, so that a goal's ranking does not depend on what else was asked for.
    pub fn vectors(&self, wanted: &[usize]) -> Vec<Vector> {
        let mut holders = vec![0_usize; self.count];
        wanted.iter().flat_map(|&at| &self.sets[at]).for_each(|&term| holders[term as usize] += 1);
        let idf =
            |term: u32| ((1 + wanted.len()) as f32 / holders[term as usize] as f32).ln() + 1.0;
        let mut vectors = vec![Vector::new(); self.sets.len()];
        for &at in wanted {
            let weights: Vector = self.sets[at].iter().map(|&term| (term, idf(term))).collect();
            let length = weights.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
            vectors[at] = weights.into_iter().map(|(term, it)| (term, it / length)).collect();
        }
        vectors
    }
}

/// With a vector that has a weight for every term.
pub fn dot(vector: &Vector, dense: &[f32]) -> f32 {
    vector.iter().map(|&(term, weight)| weight * dense[term as usize]).sum()
}

fn each_term(folded: &str, mut take: impl FnMut(&str)) {
    let words = folded.split(|c: char| !c.is_alphanumeric());
    let mut words = words.filter(|word| !word.is_empty() && !COMMON.has(word)).peekable();
    // A text of common words alone must still meet its own repeat.
    if words.peek().is_none() {
        take(folded);
    }
    for word in words {
        let mut starts = word.char_indices().map(|(at, _)| at);
        if word.contains(is_unspaced) {
            let starts: Vec<_> = starts.chain([word.len()]).collect();
            starts.windows(3).for_each(|pair| take(&word[pair[0]..pair[2]]));
        } else {
            take(&word[..starts.nth(STEM_CHARS).unwrap_or(word.len())]);
        }
    }
}
