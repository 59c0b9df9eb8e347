//! The int8 matrix kernel, written once over each processor's dot-product instruction.

use bytemuck::{Pod, Zeroable};

use super::pairs::PairKernel;
use super::round::RowScale;
use crate::cpu::memory::{ViewMut, chunks_of, prefetch};
use crate::cpu::microkernel::Start;

/// A rounded activation. Arm multiplies signed bytes by signed weights, and x86 unsigned ones.
#[cfg(target_arch = "aarch64")]
pub type Level = i8;
#[cfg(not(target_arch = "aarch64"))]
pub type Level = u8;

/// The inputs that share one 32-bit lane.
pub const QUAD: usize = 4;
/// The inputs that are summed in one turn of the inner loop.
pub const STEP: usize = 2 * QUAD;

/// `out = start + activations * weights^T`, back in floats. All but `row_scales` and `out` come
/// in whole tiles and whole steps.
pub struct Job<'a> {
    pub k: usize,
    pub activations: &'a [Level],
    pub row_scales: &'a [RowScale],
    pub weights: &'a [i8],
    pub scales: &'a [f32],
    pub totals: &'a [f32],
    pub start: Start,
    pub out: ViewMut<'a>,
}

/// A kernel that this processor can run.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub name: &'static str,
    /// The size of its tile.
    pub(super) rows: usize,
    pub(super) columns: usize,
    run: unsafe fn(Job),
    /// For attention.
    pub pairs: Option<PairKernel>,
}

impl Kernel {
    pub fn fastest() -> Self {
        Self::available()[0]
    }

    /// The fastest comes first.
    pub(super) fn available() -> Vec<Self> {
        let mut kernels = Vec::new();
        #[cfg(target_arch = "x86_64")]
        kernels.extend(super::x86::kernels());
        #[cfg(target_arch = "aarch64")]
        kernels.extend(super::arm::kernel());
        // SAFETY: it needs no special instructions.
        kernels.push(unsafe { Self::new("plain loops", [4, 16], multiply::<Plain, 4, 1, 16>) });
        kernels
    }

    /// # Safety
    /// This processor has the instructions that `run` needs.
    pub(super) unsafe fn new(name: &'static str, tile: [usize; 2], run: unsafe fn(Job)) -> Self {
        Self { name, rows: tile[0], columns: tile[1], run, pairs: None }
    }

    pub(super) fn run(self, job: Job) {
        // SAFETY: the promise made to `new`.
        unsafe { (self.run)(job) }
    }
}

/// One processor's way to sum products of bytes.
pub trait Dot {
    /// Lanes of 32 bits, each a quad of bytes or their sum.
    type Vector: Pod;

    /// # Safety
    /// This processor has the instructions.
    unsafe fn splat(quad: i32) -> Self::Vector;

    /// Adds to each lane the dot product of a quad of activations with one of weights.
    ///
    /// # Safety
    /// This processor has the instructions.
    unsafe fn add_quads(
        acc: Self::Vector,
        levels: Self::Vector,
        weights: Self::Vector,
    ) -> Self::Vector;

    /// Adds one step to a tile.
    ///
    /// # Safety
    /// This processor has the instructions, and `levels` has a step for each row, `stride` apart.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "plain indices unroll at every opt-level")]
    unsafe fn add_step<const ROWS: usize, const VECTORS: usize>(
        acc: &mut [[Self::Vector; VECTORS]; ROWS],
        levels: *const Level,
        stride: usize,
        weights: &[[Self::Vector; VECTORS]; 2],
    ) {
        for quad in 0..2 {
            for r in 0..ROWS {
                // SAFETY: the caller's promise.
                unsafe {
                    let at = levels.add(r * stride + quad * QUAD);
                    let levels = Self::splat(at.cast::<i32>().read_unaligned());
                    for v in 0..VECTORS {
                        acc[r][v] = Self::add_quads(acc[r][v], levels, weights[quad][v]);
                    }
                }
            }
        }
    }
}

/// In tiles of `ROWS` by `VECTORS`, which are `WIDTH` columns.
///
/// # Safety
/// This processor has `D`'s instructions.
#[inline(always)]
pub unsafe fn multiply<D: Dot, const ROWS: usize, const VECTORS: usize, const WIDTH: usize>(
    mut job: Job,
) {
    let ([rows, columns], k) = (job.out.shape(), job.k);
    // Each tile fetches its share of the next panel, a little in each step.
    let share = (WIDTH * STEP).div_ceil(rows.div_ceil(ROWS).max(1)).min(64);
    let mut padded = [[0.0; WIDTH]; ROWS];
    for (nth, panel) in chunks_of(0..columns, WIDTH).enumerate() {
        let weights = &job.weights[panel.start * k..][..WIDTH * k];
        let mut upcoming = weights.as_ptr_range().end;
        let weights = bytemuck::cast_slice(weights);
        let [scales, totals] = [job.scales, job.totals].map(|all| &all.as_chunks::<WIDTH>().0[nth]);
        for (nth, tile) in chunks_of(0..rows, ROWS).enumerate() {
            let activations = &job.activations[tile.start * k..][..ROWS * k];
            let row_scales = &job.row_scales.as_chunks::<ROWS>().0[nth];
            let mut out = job.out.block(tile, panel.clone());
            let is_whole = out.shape() == [ROWS, WIDTH];
            // A ragged tile is worked out in a whole one, so that there is one unrolled epilogue.
            let mut padded = ViewMut::new(padded.as_flattened_mut(), WIDTH);
            if !is_whole && job.start == Start::Output {
                copy_common(&mut out, &mut padded);
            }
            let mut whole = if is_whole { &mut out } else { &mut padded }.block(0..ROWS, 0..WIDTH);
            whole.prefetch();
            // SAFETY: the caller's promise.
            let acc =
                unsafe { sum_tile::<D, ROWS, VECTORS>(activations, weights, &mut upcoming, share) };
            for r in 0..ROWS {
                let sums = bytemuck::cast_slice(&acc[r]).first_chunk().expect("a tile is so wide");
                let out = whole.row(r).first_chunk_mut().expect("the tile is whole");
                store(sums, row_scales[r], [scales, totals], job.start, out);
            }
            if !is_whole {
                copy_common(&mut padded, &mut out);
            }
        }
    }
}

/// Copies the corner that both have.
#[cold]
fn copy_common(from: &mut ViewMut, to: &mut ViewMut) {
    let [rows, columns] = [0, 1].map(|axis| from.shape()[axis].min(to.shape()[axis]));
    for row in 0..rows {
        to.row(row)[..columns].copy_from_slice(&from.row(row)[..columns]);
    }
}

/// Turns one row of a tile back into floats.
#[inline(always)]
fn store<const WIDTH: usize>(
    sums: &[i32; WIDTH],
    RowScale { step, zero }: RowScale,
    [scales, totals]: [&[f32; WIDTH]; 2],
    start: Start,
    out: &mut [f32; WIDTH],
) {
    // Apart from all that could alias it, so that the loop vectorises.
    let mut values = if start == Start::Zero { [0.0; WIDTH] } else { *out };
    for at in 0..WIDTH {
        let sum = (-zero).mul_add(totals[at], sums[at] as f32) * scales[at];
        values[at] = sum.mul_add(step, values[at]);
    }
    *out = values;
}

/// # Safety
/// This processor has `D`'s instructions.
#[inline(always)]
unsafe fn sum_tile<D: Dot, const ROWS: usize, const VECTORS: usize>(
    activations: &[Level],
    weights: &[D::Vector],
    upcoming: &mut *const i8,
    share: usize,
) -> [[D::Vector; VECTORS]; ROWS] {
    let steps = weights.as_chunks::<VECTORS>().0.as_chunks::<2>().0;
    let k = steps.len() * STEP;
    assert!(k > 0 && activations.len() == ROWS * k);
    let mut acc = [[D::Vector::zeroed(); VECTORS]; ROWS];
    let mut step = activations.as_ptr();
    for weights in steps {
        prefetch(upcoming.cast());
        *upcoming = upcoming.wrapping_add(share);
        // SAFETY: each row has a step for each of the weights', and the caller's promise.
        unsafe { D::add_step(&mut acc, step, k, weights) };
        step = step.wrapping_add(STEP);
    }
    acc
}

/// For processors with no such instruction, and the specification of the others.
pub struct Plain;

impl Dot for Plain {
    type Vector = [i32; 16];

    #[inline(always)]
    unsafe fn splat(quad: i32) -> Self::Vector {
        [quad; 16]
    }

    #[inline(always)]
    unsafe fn add_quads(mut acc: [i32; 16], levels: [i32; 16], weights: [i32; 16]) -> [i32; 16] {
        for shift in [0, 8, 16, 24] {
            for (lane, sum) in acc.iter_mut().enumerate() {
                let level = (levels[lane] >> shift) as Level;
                *sum += i32::from(level) * i32::from((weights[lane] >> shift) as i8);
            }
        }
        acc
    }
}
