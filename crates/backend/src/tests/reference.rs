//! Each operation as plain loops: its specification in f64, and its yardstick in f32.

use std::iter::Sum;
use std::ops::{AddAssign, Range};

use num_traits::Float;

use crate::{Dropout, Pooling};

pub trait Real: Float + Sum + AddAssign {}
impl<R: Float + Sum + AddAssign> Real for R {}

/// Arithmetic in `R`.
#[derive(Clone, Copy)]
pub struct Plain<R> {
    /// What becomes of a number that is put in a tensor, or fed to a matrix unit.
    pub store: fn(R) -> R,
    /// In int8, the levels on each side of zero that a GEMM's operands are rounded to.
    pub levels: Option<R>,
}

impl Plain<f64> {
    pub const EXACT: Self = Self { store: |x| x, levels: None };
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

/// To this many levels on each side of zero.
pub fn rounded<R: Real>(values: &[R], levels: R) -> Vec<R> {
    let step = values.iter().fold(R::zero(), |reach, x| reach.max(x.abs())) / levels;
    map(values, |x| (x / step).round() * step)
}

pub fn dot<R: Real>(first: &[R], second: &[R]) -> R {
    first.iter().zip(second).map(|(&a, &b)| a * b).sum()
}

pub fn transpose<R: Real>(matrix: &[R], columns: usize) -> Vec<R> {
    (0..columns).flat_map(|column| matrix[column..].iter().step_by(columns).copied()).collect()
}

/// `left * right^T`.
pub fn gemm<R: Real>(left: &[R], right: &[R], k: usize) -> Vec<R> {
    left.chunks(k).flat_map(|a| right.chunks(k).map(move |b| dot(a, b))).collect()
}

/// `left * right`.
pub fn gemm_nn<R: Real>(left: &[R], right: &[R], k: usize) -> Vec<R> {
    gemm(left, &transpose(right, right.len() / k), k)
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

/// The argument of the tanh in GELU's approximation, and its derivative.
fn tanh_argument<R: Real>(x: R) -> (R, R) {
    let (root, cubic) = (real::<R>(std::f64::consts::FRAC_2_PI.sqrt()), real::<R>(0.044715));
    (root * (x + cubic * x * x * x), root * (R::one() + real::<R>(3) * cubic * x * x))
}

pub fn tanh_gelu<R: Real>(x: R) -> R {
    x * (R::one() + tanh_argument(x).0.tanh()) / real(2)
}

pub fn tanh_gelu_slope<R: Real>(x: R) -> R {
    let (argument, slope) = tanh_argument(x);
    (R::one() + argument.tanh() + x * slope / argument.cosh().powi(2)) / real(2)
}

pub fn softmax<R: Real>(scores: &[R]) -> Vec<R> {
    let peak = scores.iter().copied().fold(R::neg_infinity(), R::max);
    let powers = map(scores, |score| (score - peak).exp());
    let sum = powers.iter().copied().sum::<R>();
    map(&powers, |power| power / sum)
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

impl<R: Real> Plain<R> {
    /// `left * right^T`, as a layer's GEMM is taken.
    pub fn gemm(self, left: &[f32], right: &[f32], k: usize) -> Vec<R> {
        let round = |row: &[R]| self.levels.map_or(row.to_vec(), |levels| rounded(row, levels));
        let factor = |values| self.of(values).chunks(k).flat_map(round).collect::<Vec<_>>();
        gemm(&factor(left), &factor(right), k)
    }

    pub fn of(self, values: &[f32]) -> Vec<R> {
        values.iter().map(|&value| real(value)).collect()
    }

    pub fn stored(self, values: &[R]) -> Vec<R> {
        map(values, self.store)
    }
}

/// The slopes must be the finite differences of `loss` at `input`.
#[track_caller]
pub fn assert_slopes(loss: impl Fn(&[f64]) -> f64, input: &[f64], slopes: &[f64]) {
    assert!(slopes.len() == input.len() && slopes.iter().any(|slope| slope.abs() > 1e-3));
    for (at, slope) in slopes.iter().enumerate() {
        let stepped = |step: f64| {
            let mut input = input.to_vec();
            input[at] += step;
            loss(&input)
        };
        assert!(((stepped(1e-5) - stepped(-1e-5)) / 2e-5 - slope).abs() < 1e-7, "element {at}");
    }
}

#[test]
fn the_reference_gradients_match_finite_differences() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut values = |count| (0..count).map(|_| random.f64() * 4.0 - 2.0).collect::<Vec<_>>();
    let (input, gradient, scale) = (values(120), values(120), values(8));
    let agree = |forward: &dyn Fn(&[f64]) -> Vec<f64>, slopes: Vec<f64>| {
        assert_slopes(|x| dot(&forward(x), &gradient), &input, &slopes);
    };
    agree(&|x| map(x, gelu), zip(&input, &gradient, |x, gradient| gelu_slope(x) * gradient));
    agree(&|x| norm(x, &scale, &scale, 0.1), norm_backward(&input, &scale, 0.1, &gradient));
    agree(&|x| map(x, tanh_gelu), zip(&input, &gradient, |x, slope| tanh_gelu_slope(x) * slope));
}
