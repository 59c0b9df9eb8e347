//! Loads the compiled kernels, and launches one with the struct that it takes.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUfunction_attribute, CUlaunchAttributeID};
use cudarc::driver::{CudaFunction, CudaModule, CudaStream, DriverError};
use cudarc::nvrtc::Ptx;
use goalsum_base::{Error, Result};
use goalsum_kernels::FATBIN;

use super::arguments::{Geometry, Signature};
use super::gpu::{Gpu, failed};
use super::settings::{KernelSet, Settings};
use crate::Precision;

/// Which GPUs this build has kernels for, in words.
pub fn embedded_kernels() -> &'static str {
    if FATBIN.is_empty() { "none (built without nvcc)" } else { "sm_80, sm_90a and PTX" }
}

pub struct Module {
    module: Arc<CudaModule>,
    stream: Arc<CudaStream>,
    precision: Precision,
    pub set: KernelSet,
}

impl Module {
    pub fn load(gpu: &Gpu, settings: &Settings, precision: Precision) -> Result<Self> {
        settings.set.require(&gpu.properties)?;
        let image = settings.image()?.into_owned();
        let module = gpu.context().load_module(Ptx::from_binary(image));
        let place = "cannot load the kernels (is the driver older than the nvcc that built them?)";
        let module = module.map_err(|cause| failed(cause).within(place))?;
        Ok(Self { module, stream: gpu.compute.clone(), precision, set: settings.set })
    }

    /// The kernel `name`, for the backend's precision.
    pub fn kernel<A>(&self, name: &str) -> Result<Kernel<A>> {
        self.find(&format!("{name}_{}", self.precision))
    }

    /// The kernel `name`, which is the same at every precision.
    pub fn f32_kernel<A>(&self, name: &str) -> Result<Kernel<A>> {
        self.find(&format!("{name}_f32"))
    }

    fn find<A>(&self, name: &str) -> Result<Kernel<A>> {
        let (function, Signature { geometry, argument_bytes }) =
            self.look_up(name).map_err(|cause| failed(cause).within(name))?;
        if argument_bytes as usize != size_of::<A>() {
            return Err(Error::device(format!("{name} is from another version of goalsum")));
        }
        let (stream, overlaps) = (self.stream.clone(), self.set == KernelSet::Hopper);
        Ok(Kernel { function, geometry, stream, overlaps, arguments: PhantomData })
    }

    fn look_up(&self, name: &str) -> Result<(CudaFunction, Signature), DriverError> {
        let symbol = self.module.get_global(&format!("{name}_signature"), &self.stream)?;
        let bytes = self.stream.clone_dtoh(&symbol)?;
        self.stream.synchronize()?;
        let [threads, blocks_per_sm, shared_bytes, rows, columns, argument_bytes] =
            bytemuck::try_pod_read_unaligned::<[u32; 6]>(&bytes)
                .map_err(|_| DriverError(sys::CUresult::CUDA_ERROR_INVALID_IMAGE))?;
        let geometry = Geometry { threads, blocks_per_sm, shared_bytes, rows, columns };
        let function = self.module.load_function(name)?;
        let shared = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        function.set_attribute(shared, shared_bytes as i32)?;
        Ok((function, Signature { geometry, argument_bytes }))
    }
}

/// A kernel that takes an `A`.
pub struct Kernel<A> {
    function: CudaFunction,
    geometry: Geometry,
    stream: Arc<CudaStream>,
    /// Whether its blocks may be placed while the kernel before it still runs.
    overlaps: bool,
    arguments: PhantomData<fn(A)>,
}

impl<A> Kernel<A> {
    /// The rows and columns that one block takes.
    pub fn tile(&self) -> [usize; 2] {
        [self.geometry.rows, self.geometry.columns].map(|extent| extent as usize)
    }

    pub fn blocks_down(&self, rows: usize) -> usize {
        rows.div_ceil(self.geometry.rows as usize)
    }

    pub fn blocks_across(&self, columns: usize) -> usize {
        columns.div_ceil(self.geometry.columns as usize)
    }

    /// How many blocks are sure to run at once.
    pub fn resident_blocks(&self, gpu: &Gpu) -> usize {
        gpu.multiprocessors * self.geometry.blocks_per_sm as usize
    }

    pub fn launch(&self, [x, y, z]: [usize; 3], arguments: &A) -> Result<()> {
        let mut overlap = sys::CUlaunchAttribute {
            id: CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            pad: [0; 4],
            value: sys::CUlaunchAttributeValue { pad: [0; 64] },
        };
        overlap.value.programmaticStreamSerializationAllowed = 1;
        let config = sys::CUlaunchConfig {
            gridDimX: x as u32,
            gridDimY: y as u32,
            gridDimZ: z as u32,
            blockDimX: self.geometry.threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: self.geometry.shared_bytes,
            hStream: self.stream.cu_stream(),
            attrs: &mut overlap,
            numAttrs: self.overlaps.into(),
        };
        let mut list = [ptr::from_ref(arguments).cast_mut().cast::<c_void>()];
        let function = self.function.cu_function();
        self.stream.context().bind_to_thread().map_err(failed)?;
        // SAFETY: the driver copies the one argument, whose size `Module::find` has checked. It
        // holds only device addresses, so a wrong one is the device's error and not the host's.
        let status =
            unsafe { sys::cuLaunchKernelEx(&config, function, list.as_mut_ptr(), ptr::null_mut()) };
        status.result().map_err(failed)
    }
}
