//! Takes a digest of the readers' source, so that no change to them can leave their version behind.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;

fn main() -> io::Result<()> {
    let mut digest = DefaultHasher::new();
    add(Path::new("src"), &mut digest)?;
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=SOURCE_DIGEST={:016x}", digest.finish());
    Ok(())
}

fn add(folder: &Path, digest: &mut DefaultHasher) -> io::Result<()> {
    let paths = folder.read_dir()?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    for path in paths.iter().filter(|path| path.file_stem().is_some_and(|stem| stem != "tests")) {
        if path.is_dir() {
            add(path, digest)?;
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            std::fs::read(path)?.hash(digest);
        }
    }
    Ok(())
}
