//! What follows the encoder: rows of sentences, each method's heads, and their losses.

use std::ops::Range;

use super::case::{Case, Loaded, MASK, expected, ranges};
use super::forward::LABELS;
use super::reference::{
    self, Real, add, add_outer_products, add_rows, dot, gemm_nn, map, real, zip,
};
use crate::{Backend, Batch, CosineLoss, Heads, HeadsLoss, Pooled, Training};

/// Windows of one sentence, of a few, and of more than a warp has lanes; with the vectors' widths.
fn batches<B: Backend>(case: &Case<B>) -> impl Iterator<Item = (Loaded<B>, usize)> {
    [(&[1][..], 32), (&[3, 1, 40], 80), (&[20, 9], 384)].into_iter().map(|(windows, hidden)| {
        let mut batch = Batch::default();
        windows.iter().for_each(|&sentences| batch.push_window(vec![[0; 2]; sentences]));
        (case.load_batch(batch), hidden)
    })
}

fn windows(batch: &Batch) -> Vec<Range<usize>> {
    let tokens = ranges(&batch.window_offsets).into_iter();
    tokens.map(|tokens| tokens.start / 2..tokens.end / 2).collect()
}

/// The ways into and out of a tensor with a row for each sentence.
pub fn sentence_rows<B: Backend>(case: &Case<B>) {
    for (loaded, hidden) in batches(case) {
        let (backend, slot, count) = (&case.backend, &loaded.slot, loaded.batch.sentences());
        let [vectors, positions] = [count, 40].map(|rows| case.random_floats(rows * hidden, 1.0));
        let mut placed = case.poisoned_tensor(count, hidden);
        backend.add_positions(B::sentences(slot), &vectors.1, &positions.1, &mut placed).unwrap();

        let input = case.random_tensor(count, hidden, 1.0);
        let [weight, bias] = [hidden, 1].map(|columns| case.random_floats(LABELS * columns, 0.3));
        let [mut pooled, mut scores] =
            [hidden, LABELS].map(|columns| case.poisoned_floats(count, columns));
        let heads = Heads { weight: &weight.1, bias: &bias.1 };
        backend.pool(slot, &input.1, Pooled::Sentences, &mut pooled).unwrap();
        backend.score(slot, &input.1, Pooled::Sentences, heads, &mut scores).unwrap();

        let [expected_placed, expected_pooled, expected_scores] = expected!(case, |p| {
            let places = windows(&loaded.batch)
                .into_iter()
                .flat_map(|rows| &positions.0[..rows.len() * hidden]);
            let placed = add(&p.of(&vectors.0), &p.of(&places.copied().collect::<Vec<_>>()));
            let logits =
                add(&reference::gemm(&p.of(&input.0), &p.of(&weight.0), hidden), &p.of(&bias.0));
            [p.stored(&placed), p.of(&input.0), map(&logits, reference::sigmoid)]
        });
        case.check_tensor(&format!("{count} positions"), &placed, &expected_placed);
        case.check_floats(&format!("{count} vectors"), &pooled, &expected_pooled);
        case.check_floats(&format!("{count} rows of scores"), &scores, &expected_scores);
    }
}

pub fn sentence_rows_backward<B: Training>(case: &Case<B>) {
    for (loaded, hidden) in batches(case) {
        let (backend, slot, count) = (&case.backend, &loaded.slot, loaded.batch.sentences());
        let (vectors, addend) =
            (case.random_floats(count * hidden, 1.0), case.random_tensor(count, hidden, 1.0));
        let mut sum = case.poisoned_tensor(count, hidden);
        backend.pool_backward(slot, &vectors.1, Pooled::Sentences, &mut sum).unwrap();
        backend.add(B::sentences(slot), &addend.1, &mut sum).unwrap();
        let [expected] = expected!(case, |p| [p.stored(&add(&p.of(&vectors.0), &p.of(&addend.0)))]);
        case.check_tensor(&format!("{count} rows of {hidden}"), &sum, &expected);
    }
}

pub fn tanh_gelu<B: Backend>(case: &Case<B>) {
    // At the larger reach, the exponential inside overflows.
    for ((loaded, hidden), reach) in batches(case).zip([4.0, 4.0, 40.0]) {
        let (rows, count) = (B::sentences(&loaded.slot), loaded.batch.sentences());
        let (input, mut out) =
            (case.random_tensor(count, hidden, reach), case.poisoned_tensor(count, hidden));
        for mask in [None, Some(MASK)] {
            case.backend.tanh_gelu(rows, &input.1, mask, &mut out).unwrap();
            let [expected] = expected!(case, |p| {
                let out = map(&p.of(&input.0), reference::tanh_gelu);
                [p.stored(&mask.map_or(out.clone(), |mask| reference::dropout(&out, mask)))]
            });
            case.check_tensor(&format!("{count} rows within {reach}, {mask:?}"), &out, &expected);
        }
    }
}

pub fn tanh_gelu_backward<B: Training>(case: &Case<B>) {
    for ((loaded, hidden), reach) in batches(case).zip([4.0, 4.0, 40.0]) {
        let (rows, count) = (B::sentences(&loaded.slot), loaded.batch.sentences());
        let [input, mut gradient] =
            [reach, 1.0].map(|reach| case.random_tensor(count, hidden, reach));
        case.backend.tanh_gelu_backward(rows, &input.1, Some(MASK), &mut gradient.1).unwrap();
        let [expected] = expected!(case, |p| {
            let out =
                zip(&p.of(&input.0), &p.of(&gradient.0), |x, g| reference::tanh_gelu_slope(x) * g);
            [p.stored(&reference::dropout(&out, MASK))]
        });
        case.check_tensor(&format!("{count} rows within {reach}"), &gradient.1, &expected);
    }
}

/// Applies `function` to each label's column of each window, in tables of `[sentence, label]`.
fn down_windows<R: Real, const N: usize>(
    windows: &[Range<usize>],
    tables: [&[R]; N],
    function: impl Fn([Vec<R>; N]) -> Vec<R>,
) -> Vec<R> {
    let mut out = tables[0].to_vec();
    for (window, label) in windows.iter().flat_map(|rows| (0..LABELS).map(move |at| (rows, at))) {
        let places = || window.clone().map(|sentence| sentence * LABELS + label);
        let results = function(tables.map(|table| places().map(|at| table[at]).collect()));
        places().zip(results).for_each(|(at, result)| out[at] = result);
    }
    out
}

fn cosines<R: Real>(vectors: &[R], queries: &[R]) -> Vec<R> {
    let hidden = queries.len() / LABELS;
    let unit = |vector: &[R]| map(vector, |x| x / dot(vector, vector).sqrt());
    let units = |rows: &[R]| rows.chunks(hidden).flat_map(unit).collect::<Vec<_>>();
    reference::gemm(&units(vectors), &units(queries), hidden)
}

pub fn score_spans<B: Backend>(case: &Case<B>) {
    for (loaded, hidden) in batches(case) {
        let count = loaded.batch.sentences();
        let vectors = case.random_floats(count * hidden, 1.0);
        let weight = case.random_floats(LABELS * hidden, 0.3);
        let mut bias = case.values(LABELS, 2.0);
        // A careless exponential of it overflows.
        bias[0] = 100.0;
        let mut scores = case.poisoned_floats(count, LABELS);
        let heads = Heads { weight: &weight.1, bias: &case.floats(&bias) };
        case.backend.score_spans(&loaded.slot, &vectors.1, heads, &mut scores).unwrap();
        let [expected] = expected!(case, |p| {
            let logits = reference::gemm(&p.of(&vectors.0), &p.of(&weight.0), hidden);
            let logits = add(&logits, &p.of(&bias));
            [down_windows(&windows(&loaded.batch), [&logits], |[z]| reference::softmax(&z))]
        });
        case.check_floats(&format!("{count} sentences"), &scores, &expected);
    }
}

/// Targets from 0 to 1, and weights of which some are 0.
fn targets_and_weights<B: Training>(case: &Case<B>, count: usize) -> [(Vec<f32>, B::Floats); 2] {
    let targets = map(&case.values(count * LABELS, 2.0), |x| x.clamp(0.0, 1.0));
    let weights = map(&case.values(count * LABELS, 1.0), |x| (x + 0.5).max(0.0));
    [targets, weights].map(|values| {
        let mut there = case.poisoned_floats(count, LABELS);
        case.backend.write(&values, &mut there).unwrap();
        (values, there)
    })
}

/// Each logit's loss and gradient.
fn sigmoid_losses<R: Real>(logits: &[R], targets: &[R], weights: &[R]) -> [Vec<R>; 2] {
    let softplus = |x: R| x.max(R::zero()) + (-x.abs()).exp().ln_1p();
    let entropy = |z: R, target: R| target * softplus(-z) + (R::one() - target) * softplus(z);
    let errors = zip(logits, targets, |logit, target| reference::sigmoid(logit) - target);
    [zip(logits, targets, entropy), errors].map(|terms| zip(&terms, weights, |a, b| a * b))
}

fn softmax_losses<R: Real>(
    windows: &[Range<usize>],
    logits: &[R],
    targets: &[R],
    weights: &[R],
) -> [Vec<R>; 2] {
    let due = zip(targets, weights, |a, b| a * b);
    let scores = down_windows(windows, [logits], |[logits]| reference::softmax(&logits));
    let slopes = down_windows(windows, [&scores, &due], |[scores, due]| {
        let all_due = due.iter().copied().sum::<R>();
        zip(&scores, &due, |score, due| all_due * score - due)
    });
    [zip(&scores, &due, |score, due| -due * score.ln()), slopes]
}

pub fn heads_loss<B: Training>(case: &Case<B>) {
    check_heads_loss(case, false);
}

pub fn span_loss<B: Training>(case: &Case<B>) {
    check_heads_loss(case, true);
}

fn check_heads_loss<B: Training>(case: &Case<B>, of_spans: bool) {
    for (loaded, hidden) in batches(case) {
        let count = loaded.batch.sentences();
        let vectors = case.random_floats(count * hidden, 1.0);
        let [weight, mut weight_sums] = [(); 2].map(|()| case.random_floats(LABELS * hidden, 0.3));
        let mut bias = case.values(LABELS, 2.0);
        // The sigmoid of these is exactly 0 and 1 in f32, and a careless logarithm is infinite.
        bias[..2].copy_from_slice(&[-120.0, 120.0]);
        let mut bias_sums = case.random_floats(LABELS, 1.0);
        let [targets, weights] = targets_and_weights(case, count);
        let (mut total, mut out) = (case.floats(&[3.0]), case.poisoned_floats(count, hidden));
        let loss = HeadsLoss {
            heads: Heads { weight: &weight.1, bias: &case.floats(&bias) },
            targets: &targets.1,
            weights: &weights.1,
            logit_gradients: &mut case.poisoned_floats(count, LABELS),
            weight_gradient: &mut weight_sums.1,
            bias_gradient: &mut bias_sums.1,
            loss: &mut total,
        };
        let operation = if of_spans { B::span_loss } else { B::heads_loss };
        operation(&case.backend, &loaded.slot, &vectors.1, loss, &mut out).unwrap();

        let expected = expected!(case, |p| {
            let (vectors, weight) = (p.of(&vectors.0), p.of(&weight.0));
            let (targets, weights) = (p.of(&targets.0), p.of(&weights.0));
            let logits = add(&reference::gemm(&vectors, &weight, hidden), &p.of(&bias));
            let [losses, slopes] = match of_spans {
                true => softmax_losses(&windows(&loaded.batch), &logits, &targets, &weights),
                false => sigmoid_losses(&logits, &targets, &weights),
            };
            [
                add_rows(&p.of(&[3.0]), &losses),
                gemm_nn(&slopes, &weight, LABELS),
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

/// Each pair's loss, and each vector's gradient. The tables leave out the queries' rows.
fn cosine_losses<R: Real>(
    vectors: &[R],
    hidden: usize,
    targets: &[R],
    weights: &[R],
) -> [Vec<R>; 2] {
    let (queries, sentences) = vectors.split_at(LABELS * hidden);
    let cosines = cosines(sentences, queries);
    let errors = zip(&cosines, targets, |cosine, target| cosine - target);
    let mut gradients = vec![R::zero(); vectors.len()];
    for (at, (&cosine, &error)) in cosines.iter().zip(&errors).enumerate() {
        let pair = [LABELS + at / LABELS, at % LABELS];
        for rows @ [row, _] in [pair, [pair[1], pair[0]]] {
            let [own, other] = rows.map(|row| &vectors[row * hidden..][..hidden]);
            let (square, lengths) = (dot(own, own), (dot(own, own) * dot(other, other)).sqrt());
            let slopes = zip(own, other, |own, other| other / lengths - cosine * own / square);
            for (sum, slope) in gradients[row * hidden..].iter_mut().zip(slopes) {
                *sum += real::<R>(2) * weights[at] * error * slope;
            }
        }
    }
    [zip(&errors, weights, |error, weight| weight * error * error), gradients]
}

pub fn cosine_loss<B: Training>(case: &Case<B>) {
    for (loaded, hidden) in batches(case).filter(|(loaded, _)| loaded.batch.sentences() > LABELS) {
        let count = loaded.batch.sentences();
        let vectors = case.random_floats(count * hidden, 1.0);
        let [targets, weights] = targets_and_weights(case, count);
        let (mut total, mut out) = (case.floats(&[3.0]), case.poisoned_floats(count, hidden));
        let loss = CosineLoss {
            labels: LABELS,
            hidden,
            targets: &targets.1,
            weights: &weights.1,
            loss: &mut total,
        };
        case.backend.cosine_loss(&loaded.slot, &vectors.1, loss, &mut out).unwrap();
        let [expected_total, expected] = expected!(case, |p| {
            let [targets, weights] =
                [&targets.0, &weights.0].map(|table| p.of(&table[LABELS * LABELS..]));
            let [losses, gradients] = cosine_losses(&p.of(&vectors.0), hidden, &targets, &weights);
            [add_rows(&p.of(&[3.0]), &losses), gradients]
        });
        case.check_floats(&format!("the loss of {count} sentences"), &total, &expected_total);
        case.check_floats(&format!("the vectors of {count} sentences"), &out, &expected);
    }
}

#[test]
fn the_reference_gradients_match_finite_differences() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut values = |count| (0..count).map(|_| random.f64()).collect::<Vec<_>>();
    let ([logits, targets, weights], vectors) =
        ([5 * LABELS; 3].map(&mut values), values((LABELS + 5) * 4));
    let agree = |losses: &dyn Fn(&[f64]) -> [Vec<f64>; 2], input: &[f64]| {
        reference::assert_slopes(|x| losses(x)[0].iter().sum(), input, &losses(input)[1]);
    };
    agree(&|x| sigmoid_losses(x, &targets, &weights), &logits);
    agree(&|x| softmax_losses(&[0..3, 3..5], x, &targets, &weights), &logits);
    agree(&|x| cosine_losses(x, 4, &targets, &weights), &vectors);
}
