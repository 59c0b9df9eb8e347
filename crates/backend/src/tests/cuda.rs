//! The CUDA backend under the shared body, and under tests of what only it does.
//!
//! They run on the emulator, or with `GOALSUM_TEST_GPU=1` on the first GPU.

use goalsum_base::Result;

use super::case::{Case, Size, check, expected};
use super::emulator::Emulator;
use super::forward::{self, LABELS, Part};
use super::{attention, backward, heads, optimizer, reference};
use crate::cuda::check::{Verdict, judge};
use crate::cuda::{Cuda, KernelSet, Settings, Tile};
use crate::{
    AdamW, Attention, AttentionShape, Backend, Batch, DecoderShape, Embeddings, Heads, Norm,
    Optimized, Pooling, Precision, Purpose, Shape, Training, Workload,
};

fn on_gpu() -> bool {
    std::env::var_os("GOALSUM_TEST_GPU").is_some_and(|value| value == "1")
}

/// `None` for the Hopper set on another GPU. A missing GPU is a failure.
fn open(set: KernelSet, tile: Option<Tile>, new: fn(&Settings) -> Result<Cuda>) -> Option<Cuda> {
    let settings = if on_gpu() { Settings::new(0, set) } else { Emulator::load().settings(set) };
    match new(&Settings { only_tile: tile, ..settings }) {
        Err(cause) if on_gpu() && cause.to_string().contains("the Hopper kernels need") => None,
        opened => Some(opened.unwrap()),
    }
}

pub fn for_inference(set: KernelSet, tile: Option<Tile>) -> Option<Cuda> {
    open(set, tile, |settings| Cuda::new(settings, Precision::F16))
}

pub fn for_training(set: KernelSet, tile: Option<Tile>) -> Option<Cuda> {
    open(set, tile, Cuda::for_training)
}

/// Deep enough for every ring of stages to go round, with several tiles each way.
pub fn deep_gemm(case: &Case<Cuda>) {
    let shape = Shape { outputs: 392, inputs: 840 };
    forward::check_gemm(case, &case.load(&[130]), shape, &[&[Part::Adapter, Part::Residual]]);
}

/// Without timings, the backend takes one tile for every launch.
fn every_tile(set: KernelSet) {
    for tile in Tile::ALL.map(Some) {
        let Some(backends) = for_inference(set, tile).zip(for_training(set, tile)) else { return };
        let [inference, training] =
            <[_; 2]>::from(backends).map(|cuda| Case::new(cuda, Size::Small));
        for case in [&inference, &training] {
            forward::gemm(case);
            deep_gemm(case);
            attention::attention(case);
        }
        backward::input_gradient(&training);
        backward::weight_gradient(&training);
        attention::attention_backward(&training);
    }
}

#[test]
fn every_portable_tile() {
    every_tile(KernelSet::Portable);
}

#[test]
fn every_hopper_tile() {
    every_tile(KernelSet::Hopper);
}

/// The other kernels that use shared memory, on inputs small enough for compute-sanitizer.
#[test]
fn every_row_kernel() {
    let case = Case::new(for_training(KernelSet::Portable, None).unwrap(), Size::Small);
    forward::score(&case);
    backward::kept_sums(&case);
    backward::bias_gradient(&case);
    backward::norm_backward(&case);
    backward::table_gradient(&case);
    backward::pool(&case);
    heads::heads_loss(&case);
    heads::span_loss(&case);
    heads::cosine_loss(&case);
    optimizer::adamw(&case);
}

/// The check would leave a tile that differs unused.
fn the_tile_changes_no_bit(set: KernelSet) {
    let results = Tile::ALL.map(|tile| {
        let case = Case::new(for_training(set, Some(tile))?, Size::Small);
        let (weights, input) = (case.values(192 * 64, 0.2), case.values(200 * 64, 1.0));
        // Enough rows for the weight gradient to be split, and not at a multiple of 64.
        let (loaded, mut total) = (case.load(&[550]), case.floats(&[0.0; 64 * 64]));
        let [x, y] = [(); 2].map(|()| case.random_tensor(550, 64, 1.0).1);
        case.backend.weight_gradient(loaded.sequences(), &x, &y, &mut total).unwrap();
        let layer = super::invariance::layer(&case, &weights, &[140, 60], &input);
        Some([layer, case.backend.read(&total).unwrap()])
    });
    assert!(results[0] == results[1] && results[0] == results[2]);
}

#[test]
fn every_portable_tile_gives_the_same_bits() {
    the_tile_changes_no_bit(KernelSet::Portable);
}

#[test]
fn every_hopper_tile_gives_the_same_bits() {
    the_tile_changes_no_bit(KernelSet::Hopper);
}

/// The attention kernels that BERT does not use, among them the bias's gradient, whose sums are long.
#[test]
fn right_kernels_pass_the_check() {
    let mut workload = Workload::new(32);
    for (head_size, causal, relative_bias) in
        [(64, false, true), (96, true, false), (8, false, false)]
    {
        workload.add_attention(AttentionShape { heads: 2, head_size, causal, relative_bias });
    }
    workload.add_decoder(DecoderShape { heads: 2, head_size: 16, vocabulary: 72 });
    for (purpose, cuda) in [
        (Purpose::Inference, for_inference(KernelSet::Portable, None)),
        (Purpose::Training, for_training(KernelSet::Portable, None)),
    ] {
        let verdict = judge(cuda.unwrap(), &workload, purpose, &mut |_| {});
        assert!(matches!(&verdict, Verdict::Passed { tiles } if !tiles.is_empty()), "{verdict}");
    }
}

/// Most of these windows are empty, which an emulator gets through quickly.
#[test]
fn attention_takes_more_windows_than_a_grid_is_deep() {
    let case = Case::new(for_inference(KernelSet::Portable, None).unwrap(), Size::Small);
    let (cuda, packed) = (&case.backend, case.random_tensor(9, 96, 2.0).1);
    let [few, many] = [0, 1 << 15].map(|empty| {
        let batch = case.batch(&[vec![4], vec![0; empty], vec![5]].concat());
        let (mut slot, mut out) = (cuda.slot(1 << 16, 1).unwrap(), case.poisoned_tensor(9, 32));
        cuda.load(&batch, &mut slot).unwrap();
        let operands = attention::packed(1, 32, Cuda::windows(&slot), &packed);
        cuda.attention(operands, None, &mut out).unwrap();
        cuda.read_tensor(&out).unwrap()[..9 * 32].to_vec()
    });
    assert_eq!(few, many);
}

/// Embeddings under the heads: the least network that reads all of a slot.
pub struct Scorer {
    pub case: Case<Cuda>,
    tables: [(Vec<f32>, Floats); 3],
    heads: [(Vec<f32>, Floats); 2],
    hidden: <Cuda as Backend>::Tensor,
}

type Floats = <Cuda as Backend>::Floats;
type Slot = <Cuda as Backend>::Slot;

impl Scorer {
    const HIDDEN: usize = 32;
    pub const TOKENS: usize = 200;

    pub fn new() -> Self {
        let case = Case::new(for_inference(KernelSet::Portable, None).unwrap(), Size::Small);
        Self {
            tables: [(); 3].map(|()| case.random_floats(Self::TOKENS * Self::HIDDEN, 1.0)),
            heads: [Self::HIDDEN, 1].map(|columns| case.random_floats(LABELS * columns, 0.5)),
            hidden: case.poisoned_tensor(Self::TOKENS, Self::HIDDEN),
            case,
        }
    }

    pub fn slot(&self) -> (Slot, Floats) {
        let slot = self.case.backend.slot(Self::TOKENS, Self::TOKENS * LABELS).unwrap();
        (slot, self.case.poisoned_floats(Self::TOKENS, LABELS))
    }

    /// Returns whether the operations were called, and not replayed.
    pub fn start(&mut self, batch: &Batch, slot: &mut Slot, scores: &mut Floats) -> bool {
        let (cuda, mut called) = (&self.case.backend, false);
        let [words, positions, segments] = self.tables.each_ref().map(|table| &table.1);
        let [weight, bias] = self.heads.each_ref().map(|part| &part.1);
        let norm = Norm { scale: words, shift: positions, epsilon: forward::EPSILON };
        cuda.load(batch, slot).unwrap();
        let operations = || {
            called = true;
            let embeddings =
                Embeddings { words, positions, first_position: 0, segments: Some(segments), norm };
            cuda.embed(slot, embeddings, None, &mut self.hidden)?;
            cuda.score(slot, &self.hidden, Pooling::Mean, Heads { weight, bias }, scores)
        };
        cuda.replay(slot, operations).unwrap();
        called
    }

    fn check(&self, batch: &Batch, scores: &[f32]) {
        let sentences = super::case::ranges(&batch.sentence_offsets);
        let [expected] = expected!(self.case, |p| {
            let tables = self.tables.each_ref().map(|table| p.of(&table.0));
            let lists = [&batch.ids, &batch.positions, &batch.segments];
            let entry =
                |nth: usize, id: u32| &tables[nth][id as usize * Self::HIDDEN..][..Self::HIDDEN];
            let [words, positions, segments] = [0, 1, 2].map(|nth| {
                lists[nth].iter().flat_map(|&id| entry(nth, id)).copied().collect::<Vec<_>>()
            });
            let sum = p.stored(&reference::add(&reference::add(&words, &positions), &segments));
            let hidden =
                p.stored(&reference::norm(&sum, entry(0, 0), entry(1, 0), forward::EPSILON));
            let vectors = reference::pool(&hidden, &sentences, Pooling::Mean);
            let logits = reference::gemm(&vectors, &p.of(&self.heads[0].0), Self::HIDDEN);
            [reference::map(&reference::add(&logits, &p.of(&self.heads[1].0)), reference::sigmoid)]
        });
        check(&format!("{} rows", batch.tokens()), &scores[..expected.exact.len()], &expected);
    }
}

#[test]
fn a_graph_serves_every_batch_of_its_bucket_while_another_slot_is_in_flight() {
    let mut scorer = Scorer::new();
    let mut slots = [scorer.slot(), scorer.slot()];
    // The second and the last round are in the first one's bucket.
    let rounds =
        [(&[40, 30, 20][..], true), (&[9, 60, 2, 50], false), (&[150], true), (&[33; 3], false)];
    for (lengths, captures) in rounds {
        let batches = [(); 2].map(|()| scorer.case.batch(lengths));
        for (batch, (slot, scores)) in batches.iter().zip(&mut slots) {
            assert_eq!(scorer.start(batch, slot, scores), captures, "{lengths:?}");
            scorer.case.backend.download(scores, batch.sentences() * LABELS, slot).unwrap();
        }
        for (batch, (slot, _)) in batches.iter().zip(&mut slots) {
            scorer.check(batch, scorer.case.backend.wait(slot).unwrap());
        }
    }
}

/// Training loads one slot again and again, and never waits in between.
#[test]
fn a_load_waits_for_the_kernels_that_read_the_batch_before() {
    let mut scorer = Scorer::new();
    let (mut slot, mut scores) = scorer.slot();
    let [first, second] = [(); 2].map(|()| scorer.case.batch(&[50, 70]));
    scorer.start(&first, &mut slot, &mut scores);
    scorer.case.backend.load(&second, &mut slot).unwrap();
    scorer.check(&first, &scorer.case.backend.read(&scores).unwrap());
}

#[test]
fn adamw_takes_more_parameters_than_one_launch_carries() {
    let case = Case::new(for_training(KernelSet::Portable, None).unwrap(), Size::Small);
    let lengths = (1..=130).map(|nth| if nth % 50 == 0 { 20_000 } else { nth });
    let mut states: Vec<_> = lengths
        .clone()
        .map(|length| [0.0, 1.0, 0.0, 0.0].map(|x| case.floats(&vec![x; length])))
        .collect();
    let mut parameters = Vec::new();
    for ([values, gradient, mean, variance], nth) in states.iter_mut().zip(1u8..) {
        let (matrix, rate, decay) = (None, nth.into(), 0.0);
        parameters.push(Optimized { values, gradient, mean, variance, matrix, rate, decay });
    }
    let step = AdamW { beta1: 0.5, beta2: 0.75, epsilon: 0.0, max_norm: 1e6, step: 1 };
    let mut norm = case.floats(&[0.0]);
    case.backend.adamw(step, &mut parameters, &mut norm).unwrap();

    // Adam's first step moves every number by its rate.
    assert_eq!(case.backend.read(&norm).unwrap(), [(lengths.sum::<usize>() as f32).sqrt()]);
    for ([values, ..], nth) in states.iter().zip(1u8..) {
        assert!(case.backend.read(values).unwrap().iter().all(|&x| x == -f32::from(nth)), "{nth}");
    }
}

#[test]
fn shapes_that_only_the_cpu_runs_are_named() {
    let case = Case::new(for_inference(KernelSet::Portable, None).unwrap(), Size::Small);
    let (cuda, loaded) = (&case.backend, case.load(&[2]));
    let [input, mut out] = [(); 2].map(|()| case.poisoned_tensor(2, 1032));
    let weights = case.poisoned_floats(1, 1032);
    let norm = Norm { scale: &weights, shift: &weights, epsilon: 0.0 };
    let heads = |size| attention::packed(2, size, loaded.sequences(), &input);
    let biased = Attention { bias: Some(&weights), ..heads(96) };
    for (outcome, cause) in [
        (cuda.tensor(2, 20).map(drop), "multiples of 8, not 20"),
        (cuda.norm(loaded.sequences(), &input, norm, &mut out), "at most 1024, not 1032"),
        (cuda.attention(heads(12), None, &mut out), "a multiple of 8 up to 96, not 12"),
        (cuda.attention(heads(128), None, &mut out), "a multiple of 8 up to 96, not 128"),
        (cuda.attention(biased, None, &mut out), "a multiple of 8 up to 64, not 96"),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.ends_with(cause), "{message}");
    }
}
