//! Attention as plain loops.

use std::ops::Range;

use super::reference::{
    Plain, Real, add, assert_slopes, dot, gemm, gemm_nn, map, real, rounded, softmax, transpose,
    zip,
};
use crate::{Dropout, RelativeBias};

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub query_sequences: Vec<Range<usize>>,
    pub key_sequences: Vec<Range<usize>>,
    pub heads: usize,
    pub size: usize,
    pub causal: bool,
    pub dropout: Option<Dropout>,
}

/// Queries, keys and values, each with rows of `heads * size`; then the table of biases.
pub type Inputs<R> = [Vec<R>; 4];

/// One head of one sequence.
struct Head<'a> {
    layout: &'a Layout,
    index: usize,
    queries: &'a Range<usize>,
    keys: &'a Range<usize>,
}

/// As the T5 paper has it: half the buckets are exact, and the rest grow up to a distance of 128.
fn bucket(key_minus_query: isize) -> usize {
    let distance = key_minus_query.unsigned_abs();
    let grown = 8 + ((distance as f64 / 8.0).log2() / 16f64.log2() * 8.0) as usize;
    16 * usize::from(key_minus_query > 0) + if distance < 8 { distance } else { grown.min(15) }
}

impl Layout {
    fn each_head(&self) -> impl Iterator<Item = Head<'_>> {
        self.query_sequences.iter().zip(&self.key_sequences).flat_map(move |(queries, keys)| {
            (0..self.heads).map(move |index| Head { layout: self, index, queries, keys })
        })
    }
}

impl Head<'_> {
    fn places(&self, rows: &Range<usize>) -> impl Iterator<Item = usize> {
        let Layout { heads, size, .. } = *self.layout;
        let first = move |row| (row * heads + self.index) * size;
        rows.clone().flat_map(move |row| first(row)..first(row) + size)
    }

    fn gather<R: Real>(&self, tensor: &[R], rows: &Range<usize>) -> Vec<R> {
        self.places(rows).map(|place| tensor[place]).collect()
    }

    fn scatter<R: Real>(&self, values: Vec<R>, rows: &Range<usize>, tensor: &mut [R]) {
        self.places(rows).zip(values).for_each(|(place, value)| tensor[place] = value);
    }

    /// For each score, how far its key lies past its query, and its place in the table of biases.
    fn distances(&self) -> impl Iterator<Item = (isize, usize)> {
        let from_end = |rows: &Range<usize>| -(rows.len() as isize)..0;
        let row = move |query| from_end(self.keys).map(move |key| key - query);
        let distances = from_end(self.queries).flat_map(row);
        distances.map(|distance| (distance, bucket(distance) * self.layout.heads + self.index))
    }

    fn factors<R: Real>(&self) -> Vec<R> {
        let factor = |row: usize, key: usize| {
            let index = (row * self.layout.heads + self.index) * Dropout::KEY_STRIDE as usize + key;
            real(self.layout.dropout.map_or(1.0, |mask| mask.factor(index as u32)))
        };
        let row = |row| (0..self.keys.len()).map(move |key| factor(row, key));
        self.queries.clone().flat_map(row).collect()
    }

    fn probabilities<R: Real>(&self, [queries, keys, _, bias]: &Inputs<R>) -> Vec<R> {
        let (queries, keys) = (self.gather(queries, self.queries), self.gather(keys, self.keys));
        let Layout { size, causal, .. } = *self.layout;
        let scores = gemm(&queries, &keys, size).into_iter().zip(self.distances());
        let scores = scores.map(|(score, (distance, entry))| match causal && distance > 0 {
            true => R::neg_infinity(),
            false => score / real::<R>(size).sqrt() + bias[entry],
        });
        scores.collect::<Vec<_>>().chunks(self.keys.len()).flat_map(softmax).collect()
    }
}

impl<R: Real> Plain<R> {
    pub fn attention(self, layout: &Layout, inputs: &Inputs<R>) -> Vec<R> {
        // In int8, the coarsest of attention's operands has ten bits on each side of zero.
        let round = |input: &Vec<R>| match self.levels {
            Some(_) if input.iter().any(|x| !x.is_zero()) => rounded(input, real(1000)),
            _ => input.clone(),
        };
        let inputs = &inputs.each_ref().map(round);
        let mut out = vec![R::nan(); inputs[0].len()];
        for head in layout.each_head() {
            let weights = zip(&head.probabilities(inputs), &head.factors(), |a, b| a * b);
            let values = head.gather(&inputs[2], head.keys);
            let mixed = gemm_nn(&self.stored(&weights), &values, head.keys.len());
            head.scatter(mixed, head.queries, &mut out);
        }
        self.stored(&out)
    }

    /// The gradient of each input, given the `output` of [`Self::attention`].
    pub fn attention_backward(
        self,
        layout: &Layout,
        inputs: &Inputs<R>,
        output: &[R],
        gradient: &[R],
    ) -> Inputs<R> {
        let mut out = inputs.each_ref().map(|input| vec![R::zero(); input.len()]);
        for head in layout.each_head() {
            let (length, size) = (head.keys.len(), layout.size);
            let [queries, output, gradient] =
                [&inputs[0], output, gradient].map(|tensor| head.gather(tensor, head.queries));
            let [keys, values] = [1, 2].map(|part| head.gather(&inputs[part], head.keys));
            let (probabilities, factors) = (head.probabilities(inputs), head.factors());
            let weights = self.stored(&zip(&probabilities, &factors, |a, b| a * b));

            let slopes = zip(&gemm(&gradient, &values, size), &factors, |a, b| a * b);
            let means = output.chunks(size).zip(gradient.chunks(size)).map(|(a, b)| dot(a, b));
            let centred =
                slopes.chunks(length).zip(means).flat_map(|(row, mean)| add(row, &[-mean]));
            let slopes = zip(&probabilities, &centred.collect::<Vec<_>>(), |a, b| a * b);
            head.distances().zip(&slopes).for_each(|((_, entry), &slope)| out[3][entry] += slope);

            let slopes = self.stored(&map(&slopes, |slope| slope / real::<R>(size).sqrt()));
            let over_queries = |left: &[R], right: &[R]| {
                gemm_nn(&transpose(left, length), right, head.queries.len())
            };
            head.scatter(gemm_nn(&slopes, &keys, length), head.queries, &mut out[0]);
            head.scatter(over_queries(&slopes, &queries), head.keys, &mut out[1]);
            head.scatter(over_queries(&weights, &gradient), head.keys, &mut out[2]);
        }
        let [queries, keys, values, bias] = out;
        [self.stored(&queries), self.stored(&keys), self.stored(&values), bias]
    }
}

#[test]
fn the_buckets_are_the_papers() {
    assert!((-3000..3000).all(|distance| RelativeBias::bucket(distance) == bucket(distance)));
}

#[test]
fn the_reference_gradients_match_finite_differences() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut values = |count| (0..count).map(|_| random.f64() * 4.0 - 2.0).collect::<Vec<_>>();
    let (inputs, gradient) = ([40, 56, 56, 64].map(&mut values), values(40));
    for causal in [false, true] {
        let (query_sequences, key_sequences) = (vec![0..3, 3..5], vec![0..3, 3..7]);
        let dropout = Some(super::case::MASK);
        let layout = Layout { query_sequences, key_sequences, heads: 2, size: 4, causal, dropout };
        let output = Plain::EXACT.attention(&layout, &inputs);
        let slopes = Plain::EXACT.attention_backward(&layout, &inputs, &output, &gradient);
        for part in 0..4 {
            let loss = |changed: &[f64]| {
                let mut inputs = inputs.clone();
                inputs[part] = changed.to_vec();
                dot(&Plain::EXACT.attention(&layout, &inputs), &gradient)
            };
            assert_slopes(loss, &inputs[part], &slopes[part]);
        }
    }
}
