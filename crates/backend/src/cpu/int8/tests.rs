//! Every kernel that this processor can run, on numbers that rounding leaves as they are.

use super::kernel::{Kernel, Plain, multiply};
use super::*;

/// Also plain loops in the tile of AVX-512, so that every machine tests that layout.
fn kernels() -> Vec<Kernel> {
    // SAFETY: it needs no special instructions.
    let wide = unsafe { Kernel::new("wide plain loops", [6, 64], multiply::<Plain, 6, 4, 64>) };
    [Kernel::available(), vec![wide]].concat()
}

fn multiply_all(matrix: &Quantized, left: View, start: Start, out: &mut ViewMut) {
    matrix.round(left, 0, |left| left.multiply(0..out.shape()[1], start, out));
}

fn assert_exact(inputs: usize, activations: &[f32], weights: &[f32]) {
    let (rows, outputs) = (activations.len() / inputs, weights.len() / inputs);
    for kernel in kernels() {
        let matrix = Quantized::new(kernel, Shape { outputs, inputs }, weights);
        let mut out = vec![f32::NAN; rows * outputs];
        for start in [Start::Zero, Start::Output] {
            let (left, out) =
                (View::new(activations, inputs), &mut ViewMut::new(&mut out, outputs));
            multiply_all(&matrix, left, start, out);
        }
        for (row, out) in activations.chunks(inputs).zip(out.chunks(outputs)) {
            for (weights, out) in weights.chunks(inputs).zip(out) {
                let once: f32 = row.iter().zip(weights).map(|(a, b)| a * b).sum();
                assert_eq!(*out, 2.0 * once, "{}, {rows} x {inputs} x {outputs}", kernel.name);
            }
        }
    }
}

#[test]
fn whole_levels_multiply_exactly_in_ragged_shapes() {
    let mut random = fastrand::Rng::with_seed(8);
    for (rows, inputs, outputs) in
        [(1, 8, 1), (9, 13, 33), (13, 100, 70), (16, 64, 64), (7, 403, 65)]
    {
        let (mut activations, mut weights) = (Vec::new(), Vec::new());
        // Each pass has scales of its own.
        let passes = |count| (0..count).flat_map(|_| chunks_of(0..inputs, PASS_K));
        for pass in passes(rows) {
            let (low, step) = (random.i32(-254..=0), [0.5, 1.0, 2.0][random.usize(..3)]);
            let mut levels: Vec<_> = pass.map(|_| random.i32(0..=254)).collect();
            levels[..2].copy_from_slice(&[0, 254]);
            activations.extend(levels.iter().map(|level| (low + level) as f32 * step));
        }
        for pass in passes(outputs) {
            let mut levels: Vec<_> = pass.map(|_| random.i32(-31..=31)).collect();
            levels[..6].copy_from_slice(&[126, 0, 5, -7, -3, 0]);
            let step = [0.5, -1.0, 2.0][random.usize(..3)];
            weights.extend(levels.iter().map(|&level| level as f32 * step));
        }
        assert_exact(inputs, &activations, &weights);
    }
}

#[test]
fn a_row_of_zeros_gives_zeros() {
    assert_exact(8, &[0.0; 8], &[126.0, 0.0, 1.0, 2.0, 0.0, 0.0, 3.0, 4.0]);
    assert_exact(8, &[254.0; 8], &[0.0; 8]);
}

/// Each of a step's weights is large and positive, large and negative or zero, in every mix.
#[test]
fn the_largest_products_do_not_overflow() {
    let digit = |mix: usize, place| (mix / 3usize.pow(place) % 3) as f32 - 1.0;
    let weights: Vec<_> = (0..6561).flat_map(|mix| (0..8).map(move |at| digit(mix, at))).collect();
    for kernel in kernels() {
        let matrix = Quantized::new(kernel, Shape { outputs: 6561, inputs: 8 }, &weights);
        let mut out = vec![f32::NAN; 6561];
        let left = View::new(&[1.0; 8], 8);
        multiply_all(&matrix, left, Start::Zero, &mut ViewMut::new(&mut out, 6561));
        for (weights, out) in weights.chunks(8).zip(out) {
            let exact: f32 = weights.iter().sum();
            assert!((out - exact).abs() < 0.15, "{}: {weights:?} gave {out}", kernel.name);
        }
    }
}

#[test]
fn pairs_multiply_exactly_with_either_layout_on_the_left() {
    let (mut random, [rows, k, columns]) = (fastrand::Rng::with_seed(8), [16, 5, 64]);
    let mut draw = |count| (0..count).map(|_| [(); 2].map(|()| random.i16(-999..999))).collect();
    let [left, right]: [Vec<[i16; 2]>; 2] = [draw(rows * k), draw(k * columns)];
    let bits =
        |pairs: &[[i16; 2]]| pairs.iter().map(|&it| bytemuck::cast(it)).collect::<Vec<f32>>();
    let (left_bits, right_bits) = (bits(&left), bits(&right));
    for kernel in Kernel::available().into_iter().filter_map(|kernel| kernel.pairs) {
        for view in [View::new(&left_bits, k), View::new(&left_bits, rows).transposed()] {
            let mut out = vec![f32::NAN; rows * columns];
            kernel.multiply(view, View::new(&right_bits, columns), ViewMut::new(&mut out, columns));
            for (at, &out) in out.iter().enumerate() {
                let term = |step: usize| {
                    let [a, b] = left[at / columns * view.strides()[0] + step * view.strides()[1]];
                    let [c, d] = right[step * columns + at % columns];
                    i32::from(a) * i32::from(c) + i32::from(b) * i32::from(d)
                };
                assert_eq!(out, (0..k).map(term).sum::<i32>() as f32);
            }
        }
    }
}
