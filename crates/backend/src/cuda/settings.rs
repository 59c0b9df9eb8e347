//! Which GPU to open, and which kernels to run on it.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::PathBuf;
use std::{env, fs};

use goalsum_base::{Error, Result};
use goalsum_kernels::FATBIN;
use serde::{Deserialize, Serialize};

use super::gpu::Properties;
use super::tiles::{Choice, Tile};

#[derive(Clone, Debug)]
pub struct Settings {
    pub ordinal: usize,
    pub set: KernelSet,
    /// A compiled module to load in place of the embedded one.
    pub module: Option<PathBuf>,
    /// What the check measured.
    pub tiles: Vec<Choice>,
    /// One tile for every launch, so that tests reach all three with small inputs.
    pub only_tile: Option<Tile>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
pub enum KernelSet {
    /// `mma.sync`, on sm_80 and later.
    #[strum(serialize = "portable")]
    Portable,
    /// GEMMs on TMA and `wgmma`, and launches that overlap.
    Hopper,
}

pub fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

impl Settings {
    /// With the module that the environment names, if any.
    pub fn new(ordinal: usize, set: KernelSet) -> Self {
        let module = variable("GOALSUM_CUDA_MODULE").map(PathBuf::from);
        Self { ordinal, set, module, tiles: Vec::new(), only_tile: None }
    }

    /// The compiled kernels.
    pub(super) fn image(&self) -> Result<Cow<'static, [u8]>> {
        let image = match &self.module {
            Some(path) => Cow::from(fs::read(path).map_err(Error::io(path))?),
            None => FATBIN.into(),
        };
        if image.is_empty() {
            return Err(Error::device("this build has no CUDA kernels; build it again with nvcc"));
        }
        Ok(image)
    }
}

impl KernelSet {
    /// The one set that the user allows, if they name one.
    pub(super) fn from_environment() -> Result<Option<Self>> {
        match variable("GOALSUM_CUDA_KERNELS") {
            None => Ok(None),
            Some(name) if name == "portable" => Ok(Some(Self::Portable)),
            Some(name) if name == "hopper" => Ok(Some(Self::Hopper)),
            Some(_) => Err(Error::usage("GOALSUM_CUDA_KERNELS is portable or hopper")),
        }
    }

    /// The sets that were written for this GPU, the fastest first.
    pub(super) fn written_for(gpu: &Properties) -> &'static [Self] {
        if gpu.capability == (9, 0) { &[Self::Hopper, Self::Portable] } else { &[Self::Portable] }
    }

    pub(super) fn require(self, gpu: &Properties) -> Result<()> {
        // Older drivers cannot capture overlapping launches in a graph.
        if self == Self::Hopper && (gpu.capability != (9, 0) || gpu.driver < (12, 3)) {
            let needs = "compute capability 9.0 and a driver for CUDA 12.3 or later";
            return Err(Error::device(format!("the Hopper kernels need {needs}")));
        }
        Ok(())
    }
}
