//! What every test needs: seeded inputs, poisoned buffers, and the comparison with its bound.

use std::cell::RefCell;
use std::ops::Range;

use half::{bf16, f16};

use super::reference::Plain;
use crate::{Backend, Batch, Dropout, Precision, Shape};

/// Rows of NaN behind every tensor's last real row.
const SPARE_ROWS: usize = 5;
pub const VOCABULARY: usize = 50;
pub const MASK: Dropout = Dropout { rate: 0.25, key: 0x5eed_1234 };

/// How much work a backend can do in a test's time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Full,
    /// For an emulator. It still crosses the edges of 64- and 128-row tiles.
    Small,
}

/// A backend under test.
pub struct Case<B: Backend> {
    pub backend: B,
    pub size: Size,
    precision: Precision,
    random: RefCell<fastrand::Rng>,
}

/// A batch, on the host and on the device.
pub struct Loaded<B: Backend> {
    pub batch: Batch,
    pub slot: B::Slot,
    pub rows: usize,
}

impl<B: Backend> Loaded<B> {
    pub fn sequences(&self) -> &B::Sequences {
        B::windows(&self.slot)
    }

    pub fn windows(&self) -> Vec<Range<usize>> {
        ranges(&self.batch.window_offsets)
    }

    pub fn sentences(&self) -> Vec<Range<usize>> {
        ranges(&self.batch.sentence_offsets)
    }
}

pub fn ranges(offsets: &[u32]) -> Vec<Range<usize>> {
    offsets.windows(2).map(|pair| pair[0] as usize..pair[1] as usize).collect()
}

/// One result, worked out in f64 and again at the backend's precision.
pub struct Expected {
    pub exact: Vec<f64>,
    pub plain: Vec<f32>,
}

/// Runs a reference that returns an array of results both ways, and pairs them up.
macro_rules! expected {
    ($case:expr, |$plain:ident| $results:expr) => {{
        let exact = {
            let $plain = $crate::tests::reference::Plain::EXACT;
            $results
        };
        let $plain = $case.plain();
        let mut plain = $results.into_iter();
        exact.map(|exact| $crate::tests::case::Expected { exact, plain: plain.next().unwrap() })
    }};
}
pub(super) use expected;

impl Expected {
    /// Every element must be within twice the plain implementation's worst error. Four units of
    /// f32's last place are granted on top, as a plain result of few elements can be exact by luck.
    pub fn verdict(&self, actual: &[f32]) -> Result<(), String> {
        let errors = self.exact.iter().zip(&self.plain).map(|(e, &p)| (e - f64::from(p)).abs());
        let largest = self.exact.iter().fold(0.0, |largest, exact| exact.abs().max(largest));
        let bound = 2.0 * errors.fold(0.0, f64::max) + 4.0 * largest * f64::from(f32::EPSILON);
        assert!(bound.is_finite() && !self.exact.is_empty(), "the reference is broken");
        assert_eq!(actual.len(), self.exact.len());

        let within = |at: usize| (self.exact[at] - f64::from(actual[at])).abs() <= bound;
        let wrong: Vec<_> = (0..actual.len()).filter(|&at| !within(at)).collect();
        let Some(&at) = wrong.first() else { return Ok(()) };
        Err(format!(
            "{} of {} elements are off by more than {bound:.2e}; element {at} is {}, not {}",
            wrong.len(),
            actual.len(),
            actual[at],
            self.exact[at],
        ))
    }
}

impl<B: Backend> Case<B> {
    pub fn new(backend: B, size: Size) -> Self {
        let precision = backend.info().precision;
        Self { backend, size, precision, random: RefCell::new(fastrand::Rng::with_seed(17)) }
    }

    /// Sums in f32, and tensors in the backend's precision.
    pub fn plain(&self) -> Plain<f32> {
        Plain {
            store: match self.precision {
                Precision::F32 | Precision::Int8 => |x| x,
                Precision::F16 => |x| f16::from_f32(x).to_f32(),
                Precision::Bf16 => |x| bf16::from_f32(x).to_f32(),
            },
            levels: (self.precision == Precision::Int8).then_some(63.0),
        }
    }

    /// Numbers within `±reach` that the backend's precision holds exactly.
    pub fn values(&self, count: usize, reach: f32) -> Vec<f32> {
        let (mut random, store) = (self.random.borrow_mut(), self.plain().store);
        (0..count).map(|_| store((random.f32() * 2.0 - 1.0) * reach)).collect()
    }

    /// Batches whose windows have awkward lengths.
    pub fn batches(&self) -> Vec<Loaded<B>> {
        let lengths: &[&[usize]] = match self.size {
            Size::Full => &[&[1], &[63, 1, 65], &[511, 2, 512]],
            Size::Small => &[&[1], &[63, 1, 65, 2]],
        };
        lengths.iter().map(|lengths| self.load(lengths)).collect()
    }

    /// Every batch with every shape, except that the longest batch leaves out the largest shape.
    pub fn gemms(&self, mut test: impl FnMut(&Loaded<B>, Shape)) {
        let shapes: &[_] = match self.size {
            Size::Full => &[(16, 64), (64, 16), (96, 32), (208, 144), (448, 576), (576, 448)],
            Size::Small => &[(16, 64), (64, 16), (144, 80)],
        };
        for loaded in self.batches() {
            for &(outputs, inputs) in shapes {
                if loaded.rows * outputs * inputs < 50_000_000 {
                    test(&loaded, Shape { outputs, inputs });
                }
            }
        }
    }

    /// Every batch with every width of row.
    pub fn widths(&self, mut test: impl FnMut(&Loaded<B>, usize)) {
        let widths: &[_] = if self.size == Size::Full { &[32, 80, 384, 768] } else { &[32, 80] };
        for loaded in self.batches() {
            widths.iter().for_each(|&width| test(&loaded, width));
        }
    }

    pub fn load(&self, lengths: &[usize]) -> Loaded<B> {
        let longer = self.batch(&[lengths, &[SPARE_ROWS]].concat());
        self.load_over(&longer, self.batch(lengths))
    }

    pub fn load_batch(&self, batch: Batch) -> Loaded<B> {
        let mut longer = batch.clone();
        longer.push_window([[0; SPARE_ROWS]]);
        self.load_over(&longer, batch)
    }

    /// Loads a batch over a longer one, whose remains must not matter.
    fn load_over(&self, longer: &Batch, batch: Batch) -> Loaded<B> {
        let mut slot = self.backend.slot(longer.tokens(), 32 * batch.tokens()).unwrap();
        self.backend.load(longer, &mut slot).unwrap();
        self.backend.load(&batch, &mut slot).unwrap();
        Loaded { rows: batch.tokens(), batch, slot }
    }

    pub fn batch(&self, lengths: &[usize]) -> Batch {
        let (mut batch, mut random) = (Batch::default(), self.random.borrow_mut());
        for &length in lengths {
            let ids: Vec<_> = (0..length).map(|_| random.u32(..VOCABULARY as u32)).collect();
            batch.push_window(ids.chunks(random.usize(5..40)));
        }
        batch
    }

    /// A tensor of these rows, with NaN behind them.
    pub fn tensor(&self, values: &[f32], columns: usize) -> B::Tensor {
        let padded = [values, &vec![f32::NAN; SPARE_ROWS * columns]].concat();
        let mut tensor = self.backend.tensor(padded.len() / columns, columns).unwrap();
        self.backend.write_tensor(&padded, &mut tensor).unwrap();
        tensor
    }

    pub fn random_tensor(&self, rows: usize, columns: usize, reach: f32) -> (Vec<f32>, B::Tensor) {
        let values = self.values(rows * columns, reach);
        let tensor = self.tensor(&values, columns);
        (values, tensor)
    }

    pub fn poisoned_tensor(&self, rows: usize, columns: usize) -> B::Tensor {
        self.tensor(&vec![f32::NAN; rows * columns], columns)
    }

    pub fn floats(&self, values: &[f32]) -> B::Floats {
        self.backend.floats(values).unwrap()
    }

    pub fn random_floats(&self, count: usize, reach: f32) -> (Vec<f32>, B::Floats) {
        let values = self.values(count, reach);
        let floats = self.floats(&values);
        (values, floats)
    }

    /// Room for `rows` rows of f32 and some spare ones, all NaN.
    pub fn poisoned_floats(&self, rows: usize, columns: usize) -> B::Floats {
        self.floats(&vec![f32::NAN; (rows + SPARE_ROWS) * columns])
    }

    /// Weights that keep a GEMM's outputs about as large as its inputs.
    pub fn random_matrix(&self, shape: Shape) -> (Vec<f32>, B::Matrix) {
        let values = self.values(shape.outputs * shape.inputs, (3.0 / shape.inputs as f32).sqrt());
        let matrix = self.backend.matrix(shape, &values).unwrap();
        (values, matrix)
    }

    #[track_caller]
    pub fn check_tensor(&self, what: &str, tensor: &B::Tensor, expected: &Expected) {
        check(what, &self.backend.read_tensor(tensor).unwrap(), expected);
    }

    #[track_caller]
    pub fn check_floats(&self, what: &str, floats: &B::Floats, expected: &Expected) {
        check(what, &self.backend.read(floats).unwrap(), expected);
    }
}

/// The buffer must start with the expected result, and be untouched behind it.
#[track_caller]
pub fn check(what: &str, buffer: &[f32], expected: &Expected) {
    let (actual, spare) = buffer.split_at(expected.exact.len());
    if let Err(fault) = expected.verdict(actual) {
        panic!("{what}: {fault}");
    }
    assert!(spare.iter().all(|x| x.is_nan()), "{what}: wrote past the batch");
}

#[test]
fn one_wrong_element_fails_and_so_does_nan() {
    let expected = Expected { exact: vec![1.0, 2.0, 3.0], plain: vec![1.001, 2.0, 3.0] };
    assert!(expected.verdict(&[1.0, 2.0019, 3.0]).is_ok());
    assert!(expected.verdict(&[1.0, 2.0021, 3.0]).is_err());
    assert!(expected.verdict(&[1.0, 2.0, f32::NAN]).is_err());
}
