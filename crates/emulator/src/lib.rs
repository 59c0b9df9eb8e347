//! Builds the stand-in `libcuda.so` with g++, once for each state of its sources.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// What the emulator takes for a compiled module.
pub const MODULE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../kernels/module.cu");

/// The folder that holds the library.
pub static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let sources =
        ["kernels", "crates/emulator/cpp", "crates/emulator/cpp/ptx"].map(sources_in).concat();
    let mut hasher = DefaultHasher::new();
    sources.iter().for_each(|source| fs::read(source).unwrap().hash(&mut hasher));
    let folder = Path::new(env!("OUT_DIR")).join(format!("emulator-{:x}", hasher.finish()));
    fs::create_dir_all(&folder).unwrap();

    // Test processes that start together build it once.
    let lock = File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    let (partial, library) = (folder.join("partial"), folder.join("libcuda.so"));
    if !library.exists() {
        let units = sources.iter().filter(|path| path.extension() == Some(OsStr::new("cpp")));
        run(compiler()
            .args(["-O2", "-ftree-vectorize", "-fno-strict-aliasing", "-fcf-protection=none"])
            .args(["-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-soname,libcuda.so"])
            .args(["-D__CUDA_ARCH_FEAT_SM90_ALL", "-xc++", MODULE])
            .args(units)
            .args(["-ldl", "-o"])
            .arg(&partial));
        fs::rename(partial, library).unwrap();
    }
    folder
});

/// g++, with the emulator's PTX wrappers ahead of the real ones.
pub fn compiler() -> Command {
    let mut command = Command::new("g++");
    command.current_dir(ROOT).args(["-std=c++20", "-Icrates/emulator/cpp", "-Ikernels"]);
    command
}

pub fn run(compiler: &mut Command) {
    let output = compiler.output().expect("the kernel emulator needs g++");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// The C++ and CUDA files in one of the workspace's folders, sorted.
pub fn sources_in(folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(ROOT).join(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| {
        path.extension().is_some_and(|extension| extension != "rs" && extension != "toml")
    });
    paths.sort();
    paths
}
