//! Aligned buffers, and rectangular views of them that threads can share out.

use std::alloc::{Layout, handle_alloc_error};
use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};

use memmap2::MmapMut;

/// The floats in a cache line.
pub const LINE: usize = 16;
const HUGE_PAGE: usize = 2 << 20;

/// Floats on pages of their own. So no vector straddles two cache lines, what is never touched
/// takes no memory, and huge pages spare most page faults and address lookups.
pub struct Aligned {
    map: MmapMut,
    bytes: Range<usize>,
}

impl Aligned {
    pub fn zeros(len: usize) -> Self {
        let layout = Layout::array::<f32>(len).expect("a buffer is smaller than the address space");
        // To the nearest, as a huge page that is mostly unused wastes memory.
        let huge = (layout.size() + HUGE_PAGE / 2) / HUGE_PAGE * HUGE_PAGE;
        let room = if huge == 0 { layout.size() } else { layout.size().max(huge) + HUGE_PAGE };
        let map = MmapMut::map_anon(room).unwrap_or_else(|_| handle_alloc_error(layout));
        let start = if huge == 0 { 0 } else { map.as_ptr().align_offset(HUGE_PAGE) };
        // It is only advice, which a kernel may refuse.
        #[cfg(target_os = "linux")]
        let _ = map.advise_range(memmap2::Advice::HugePage, start, huge);
        Self { map, bytes: start..start + layout.size() }
    }
}

impl Deref for Aligned {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        bytemuck::cast_slice(&self.map[self.bytes.clone()])
    }
}

impl DerefMut for Aligned {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.map[self.bytes.clone()])
    }
}

/// Lends `work` this thread's scratch memory, cut into aligned pieces of unspecified contents.
/// The memory is kept, so only the first calls allocate. Calls may nest.
pub fn with_scratch<const N: usize, R>(
    lens: [usize; N],
    work: impl FnOnce([&mut [f32]; N]) -> R,
) -> R {
    thread_local!(static IDLE: RefCell<Vec<Aligned>> = const { RefCell::new(Vec::new()) });
    let needed = lens.iter().map(|len| len.next_multiple_of(LINE)).sum();
    let kept = IDLE.with_borrow_mut(Vec::pop).filter(|scratch| scratch.len() >= needed);
    let mut scratch = kept.unwrap_or_else(|| Aligned::zeros(needed.max(LINE)));
    let mut rest = &mut scratch[..];
    let result = work(lens.map(|len| {
        let piece;
        (piece, rest) = std::mem::take(&mut rest).split_at_mut(len.next_multiple_of(LINE));
        &mut piece[..len]
    }));
    IDLE.with_borrow_mut(|idle| idle.push(scratch));
    result
}

/// Asks for the cache line at any address. x86 needs the hint for rows that lie a page apart.
#[inline(always)]
pub fn prefetch(address: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 has it.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

#[inline(always)]
fn prefetch_block(start: *const f32, [rows, columns]: [usize; 2], stride: usize) {
    for row in 0..rows {
        for line in 0..columns.div_ceil(LINE) {
            prefetch(start.wrapping_add(row * stride + line * LINE));
        }
    }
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
        let first = rows.start * self.strides[0] + columns.start * self.strides[1];
        // Only an empty block can start past the end.
        let values = &self.values[first.min(self.values.len())..];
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

    #[inline]
    pub fn prefetch(self) {
        prefetch_block(self.as_ptr(), self.shape, self.strides[0]);
    }

    /// Asks for the block that lies `columns` to the right, wherever that is.
    #[inline]
    pub fn prefetch_beside(self, columns: usize) {
        prefetch_block(self.as_ptr().wrapping_add(columns), self.shape, self.strides[0]);
    }

    /// Copies its rows together. Where they lie, a tensor's row apart, they evict each other.
    pub fn gather(self, room: &mut [f32]) -> View<'_> {
        let [rows, columns] = self.shape;
        let room = &mut room[..rows * columns];
        for (row, copy) in room.chunks_exact_mut(columns).enumerate() {
            copy.copy_from_slice(self.row(row));
        }
        View::new(room, columns)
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

    #[inline]
    pub fn prefetch(&self) {
        prefetch_block(self.start, self.shape, self.stride);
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

/// Cuts a range into chunks of `size`; the last may be shorter.
pub fn chunks_of(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(size).map(move |start| start..range.end.min(start + size))
}
