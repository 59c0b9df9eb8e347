//! Compiles the kernels into the one module that the binary embeds. Without nvcc it is empty.

use std::error::Error;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=.");
    println!("cargo::rerun-if-env-changed=NVCC");
    let module = PathBuf::from(env::var("OUT_DIR")?).join("kernels.fatbin");
    let Some(nvcc) = nvcc() else { return Ok(fs::write(module, [])?) };

    let status = Command::new(&nvcc)
        .args(["-std=c++17", "-O3", "-fatbin", "-Xfatbin=-compress-all", "--threads=2"])
        // GPUs after Hopper compile the PTX when they load it.
        .arg("-gencode=arch=compute_80,code=[sm_80,compute_80]")
        .arg("-gencode=arch=compute_90a,code=sm_90a")
        .args(["-I.", "module.cu", "-o"])
        .arg(module)
        .status();
    let cause = match status {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => status.to_string(),
        Err(cause) => cause.to_string(),
    };
    let advice = "set NVCC to one of CUDA 12 or later, or to nothing for a build without kernels";
    Err(format!("{} failed ({cause}); {advice}", nvcc.display()).into())
}

fn nvcc() -> Option<PathBuf> {
    match env::var_os("NVCC") {
        Some(chosen) => (!chosen.is_empty()).then(|| chosen.into()),
        None => ["nvcc", "/usr/local/cuda/bin/nvcc"]
            .into_iter()
            .find(|nvcc| Command::new(nvcc).arg("--version").output().is_ok())
            .map(PathBuf::from),
    }
}
