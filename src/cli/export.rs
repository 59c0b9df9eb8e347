//! `goalsum export`: the model as plain files for Python.

use std::path::PathBuf;

use goalsum_base::{Error, Result};

/// Write the model as plain files for Python, with its adapter merged
#[derive(clap::Args)]
pub struct Args {
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Replace a model that is there already
    #[arg(long)]
    force: bool,
    /// A model folder [default: the built-in model]
    #[arg(long, env = "GOALSUM_MODEL", value_name = "DIR")]
    model: Option<PathBuf>,
    /// A local copy of the model's base encoder, in place of the Hugging Face hub
    #[arg(long, env = "GOALSUM_ENCODER", value_name = "DIR")]
    encoder: Option<PathBuf>,
}

pub fn run(Args { out, force, model, encoder }: Args) -> Result<()> {
    let model = crate::built_in::goal_model(model.as_deref(), encoder.as_deref())?;
    if let Some(file) = model.exported(&out).iter().find(|file| file.exists() && !force) {
        return Err(Error::usage(format_args!("{} exists; --force replaces it", file.display())));
    }
    model.export(&out)?;
    tracing::info!("exported to {}", out.display());
    Ok(())
}
