//! Loading and saving a model's folder.

use std::path::{Path, PathBuf};

use goalsum_base::{Error, Result};

use super::encoder::Checkpoint;
use super::manifest::Member;
use super::tensors::{self, Storage, Tensors};
use super::{Config, Encoder, Location, Manifest, Model, Place, Source, names};

impl Model {
    /// `encoder` is a folder or a hub name, in place of the base encoder that the model names.
    pub fn load(location: Location<'_>, encoder: Option<&Path>) -> Result<Self> {
        let model = Self::load_with(location, encoder, None)?;
        if let (Location::Folder(folder), Some(given)) = (location, encoder)
            && model.passes_over_encoder_in(folder)
        {
            tracing::warn!(
                "{} holds its own encoder, and {} has other weights: the scores will not be the model's",
                folder.display(),
                given.display()
            );
        }
        Ok(model)
    }

    /// An export names no SHA-256, so only its own weights show that it was given the wrong ones.
    fn passes_over_encoder_in(&self, folder: &Path) -> bool {
        let own = || Checkpoint::Folder(folder.into()).weights()?.sha256();
        self.manifest.members()[0].encoder.sha256.is_none()
            && own().is_ok_and(|own| own != self.encoder().sha256)
    }

    /// The model in `folder`, over a base encoder that was opened already, from `found`.
    pub fn load_over(folder: &Path, found: &Path, base: &Encoder) -> Result<Self> {
        Self::load_with(Location::Folder(folder), Some(found), Some((found.into(), base.clone())))
    }

    fn load_with(
        location: Location<'_>,
        encoder: Option<&Path>,
        mut opened: Option<(PathBuf, Encoder)>,
    ) -> Result<Self> {
        let manifest = location.manifest()?;
        let (home, listed) = (location.home(), manifest.members());
        if encoder.is_some() && listed.iter().any(|it| it.encoder != listed[0].encoder) {
            let cause = "its members have encoders of their own, which --encoder cannot replace";
            return Err(Error::usage(cause).within(home.display()));
        }
        let given = encoder.map(Checkpoint::named).transpose()?;
        let members = listed.iter().map(|member| {
            let tuned = tuned(location, &manifest, member)?;
            let source = &member.encoder;
            let checkpoint = given.clone().map_or_else(|| source.place.checkpoint(home), Ok)?;
            let found = checkpoint.folder();
            let base = match opened.take() {
                Some((last, base)) if last == found && base.reads_text_as(source) => base,
                _ => Encoder::load(checkpoint, Some(source))?,
            };
            check_weights(&base, source, encoder.is_some())?;
            opened = Some((found, base.clone()));
            Ok((base, tuned))
        });
        let members = members.collect::<Result<_>>()?;
        Self::of_members(manifest, members).map_err(|error| error.within(home.display()))
    }

    /// Writes all but the base encoders, which the manifest names.
    pub fn save(&self, folder: &Path, storage: Storage) -> Result<()> {
        for (member, tuned) in self.manifest.members().iter().zip(self.tuned()) {
            if let Some(file) = &member.adapter {
                let mut adapter = tuned.clone();
                adapter.retain(|name, _| !name.starts_with(names::HEADS));
                tensors::save(&folder.join(file), &adapter, storage, None)?;
            }
            save_heads(folder, member, tuned, storage)?;
        }
        self.manifest.save(folder)
    }
}

/// A member's adapter and heads.
fn tuned(location: Location<'_>, manifest: &Manifest, member: &Member) -> Result<Tensors> {
    let mut tuned = Tensors::new();
    if let Some(adapter) = &member.adapter {
        tuned = location.tensors(adapter)?.tensors()?;
    }
    if let Some(head) = &member.head {
        let file = location.tensors(head)?;
        // Only their names count here. The file may hold more, of its owner's.
        let (head, labels) = manifest.head(member);
        for (name, _) in head.tensors(&Config::default(), labels) {
            let tensor = file.tensor(in_heads_file(&name).unwrap_or(&name))?;
            tuned.insert(name, tensor);
        }
    }
    Ok(tuned)
}

pub(super) fn save_heads(
    folder: &Path,
    member: &Member,
    tuned: &Tensors,
    storage: Storage,
) -> Result<()> {
    let Some(file) = &member.head else { return Ok(()) };
    let heads =
        tuned.iter().filter_map(|(name, it)| Some((in_heads_file(name)?.into(), it.clone())));
    tensors::save(&folder.join(file), &heads.collect(), storage, None)
}

fn in_heads_file(name: &str) -> Option<&str> {
    name.strip_prefix(names::HEADS)?.strip_prefix('.')
}

fn check_weights(base: &Encoder, named: &Source, is_users: bool) -> Result<()> {
    if named.sha256.as_ref().is_none_or(|wanted| *wanted == base.sha256) {
        return Ok(());
    }
    let advice = match named.place {
        Place::Hub { .. } if !is_users => "; delete it to download it again",
        _ => "",
    };
    Err(Error::model(format_args!(
        "{} does not have the SHA-256 of {}, which the model was trained on{advice}",
        base.weights.place(),
        named.place
    )))
}
