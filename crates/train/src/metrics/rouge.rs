//! ROUGE (Lin, 2004): how many of a reference's words a summary has, and in what order.
//!
//! Words are runs of ASCII letters and digits in lower case, stemmed if they have over three
//! characters, as in Google's `rouge-score`.

use std::collections::HashMap;

use goalsum_base::{Error, Result};
use nltk_porter::{Mode, PorterStemmer};
use serde::Serialize;

/// Bounds the table of a longest common subsequence, which grows with both lengths.
const MAX_WORDS: usize = 10_000;

/// A word, numbered in the order of first appearance.
type Word = usize;

/// One figure for each kind of ROUGE; by default an F-measure from 0 to 100.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rouge<T = f64> {
    pub rouge1: T,
    pub rouge2: T,
    /// The longest common subsequence of the whole texts.
    #[serde(rename = "rougeL")]
    pub rouge_l: T,
    /// The same, sentence by sentence. Papers on QMSum call this one R-L.
    #[serde(rename = "rougeLsum")]
    pub rouge_lsum: T,
}

impl<T: Copy> Rouge<T> {
    pub const NAMES: [&str; 4] = ["rouge1", "rouge2", "rougeL", "rougeLsum"];

    pub fn from_fn(figure: impl FnMut(usize) -> T) -> Self {
        let [rouge1, rouge2, rouge_l, rouge_lsum] = std::array::from_fn(figure);
        Self { rouge1, rouge2, rouge_l, rouge_lsum }
    }

    pub fn figures(&self) -> [T; 4] {
        [self.rouge1, self.rouge2, self.rouge_l, self.rouge_lsum]
    }
}

impl Rouge {
    pub fn of(prediction: &str, reference: &str) -> Result<Self> {
        let mut words = Words::default();
        let sentences = [words.by_sentence(prediction), words.by_sentence(reference)];
        let [predicted, wanted] = sentences.each_ref().map(|sentences| sentences.concat());
        if predicted.len().max(wanted.len()) > MAX_WORDS {
            return Err(Error::limit(format_args!("a summary has over {MAX_WORDS} words")));
        }
        let f_measure = |hits: usize, length: usize| {
            let runs = |words: &[Word]| words.windows(length).len();
            200.0 * hits as f64 / (runs(&predicted) + runs(&wanted)).max(1) as f64
        };
        let shared = |length| overlap(predicted.windows(length), wanted.windows(length));
        let in_order = in_order_by_sentence(&sentences[0], &sentences[1]);
        Ok(Self {
            rouge1: f_measure(shared(1), 1),
            rouge2: f_measure(shared(2), 2),
            rouge_l: f_measure(common_subsequence(&predicted, &wanted).len(), 1),
            rouge_lsum: f_measure(overlap(predicted.windows(1), in_order.windows(1)), 1),
        })
    }

    pub fn mean(scores: &[Self]) -> Self {
        let sum = |kind: usize| scores.iter().map(|score| score.figures()[kind]).sum::<f64>();
        Self::from_fn(|kind| sum(kind) / scores.len() as f64)
    }
}

#[derive(Default)]
struct Words(HashMap<String, Word>);

impl Words {
    /// A sentence ends where a space follows a full stop, a question mark or an exclamation mark.
    fn by_sentence(&mut self, text: &str) -> Vec<Vec<Word>> {
        let (stemmer, text) = (PorterStemmer::new(Mode::Nltk), text.to_lowercase());
        let mut number = |word: &str| {
            let stem = if word.len() > 3 { stemmer.stem(word) } else { word.into() };
            let next = self.0.len();
            *self.0.entry(stem).or_insert(next)
        };
        let spaced: Vec<_> = text.split_whitespace().collect();
        let sentences = spaced.split_inclusive(|piece| piece.ends_with(['.', '?', '!']));
        let sentences = sentences.map(|pieces| {
            let words = pieces.iter().flat_map(|it| it.split(|c: char| !c.is_ascii_alphanumeric()));
            words.filter(|word| !word.is_empty()).map(&mut number).collect::<Vec<_>>()
        });
        sentences.filter(|words| !words.is_empty()).collect()
    }
}

/// The runs of words that both have, each as often as the side with fewer of it.
fn overlap<'a, Runs: Iterator<Item = &'a [Word]>>(first: Runs, second: Runs) -> usize {
    let mut counts = HashMap::<_, [usize; 2]>::new();
    for (side, runs) in [first, second].into_iter().enumerate() {
        runs.for_each(|run| counts.entry(run).or_default()[side] += 1);
    }
    counts.values().map(|&[first, second]| first.min(second)).sum()
}

/// The words of each wanted sentence that lie in its common subsequence with any predicted one.
fn in_order_by_sentence(predicted: &[Vec<Word>], wanted: &[Vec<Word>]) -> Vec<Word> {
    let found = wanted.iter().flat_map(|sentence| {
        let places = predicted.iter().flat_map(|other| common_subsequence(other, sentence));
        let places: std::collections::BTreeSet<_> = places.collect();
        places.into_iter().map(|place| sentence[place])
    });
    found.collect()
}

/// Where in `wanted` a longest common subsequence lies. Of several, the choice is ROUGE-1.5.5's.
fn common_subsequence(predicted: &[Word], wanted: &[Word]) -> Vec<usize> {
    let mut lengths = vec![vec![0_u16; predicted.len() + 1]; wanted.len() + 1];
    for (row, wanted) in wanted.iter().enumerate() {
        for (column, predicted) in predicted.iter().enumerate() {
            lengths[row + 1][column + 1] = match wanted == predicted {
                true => lengths[row][column] + 1,
                false => lengths[row][column + 1].max(lengths[row + 1][column]),
            };
        }
    }
    let (mut row, mut column, mut places) = (wanted.len(), predicted.len(), Vec::new());
    while row > 0 && column > 0 {
        if wanted[row - 1] == predicted[column - 1] {
            (row, column) = (row - 1, column - 1);
            places.push(row);
        } else if lengths[row][column - 1] > lengths[row - 1][column] {
            column -= 1;
        } else {
            row -= 1;
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    fn figures(prediction: &str, reference: &str) -> [f64; 4] {
        Rouge::of(prediction, reference).unwrap().figures().map(f64::round)
    }

    #[test]
    fn only_lsum_forgives_swapped_sentences() {
        let swapped = figures("cats sleep. dogs bark.", "dogs bark. cats sleep.");
        assert_eq!(swapped, [100.0, 67.0, 50.0, 100.0]);
    }

    #[test]
    fn case_endings_and_punctuation_do_not_count() {
        assert_eq!(figures("The Meetings ended, happily", "the meeting ends happily!"), [100.0; 4]);
        // Words of three letters are not stemmed.
        assert_eq!(figures("its", "it"), [0.0; 4]);
    }

    #[test]
    fn a_word_is_credited_only_as_often_as_it_was_predicted() {
        assert_eq!(figures("yes", "yes. yes. yes."), [50.0, 0.0, 50.0, 50.0]);
    }

    #[test]
    fn nothing_scores_nothing() {
        assert_eq!(figures("", "we agreed"), [0.0; 4]);
        assert_eq!(figures("…", ""), [0.0; 4]);
    }
}
