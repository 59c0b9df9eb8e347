//! The operations that only training uses.

use super::case::{Case, MASK, VOCABULARY, expected};
use super::forward::{self, EPSILON, Part, RANK};
use super::reference::{self, add, add_outer_products, add_rows, gemm_nn, zip};
use crate::{GradientEpilogue, Lookup, Norm, OperandPair, Pooling, Shape, Training};

pub fn kept_sums<B: Training>(case: &Case<B>) {
    case.widths(|loaded, hidden| forward::check_embed(case, loaded, hidden, true));
}

pub fn training_gemm<B: Training>(case: &Case<B>) {
    use Part::*;
    let epilogues =
        [&[Adapter, Bias, PreActivation, Gelu][..], &[Adapter, Bias, Dropout, Residual]];
    case.gemms(|loaded, shape| forward::check_gemm(case, loaded, shape, &epilogues));
}

pub fn dropout<B: Training>(case: &Case<B>) {
    case.widths(|loaded, columns| {
        let (values, mut tensor) = case.random_tensor(loaded.rows, columns, 1.0);
        let mut copy = case.poisoned_tensor(loaded.rows, columns);
        case.backend.dropout_copy(loaded.sequences(), MASK, &tensor, &mut copy).unwrap();
        case.backend.dropout(loaded.sequences(), MASK, &mut tensor).unwrap();
        let [expected] = expected!(case, |p| [p.stored(&reference::dropout(&p.of(&values), MASK))]);
        case.check_tensor(
            &format!("a copy of {} rows of {columns}", loaded.rows),
            &copy,
            &expected,
        );
        case.check_tensor(&format!("{} rows of {columns}", loaded.rows), &tensor, &expected);
    });
}

pub fn input_gradient<B: Training>(case: &Case<B>) {
    case.gemms(|loaded, shape| {
        let rows = loaded.rows;
        let gradient = case.random_tensor(rows, shape.outputs, 1.0);
        let weight = case.random_matrix(shape);
        let narrow = case.random_tensor(rows, RANK, 1.0);
        let down = case.random_matrix(Shape { outputs: RANK, ..shape });
        let gelu_input = case.random_tensor(rows, shape.inputs, 5.0);
        let residual = case.random_tensor(rows, shape.inputs, 1.0);

        for parts in [[false; 3], [true, true, false], [false, false, true], [true; 3]] {
            let [adapted, through_gelu, joined] = parts;
            let mut out = case.poisoned_tensor(rows, shape.inputs);
            let epilogue = GradientEpilogue {
                adapter: adapted.then_some(OperandPair { input: &narrow.1, weight: &down.1 }),
                gelu_input: through_gelu.then_some(&gelu_input.1),
                residual: joined.then_some(&residual.1),
            };
            let pair = OperandPair { input: &gradient.1, weight: &weight.1 };
            case.backend.input_gradient(loaded.sequences(), pair, epilogue, &mut out).unwrap();
            let [expected] = expected!(case, |p| {
                let mut out = gemm_nn(&p.of(&gradient.0), &p.of(&weight.0), shape.outputs);
                if adapted {
                    out = add(&out, &gemm_nn(&p.of(&narrow.0), &p.of(&down.0), RANK));
                }
                if through_gelu {
                    out = zip(&out, &p.of(&gelu_input.0), |out, x| out * reference::gelu_slope(x));
                }
                [p.stored(&if joined { add(&out, &p.of(&residual.0)) } else { out })]
            });
            case.check_tensor(&format!("{rows} rows, {shape:?}, {parts:?}"), &out, &expected);
        }
    });
}

pub fn weight_gradient<B: Training>(case: &Case<B>) {
    case.gemms(|loaded, shape| {
        let rows = loaded.rows;
        let gradient = case.random_tensor(rows, shape.outputs, 1.0);
        let input = case.random_tensor(rows, shape.inputs, 1.0);
        let (start, mut sums) = case.random_floats(shape.outputs * shape.inputs, 1.0);
        case.backend.weight_gradient(loaded.sequences(), &gradient.1, &input.1, &mut sums).unwrap();
        let [expected] = expected!(case, |p| {
            [add_outer_products(&p.of(&start), &p.of(&gradient.0), &p.of(&input.0), rows)]
        });
        case.check_floats(&format!("{rows} rows, {shape:?}"), &sums, &expected);
    });
}

pub fn bias_gradient<B: Training>(case: &Case<B>) {
    case.widths(|loaded, columns| {
        let gradient = case.random_tensor(loaded.rows, columns, 1.0);
        let (start, mut sums) = case.random_floats(columns, 1.0);
        case.backend.bias_gradient(loaded.sequences(), &gradient.1, &mut sums).unwrap();
        let [expected] = expected!(case, |p| [add_rows(&p.of(&start), &p.of(&gradient.0))]);
        case.check_floats(&format!("{} rows of {columns}", loaded.rows), &sums, &expected);
    });
}

pub fn norm_backward<B: Training>(case: &Case<B>) {
    case.widths(|loaded, hidden| {
        let [input, gradient] = [(); 2].map(|()| case.random_tensor(loaded.rows, hidden, 2.0));
        let [scale, shift, mut scale_sums, mut shift_sums] =
            [(); 4].map(|()| case.random_floats(hidden, 2.0));
        let [expected, expected_scale, expected_shift] = expected!(case, |p| {
            let (input, gradient) = (p.of(&input.0), p.of(&gradient.0));
            let standard = reference::standard_rows(&input, hidden, EPSILON);
            [
                p.stored(&reference::norm_backward(&input, &p.of(&scale.0), EPSILON, &gradient)),
                add_rows(&p.of(&scale_sums.0), &zip(&gradient, &standard, |a, b| a * b)),
                add_rows(&p.of(&shift_sums.0), &gradient),
            ]
        });
        let what = format!("{} rows of {hidden}", loaded.rows);
        for sums in [None, Some((&mut scale_sums.1, &mut shift_sums.1))] {
            let mut out = case.poisoned_tensor(loaded.rows, hidden);
            let norm = Norm { scale: &scale.1, shift: &shift.1, epsilon: EPSILON };
            let sequences = loaded.sequences();
            case.backend
                .norm_backward(sequences, &input.1, norm, &gradient.1, sums, &mut out)
                .unwrap();
            case.check_tensor(&what, &out, &expected);
        }
        case.check_floats(&format!("the scale of {what}"), &scale_sums.1, &expected_scale);
        case.check_floats(&format!("the shift of {what}"), &shift_sums.1, &expected_shift);
    });
}

pub fn table_gradient<B: Training>(case: &Case<B>) {
    case.widths(|loaded, hidden| {
        let gradient = case.random_tensor(loaded.rows, hidden, 1.0);
        for (lookup, ids, first, entries) in [
            (Lookup::Word, &loaded.batch.ids, 0, VOCABULARY),
            (Lookup::Position { first: 2 }, &loaded.batch.positions, 2, 514),
            (Lookup::Segment, &loaded.batch.segments, 0, 2),
        ] {
            let (start, mut table) = case.random_floats(entries * hidden, 1.0);
            case.backend.table_gradient(&loaded.slot, lookup, &gradient.1, &mut table).unwrap();
            let [expected] = expected!(case, |p| {
                let mut table = p.of(&start);
                for (row, &id) in p.of(&gradient.0).chunks(hidden).zip(ids) {
                    let entry = &mut table[(first + id as usize) * hidden..][..hidden];
                    entry.copy_from_slice(&add(entry, row));
                }
                [table]
            });
            let what = format!("{} rows of {hidden}, {lookup:?}", loaded.rows);
            case.check_floats(&what, &table, &expected);
        }
    });
}

pub fn pool<B: Training>(case: &Case<B>) {
    case.widths(|loaded, hidden| {
        let sentences = loaded.sentences();
        let input = case.random_tensor(loaded.rows, hidden, 1.0);
        let gradients = case.random_floats(sentences.len() * hidden, 1.0);
        for pooling in [Pooling::Cls, Pooling::Mean] {
            let mut vectors = case.poisoned_floats(sentences.len(), hidden);
            let mut out = case.poisoned_tensor(loaded.rows, hidden);
            case.backend.pool(&loaded.slot, &input.1, pooling, &mut vectors).unwrap();
            case.backend.pool_backward(&loaded.slot, &gradients.1, pooling, &mut out).unwrap();
            let [expected_vectors, expected] = expected!(case, |p| {
                let mut spread = Vec::new();
                for (sentence, gradient) in sentences.iter().zip(p.of(&gradients.0).chunks(hidden))
                {
                    for row in sentence.clone() {
                        let share = reference::pooling_share(sentence, row, pooling);
                        spread.extend(zip(gradient, &[share], |a, b| a * b));
                    }
                }
                [reference::pool(&p.of(&input.0), &sentences, pooling), p.stored(&spread)]
            });
            let what = format!("{} rows of {hidden}, {pooling:?}", loaded.rows);
            case.check_floats(&what, &vectors, &expected_vectors);
            case.check_tensor(&format!("the gradient of {what}"), &out, &expected);
        }
    });
}
