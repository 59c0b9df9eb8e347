//! The models that a server has, at its start and after each SIGHUP.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use goalsum_base::{Error, Result};
use goalsum_core::pipeline::Router;
use tokio_stream::StreamExt;

use super::{failed, signals};
use crate::built_in::Downloads;
use crate::cli::ModelArgs;
use crate::service::{Catalog, DEFAULT_MODEL, Models};

#[derive(Clone, clap::Args)]
pub struct ServedArgs {
    #[command(flatten)]
    pub default: ModelArgs,
    /// More models that calls can name, each a folder or a built-in one, loaded on first use
    #[arg(long, env = "GOALSUM_MODELS", value_name = "[NAME=]DIR,...", value_delimiter = ',')]
    #[arg(value_parser = listed, help_heading = "Model")]
    models: Vec<(String, PathBuf)>,
    /// The weights of those that may be loaded at once; the longest unused make room
    #[arg(long, env = "GOALSUM_MODEL_MEMORY", value_name = "BYTES", help_heading = "Model")]
    #[arg(default_value_t = 2_000_000_000)]
    model_memory: usize,
}

impl ServedArgs {
    /// The models as their files are now, and after each SIGHUP. One that is unusable then stays.
    pub fn watch(&self) -> Result<Arc<Models>> {
        let (mut hangups, catalog) = (signals::hangups().map_err(failed)?, self.catalog()?);
        let models = Models::new(self.default.router(Downloads::Never)?, catalog)?;
        let (default, watched) = (self.default.clone(), Arc::downgrade(&models));
        tokio::spawn(async move {
            while hangups.next().await.is_some()
                && let Some(models) = watched.upgrade()
            {
                let default = default.clone();
                let reread = move |old: &Router| {
                    let model = default.load()?;
                    let primary = match model.fingerprint() == old.settings().fingerprint {
                        true => old.primary().clone(),
                        false => default.start_with(model)?,
                    };
                    default.route(primary, Downloads::Never)
                };
                models.refresh(reread).await;
                tracing::info!("read the models again");
            }
        });
        Ok(models)
    }

    fn catalog(&self) -> Result<Catalog> {
        for (nth, (name, _)) in self.models.iter().enumerate() {
            if name == DEFAULT_MODEL || self.models[..nth].iter().any(|(other, _)| other == name) {
                let cause = format_args!("the name {name} is taken; give another, as in NAME=DIR");
                return Err(Error::usage(cause).within("--models"));
            }
        }
        Ok(Catalog {
            listed: self.models.clone(),
            max_bytes: self.model_memory,
            default_model: self.default.model.clone(),
            default_encoder: self.default.encoder.clone(),
            stride: self.default.stride,
            device: self.default.device.options(),
        })
    }
}

/// Without a name, a model has its folder's.
fn listed(entry: &str) -> Result<(String, PathBuf), &'static str> {
    let entry = entry.trim();
    let own_name = || Path::new(entry).file_name().and_then(|it| it.to_str()).unwrap_or_default();
    let (name, place) = entry.split_once('=').unwrap_or_else(|| (own_name(), entry));
    // Names go into metrics, logs and URLs as they are.
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    match !name.is_empty() && !place.is_empty() && name.bytes().all(is_plain) {
        true => Ok((name.into(), place.into())),
        false => Err("write NAME=DIR, with a name of ASCII letters, digits or -_."),
    }
}
