//! Verdicts on disk, a file each. A cache that cannot be read or written only costs a new check.

use std::path::PathBuf;
use std::{env, fs};

use goalsum_base::{Result, files};
use sha2::{Digest, Sha256};

use super::{Request, Verdict};
use crate::cuda::Settings;
use crate::cuda::gpu::Properties;

/// Covers all that a verdict depends on: the GPU, its driver, the build, the shapes and precision.
pub fn key(request: &Request, gpu: &Properties) -> Result<String> {
    // The API gives only a driver's CUDA version, which many of its releases share.
    let release = fs::read_to_string("/proc/driver/nvidia/version").ok();
    // The program stands for the code that launches the kernels.
    let program = env::current_exe().and_then(fs::metadata).ok();
    let build = (env!("CARGO_PKG_VERSION"), program.map(|file| (file.len(), file.modified().ok())));
    let mut hasher = Sha256::new_with_prefix(Settings::new(request.ordinal, request.set).image()?);
    hasher.update(format!("{:?}", (gpu, release, build)));
    hasher.update(serde_json::json!(request).to_string());
    Ok(files::hex(&hasher.finalize()[..16]))
}

fn path(key: &str) -> Option<PathBuf> {
    Some(files::caches()?.join("goalsum").join("gpu").join(format!("{key}.json")))
}

pub fn read(key: &str) -> Option<Verdict> {
    serde_json::from_slice(&fs::read(path(key)?).ok()?).ok()
}

/// A busy or full GPU can make a right kernel late or fail, so no such verdict is kept.
pub fn write(key: &str, verdict: &Verdict) {
    if !matches!(verdict, Verdict::Hung { .. } | Verdict::Unfinished { .. })
        && let Some(Err(cause)) = path(key).map(|path| files::write_json(&path, verdict))
    {
        tracing::debug!("the GPU's verdict is not kept: {cause}");
    }
}
