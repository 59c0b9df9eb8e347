//! Aligned buffers, and rectangular views of them that threads can share out.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};

use bytemuck::{Pod, Zeroable};

const LINE: usize = 16;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([f32; LINE]);

/// Floats that start on a cache line, because a vector that straddles two costs two loads.
#[derive(Default)]
pub struct Aligned {
    lines: Vec<CacheLine>,
    len: usize,
}

impl Aligned {
    pub fn zeros(len: usize) -> Self {
        Self { lines: vec![CacheLine::zeroed(); len.div_ceil(LINE)], len }
    }
}

impl Deref for Aligned {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &bytemuck::cast_slice(&self.lines)[..self.len]
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.len]
    }
}

/// Lends `work` this thread's scratch memory, cut into aligned pieces of unspecified contents.
/// The memory is kept, so only the first calls allocate. `work` must not start parallel work.
pub fn with_scratch<const N: usize, R>(
    lens: [usize; N],
    work: impl FnOnce([&mut [f32]; N]) -> R,
) -> R {
    thread_local!(static SCRATCH: RefCell<Aligned> = RefCell::default());
    SCRATCH.with_borrow_mut(|scratch| {
        let needed = lens.iter().map(|len| len.next_multiple_of(LINE)).sum();
        if scratch.len() < needed {
            *scratch = Aligned::zeros(needed);
        }
        let mut rest = &mut scratch[..];
        work(lens.map(|len| {
            let piece;
            (piece, rest) = std::mem::take(&mut rest).split_at_mut(len.next_multiple_of(LINE));
            &mut piece[..len]
        }))
    })
}

/// Activations, row by row.
pub struct Tensor {
    pub(super) values: Aligned,
    pub(super) columns: usize,
}

impl Tensor {
    pub(super) fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.columns..][..self.columns]
    }

    pub(super) fn view(&self) -> View<'_> {
        View::new(&self.values, self.columns)
    }

    pub(super) fn shared(&mut self) -> Shared<'_> {
        Shared::new(&mut self.values, self.columns)
    }
}

/// A matrix to read. Every element lies inside `values`, which the kernels rely on.
#[derive(Clone, Copy)]
pub struct View<'a> {
    values: &'a [f32],
    shape: [usize; 2],
    strides: [usize; 2],
}

impl<'a> View<'a> {
    /// All whole rows of `columns` in `values`.
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        Self { values, shape: [values.len() / columns, columns], strides: [columns, 1] }
    }

    pub fn shape(self) -> [usize; 2] {
        self.shape
    }

    pub fn strides(self) -> [usize; 2] {
        self.strides
    }

    pub fn as_ptr(self) -> *const f32 {
        self.values.as_ptr()
    }

    #[inline]
    pub fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.shape[0] && columns.end <= self.shape[1]);
        let values = &self.values[rows.start * self.strides[0] + columns.start * self.strides[1]..];
        Self { values, shape: [rows.len(), columns.len()], ..self }
    }

    #[inline]
    pub fn rows(self, rows: Range<usize>) -> Self {
        self.block(rows, 0..self.shape[1])
    }

    #[inline]
    pub fn columns(self, columns: Range<usize>) -> Self {
        self.block(0..self.shape[0], columns)
    }

    #[inline]
    pub fn row(self, row: usize) -> &'a [f32] {
        debug_assert_eq!(self.strides[1], 1);
        &self.values[row * self.strides[0]..][..self.shape[1]]
    }

    pub fn transposed(self) -> Self {
        let flip = |[first, second]: [usize; 2]| [second, first];
        Self { shape: flip(self.shape), strides: flip(self.strides), ..self }
    }
}

/// A matrix to write. It owns its rows' elements, but not the gaps between its rows.
pub struct ViewMut<'a> {
    start: *mut f32,
    shape: [usize; 2],
    stride: usize,
    borrow: PhantomData<&'a mut [f32]>,
}

impl<'a> ViewMut<'a> {
    /// All whole rows of `columns` in `values`.
    pub fn new(values: &'a mut [f32], columns: usize) -> Self {
        let shape = [values.len() / columns, columns];
        Self { start: values.as_mut_ptr(), shape, stride: columns, borrow: PhantomData }
    }

    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    pub fn stride(&self) -> usize {
        self.stride
    }

    pub fn as_mut_ptr(&mut self) -> *mut f32 {
        self.start
    }

    #[inline]
    pub fn block(&mut self, rows: Range<usize>, columns: Range<usize>) -> ViewMut<'_> {
        // SAFETY: the block borrows `self` exclusively.
        unsafe { self.alias(rows, columns) }
    }

    #[inline]
    pub fn row(&mut self, row: usize) -> &mut [f32] {
        assert!(row < self.shape[0]);
        // SAFETY: the row is one of this view's own, and borrows it exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(row * self.stride), self.shape[1]) }
    }

    /// # Safety
    /// Nothing else may touch the block's elements while it lives.
    #[inline]
    unsafe fn alias(&self, rows: Range<usize>, columns: Range<usize>) -> ViewMut<'_> {
        assert!(rows.end <= self.shape[0] && columns.end <= self.shape[1]);
        let start = self.start.wrapping_add(rows.start * self.stride + columns.start);
        ViewMut { start, shape: [rows.len(), columns.len()], ..*self }
    }
}

/// A matrix whose disjoint blocks are written by different threads.
pub struct Shared<'a>(ViewMut<'a>);

// SAFETY: the only access is `block`, whose callers keep their blocks disjoint.
unsafe impl Sync for Shared<'_> {}
// SAFETY: it stands for a `&mut [f32]`.
unsafe impl Send for Shared<'_> {}

impl<'a> Shared<'a> {
    pub fn new(values: &'a mut [f32], columns: usize) -> Self {
        Self(ViewMut::new(values, columns))
    }

    /// # Safety
    /// Blocks that live at the same time must not overlap.
    pub unsafe fn block(&self, rows: Range<usize>, columns: Range<usize>) -> ViewMut<'_> {
        // SAFETY: the caller's promise.
        unsafe { self.0.alias(rows, columns) }
    }
}

/// Cuts a range into runs of `size`; the last may be shorter.
pub fn runs(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
}
