//! `goalsum fetch`: everything that would be downloaded on first use, now.

use std::path::PathBuf;

use super::print;
use crate::error::Result;
use crate::model::Model;

/// Download and check what a model needs, for a machine that will have no network
///
/// The files go to the Hugging Face cache, which HF_HOME moves.
#[derive(clap::Args)]
pub struct Args {
    /// A model folder [default: the built-in model]
    #[arg(long, env = "GOALSUM_MODEL", value_name = "DIR")]
    model: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    // Loading is the check: it reads every file, and compares the weights with their SHA-256.
    let model = Model::load(args.model.as_deref(), None)?;
    print(format_args!("ready: {}", model.describe()))
}
