//! The operations of decoding, and its loss.

use num_traits::Float;

use super::case::{Case, Size, check, expected};
use crate::{Columns, Generation, LOGITS_TAIL};

/// The columns ahead of those that an operation is given.
const SKIPPED: usize = 8;

fn indices<B: Generation>(case: &Case<B>, values: &[u32]) -> B::Indices {
    let mut indices = case.backend.indices(values.len()).unwrap();
    case.backend.write_indices(values, &mut indices).unwrap();
    indices
}

fn logsumexp<T: Float>(scores: &[T]) -> T {
    let peak = scores.iter().copied().fold(T::neg_infinity(), T::max);
    peak + scores.iter().fold(T::zero(), |sum, &score| sum + (score - peak).exp()).ln()
}

/// One head of one row, over the `[key, value]` of each entry.
fn attend<T: Float>(query: &[T], entries: &[[&[T]; 2]]) -> Vec<T> {
    let dot = |key: &[T]| query.iter().zip(key).fold(T::zero(), |sum, (&q, &k)| sum + q * k);
    let root = T::from(query.len()).unwrap().sqrt();
    let scores: Vec<_> = entries.iter().map(|[key, _]| dot(key) / root).collect();
    let logsumexp = logsumexp(&scores);
    let column = |at: usize| {
        let terms =
            scores.iter().zip(entries).map(|(&s, [_, value])| (s - logsumexp).exp() * value[at]);
        terms.fold(T::zero(), |sum, term| sum + term)
    };
    (0..query.len()).map(column).collect()
}

pub fn decode_attention_reads_the_listed_entries<B: Generation>(case: &Case<B>) {
    let tokens = if case.size == Size::Full { 600 } else { 70 };
    // Each text's beams, and how many entries each of them lists.
    let texts = [(1, 1), (3, 33), (2, tokens)];
    for (heads, size) in [(2, 64), (3, 8)] {
        let (width, mut random) = (heads * size, fastrand::Rng::with_seed(3));
        let mut entry_of: Vec<u32> = (0..2 * tokens as u32).collect();
        random.shuffle(&mut entry_of);
        let mut cache = case.backend.cache(entry_of.len(), heads, size).unwrap();
        let (stored, tensor) = case.random_tensor(tokens, SKIPPED + 2 * width, 1.5);
        let (source, entries) = (case.load(&[tokens]), indices(case, &entry_of));
        let columns = Columns { tensor: &tensor, first: SKIPPED };
        case.backend.append_kv(source.sequences(), columns, &entries, &mut cache).unwrap();

        let lengths = texts.iter().flat_map(|&(beams, length)| vec![length; beams]);
        let listed: Vec<Vec<_>> =
            lengths.map(|length| (0..length).map(|_| random.usize(..tokens)).collect()).collect();
        let mut lists = vec![0; 2 * listed.len()];
        for (row, list) in listed.iter().enumerate() {
            lists[2 * row] = lists.len() as u32;
            lists.extend(list.iter().map(|&token| entry_of[token]));
            lists[2 * row + 1] = lists.len() as u32;
        }
        let (beams, lists) = (case.load(&texts.map(|(beams, _)| beams)), indices(case, &lists));
        let (queries, tensor) = case.random_tensor(beams.rows, SKIPPED + width, 1.5);
        let mut out = case.poisoned_tensor(beams.rows, width);
        let columns = Columns { tensor: &tensor, first: SKIPPED };
        case.backend
            .decode_attention(beams.sequences(), columns, &lists, &cache, &mut out)
            .unwrap();

        let [expected] = expected!(case, |p| {
            let (queries, stored, mut out) = (p.of(&queries), p.of(&stored), Vec::new());
            for (query, list) in queries.chunks(SKIPPED + width).zip(&listed) {
                for first in (SKIPPED..).step_by(size).take(heads) {
                    let entry = |token: &usize| {
                        let row = &stored[token * (SKIPPED + 2 * width)..];
                        [&row[first..][..size], &row[first + width..][..size]]
                    };
                    out.extend(attend(
                        &query[first..][..size],
                        &list.iter().map(entry).collect::<Vec<_>>(),
                    ));
                }
            }
            [p.stored(&out)]
        });
        case.check_tensor(&format!("{heads} heads of {size}"), &out, &expected);
    }
}

pub fn logits_and_their_loss<B: Generation>(case: &Case<B>) {
    const WEIGHT: f32 = 0.25;
    for columns in [8, 2056] {
        let (loaded, targets) = (case.load(&[1, 2]), [0, 5, columns as u32 - 1]);
        let (values, mut logits) = case.random_tensor(loaded.rows, columns, 12.0);
        let mut copied = case.poisoned_floats(loaded.rows, columns + LOGITS_TAIL);
        let (mut losses, there) = (case.poisoned_floats(loaded.rows, 1), indices(case, &targets));
        case.backend.logits(loaded.sequences(), &logits, &mut copied).unwrap();
        case.backend
            .token_loss(loaded.sequences(), &there, WEIGHT, &mut logits, &mut losses)
            .unwrap();

        let [logsumexp, expected_losses, gradient] = expected!(case, |p| {
            let (values, weight) = (p.of(&values), p.of(&[WEIGHT])[0]);
            let (mut lse, mut losses, mut gradient) = (Vec::new(), Vec::new(), Vec::new());
            for (row, target) in values.chunks(columns).zip(targets) {
                let (logsumexp, start) = (logsumexp(row), gradient.len());
                lse.push(logsumexp);
                losses.push(logsumexp - row[target as usize]);
                gradient.extend(row.iter().map(|&logit| weight * Float::exp(logit - logsumexp)));
                gradient[start + target as usize] -= weight;
            }
            [lse, losses, p.stored(&gradient)]
        });
        let copied = case.backend.read(&copied).unwrap();
        let rows = || copied.chunks(columns + LOGITS_TAIL);
        assert!(rows().zip(values.chunks(columns)).all(|(row, logits)| row.starts_with(logits)));
        check("logsumexp", &rows().map(|row| row[columns]).collect::<Vec<_>>(), &logsumexp);
        case.check_floats("losses", &losses, &expected_losses);
        case.check_tensor("the logits' gradient", &logits, &gradient);
    }
}
