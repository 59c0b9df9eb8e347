//! Finds the driver and a GPU, or says in one line why there is none to use.

use std::ffi::c_char;
use std::sync::Arc;

use cudarc::driver::result::device;
use cudarc::driver::sys::{self, CUdevice_attribute, CUresult};
use cudarc::driver::{CudaContext, CudaStream, DriverError};
use goalsum_base::{Error, Result};

/// What the driver says of a GPU that the portable kernels can run on.
#[derive(Debug)]
pub struct Properties {
    pub name: String,
    #[expect(dead_code, reason = "it is in the key of a cached verdict, through `Debug`")]
    uuid: [c_char; 16],
    pub capability: (i32, i32),
    /// The newest CUDA that its driver supports.
    pub driver: (i32, i32),
    multiprocessors: usize,
}

impl Properties {
    /// Makes no context, so that a GPU in exclusive mode stays free for the check's process.
    pub fn of(ordinal: usize) -> Result<Self> {
        let (driver, count) = (driver_version()?, device_count()?);
        if ordinal >= count {
            let found = format!("the driver sees {count} GPU{}", if count == 1 { "" } else { "s" });
            return Err(Error::device(format!("there is no cuda:{ordinal}; {found}")));
        }
        let gpu = Self::ask(ordinal, driver).map_err(failed)?;
        let Self { name, capability: (major, minor), .. } = &gpu;
        if *major < 8 {
            return Err(Error::device(format!(
                "{name} has compute capability {major}.{minor}, and goalsum needs 8.0 or later"
            )));
        }
        Ok(gpu)
    }

    fn ask(ordinal: usize, driver: (i32, i32)) -> Result<Self, DriverError> {
        use CUdevice_attribute::*;
        let device = device::get(ordinal as i32)?;
        // SAFETY: the driver has just given this handle.
        let attribute = |which| unsafe { device::get_attribute(device, which) };
        Ok(Self {
            name: device::get_name(device)?,
            uuid: device::get_uuid(device)?.bytes,
            capability: (
                attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ),
            driver,
            multiprocessors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
        })
    }
}

/// An opened GPU.
pub struct Gpu {
    pub properties: Properties,
    /// How many multiprocessors grids are sized for.
    pub multiprocessors: usize,
    /// Every kernel runs here, in the order of the calls.
    pub compute: Arc<CudaStream>,
    pub uploads: Arc<CudaStream>,
    pub downloads: Arc<CudaStream>,
}

impl Gpu {
    pub fn open(ordinal: usize) -> Result<Self> {
        let properties = Properties::of(ordinal)?;
        let context = CudaContext::new(ordinal).map_err(failed)?;
        // SAFETY: tracking orders cudarc's own buffers between streams, and we allocate none.
        unsafe { context.disable_event_tracking() };
        let stream = || context.new_stream().map_err(failed);
        Ok(Self {
            multiprocessors: properties.multiprocessors,
            properties,
            compute: stream()?,
            uploads: stream()?,
            downloads: stream()?,
        })
    }

    pub fn context(&self) -> &Arc<CudaContext> {
        self.compute.context()
    }
}

/// How many GPUs the driver sees.
pub fn device_count() -> Result<usize> {
    driver_version()?;
    match CudaContext::device_count() {
        Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => Ok(0),
        count => Ok(count.map_err(failed)? as usize),
    }
}

/// This comes before any other call, because cudarc panics on a missing library or function.
fn driver_version() -> Result<(i32, i32)> {
    // SAFETY: this only loads the system's driver library.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::device("no NVIDIA driver is installed (libcuda was not found)"));
    }
    let mut version = 0;
    // SAFETY: every driver has this function, and it writes one integer.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result().map_err(failed)?;
    let (major, minor) = (version / 1000, version % 1000 / 10);
    if major < 12 {
        return Err(Error::device(format!(
            "the NVIDIA driver supports CUDA {major}.{minor}, and goalsum needs 12.0 or later"
        )));
    }
    Ok((major, minor))
}

/// For `map_err`. A `From` would put cudarc into the crate's public API.
pub fn failed(error: DriverError) -> Error {
    let cause = error.error_string().map_or("unknown error".into(), |text| text.to_string_lossy());
    Error::device(format!("CUDA: {cause} ({:?})", error.0))
}
