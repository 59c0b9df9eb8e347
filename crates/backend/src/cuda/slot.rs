//! One batch on the device: its upload, its graphs and its results' way back.
//!
//! Copies have their own streams, so one slot's run under another's kernels.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use bytemuck::Zeroable;
use cudarc::driver::{CudaEvent, DriverError};
use goalsum_base::Result;

use super::arguments::{Pointer, Ranges};
use super::gpu::{Gpu, failed};
use super::graph::Graph;
use super::memory::{Buffer, Pinned};
use crate::Batch;

/// A batch's sizes, rounded up. Grids and addresses depend on nothing else, and kernels read the
/// true sizes from the device, so one graph serves every batch of a bucket.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bucket {
    pub rows: usize,
    pub sequences: usize,
    pub longest: usize,
}

impl Bucket {
    fn of(batch: &Batch, capacity: usize) -> Self {
        // Four sizes an octave: spare blocks leave at once, but they sway the choice of tile.
        let step = (batch.tokens().next_power_of_two() / 8).max(64);
        let lengths = batch.window_offsets.windows(2).map(|pair| (pair[1] - pair[0]) as usize);
        Self {
            rows: batch.tokens().next_multiple_of(step).min(capacity),
            sequences: batch.windows().next_power_of_two().min(capacity),
            longest: lengths.fold(64, usize::max).next_power_of_two(),
        }
    }
}

/// A batch's windows, with a row for each token or for each sentence.
#[derive(Default)]
pub struct Sequences {
    pub bucket: Bucket,
    pub rows: usize,
    rows_there: Pointer<u32>,
    offsets: Pointer<u32>,
    /// Whether a kernel has been given the batch since `Slot::computed` was recorded.
    in_use: AtomicBool,
}

impl Sequences {
    /// The number of rows, for a kernel to read.
    pub fn rows_there(&self) -> Pointer<u32> {
        self.lend(self.rows_there)
    }

    /// Past the last sequence, empty ones fill the bucket.
    pub fn cu_seqlens(&self) -> Pointer<u32> {
        self.lend(self.offsets)
    }

    fn lend<T>(&self, addresses: T) -> T {
        self.in_use.store(true, Ordering::Relaxed);
        addresses
    }
}

/// A batch's tokens, sorted by one list of ids and grouped where those are equal.
#[derive(Clone, Copy, Zeroable)]
pub struct Groups {
    pub tokens: Pointer<u32>,
    pub ranges: Ranges,
}

pub struct Slot {
    pub(super) windows: Sequences,
    /// It has the tokens' bucket, which bounds the sentences too and so needs no more graphs.
    pub(super) sentence_rows: Sequences,
    sentences: Ranges,
    /// Words, positions and segments.
    ids: [Pointer<u32>; 3],
    /// For each list of ids, in training only.
    groups: Option<[Groups; 3]>,

    capacity: usize,
    staged: Pinned<u32>,
    words: Buffer<u32>,
    results: Pinned<f32>,
    result_count: usize,
    /// The end of the kernels that read `words` and wrote the results.
    computed: CudaEvent,
    graphs: Mutex<HashMap<Bucket, Graph>>,
}

impl Slot {
    pub(super) fn new(gpu: &Gpu, tokens: usize, results: usize, grouped: bool) -> Result<Self> {
        // Each list has at most a count and one number more than there are tokens.
        let words = (tokens + 2) * if grouped { 12 } else { 6 };
        Ok(Self {
            windows: Sequences::default(),
            sentence_rows: Sequences::default(),
            sentences: Ranges::zeroed(),
            ids: Default::default(),
            groups: grouped.then(Zeroable::zeroed),
            capacity: tokens,
            words: Buffer::new(gpu, words)?,
            staged: Pinned::new(gpu, words).map_err(failed)?,
            results: Pinned::new(gpu, results).map_err(failed)?,
            result_count: 0,
            computed: gpu.context().new_event(None).map_err(failed)?,
            graphs: Mutex::default(),
        })
    }

    pub(super) fn ids(&self) -> [Pointer<u32>; 3] {
        self.windows.lend(self.ids)
    }

    pub(super) fn sentence_count(&self) -> usize {
        self.sentence_rows.rows
    }

    /// Whether a kernel has been given the batch since the last call.
    fn take_use(&mut self) -> bool {
        let [windows, sentences] = [&mut self.windows, &mut self.sentence_rows];
        std::mem::take(windows.in_use.get_mut()) | std::mem::take(sentences.in_use.get_mut())
    }

    pub(super) fn sentences(&self) -> Ranges {
        self.windows.lend(self.sentences)
    }

    pub(super) fn groups(&self) -> [Groups; 3] {
        self.windows.lend(self.groups.expect("the backend was opened for training"))
    }

    pub(super) fn load(&mut self, gpu: &Gpu, batch: &Batch) -> Result<(), DriverError> {
        assert!(batch.tokens() <= self.capacity, "the batch is larger than its slot");
        let length = self.stage(batch)?;
        if self.take_use() {
            self.computed.record(&gpu.compute)?;
        }
        gpu.uploads.wait(&self.computed)?;
        gpu.compute.wait(self.staged.upload(length, &mut self.words, &gpu.uploads)?)
    }

    /// Lays the batch out for one copy, and returns its length.
    fn stage(&mut self, batch: &Batch) -> Result<usize, DriverError> {
        let (bucket, rows) = (Bucket::of(batch, self.capacity), batch.tokens());
        let lists = [&batch.ids, &batch.positions, &batch.segments];
        let mut stage =
            Stage { host: self.staged.values()?, device: self.words.pointer(), used: 0 };

        (self.windows.bucket, self.windows.rows) = (bucket, rows);
        self.windows.rows_there = stage.push(&[rows as u32]);
        self.windows.offsets = stage.push_padded(&batch.window_offsets, bucket.sequences + 1);
        self.ids = lists.map(|ids| stage.push_padded(ids, bucket.rows));
        (self.sentence_rows.bucket, self.sentence_rows.rows) = (bucket, batch.sentences());
        self.sentence_rows.rows_there = stage.push(&[batch.sentences() as u32]);
        let (offsets, room) = stage.claim(bucket.sequences + 1);
        room.fill(batch.sentences() as u32);
        room.iter_mut().zip(batch.window_sentence_offsets()).for_each(|(to, offset)| *to = offset);
        self.sentence_rows.offsets = offsets;
        self.sentences.count = self.sentence_rows.rows_there;
        // The bucket does not fix this list's length, so no address in a graph may follow it.
        self.sentences.offsets = stage.push(&batch.sentence_offsets);
        if let Some(groups) = &mut self.groups {
            *groups = lists.map(|ids| stage.push_groups(ids));
        }
        Ok(stage.used)
    }

    pub(super) fn replay(&self, gpu: &Gpu, operations: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut graphs = self.graphs.lock().unwrap_or_else(PoisonError::into_inner);
        let graph = match graphs.entry(self.windows.bucket) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Graph::capture(&gpu.compute, operations)?),
        };
        self.windows.lend(graph).launch()
    }

    pub(super) fn download(
        &mut self,
        gpu: &Gpu,
        results: &Buffer<f32>,
        count: usize,
    ) -> Result<(), DriverError> {
        self.computed.record(&gpu.compute)?;
        self.take_use();
        gpu.downloads.wait(&self.computed)?;
        self.result_count = count;
        self.results.download(count, results, &gpu.downloads)
    }

    pub(super) fn wait(&mut self) -> Result<&[f32], DriverError> {
        Ok(&self.results.values()?[..self.result_count])
    }
}

/// Lists laid end to end on the host, and where each will be on the device.
struct Stage<'a> {
    host: &'a mut [u32],
    device: Pointer<u32>,
    used: usize,
}

impl Stage<'_> {
    fn claim(&mut self, length: usize) -> (Pointer<u32>, &mut [u32]) {
        let start = self.used;
        self.used += length;
        (self.device.offset(start), &mut self.host[start..self.used])
    }

    fn push(&mut self, list: &[u32]) -> Pointer<u32> {
        self.push_padded(list, list.len())
    }

    /// The last number repeats up to `length`.
    fn push_padded(&mut self, list: &[u32], length: usize) -> Pointer<u32> {
        let (pointer, room) = self.claim(length);
        room[..list.len()].copy_from_slice(list);
        room[list.len()..].fill(list[list.len() - 1]);
        pointer
    }

    fn push_groups(&mut self, ids: &[u32]) -> Groups {
        let (pointer, room) = self.claim(2 * ids.len() + 2);
        let (tokens, ranges) = room.split_at_mut(ids.len());
        tokens.iter_mut().zip(0..).for_each(|(token, index)| *token = index);
        tokens.sort_unstable_by_key(|&token| (ids[token as usize], token));

        let (mut count, offsets) = (0, &mut ranges[1..]);
        offsets[0] = 0;
        for group in tokens.chunk_by(|&a, &b| ids[a as usize] == ids[b as usize]) {
            offsets[count + 1] = offsets[count] + group.len() as u32;
            count += 1;
        }
        ranges[0] = count as u32;
        let count = pointer.offset(ids.len());
        Groups { tokens: pointer, ranges: Ranges { count, offsets: count.offset(1) } }
    }
}
