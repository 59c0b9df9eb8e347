//! The int8 matrix kernel, written once over each processor's dot-product instruction.

use bytemuck::{Pod, Zeroable};

use super::round::RowScale;
use crate::cpu::math;
use crate::cpu::memory::{ViewMut, chunks_of};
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
        kernels.push(unsafe { Self::new("plain loops", [4, 16], multiply::<Plain, 4, 1>) });
        kernels
    }

    /// # Safety
    /// This processor has the instructions that `run` needs.
    pub(super) unsafe fn new(name: &'static str, tile: [usize; 2], run: unsafe fn(Job)) -> Self {
        Self { name, rows: tile[0], columns: tile[1], run }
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

    /// Adds to each lane the dot products of two quads of activations with two of weights.
    ///
    /// # Safety
    /// This processor has the instructions.
    unsafe fn add_step(
        acc: Self::Vector,
        activations: [Self::Vector; 2],
        weights: [Self::Vector; 2],
    ) -> Self::Vector;
}

/// # Safety
/// This processor has `D`'s instructions.
#[inline(always)]
pub unsafe fn multiply<D: Dot, const ROWS: usize, const VECTORS: usize>(mut job: Job) {
    let ([rows, columns], k) = (job.out.shape(), job.k);
    let width = size_of::<[D::Vector; VECTORS]>() / QUAD;
    for panel in chunks_of(0..columns, width) {
        let weights = bytemuck::cast_slice(&job.weights[panel.start * k..][..width * k]);
        let [scales, totals] = [job.scales, job.totals].map(|all| &all[panel.start..][..width]);
        for tile in chunks_of(0..rows, ROWS) {
            let activations = &job.activations[tile.start * k..][..ROWS * k];
            job.out.block(tile.clone(), panel.clone()).prefetch();
            // SAFETY: the caller's promise.
            let mut acc = unsafe { sum_tile::<D, ROWS, VECTORS>(activations, weights) };
            // By reference: moving rows out makes copies that defeat store forwarding.
            for (row, vectors) in tile.zip(&mut acc) {
                let RowScale { step, zero } = job.row_scales[row];
                // In place, where nothing can alias them, so that the loop vectorises.
                let values: &mut [f32] = bytemuck::cast_slice_mut(vectors);
                for at in 0..width {
                    let sum = values[at].to_bits() as i32 as f32;
                    values[at] = (sum - zero * totals[at]) * (step * scales[at]);
                }
                let out = &mut job.out.row(row)[panel.clone()];
                match job.start {
                    // A fixed length needs no call.
                    Start::Zero if out.len() == width => out.copy_from_slice(values),
                    Start::Zero => {
                        out.iter_mut().zip(values).for_each(|(out, value)| *out = *value)
                    }
                    Start::Output => math::add(values, out),
                }
            }
        }
    }
}

/// # Safety
/// This processor has `D`'s instructions.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "plain indices unroll at every opt-level")]
unsafe fn sum_tile<D: Dot, const ROWS: usize, const VECTORS: usize>(
    activations: &[Level],
    weights: &[D::Vector],
) -> [[D::Vector; VECTORS]; ROWS] {
    let steps = weights.as_chunks::<VECTORS>().0.as_chunks::<2>().0;
    let k = steps.len() * STEP;
    assert_eq!(activations.len(), ROWS * k);
    let mut acc = [[D::Vector::zeroed(); VECTORS]; ROWS];
    let mut step = activations.as_ptr();
    for [first, second] in steps {
        for r in 0..ROWS {
            // SAFETY: each row has a step for each of the weights', and the caller's promise.
            unsafe {
                let at = step.add(r * k).cast::<i32>();
                let quads = [D::splat(at.read_unaligned()), D::splat(at.add(1).read_unaligned())];
                for v in 0..VECTORS {
                    acc[r][v] = D::add_step(acc[r][v], quads, [first[v], second[v]]);
                }
            }
        }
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
    unsafe fn add_step(
        mut acc: Self::Vector,
        activations: [Self::Vector; 2],
        weights: [Self::Vector; 2],
    ) -> Self::Vector {
        for (activations, weights) in activations.iter().zip(&weights) {
            for shift in [0, 8, 16, 24] {
                for (lane, sum) in acc.iter_mut().enumerate() {
                    let activation = (activations[lane] >> shift) as Level;
                    *sum += i32::from(activation) * i32::from((weights[lane] >> shift) as i8);
                }
            }
        }
        acc
    }
}
