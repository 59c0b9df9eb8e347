//! The stages of scoring, each alone: `cargo bench`.
//!
//! These find a regression in one stage. `reference/peers` gives the ratios to other engines.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use goalsum::Stride;
use goalsum_backend::{Batch, DeviceOptions};
use goalsum_core::model::{Location, Model};
use goalsum_core::window::{Alignment, merge, plan};
use goalsum_document::sentences;

const REPORT: &str = include_str!("../examples/report.txt");
const MAX_TOKENS: usize = 512;
const GOALS: usize = 17;

fn planner(criterion: &mut Criterion) {
    let mut random = fastrand::Rng::with_seed(0);
    let lengths: Vec<_> = (0..10_000).map(|_| random.usize(3..70)).collect();
    let alignments: Vec<_> = Alignment::ALL.into_iter().cycle().take(GOALS).collect();
    let mut group = criterion.benchmark_group("windows");
    group.throughput(Throughput::Elements(lengths.len() as u64));
    for stride in [Stride::Sentences(5), Stride::Percent(50)] {
        group.bench_function(BenchmarkId::new("plan", stride), |bencher| {
            bencher.iter(|| plan(black_box(&lengths), MAX_TOKENS, stride));
        });
        let windows = plan(&lengths, MAX_TOKENS, stride);
        let rows: usize = windows.iter().map(|window| window.len()).sum();
        let scores: Vec<_> = (0..rows * GOALS).map(|_| random.f32()).collect();
        group.bench_function(BenchmarkId::new("merge", stride), |bencher| {
            bencher.iter(|| merge(&windows, black_box(&scores), &alignments));
        });
    }
}

fn tokenizing(criterion: &mut Criterion) {
    let (model, found) = (default_model(), sentences(REPORT));
    let mut group = criterion.benchmark_group("text");
    group.throughput(Throughput::Bytes(REPORT.len() as u64));
    group.bench_function("split", |bencher| bencher.iter(|| sentences(black_box(REPORT))));
    group.bench_function("tokenize", |bencher| {
        bencher.iter(|| {
            for sentence in &found {
                black_box(model.tokenizer().parts(&sentence.text, MAX_TOKENS).unwrap());
            }
        });
    });
}

/// Tokens a second through the default model, on the default device.
fn forward(criterion: &mut Criterion) {
    let mut scorer = default_model().scorer(DeviceOptions::default()).unwrap();
    let mut group = criterion.benchmark_group(format!("forward on {}", scorer.info().device));
    group.sample_size(10);
    let full = scorer.info().batch_tokens / MAX_TOKENS;
    for (windows, tokens) in [(1, 128), (1, MAX_TOKENS), (full, MAX_TOKENS)] {
        let (mut batch, sentence) = (Batch::default(), Vec::from_iter(1000..1032));
        (0..windows).for_each(|_| batch.push_window(vec![&sentence; tokens / sentence.len()]));
        group.throughput(Throughput::Elements(batch.tokens() as u64));
        group.bench_function(format!("{windows}x{tokens}"), |bencher| {
            bencher.iter(|| {
                scorer.submit(&batch).unwrap();
                scorer.collect().unwrap()[0]
            });
        });
    }
}

fn default_model() -> Model {
    Model::load(Location::Folder("weights".as_ref()), None)
        .expect("the default encoder is cached, or can be downloaded")
}

criterion_group!(stages, planner, tokenizing, forward);
criterion_main!(stages);
