//! The operations that only training uses.

use super::case::{Case, MASK, VOCABULARY, expected};
use super::forward::{self, EPSILON, LABELS, Part, RANK};
use super::reference::{self, add, add_outer_products, add_rows, map, real, straight_product, zip};
use crate::backend::{
    GradientEpilogue, Heads, HeadsLoss, Lookup, Norm, Pooling, Shape, Term, Training,
};

pub fn kept_sums<B: Training>(case: &Case<B>) {
    case.widths(|loaded, hidden| forward::check_embed(case, loaded, hidden, true));
}

pub fn training_product<B: Training>(case: &Case<B>) {
    use Part::*;
    let epilogues =
        [&[Adapter, Bias, PreActivation, Gelu][..], &[Adapter, Bias, Dropout, Residual]];
    case.products(|loaded, shape| forward::check_product(case, loaded, shape, &epilogues));
}

pub fn dropout<B: Training>(case: &Case<B>) {
    case.widths(|loaded, columns| {
        let (values, mut tensor) = case.random_tensor(loaded.rows, columns, 1.0);
        let mut copy = case.poisoned_tensor(loaded.rows, columns);
        case.backend.dropout_copy(loaded.spans(), MASK, &tensor, &mut copy).unwrap();
        case.backend.dropout(loaded.spans(), MASK, &mut tensor).unwrap();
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
    case.products(|loaded, shape| {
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
                adapter: adapted.then_some(Term { input: &narrow.1, weight: &down.1 }),
                gelu_input: through_gelu.then_some(&gelu_input.1),
                residual: joined.then_some(&residual.1),
            };
            let term = Term { input: &gradient.1, weight: &weight.1 };
            case.backend.input_gradient(loaded.spans(), term, epilogue, &mut out).unwrap();
            let [expected] = expected!(case, |p| {
                let mut out = straight_product(&p.of(&gradient.0), &p.of(&weight.0), shape.outputs);
                if adapted {
                    out = add(&out, &straight_product(&p.of(&narrow.0), &p.of(&down.0), RANK));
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
    case.products(|loaded, shape| {
        let rows = loaded.rows;
        let gradient = case.random_tensor(rows, shape.outputs, 1.0);
        let input = case.random_tensor(rows, shape.inputs, 1.0);
        let (start, mut sums) = case.random_floats(shape.outputs * shape.inputs, 1.0);
        case.backend.weight_gradient(loaded.spans(), &gradient.1, &input.1, &mut sums).unwrap();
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
        case.backend.bias_gradient(loaded.spans(), &gradient.1, &mut sums).unwrap();
        let [expected] = expected!(case, |p| [add_rows(&p.of(&start), &p.of(&gradient.0))]);
        case.check_floats(&format!("{} rows of {columns}", loaded.rows), &sums, &expected);
    });
}

/// With the forward pass of training, whose `log_sums` only the backend itself can read.
pub fn attention_backward<B: Training>(case: &Case<B>) {
    forward::attentions(case, |loaded, mut layout, reach| {
        let (rows, hidden) = (loaded.rows, layout.heads * layout.size);
        if rows == 1 {
            // Its plain gradient is exact, which sets no bound. Another batch has such a window.
            return;
        }
        let packed = case.random_tensor(rows, 3 * hidden, reach);
        let gradient = case.random_tensor(rows, hidden, 1.0);
        for dropout in [None, Some(MASK)] {
            layout.dropout = dropout;
            let mut log_sums = case.poisoned_floats(rows, layout.heads);
            let [mut output, mut out] =
                [1, 3].map(|parts| case.poisoned_tensor(rows, parts * hidden));
            let (backend, operands) =
                (&case.backend, || forward::operands(&layout, loaded.spans(), &packed.1));
            backend.attention(operands(), Some(&mut log_sums), &mut output).unwrap();
            backend
                .attention_backward(operands(), &log_sums, &output, &gradient.1, &mut out)
                .unwrap();

            let [expected_output, expected] = expected!(case, |p| {
                let (packed, gradient) = (p.of(&packed.0), p.of(&gradient.0));
                [p.attention(&layout, &packed), p.attention_backward(&layout, &packed, &gradient)]
            });
            let what = format!("{layout:?} within {reach}");
            case.check_tensor(&format!("the output of {what}"), &output, &expected_output);
            case.check_tensor(&what, &out, &expected);
        }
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
            let spans = loaded.spans();
            case.backend.norm_backward(spans, &input.1, norm, &gradient.1, sums, &mut out).unwrap();
            case.check_tensor(&what, &out, &expected);
        }
        case.check_floats(&format!("the scale of {what}"), &scale_sums.1, &expected_scale);
        case.check_floats(&format!("the shift of {what}"), &shift_sums.1, &expected_shift);
    });
}

pub fn table_gradient<B: Training>(case: &Case<B>) {
    case.widths(|loaded, hidden| {
        let gradient = case.random_tensor(loaded.rows, hidden, 1.0);
        for (lookup, ids, entries) in [
            (Lookup::Word, &loaded.batch.ids, VOCABULARY),
            (Lookup::Position, &loaded.batch.positions, 512),
            (Lookup::Segment, &loaded.batch.segments, 2),
        ] {
            let (start, mut table) = case.random_floats(entries * hidden, 1.0);
            case.backend.table_gradient(&loaded.slot, lookup, &gradient.1, &mut table).unwrap();
            let [expected] = expected!(case, |p| {
                let mut table = p.of(&start);
                for (row, &id) in p.of(&gradient.0).chunks(hidden).zip(ids) {
                    let entry = &mut table[id as usize * hidden..][..hidden];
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

pub fn heads_loss<B: Training>(case: &Case<B>) {
    for (loaded, hidden) in case.batches().into_iter().zip([32, 80, 384]) {
        let count = loaded.batch.sentences();
        let vectors = case.random_floats(count * hidden, 1.0);
        let [weight, mut weight_sums] = [(); 2].map(|()| case.random_floats(LABELS * hidden, 0.3));
        let mut bias = case.values(LABELS, 2.0);
        // The sigmoid of these is exactly 0 and 1 in f32, and a careless logarithm is infinite.
        bias[..2].copy_from_slice(&[-120.0, 120.0]);
        let mut bias_sums = case.random_floats(LABELS, 1.0);
        let targets = map(&case.values(count * LABELS, 2.0), |x| x.clamp(0.0, 1.0));
        let weights = map(&case.values(count * LABELS, 1.0), |x| (x + 0.5).max(0.0));
        let [mut targets_there, mut weights_there, mut scratch] =
            [(); 3].map(|()| case.poisoned_floats(count, LABELS));
        case.backend.write(&targets, &mut targets_there).unwrap();
        case.backend.write(&weights, &mut weights_there).unwrap();
        let (mut total, mut out) = (case.floats(&[3.0]), case.poisoned_floats(count, hidden));
        let loss = HeadsLoss {
            heads: Heads { weight: &weight.1, bias: &case.floats(&bias) },
            targets: &targets_there,
            weights: &weights_there,
            logit_gradients: &mut scratch,
            weight_gradient: &mut weight_sums.1,
            bias_gradient: &mut bias_sums.1,
            loss: &mut total,
        };
        case.backend.heads_loss(&loaded.slot, &vectors.1, loss, &mut out).unwrap();

        let expected = expected!(case, |p| {
            let (vectors, weight) = (p.of(&vectors.0), p.of(&weight.0));
            let (targets, weights) = (p.of(&targets), p.of(&weights));
            let logits = add(&reference::product(&vectors, &weight, hidden), &p.of(&bias));
            let losses = zip(&zip(&logits, &targets, cross_entropy), &weights, |a, b| a * b);
            let errors = zip(&logits, &targets, |logit, target| reference::sigmoid(logit) - target);
            let slopes = zip(&errors, &weights, |a, b| a * b);
            [
                add_rows(&p.of(&[3.0]), &losses),
                straight_product(&slopes, &weight, LABELS),
                add_outer_products(&p.of(&weight_sums.0), &slopes, &vectors, count),
                add_rows(&p.of(&bias_sums.0), &slopes),
            ]
        });
        let results =
            [("loss", total), ("vectors", out), ("weight", weight_sums.1), ("bias", bias_sums.1)];
        for ((name, actual), expected) in results.iter().zip(&expected) {
            case.check_floats(&format!("the {name} of {count} sentences"), actual, expected);
        }
    }
}

fn cross_entropy<R: reference::Real>(logit: R, target: R) -> R {
    let softplus = |x: R| x.max(R::zero()) + (-x.abs()).exp().ln_1p();
    target * softplus(-logit) + (real::<R>(1) - target) * softplus(logit)
}
