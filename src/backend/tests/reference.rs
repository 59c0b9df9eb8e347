//! Each operation as plain loops: its specification in f64, and its yardstick in f32.

use std::iter::Sum;
use std::ops::{AddAssign, Range};

use num_traits::Float;

use crate::backend::{Dropout, Pooling};

pub trait Real: Float + Sum + AddAssign {}
impl<R: Float + Sum + AddAssign> Real for R {}

/// Arithmetic in `R`.
#[derive(Clone, Copy)]
pub struct Plain<R> {
    /// What becomes of a number that is put in a tensor, or fed to a matrix unit.
    pub store: fn(R) -> R,
    /// In int8, the levels on each side of zero that a product's factors are rounded to.
    pub levels: Option<R>,
}

impl Plain<f64> {
    pub const EXACT: Self = Self { store: |x| x, levels: None };
}

/// Self-attention over rows of packed queries, keys and values.
#[derive(Debug)]
pub struct SelfAttention {
    pub spans: Vec<Range<usize>>,
    pub heads: usize,
    pub size: usize,
    pub dropout: Option<Dropout>,
}

pub fn real<R: Real>(number: impl num_traits::ToPrimitive) -> R {
    R::from(number).unwrap()
}

pub fn zip<R: Real>(first: &[R], second: &[R], combine: impl Fn(R, R) -> R) -> Vec<R> {
    first.iter().zip(second.iter().cycle()).map(|(&a, &b)| combine(a, b)).collect()
}

/// `second` repeats, so it may be one row.
pub fn add<R: Real>(first: &[R], second: &[R]) -> Vec<R> {
    zip(first, second, |a, b| a + b)
}

pub fn map<R: Real>(values: &[R], function: impl Fn(R) -> R) -> Vec<R> {
    values.iter().map(|&x| function(x)).collect()
}

fn dot<R: Real>(first: &[R], second: &[R]) -> R {
    first.iter().zip(second).map(|(&a, &b)| a * b).sum()
}

pub fn transpose<R: Real>(matrix: &[R], columns: usize) -> Vec<R> {
    (0..columns).flat_map(|column| matrix[column..].iter().step_by(columns).copied()).collect()
}

/// `left * right^T`.
pub fn product<R: Real>(left: &[R], right: &[R], depth: usize) -> Vec<R> {
    left.chunks(depth).flat_map(|a| right.chunks(depth).map(move |b| dot(a, b))).collect()
}

/// `left * right`.
pub fn straight_product<R: Real>(left: &[R], right: &[R], depth: usize) -> Vec<R> {
    product(left, &transpose(right, right.len() / depth), depth)
}

/// `start + left^T * right`, with one running sum for each element.
pub fn add_outer_products<R: Real>(start: &[R], left: &[R], right: &[R], rows: usize) -> Vec<R> {
    let (mut sums, columns) = (start.to_vec(), right.len() / rows);
    for (left, right) in left.chunks(left.len() / rows).zip(right.chunks(columns)) {
        for (sums, &factor) in sums.chunks_mut(columns).zip(left) {
            sums.iter_mut().zip(right).for_each(|(sum, &value)| *sum += factor * value);
        }
    }
    sums
}

/// `start` plus all rows.
pub fn add_rows<R: Real>(start: &[R], rows: &[R]) -> Vec<R> {
    rows.chunks(start.len()).fold(start.to_vec(), |sums, row| add(&sums, row))
}

fn normal_share<R: Real>(x: R) -> R {
    let erf = libm::erf((x / real::<R>(2).sqrt()).to_f64().unwrap());
    (R::one() + real(erf)) / real(2)
}

pub fn gelu<R: Real>(x: R) -> R {
    x * normal_share(x)
}

pub fn gelu_slope<R: Real>(x: R) -> R {
    normal_share(x) + x * (-x * x / real(2)).exp() / real(std::f64::consts::TAU.sqrt())
}

pub fn sigmoid<R: Real>(x: R) -> R {
    (R::one() + (-x).exp()).recip()
}

pub fn dropout<R: Real>(values: &[R], mask: Dropout) -> Vec<R> {
    values.iter().zip(0..).map(|(&value, index)| value * real(mask.factor(index))).collect()
}

/// A row with mean 0 and variance 1, and what it was divided by.
fn standardize<R: Real>(row: &[R], epsilon: f32) -> (Vec<R>, R) {
    let centred = add(row, &[-mean(row)]);
    let deviation = (mean(&map(&centred, |x| x * x)) + real(epsilon)).sqrt();
    (map(&centred, |x| x / deviation), deviation)
}

fn mean<R: Real>(values: &[R]) -> R {
    values.iter().copied().sum::<R>() / real(values.len())
}

pub fn standard_rows<R: Real>(input: &[R], columns: usize, epsilon: f32) -> Vec<R> {
    input.chunks(columns).flat_map(|row| standardize(row, epsilon).0).collect()
}

pub fn norm<R: Real>(input: &[R], scale: &[R], shift: &[R], epsilon: f32) -> Vec<R> {
    add(&zip(&standard_rows(input, scale.len(), epsilon), scale, |x, scale| x * scale), shift)
}

pub fn norm_backward<R: Real>(input: &[R], scale: &[R], epsilon: f32, gradient: &[R]) -> Vec<R> {
    let row = |(row, gradient): (&[R], &[R])| {
        let (standard, deviation) = standardize(row, epsilon);
        let scaled = zip(gradient, scale, |a, b| a * b);
        let (offset, slope) = (mean(&scaled), mean(&zip(&scaled, &standard, |a, b| a * b)));
        zip(&scaled, &standard, |scaled, x| (scaled - offset - slope * x) / deviation)
    };
    input.chunks(scale.len()).zip(gradient.chunks(scale.len())).flat_map(row).collect()
}

/// The share that a row has in its sentence's vector.
pub fn pooling_share<R: Real>(sentence: &Range<usize>, row: usize, pooling: Pooling) -> R {
    match pooling {
        Pooling::Cls => real(u8::from(row == sentence.start)),
        Pooling::Mean => real::<R>(sentence.len()).recip(),
    }
}

pub fn pool<R: Real>(hidden: &[R], sentences: &[Range<usize>], pooling: Pooling) -> Vec<R> {
    let columns = hidden.len() / sentences.last().unwrap().end;
    let element = |sentence: &Range<usize>, column: usize| {
        let term = |row| hidden[row * columns + column] * pooling_share(sentence, row, pooling);
        sentence.clone().map(term).sum()
    };
    sentences.iter().flat_map(|rows| (0..columns).map(move |at| element(rows, at))).collect()
}

impl SelfAttention {
    /// Each head of each span.
    fn tasks(&self) -> impl Iterator<Item = (&Range<usize>, usize)> {
        self.spans.iter().flat_map(|span| (0..self.heads).map(move |head| (span, head)))
    }

    /// Where one head's elements lie in part `part` of a tensor of `parts`.
    fn places(&self, span: &Range<usize>, head: usize, part: usize, parts: usize) -> Vec<usize> {
        let first = |row| ((row * parts + part) * self.heads + head) * self.size;
        span.clone().flat_map(|row| first(row)..first(row) + self.size).collect()
    }

    fn factors<R: Real>(&self, span: &Range<usize>, head: usize) -> Vec<R> {
        let factor = |row: usize, key: usize| {
            let index = (row * self.heads + head) * Dropout::KEY_STRIDE as usize + key;
            real(self.dropout.map_or(1.0, |mask| mask.factor(index as u32)))
        };
        span.clone().flat_map(|row| (0..span.len()).map(move |key| factor(row, key))).collect()
    }

    fn probabilities<R: Real>(&self, queries: &[R], keys: &[R]) -> Vec<R> {
        let softmax = |scores: &[R]| {
            let peak = scores.iter().copied().fold(R::neg_infinity(), R::max);
            let powers = map(scores, |score| (score - peak).exp());
            let sum = powers.iter().copied().sum::<R>();
            map(&powers, |power| power / sum)
        };
        let scores = map(&product(queries, keys, self.size), |x| x / real::<R>(self.size).sqrt());
        scores.chunks(keys.len() / self.size).flat_map(softmax).collect()
    }
}

fn gather<R: Real>(tensor: &[R], places: Vec<usize>) -> Vec<R> {
    places.into_iter().map(|place| tensor[place]).collect()
}

fn scatter<R: Real>(values: Vec<R>, places: Vec<usize>, tensor: &mut [R]) {
    places.into_iter().zip(values).for_each(|(place, value)| tensor[place] = value);
}

impl<R: Real> Plain<R> {
    /// `left * right^T`, as a layer's product is taken.
    pub fn product(self, left: &[f32], right: &[f32], depth: usize) -> Vec<R> {
        let round = |row: &[R]| {
            let Some(levels) = self.levels else { return row.to_vec() };
            let step = row.iter().fold(R::zero(), |reach, x| reach.max(x.abs())) / levels;
            map(row, |x| (x / step).round() * step)
        };
        let factor = |values| self.of(values).chunks(depth).flat_map(round).collect::<Vec<_>>();
        product(&factor(left), &factor(right), depth)
    }

    pub fn of(self, values: &[f32]) -> Vec<R> {
        values.iter().map(|&value| real(value)).collect()
    }

    pub fn stored(self, values: &[R]) -> Vec<R> {
        map(values, self.store)
    }

    pub fn attention(self, layout: &SelfAttention, packed: &[R]) -> Vec<R> {
        let mut out = vec![R::nan(); packed.len() / 3];
        for (span, head) in layout.tasks() {
            let [queries, keys, values] =
                [0, 1, 2].map(|part| gather(packed, layout.places(span, head, part, 3)));
            let probabilities = layout.probabilities(&queries, &keys);
            let weights = zip(&probabilities, &layout.factors(span, head), |a, b| a * b);
            let mixed = straight_product(&self.stored(&weights), &values, span.len());
            scatter(mixed, layout.places(span, head, 0, 1), &mut out);
        }
        self.stored(&out)
    }

    pub fn attention_backward(
        self,
        layout: &SelfAttention,
        packed: &[R],
        gradient: &[R],
    ) -> Vec<R> {
        let output = self.attention(layout, packed);
        let mut out = vec![R::nan(); packed.len()];
        for (span, head) in layout.tasks() {
            let (length, size) = (span.len(), layout.size);
            let [queries, keys, values] =
                [0, 1, 2].map(|part| gather(packed, layout.places(span, head, part, 3)));
            let [output, gradient] =
                [&output, gradient].map(|tensor| gather(tensor, layout.places(span, head, 0, 1)));
            let probabilities = layout.probabilities(&queries, &keys);
            let factors = layout.factors(span, head);
            let weights = self.stored(&zip(&probabilities, &factors, |a, b| a * b));

            let slopes = zip(&product(&gradient, &values, size), &factors, |a, b| a * b);
            let means = output.chunks(size).zip(gradient.chunks(size)).map(|(a, b)| dot(a, b));
            let centred: Vec<_> = slopes
                .chunks(length)
                .zip(means)
                .flat_map(|(row, mean)| add(row, &[-mean]))
                .collect();
            let root = real::<R>(size).sqrt();
            let slopes = self.stored(&zip(&probabilities, &centred, |a, b| a * b / root));

            let parts = [
                straight_product(&slopes, &keys, length),
                straight_product(&transpose(&slopes, length), &queries, length),
                straight_product(&transpose(&weights, length), &gradient, length),
            ];
            for (part, values) in parts.into_iter().enumerate() {
                scatter(values, layout.places(span, head, part, 3), &mut out);
            }
        }
        self.stored(&out)
    }
}

#[test]
fn the_reference_gradients_match_finite_differences() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut values = |count| (0..count).map(|_| random.f64() * 4.0 - 2.0).collect::<Vec<_>>();
    let (input, gradient, scale) = (values(120), values(120), values(8));
    let agree = |forward: &dyn Fn(&[f64]) -> Vec<f64>, slopes: Vec<f64>| {
        for (at, slope) in slopes.iter().enumerate() {
            let loss = |step: f64| {
                let mut input = input.clone();
                input[at] += step;
                dot(&forward(&input), &gradient)
            };
            assert!(((loss(1e-5) - loss(-1e-5)) / 2e-5 - slope).abs() < 1e-7);
        }
    };
    agree(&|x| map(x, gelu), zip(&input, &gradient, |x, gradient| gelu_slope(x) * gradient));
    agree(&|x| norm(x, &scale, &scale, 0.1), norm_backward(&input, &scale, 0.1, &gradient));
    let dropout = Some(super::case::MASK);
    let layout = SelfAttention { spans: vec![0..3, 3..5], heads: 2, size: 4, dropout };
    let slopes = Plain::EXACT.attention_backward(&layout, &input, &gradient);
    agree(&|x| Plain::EXACT.attention(&layout, x), slopes);
}
