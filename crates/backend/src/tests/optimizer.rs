//! The optimiser's step.

use super::case::{Case, Size, expected};
use super::reference::{self, Real, map, real, zip};
use crate::cpu::Cpu;
use crate::{AdamW, Epilogue, GradientEpilogue, OperandPair, Optimized, Shape, Training};

const STEP: AdamW = AdamW { beta1: 0.9, beta2: 0.98, epsilon: 1e-3, max_norm: 1.0, step: 3 };
const SHAPE: Shape = Shape { outputs: 80, inputs: 48 };
/// Each parameter's length, rate and decay. The first is a matrix.
const PARAMETERS: [(usize, f32, f32); 3] =
    [(SHAPE.outputs * SHAPE.inputs, 0.1, 0.5), (17, 0.3, 0.0), (5001, 0.02, 0.1)];

/// A parameter's values, gradient, mean and variance.
type State<T> = [T; 4];

fn states<B: Training>(case: &Case<B>, gradient_reach: f32) -> [State<Vec<f32>>; 3] {
    PARAMETERS.map(|(length, ..)| {
        let [values, gradient, mean, root] =
            [1.0, gradient_reach, 0.01, 0.01].map(|reach| case.values(length, reach));
        [values, gradient, mean, map(&root, |x| x * x)]
    })
}

/// Steps on the device, and returns the new states, the norm and the matrix.
fn step<B: Training>(
    case: &Case<B>,
    states: &[State<Vec<f32>>; 3],
) -> ([State<B::Floats>; 3], B::Floats, B::Matrix) {
    let mut matrix = case.backend.matrix(SHAPE, &states[0][0]).unwrap();
    let mut buffers = states.each_ref().map(|state| state.each_ref().map(|part| case.floats(part)));
    let mut unclaimed = Some(&mut matrix);
    let mut parameters = Vec::new();
    for ([values, gradient, mean, variance], (_, rate, decay)) in buffers.iter_mut().zip(PARAMETERS)
    {
        let matrix = unclaimed.take();
        parameters.push(Optimized { values, gradient, mean, variance, matrix, rate, decay });
    }
    let mut norm = case.floats(&[0.5]);
    case.backend.adamw(STEP, &mut parameters, &mut norm).unwrap();
    (buffers, norm, matrix)
}

fn plain_norm<R: Real>(states: &[State<Vec<f32>>]) -> R {
    states.iter().flat_map(|state| &state[1]).map(|&x| real::<R>(x).powi(2)).sum::<R>().sqrt()
}

fn plain_step<R: Real>(state: State<Vec<R>>, norm: R, rate: f32, decay: f32) -> State<Vec<R>> {
    let [values, gradient, mean, variance] = state;
    let [one, rate, decay, beta1, beta2, epsilon, max_norm] =
        [1.0, rate, decay, STEP.beta1, STEP.beta2, STEP.epsilon, STEP.max_norm].map(real::<R>);
    let gradient = map(&gradient, |x| x * one.min(max_norm / (norm + real(1e-6))));
    let mean = zip(&mean, &gradient, |mean, x| beta1 * mean + (one - beta1) * x);
    let variance = zip(&variance, &gradient, |old, x| beta2 * old + (one - beta2) * x * x);
    let unbiased = |moment: R, beta: R| moment / (one - beta.powi(STEP.step as i32));
    let moves =
        zip(&mean, &variance, |m, v| unbiased(m, beta1) / (unbiased(v, beta2).sqrt() + epsilon));
    let values = zip(&values, &moves, |value, by| value * (one - rate * decay) - rate * by);
    [values, map(&gradient, |_| R::zero()), mean, variance]
}

pub fn adamw<B: Training>(case: &Case<B>) {
    // The first gradients are clipped, and the second are not.
    for reach in [1.0, 0.01] {
        let states = states(case, reach);
        let (buffers, norm, matrix) = step(case, &states);
        let [expected] =
            expected!(case, |p| [reference::add(&p.of(&[0.0]), &[plain_norm(&states)])]);
        case.check_floats("the norm", &norm, &expected);
        for ((state, buffers), (length, rate, decay)) in states.iter().zip(&buffers).zip(PARAMETERS)
        {
            let expected = expected!(case, |p| {
                plain_step(
                    state.each_ref().map(|part| p.of(part)),
                    plain_norm(&states),
                    rate,
                    decay,
                )
            });
            for (part, name) in ["values", "gradient", "mean", "variance"].iter().enumerate() {
                let what = format!("the {name} of {length}, gradients within {reach}");
                case.check_floats(&what, &buffers[part], &expected[part]);
            }
        }
        check_matrix(case, &matrix, &case.backend.read(&buffers[0][0]).unwrap());
    }
}

pub fn adamw_skips_a_step_that_is_not_finite<B: Training>(case: &Case<B>) {
    for poison in [f32::NAN, f32::INFINITY] {
        let mut states = states(case, 1.0);
        states[2][1][5000] = poison;
        let (buffers, norm, matrix) = step(case, &states);
        assert!(!case.backend.read(&norm).unwrap()[0].is_finite());
        for (state, buffers) in states.iter_mut().zip(&buffers) {
            state[1].fill(0.0);
            assert!(*state == buffers.each_ref().map(|part| case.backend.read(part).unwrap()));
        }
        check_matrix(case, &matrix, &states[0][0]);
    }
}

#[test]
fn a_parameter_that_threads_share_out_takes_the_same_step() {
    let results = |threads| {
        let cpu = Cpu::for_training(std::num::NonZeroUsize::new(threads)).unwrap();
        let case = Case::new(cpu, Size::Full);
        let mut states = states(&case, 1.0);
        states[2] = states[2].each_ref().map(|part| part.repeat(41));
        let ([.., long], norm, _) = step(&case, &states);
        let (_, rate, decay) = PARAMETERS[2];
        let state = states[2].each_ref().map(|part| part.iter().map(|&x| x.into()).collect());
        let exact: State<Vec<f64>> = plain_step(state, plain_norm(&states), rate, decay);
        assert!((f64::from(norm[0]) / plain_norm::<f64>(&states) - 1.0).abs() < 1e-6);
        let mut pairs = long.iter().flatten().zip(exact.iter().flatten());
        assert!(pairs.all(|(&ours, exact)| (f64::from(ours) - exact).abs() < 1e-6));
        long
    };
    assert!(results(1) == results(3));
}

/// Both GEMMs with `matrix` must be those with a matrix made afresh from `values`.
fn check_matrix<B: Training>(case: &Case<B>, matrix: &B::Matrix, values: &[f32]) {
    let (backend, loaded) = (&case.backend, case.load(&[3]));
    let (_, input) = case.random_tensor(3, SHAPE.inputs, 1.0);
    let (_, gradient) = case.random_tensor(3, SHAPE.outputs, 1.0);
    let gemms = |weight: &B::Matrix| {
        let mut forward = case.poisoned_tensor(3, SHAPE.outputs);
        let mut backward = case.poisoned_tensor(3, SHAPE.inputs);
        let (rows, pair) = (loaded.sequences(), |input| OperandPair { input, weight });
        backend.gemm(rows, pair(&input), Epilogue::default(), &mut forward).unwrap();
        let epilogue = GradientEpilogue::default();
        backend.input_gradient(rows, pair(&gradient), epilogue, &mut backward).unwrap();
        [(forward, SHAPE.outputs), (backward, SHAPE.inputs)]
            .map(|(out, columns)| backend.read_tensor(&out).unwrap()[..3 * columns].to_vec())
    };
    assert!(gemms(matrix) == gemms(&backend.matrix(SHAPE, values).unwrap()));
}
