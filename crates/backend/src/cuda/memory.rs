//! Buffers on the device, the host's pinned ones, and the copies between them.

use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::sys::CUevent_flags;
use cudarc::driver::{
    CudaEvent, CudaStream, DeviceRepr, DriverError, PinnedHostSlice, ValidAsZeroBits, result,
};
use goalsum_base::{Error, Result};
use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};
use half::{bf16, f16};

use super::arguments::{Half, Pointer, Strided};
use super::gpu::{Gpu, failed};
use crate::Precision;

/// Device memory that frees itself.
///
/// cudarc's own is freed in the order of one stream, and ours are used on three.
pub struct Buffer<T> {
    pointer: Pointer<T>,
    length: usize,
    compute: Arc<CudaStream>,
}

impl<T: Pod> Buffer<T> {
    /// With unspecified contents.
    pub fn new(gpu: &Gpu, length: usize) -> Result<Self> {
        // Kernels index with 32 bits, and look up to a tile past the end.
        const MOST: usize = 1 << 30;
        if length > MOST {
            let cause = format!("a buffer of {length} numbers is over a GPU's limit of {MOST}");
            return Err(Error::limit(cause));
        }
        gpu.context().bind_to_thread().map_err(failed)?;
        // SAFETY: the memory is the device's, and any bits are a valid `T`.
        let address = unsafe { result::malloc_sync(length.max(1) * size_of::<T>()) };
        let pointer = Pointer::new(address.map_err(failed)?);
        Ok(Self { pointer, length, compute: gpu.compute.clone() })
    }

    pub fn len(&self) -> usize {
        self.length
    }

    pub fn pointer(&self) -> Pointer<T> {
        self.pointer
    }

    /// The address, for a kernel that will touch the first `length` elements.
    #[track_caller]
    pub fn first(&self, length: usize) -> Pointer<T> {
        assert!(length <= self.length, "{length} elements of a buffer of {}", self.length);
        self.pointer
    }

    /// Waits for the work so far, and overwrites the start.
    pub fn write(&mut self, values: &[T]) -> Result<()> {
        let (to, stream) = (self.first(values.len()).0, self.compute.cu_stream());
        self.compute.context().bind_to_thread().map_err(failed)?;
        // SAFETY: they fit, and the copy is over before the borrow of `values` is.
        unsafe { result::memcpy_htod_async(to, values, stream) }
            .and_then(|()| self.compute.synchronize())
            .map_err(failed)
    }

    /// Waits for the work so far.
    pub fn read(&self) -> Result<Vec<T>> {
        let (mut values, stream) = (vec![T::zeroed(); self.length], self.compute.cu_stream());
        self.compute.context().bind_to_thread().map_err(failed)?;
        // SAFETY: the lengths are equal, and the copy is over before `values` moves.
        unsafe { result::memcpy_dtoh_async(&mut values, self.pointer.0, stream) }
            .and_then(|()| self.compute.synchronize())
            .map_err(failed)?;
        Ok(values)
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        let context = self.compute.context();
        context.record_err(context.bind_to_thread());
        // SAFETY: the memory is ours alone, and the driver first waits for all work under way.
        context.record_err(unsafe { result::free_sync(self.pointer.0) });
    }
}

/// Host memory that the device copies from or to while the host goes on.
pub struct Pinned<T> {
    memory: PinnedHostSlice<T>,
    /// The end of the last copy. A wait for it spins, where cudarc's own would sleep and wake late.
    copied: CudaEvent,
}

impl<T: Pod + DeviceRepr + ValidAsZeroBits> Pinned<T> {
    pub fn new(gpu: &Gpu, length: usize) -> Result<Self, DriverError> {
        // SAFETY: it is zeroed before anything reads it. Without flags it is cached memory.
        let mut memory = unsafe { gpu.context().alloc_pinned_with_flags(length.max(1), 0) }?;
        memory.as_mut_slice()?.fill(T::zeroed());
        let copied = gpu.context().new_event(Some(CUevent_flags::CU_EVENT_DISABLE_TIMING))?;
        Ok(Self { memory, copied })
    }

    /// Waits for the last copy.
    pub fn values(&mut self) -> Result<&mut [T], DriverError> {
        self.copied.synchronize()?;
        self.memory.as_mut_slice()
    }

    /// Starts copying the first `length` values, and returns the event of their arrival.
    pub fn upload(
        &mut self,
        length: usize,
        to: &mut Buffer<T>,
        stream: &CudaStream,
    ) -> Result<&CudaEvent, DriverError> {
        let (to, from) = (to.first(length).0, &self.values()?[..length]);
        // SAFETY: they fit, and nothing changes or frees the source until `copied` has passed.
        unsafe { result::memcpy_htod_async(to, from, stream.cu_stream()) }?;
        self.copied.record(stream)?;
        Ok(&self.copied)
    }

    /// Starts overwriting the first `length` values.
    pub fn download(
        &mut self,
        length: usize,
        from: &Buffer<T>,
        stream: &CudaStream,
    ) -> Result<(), DriverError> {
        let (from, to) = (from.first(length).0, &mut self.values()?[..length]);
        // SAFETY: they fit, and nothing reads or frees the target until `copied` has passed.
        unsafe { result::memcpy_dtoh_async(to, from, stream.cu_stream()) }?;
        self.copied.record(stream)
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        self.copied.context().record_err(self.copied.synchronize());
    }
}

/// Activations or weights, row by row, in 16 bits.
pub struct Tensor {
    halves: Buffer<Half>,
    pub rows: usize,
    pub columns: usize,
}

impl Tensor {
    pub fn new(gpu: &Gpu, rows: usize, columns: usize) -> Result<Self> {
        // Kernels move 16 bytes at a time.
        if !columns.is_multiple_of(8) {
            return Err(unsupported(format_args!("widths that are multiples of 8, not {columns}")));
        }
        Ok(Self { halves: Buffer::new(gpu, rows * columns)?, rows, columns })
    }

    pub fn pointer(&self) -> Pointer<Half> {
        self.halves.pointer()
    }

    /// The address, for a kernel that takes this for `rows` rows of `columns`.
    #[track_caller]
    pub fn shaped(&self, rows: usize, columns: usize) -> Pointer<Half> {
        assert_eq!(columns, self.columns, "a tensor's width");
        self.halves.first(rows * columns)
    }

    /// The columns from `first` on, of the first `rows` rows.
    #[track_caller]
    pub fn strided(&self, rows: usize, first: usize) -> Strided {
        Strided { data: self.shaped(rows, self.columns).offset(first), pitch: self.columns as u32 }
    }

    pub fn write(&mut self, values: &[f32], precision: Precision) -> Result<()> {
        let mut halves = vec![0; values.len()];
        match precision {
            Precision::Bf16 => halves.reinterpret_cast_mut::<bf16>().convert_from_f32_slice(values),
            _ => halves.reinterpret_cast_mut::<f16>().convert_from_f32_slice(values),
        }
        self.halves.write(&halves)
    }

    pub fn read(&self, precision: Precision) -> Result<Vec<f32>> {
        let halves = self.halves.read()?;
        Ok(match precision {
            Precision::Bf16 => halves.reinterpret_cast::<bf16>().to_f32_vec(),
            _ => halves.reinterpret_cast::<f16>().to_f32_vec(),
        })
    }
}

/// A model that only the CPU can run.
pub fn unsupported(what_is_supported: impl std::fmt::Display) -> Error {
    Error::model(format!("the GPU kernels take {what_is_supported}"))
}
