//! What must not change a result by a single bit.

use std::num::NonZeroUsize;

use super::attention;
use super::case::{Case, Size};
use super::forward::EPSILON;
use crate::cpu::Cpu;
use crate::{Activation, Backend, Epilogue, Norm, OperandPair, Shape, Training};

const HIDDEN: usize = 64;
const SHAPE: Shape = Shape { outputs: 3 * HIDDEN, inputs: HIDDEN };

/// A GEMM, attention and a norm over windows of these lengths.
pub fn layer<B: Backend>(
    case: &Case<B>,
    weights: &[f32],
    lengths: &[usize],
    input: &[f32],
) -> Vec<f32> {
    let (backend, loaded) = (&case.backend, case.load(lengths));
    let [mut packed, mut mixed, mut out] =
        [3, 1, 1].map(|parts| case.poisoned_tensor(loaded.rows, parts * HIDDEN));
    let (input, weight) = (case.tensor(input, HIDDEN), backend.matrix(SHAPE, weights).unwrap());
    let epilogue = Epilogue { activation: Activation::Gelu, ..Epilogue::default() };
    let sequences = loaded.sequences();
    backend
        .gemm(sequences, OperandPair { input: &input, weight: &weight }, epilogue, &mut packed)
        .unwrap();
    backend.attention(attention::packed(2, 32, sequences, &packed), None, &mut mixed).unwrap();
    let scale = case.floats(&weights[..HIDDEN]);
    let norm = Norm { scale: &scale, shift: &scale, epsilon: EPSILON };
    backend.norm(sequences, &mixed, norm, &mut out).unwrap();
    backend.read_tensor(&out).unwrap()[..loaded.rows * HIDDEN].to_vec()
}

pub fn neighbours_do_not_matter<B: Backend>(case: &Case<B>) {
    let weights = case.values(SHAPE.outputs * SHAPE.inputs, 0.2);
    let window = case.values(45 * HIDDEN, 1.0);
    let alone = layer(case, &weights, &[45], &window);
    let crowd = [case.values(70 * HIDDEN, 20.0), window, case.values(9 * HIDDEN, 20.0)].concat();
    let among = layer(case, &weights, &[70, 45, 9], &crowd);
    assert!(alone == among[70 * HIDDEN..][..alone.len()]);
}

#[test]
fn the_thread_count_does_not_matter() {
    let results = |threads| {
        let case = Case::new(Cpu::for_training(NonZeroUsize::new(threads)).unwrap(), Size::Full);
        let (cpu, loaded) = (&case.backend, case.load(&[200, 100]));
        let weights = case.values(SHAPE.outputs * SHAPE.inputs, 0.2);
        let (input, tensor) = case.random_tensor(loaded.rows, HIDDEN, 1.0);
        let (_, gradient) = case.random_tensor(loaded.rows, SHAPE.outputs, 1.0);
        let (mut weight_sums, mut bias_sums) = (weights.clone(), vec![0.0; SHAPE.outputs]);
        cpu.weight_gradient(loaded.sequences(), &gradient, &tensor, &mut weight_sums).unwrap();
        cpu.bias_gradient(loaded.sequences(), &gradient, &mut bias_sums).unwrap();
        [layer(&case, &weights, &[200, 100], &input), weight_sums, bias_sums]
    };
    assert!(results(1) == results(2) && results(1) == results(7));
}
