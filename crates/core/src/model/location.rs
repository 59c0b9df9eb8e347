//! Where a model's own files are.

use std::path::Path;

use goalsum_base::{Error, Result, files};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Manifest;
use super::tensors::TensorFile;

#[derive(Clone, Copy)]
pub enum Location<'a> {
    Folder(&'a Path),
    /// Files in the binary, by name.
    Embedded(&'static [(&'static str, &'static [u8])]),
}

impl<'a> Location<'a> {
    /// The folder that the manifest's relative paths start from.
    pub fn home(self) -> &'a Path {
        match self {
            Self::Folder(folder) => folder,
            Self::Embedded(_) => Path::new("."),
        }
    }

    pub fn manifest(self) -> Result<Manifest> {
        self.json(Manifest::FILE, Manifest::parse)
    }

    /// Whether the model here loads without a download.
    pub fn is_cached(self) -> Result<bool> {
        let manifest = self.manifest()?;
        Ok(manifest.members().iter().all(|member| member.encoder.place.is_cached()))
    }

    /// Parses a JSON file, and names it in any error.
    pub fn json<T>(self, name: &str, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        let path = self.home().join(name);
        let parsed = match self {
            Self::Folder(_) => parse(&files::read_json(&path)?),
            Self::Embedded(files) => parse(embedded(files, name)?),
        };
        parsed.map_err(|error| error.within(path.display()))
    }

    pub fn tensors(self, name: &str) -> Result<TensorFile> {
        match self {
            Self::Folder(folder) => TensorFile::open(&folder.join(name)),
            Self::Embedded(files) => TensorFile::from_bytes(name, embedded(files, name)?),
        }
    }
}

/// The format is checked first, since another may have other fields.
pub fn parse_versioned<T: DeserializeOwned>(json: &[u8], version: u32) -> Result<T> {
    let json: Value = serde_json::from_slice(json).map_err(Error::model)?;
    match &json["format_version"] {
        found if *found == version => serde_path_to_error::deserialize(json).map_err(Error::model),
        found => {
            Err(Error::model(format_args!("its format is {found}, and goalsum reads {version}")))
        }
    }
}

fn embedded(files: &[(&str, &'static [u8])], name: &str) -> Result<&'static [u8]> {
    let file = files.iter().find(|(own, _)| *own == name);
    file.map(|(_, bytes)| *bytes).ok_or_else(|| Error::model(format!("{name} is not built in")))
}
