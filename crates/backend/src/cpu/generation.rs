//! The CPU's side of [`Generation`]. A step reads far more than it sums, so all is laid out for that.

use std::f32::consts::LOG2_E;

use goalsum_base::Result;
use multiversion::multiversion;
use rayon::prelude::*;

use super::memory::{Aligned, Tensor, View, ViewMut, prefetch, with_scratch};
use super::rows::Sequences;
use super::{Cpu, math};
use crate::{Columns, Generation, LOGITS_TAIL};

/// The entries whose keys, for one head, lie together.
const PAGE: usize = 64;
/// How many entries ahead of the sums their memory is asked for.
const AHEAD: usize = 8;
const KEYS: usize = 0;
const VALUES: usize = 1;

/// `[page][keys, values][head][entry of the page]`: a head reads long runs, and unused pages take
/// no memory.
pub struct Cache {
    floats: Aligned,
    heads: usize,
    head_size: usize,
}

impl Cache {
    #[inline(always)]
    fn start(&self, entry: u32, part: usize, head: usize) -> usize {
        let (page, within) = (entry as usize / PAGE, entry as usize % PAGE);
        (((2 * page + part) * self.heads + head) * PAGE + within) * self.head_size
    }
}

impl Generation for Cpu {
    type Cache = Cache;
    type Indices = Vec<u32>;

    fn cache(&self, entries: usize, heads: usize, head_size: usize) -> Result<Cache> {
        let floats = Aligned::zeros(entries.next_multiple_of(PAGE) * 2 * heads * head_size);
        Ok(Cache { floats, heads, head_size })
    }

    fn indices(&self, length: usize) -> Result<Vec<u32>> {
        Ok(vec![0; length])
    }

    fn write_indices(&self, values: &[u32], indices: &mut Vec<u32>) -> Result<()> {
        indices[..values.len()].copy_from_slice(values);
        Ok(())
    }

    fn append_kv(
        &self,
        rows: &Sequences,
        Columns { tensor, first }: Columns<'_, Self>,
        entries: &Vec<u32>,
        cache: &mut Cache,
    ) -> Result<()> {
        let (heads, size) = (cache.heads, cache.head_size);
        for (row, &entry) in entries[..rows.rows()].iter().enumerate() {
            for (nth, head) in tensor.row(row)[first..][..2 * heads * size].chunks(size).enumerate()
            {
                let start = cache.start(entry, nth / heads, nth % heads);
                cache.floats[start..][..size].copy_from_slice(head);
            }
        }
        Ok(())
    }

    fn decode_attention(
        &self,
        rows: &Sequences,
        queries: Columns<'_, Self>,
        lists: &Vec<u32>,
        cache: &Cache,
        out: &mut Tensor,
    ) -> Result<()> {
        let (out, size) = (out.shared(), cache.head_size);
        let task = |task: usize| {
            let (beams, head) = (rows.sequence(task / cache.heads), task % cache.heads);
            let columns = |first: usize| first + head * size..first + (head + 1) * size;
            let bounds = lists[2 * beams.start..2 * beams.end].as_chunks().0;
            let queries = queries.tensor.view().block(beams.clone(), columns(queries.first));
            // SAFETY: sequences have rows of their own, and heads have columns of their own.
            let out = unsafe { out.block(beams.clone(), columns(0)) };
            let length = (bounds[0][1] - bounds[0][0]) as usize;
            with_scratch([beams.len() * length], |[weights]| {
                attend(&Head { cache, index: head, lists, bounds, length }, queries, weights, out);
            });
        };
        let tasks = (0..rows.count() * cache.heads).into_par_iter();
        self.pool.install(|| tasks.with_max_len(1).for_each(task));
        Ok(())
    }

    fn logits(&self, rows: &Sequences, logits: &Tensor, out: &mut Vec<f32>) -> Result<()> {
        let out = out.par_chunks_mut(logits.columns + LOGITS_TAIL).take(rows.rows()).enumerate();
        self.pool.install(|| {
            out.for_each(|(row, out)| {
                let (out, tail) = out.split_at_mut(logits.columns);
                out.copy_from_slice(logits.row(row));
                tail[0] = softmax(out, 1.0);
                out.copy_from_slice(logits.row(row));
            });
        });
        Ok(())
    }

    fn token_loss(
        &self,
        rows: &Sequences,
        targets: &Vec<u32>,
        weight: f32,
        logits: &mut Tensor,
        losses: &mut Vec<f32>,
    ) -> Result<()> {
        let logits = logits.values.par_chunks_mut(logits.columns);
        let rows = logits.zip(&targets[..rows.rows()]).zip(losses);
        self.pool.install(|| {
            rows.for_each(|((row, &target), loss)| {
                *loss = cross_entropy(row, target as usize, weight)
            });
        });
        Ok(())
    }
}

/// One head of the beams of one text.
struct Head<'a> {
    cache: &'a Cache,
    index: usize,
    lists: &'a [u32],
    /// Where each beam's list lies in `lists`.
    bounds: &'a [[u32; 2]],
    length: usize,
}

impl Head<'_> {
    /// Calls `visit(beam, place, key or value)`. The beams take each place together, so that what
    /// they share is read from memory once.
    #[inline(always)]
    fn each(&self, part: usize, size: usize, mut visit: impl FnMut(usize, usize, &[f32])) {
        let floats = &self.cache.floats[..];
        let start = |beam: usize, place: usize| {
            self.cache.start(self.lists[self.bounds[beam][0] as usize + place], part, self.index)
        };
        for place in 0..self.length {
            let upcoming = start(0, (place + AHEAD).min(self.length - 1));
            floats[upcoming..][..size].chunks(16).for_each(|line| prefetch(line.as_ptr()));
            for beam in 0..self.bounds.len() {
                visit(beam, place, &floats[start(beam, place)..][..size]);
            }
        }
    }

    #[inline(always)]
    fn attend(&self, size: usize, queries: View, weights: &mut [f32], mut out: ViewMut) {
        let (length, scale) = (self.length, 1.0 / (size as f32).sqrt());
        self.each(
            KEYS,
            size,
            #[inline(always)]
            |beam, place, key| {
                weights[beam * length + place] = math::dot(&queries.row(beam)[..size], key) * scale;
            },
        );
        for (beam, weights) in weights.chunks_mut(length).enumerate() {
            softmax(weights, 1.0);
            out.row(beam).fill(0.0);
        }
        self.each(
            VALUES,
            size,
            #[inline(always)]
            |beam, place, value| {
                math::add_scaled(weights[beam * length + place], value, &mut out.row(beam)[..size]);
            },
        );
    }
}

#[multiversion(targets = "simd")]
fn attend(head: &Head, queries: View, weights: &mut [f32], out: ViewMut) {
    match head.cache.head_size {
        // Every published BART's size. As a constant it unrolls the sums.
        64 => head.attend(64, queries, weights, out),
        size => head.attend(size, queries, weights, out),
    }
}

#[inline(always)]
fn peak(row: &[f32]) -> f32 {
    let (chunks, rest) = row.as_chunks::<32>();
    let mut peaks = [f32::MIN; 32];
    for chunk in chunks {
        for (peak, &value) in peaks.iter_mut().zip(chunk) {
            *peak = math::larger(*peak, value);
        }
    }
    peaks.iter().chain(rest).copied().fold(f32::MIN, math::larger)
}

/// Turns scores into shares of `total`, and returns `ln(sum(exp(scores)))`.
#[multiversion(targets = "simd")]
fn softmax(scores: &mut [f32], total: f32) -> f32 {
    let peak = peak(scores);
    for score in scores.iter_mut() {
        *score = math::exp2((*score - peak) * LOG2_E);
    }
    let sum = math::sum(scores, |weight| weight);
    let share = total / sum;
    for score in scores {
        *score *= share;
    }
    peak + sum.ln()
}

fn cross_entropy(row: &mut [f32], target: usize, weight: f32) -> f32 {
    let logit = row[target];
    let loss = softmax(row, weight) - logit;
    row[target] -= weight;
    loss
}
