//! The operations of inference.

use super::case::{Case, Loaded, VOCABULARY, check, expected};
use super::reference::{self, add, map};
use crate::{Activation, Backend, Embeddings, Epilogue, Heads, Norm, OperandPair, Pooling, Shape};

/// Large enough to show if it is left out.
pub const EPSILON: f32 = 0.01;
pub const LABELS: usize = 17;
pub const RANK: usize = 16;

pub fn embed<B: Backend>(case: &Case<B>) {
    case.widths(|loaded, hidden| check_embed(case, loaded, hidden, false));
}

pub fn check_embed<B: Backend>(case: &Case<B>, loaded: &Loaded<B>, hidden: usize, keep_sum: bool) {
    // BERT's lookups, or at one width MPNet's.
    let (first_position, has_segments) = if hidden == 80 { (2, false) } else { (0, true) };
    let [words, positions, segments, scale, shift] =
        [VOCABULARY, 514, 2, 1, 1].map(|entries| case.random_floats(entries * hidden, 1.0));
    let [mut sum, mut out] = [(); 2].map(|()| case.poisoned_tensor(loaded.rows, hidden));
    let norm = Norm { scale: &scale.1, shift: &shift.1, epsilon: EPSILON };
    let tables = Embeddings {
        words: &words.1,
        positions: &positions.1,
        first_position,
        segments: has_segments.then_some(&segments.1),
        norm,
    };
    case.backend.embed(&loaded.slot, tables, keep_sum.then_some(&mut sum), &mut out).unwrap();

    let rows = |table: &[f32], ids: &[u32]| -> Vec<f32> {
        ids.iter().flat_map(|&id| &table[id as usize * hidden..][..hidden]).copied().collect()
    };
    let batch = &loaded.batch;
    let [expected_sum, expected] = expected!(case, |p| {
        let sum = p.of(&rows(&words.0, &batch.ids));
        let sum =
            add(&sum, &p.of(&rows(&positions.0[first_position * hidden..], &batch.positions)));
        let segments = p.of(&rows(&segments.0, &batch.segments));
        let sum = p.stored(&if has_segments { add(&sum, &segments) } else { sum });
        let out = p.stored(&reference::norm(&sum, &p.of(&scale.0), &p.of(&shift.0), EPSILON));
        [sum, out]
    });
    let what = format!("{} rows of {hidden}", loaded.rows);
    case.check_tensor(&what, &out, &expected);
    if keep_sum {
        case.check_tensor(&format!("the sum of {what}"), &sum, &expected_sum);
    }
}

/// The parts of an epilogue that one test uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Adapter,
    Bias,
    PreActivation,
    Gelu,
    Dropout,
    Residual,
}

pub fn gemm<B: Backend>(case: &Case<B>) {
    use Part::*;
    let epilogues = [&[][..], &[Bias, Gelu], &[Bias, Residual], &[Adapter, Bias, Gelu, Residual]];
    case.gemms(|loaded, shape| check_gemm(case, loaded, shape, &epilogues));
}

pub fn check_gemm<B: Backend>(
    case: &Case<B>,
    loaded: &Loaded<B>,
    shape: Shape,
    epilogues: &[&[Part]],
) {
    let (rows, mask) = (loaded.rows, super::case::MASK);
    let (input, weight) = (case.random_tensor(rows, shape.inputs, 3.0), case.random_matrix(shape));
    let narrow = case.random_tensor(rows, RANK, 1.0);
    let up = case.random_matrix(Shape { inputs: RANK, ..shape });
    let bias = case.random_floats(shape.outputs, 1.0);
    let residual = case.random_tensor(rows, shape.outputs, 1.0);

    for parts in epilogues {
        let has = |part| parts.contains(&part);
        let [mut kept, mut out] = [(); 2].map(|()| case.poisoned_tensor(rows, shape.outputs));
        let epilogue = Epilogue {
            adapter: has(Part::Adapter).then_some(OperandPair { input: &narrow.1, weight: &up.1 }),
            bias: has(Part::Bias).then_some(&bias.1),
            pre_activation: has(Part::PreActivation).then_some(&mut kept),
            activation: if has(Part::Gelu) { Activation::Gelu } else { Activation::Identity },
            dropout: has(Part::Dropout).then_some(mask),
            residual: has(Part::Residual).then_some(&residual.1),
        };
        let pair = OperandPair { input: &input.1, weight: &weight.1 };
        case.backend.gemm(loaded.sequences(), pair, epilogue, &mut out).unwrap();

        let [expected_kept, expected] = expected!(case, |p| {
            let mut out = p.gemm(&input.0, &weight.0, shape.inputs);
            let mut kept = Vec::new();
            for part in *parts {
                match part {
                    Part::Adapter => {
                        out = add(&out, &p.gemm(&narrow.0, &up.0, RANK));
                    }
                    Part::Bias => out = add(&out, &p.of(&bias.0)),
                    Part::PreActivation => kept = p.stored(&out),
                    Part::Gelu => out = map(&out, reference::gelu),
                    Part::Dropout => out = reference::dropout(&out, mask),
                    Part::Residual => out = add(&out, &p.of(&residual.0)),
                }
            }
            [kept, p.stored(&out)]
        });
        let what = format!("{rows} rows, {shape:?}, {parts:?}");
        case.check_tensor(&what, &out, &expected);
        if has(Part::PreActivation) {
            case.check_tensor(&format!("the pre-activation of {what}"), &kept, &expected_kept);
        }
    }
}

pub fn norm<B: Backend>(case: &Case<B>) {
    case.widths(|loaded, hidden| {
        // A mean far from 0 shows a variance that is taken as a difference of large squares.
        let input = case.plain().stored(&add(&case.values(loaded.rows * hidden, 1.0), &[6.0]));
        let [scale, shift] = [(); 2].map(|()| case.random_floats(hidden, 2.0));
        let mut out = case.poisoned_tensor(loaded.rows, hidden);
        let norm = Norm { scale: &scale.1, shift: &shift.1, epsilon: EPSILON };
        case.backend
            .norm(loaded.sequences(), &case.tensor(&input, hidden), norm, &mut out)
            .unwrap();
        let [expected] = expected!(case, |p| {
            [p.stored(&reference::norm(&p.of(&input), &p.of(&scale.0), &p.of(&shift.0), EPSILON))]
        });
        case.check_tensor(&format!("{} rows of {hidden}", loaded.rows), &out, &expected);
    });
}

/// Also the way back to the host.
pub fn score<B: Backend>(case: &Case<B>) {
    for (mut loaded, hidden) in case.batches().into_iter().zip([32, 80, 384]) {
        let sentences = loaded.sentences();
        let input = case.random_tensor(loaded.rows, hidden, 2.0);
        let weight = case.random_floats(LABELS * hidden, 0.3);
        let bias = case.random_floats(LABELS, 2.0);
        for pooling in [Pooling::Cls, Pooling::Mean] {
            let mut scores = case.poisoned_floats(sentences.len(), LABELS);
            let heads = Heads { weight: &weight.1, bias: &bias.1 };
            case.backend.score(&loaded.slot, &input.1, pooling, heads, &mut scores).unwrap();
            let [expected] = expected!(case, |p| {
                let vectors = reference::pool(&p.of(&input.0), &sentences, pooling);
                let logits = reference::gemm(&vectors, &p.of(&weight.0), hidden);
                [map(&add(&logits, &p.of(&bias.0)), reference::sigmoid)]
            });
            let what = format!("{} rows of {hidden}, {pooling:?}", loaded.rows);
            case.backend.download(&scores, expected.exact.len(), &mut loaded.slot).unwrap();
            check(&what, case.backend.wait(&mut loaded.slot).unwrap(), &expected);
            case.check_floats(&what, &scores, &expected);
        }
    }
}
