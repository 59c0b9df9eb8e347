//! Which GPU to open, and which kernels to run on it.

use std::env;
use std::path::PathBuf;

use goalsum_base::{Error, Result};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub ordinal: usize,
    pub set: KernelSet,
    /// A compiled module to load in place of the embedded one.
    pub module: Option<PathBuf>,
    /// One tile for every launch, so that tests reach all three with small inputs.
    pub tile: Option<Tile>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum KernelSet {
    /// `mma.sync`, on sm_80 and later.
    #[default]
    Portable,
    /// GEMMs on TMA and `wgmma`, and launches that overlap. It is never chosen unasked, because
    /// it has not passed on hardware.
    Hopper,
}

/// GEMMs and attention come in several sizes of tile, whose extents the kernels state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tile {
    Large,
    Medium,
    Small,
}

impl Settings {
    pub fn from_environment(ordinal: usize) -> Result<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let set = match variable("GOALSUM_CUDA_KERNELS") {
            None => KernelSet::Portable,
            Some(name) if name == "portable" => KernelSet::Portable,
            Some(name) if name == "hopper" => KernelSet::Hopper,
            Some(_) => return Err(Error::usage("GOALSUM_CUDA_KERNELS is portable or hopper")),
        };
        let module = variable("GOALSUM_CUDA_MODULE").map(PathBuf::from);
        Ok(Self { ordinal, set, module, tile: None })
    }
}

impl KernelSet {
    pub fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Hopper => "Hopper",
        }
    }
}

impl Tile {
    pub const ALL: [Self; 3] = [Self::Large, Self::Medium, Self::Small];
}
