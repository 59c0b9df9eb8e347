//! Runs each probe on the CPU and in each of the GPU's tiles, and compares every number.

use std::collections::BTreeMap;
use std::mem;
use std::num::NonZeroUsize;

use goalsum_base::Result;

use super::probes::Probe;
use crate::Precision;
use crate::cpu::Cpu;
use crate::cuda::{Cuda, Operation, Tile};

/// How many roundings of a result's largest number an error may come to. Inputs are exact, and an
/// operation rounds at most a few times.
const ROUNDINGS: f32 = 8.0;
/// Grids are sized as if the GPU had this many. Each persistent block then takes several tiles of a
/// small probe, as it does of a full batch.
const MULTIPROCESSORS: usize = 2;

/// For each operation, the tiles that gave the same bits as its first.
pub type Alike = BTreeMap<Operation, Vec<Tile>>;

/// The inner error names the first wrong number.
pub fn with_cpu(
    cuda: &mut Cuda,
    probes: &[Probe],
    begin: &mut dyn FnMut(&str),
) -> Result<Result<Alike, String>> {
    let cpu = Cpu::for_training(NonZeroUsize::new(4))?;
    let operations = probes.iter().filter_map(|probe| probe.operation());
    let mut alike: Alike = operations.map(|it| (it, it.tiles().to_vec())).collect();
    let multiprocessors = mem::replace(&mut cuda.gpu.multiprocessors, MULTIPROCESSORS);
    for probe in probes {
        begin(&probe.to_string());
        let expected = if probe.has_one_answer() { probe.run(&cpu)? } else { Vec::new() };
        let mut first = None::<Vec<_>>;
        for tile in probe.tiles() {
            let step = tile.map_or(probe.to_string(), |tile| format!("{probe}, {tile} tile"));
            begin(&step);
            cuda.only_tile = tile;
            let found = probe.run(cuda)?;
            let mut pairs = found.iter().zip(&expected);
            if let Some(cause) = pairs.find_map(|(a, b)| first_wrong(a, b, cuda.precision)) {
                return Ok(Err(format!("{step}: {cause}")));
            }
            if first.as_ref().is_some_and(|first| !same_bits(first, &found)) {
                let concerned = alike.iter_mut().filter(|(it, _)| probe.speaks_for(**it));
                concerned.for_each(|(_, tiles)| tiles.retain(|&it| Some(it) != tile));
            }
            first.get_or_insert(found);
        }
    }
    cuda.gpu.multiprocessors = multiprocessors;
    Ok(Ok(alike))
}

fn same_bits(a: &[Vec<f32>], b: &[Vec<f32>]) -> bool {
    a.iter().zip(b).all(|(a, b)| a.iter().zip(b).all(|(a, b)| a.to_bits() == b.to_bits()))
}

fn first_wrong(found: &[f32], expected: &[f32], precision: Precision) -> Option<String> {
    let rounding = 0.5f32.powi(if precision == Precision::Bf16 { 8 } else { 11 });
    let bound = ROUNDINGS * rounding * expected.iter().fold(0.0, |most, x| x.abs().max(most));
    let is_close = |at: usize| (found[at] - expected[at]).abs() <= bound;
    let at = (0..expected.len()).find(|&at| !is_close(at))?;
    Some(format!("element {at} is {}, and the CPU's is {}", found[at], expected[at]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wrong_number_fails_and_so_does_nan() {
        let wrong = |last, precision| first_wrong(&[2.0, last], &[2.0, 1.0], precision).is_some();
        assert!(!wrong(1.007, Precision::F16) && wrong(1.008, Precision::F16));
        assert!(!wrong(1.06, Precision::Bf16) && wrong(1.07, Precision::Bf16));
        assert!(wrong(f32::NAN, Precision::Bf16));
    }
}
