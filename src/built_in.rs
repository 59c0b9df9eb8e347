//! The models that the binary holds: the default, those that have a name, and which of them takes
//! the languages that the default does not read.

use std::path::Path;

use goalsum_backend::DeviceOptions;
use goalsum_base::Result;
use goalsum_core::model::{Location, Model, is_offline};
#[cfg(feature = "cli")]
use goalsum_core::model::{bart::Bart, reader::Reader};
use goalsum_core::pipeline::{Pipeline, Router};
use goalsum_core::window::Stride;
use goalsum_document::Languages;

type Files = &'static [(&'static str, &'static [u8])];

/// The model in this folder of `weights/`.
macro_rules! files {
    ($folder:literal) => {
        files!($folder: "model.json", "adapter.safetensors", "heads.safetensors")
    };
    ($folder:literal: $($file:literal),*) => {
        &[$(($file, include_bytes!(concat!("../weights/", $folder, "/", $file)))),*]
    };
}

const MULTILINGUAL: &str = "multilingual";

static DEFAULT: Files = files!(".");
static NAMED: [(&str, Files); 3] =
    [("fast", files!("fast")), ("large", files!("large")), (MULTILINGUAL, files!("multilingual"))];

#[cfg(feature = "cli")]
static MEETINGS: Files =
    files!("meetings": "answers.json", "answers.safetensors", "reader.json", "reader.safetensors");

/// Whether a model for other languages may be downloaded when such text first comes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Downloads {
    Allowed,
    Never,
}

/// A built-in model's name comes before a folder's, which is then written `./fast`.
pub fn location(model: Option<&Path>) -> Location<'_> {
    let Some(model) = model else { return Location::Embedded(DEFAULT) };
    let named = NAMED.iter().find(|(name, _)| model.as_os_str() == *name);
    named.map_or(Location::Folder(model), |(_, files)| Location::Embedded(files))
}

/// The folder that `model` names, unless it is built in.
pub fn folder(model: Option<&Path>) -> Option<&Path> {
    model.filter(|_| matches!(location(model), Location::Folder(_)))
}

/// The model of a name or a folder, or the default. `encoder` replaces the base that it names.
pub fn goal_model(model: Option<&Path>, encoder: Option<&Path>) -> Result<Model> {
    #[cfg(feature = "cli")]
    if let Some(name) = model.filter(|it| folder(model).is_none() && it.join("model.json").exists())
    {
        tracing::warn!("{0} is a built-in model; for the folder, write ./{0}", name.display());
    }
    let loaded = Model::load(location(model), encoder)?;
    // So it gives the same scores whether it is named or stands behind the default.
    match model.is_some_and(|name| name.as_os_str() == MULTILINGUAL) {
        true => loaded.standing_in_for(&location(None).manifest()?),
        false => Ok(loaded),
    }
}

/// Which models serve which languages, as the caller named them.
pub struct Routing<'a> {
    pub model: Option<&'a Path>,
    pub encoder: Option<&'a Path>,
    pub fallback: Option<&'a Path>,
    pub stride: Option<Stride>,
    pub device: DeviceOptions,
}

/// The model for other languages, if the caller names none. Whoever names a `model` gets it alone.
pub fn fallback_of(model: Option<&Path>) -> Option<&'static Path> {
    Some(Path::new(MULTILINGUAL)).filter(|&name| model.is_none() && folder(Some(name)).is_none())
}

impl Routing<'_> {
    /// Puts the fallback behind `primary`, which runs [`Self::model`], if it can be had.
    pub fn route(&self, primary: Pipeline, downloads: Downloads) -> Result<Router> {
        let (router, stride, device) = (Router::new(primary), self.stride, self.device);
        let Some(name) = self.fallback.or(fallback_of(self.model)) else { return Ok(router) };
        let (own, other) = (location(self.model).manifest()?, location(Some(name)).manifest()?);
        other.check_stands_in_for(&own).map_err(|error| error.within(name.display()))?;
        // Whoever brings an encoder of their own expects no download.
        let is_apart = self.encoder.is_some() || is_offline();
        if (is_apart || downloads == Downloads::Never) && !location(Some(name)).is_cached()? {
            #[cfg(feature = "cli")]
            if downloads == Downloads::Never {
                tracing::info!("other languages are left out until `goalsum fetch` and SIGHUP");
            }
            return Ok(router);
        }
        let name = name.to_owned();
        Ok(router.with_fallback(Languages::stated(&other.languages()), move || {
            Pipeline::start(goal_model(Some(&name), None)?.standing_in_for(&own)?, stride, device)
        }))
    }
}

/// The BART that `model` names, or the built-in one. `copy` replaces the checkpoint that it names.
#[cfg(feature = "cli")]
pub fn answer_model(model: Option<&str>, copy: Option<&Path>) -> Result<Bart> {
    match model {
        Some(model) => Bart::named(model, copy),
        None => Bart::load(Location::Embedded(MEETINGS), copy),
    }
}

/// The reader in a folder, or the built-in one.
#[cfg(feature = "cli")]
pub fn reader(folder: Option<&Path>) -> Result<Reader> {
    Reader::load(folder.map_or(Location::Embedded(MEETINGS), Location::Folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_a_model_for_the_goals_and_a_path_is_a_folder() {
        let default = location(None).manifest().unwrap();
        for name in NAMED.iter().map(|(name, _)| *name) {
            let manifest = location(Some(Path::new(name))).manifest().unwrap();
            manifest.check_stands_in_for(&default).unwrap();
            // One code that is not recognised would let it take any text.
            let languages = Languages::stated(&manifest.languages());
            assert_eq!(languages.codes().contains(&"de"), name == MULTILINGUAL, "{name}");
            assert!(languages.codes().contains(&"en"), "{name}");
            assert!(folder(Some(&Path::new(".").join(name))).is_some());
            assert_eq!(fallback_of(Some(Path::new(name))), None);
        }
    }
}
