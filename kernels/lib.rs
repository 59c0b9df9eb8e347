//! goalsum's CUDA kernels, compiled into one module for the driver to load.

/// Code for sm_80 and sm_90a, and PTX for later GPUs. Empty if the crate was built without nvcc.
pub static FATBIN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/kernels.fatbin"));
