//! The CPU's fused tail, and the rows that it leaves out, against the separate operations.

use super::THREADS;
use super::attention::packed;
use super::case::{Case, Size};
use super::forward::EPSILON;
use crate::cpu::Cpu;
use crate::{Activation, Backend, Batch, Dense, Epilogue, LayerTail, Norm, OperandPair, Shape};

fn check(cpu: Cpu, [heads, intermediate]: [usize; 2]) {
    let (case, hidden) = (Case::new(cpu, Size::Full), heads * 32);
    let mut batch = Batch::default();
    for (sentences, wanted) in [(20, 3..15), (2, 0..2), (4, 2..2), (9, 8..9)] {
        batch.push_window(vec![[0; 7]; sentences]);
        batch.want_only(wanted);
    }
    let (cpu, loaded) = (&case.backend, case.load_batch(batch));
    let (rows, all) = (loaded.rows, loaded.sequences());
    let [input, qkv] = [1, 3].map(|parts| case.random_tensor(rows, parts * hidden, 2.0).1);
    let linears = [(hidden, hidden), (intermediate, hidden), (hidden, intermediate)].map(
        |(outputs, inputs)| {
            (case.random_matrix(Shape { outputs, inputs }).1, case.values(outputs, 1.0))
        },
    );
    let dense = |nth: usize| Dense::<Cpu> { weight: &linears[nth].0, bias: &linears[nth].1 };
    let norms = [(); 2].map(|()| [(); 2].map(|()| case.values(hidden, 1.0)));
    let norm = |nth: usize| Norm { scale: &norms[nth][0], shift: &norms[nth][1], epsilon: EPSILON };
    let attend = |sequences| {
        let mut context = case.poisoned_tensor(rows, hidden);
        cpu.attention(packed(heads, 32, sequences, &qkv), None, &mut context).unwrap();
        context
    };

    let gemm = |nth, input: &_, activation, residual: Option<&_>| {
        let Dense { weight, bias } = dense(nth);
        let mut out = case.poisoned_tensor(rows, bias.len());
        let epilogue = Epilogue { bias: Some(bias), activation, residual, ..Default::default() };
        cpu.gemm(all, OperandPair { input, weight }, epilogue, &mut out).unwrap();
        out
    };
    let [mut attended, mut out] = [(); 2].map(|()| case.poisoned_tensor(rows, hidden));
    let sum = gemm(0, &attend(all), Activation::Identity, Some(&input));
    cpu.norm(all, &sum, norm(0), &mut attended).unwrap();
    let wide = gemm(1, &attended, Activation::Gelu, None);
    cpu.norm(all, &gemm(2, &wide, Activation::Identity, Some(&attended)), norm(1), &mut out)
        .unwrap();
    let expected = cpu.read_tensor(&out).unwrap();

    let some = |row| loaded.batch.wanted.iter().any(|wanted| wanted.contains(&(row as u32)));
    for (sequences, is_whole) in [(all, true), (Cpu::wanted(&loaded.slot), false)] {
        let tail = LayerTail {
            input: &input,
            context: &attend(sequences),
            output: dense(0),
            attention_norm: norm(0),
            ffn_up: dense(1),
            ffn_down: dense(2),
            output_norm: norm(1),
        };
        let mut out = case.poisoned_tensor(rows, hidden);
        cpu.layer_tail(sequences, tail, &mut out).expect("there are rows enough").unwrap();
        let out = cpu.read_tensor(&out).unwrap();
        for (row, (out, expected)) in out.chunks(hidden).zip(expected.chunks(hidden)).enumerate() {
            match row < rows && (is_whole || some(row)) {
                true => assert!(out == expected, "row {row} of {hidden}"),
                false => assert!(out.iter().all(|x| x.is_nan()), "row {row} was written"),
            }
        }
    }
}

/// The larger shape takes several passes in every GEMM, and the last of each is short.
#[test]
fn the_wanted_rows_are_the_separate_operations_to_the_bit() {
    for shape in [[1, 40], [13, 900]] {
        check(Cpu::new(THREADS).unwrap(), shape);
        check(Cpu::int8(THREADS).unwrap(), shape);
    }
}
