//! Reading files, and the one way of writing them: whole or not at all.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::{Error, Result};

pub fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(Error::io(path))
}

/// A JSON file without the byte-order mark that some editors add.
pub fn read_json(path: &Path) -> Result<Vec<u8>> {
    Ok(encoding_rs::UTF_8.decode(&read(path)?).0.into_owned().into_bytes())
}

pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value).map_err(Error::io(path))?;
    write_atomically(path, (json + "\n").as_bytes())
}

pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, |file| file.write_all(bytes)).map_err(Error::io(path))
}

/// Whenever the process or the machine stops, `path` holds its old contents or all of the new.
pub fn replace(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    // Opened here, since a temporary file is otherwise readable by its owner alone.
    let create = |path: &Path| File::create_new(path);
    let mut file = tempfile::Builder::new().prefix(UNFINISHED).make_in(folder, create)?;
    // A file that was private stays so.
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    write(file.as_file_mut())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// How the name of a file that is still being written starts.
pub const UNFINISHED: &str = ".unfinished-";

/// The folder for this user's caches.
pub fn caches() -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_CACHE_HOME").filter(|value| !value.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cache")))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Whether a name ends as those of our weights and of other tools' do.
pub fn is_named_as_weights(path: &Path) -> bool {
    let endings = ["safetensors", "bin", "pt", "pth", "ckpt", "onnx", "gguf"];
    path.extension().is_some_and(|own| endings.iter().any(|it| own.eq_ignore_ascii_case(it)))
}
