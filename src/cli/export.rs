//! `goalsum export`: the model as plain files for Python.

use std::path::PathBuf;

use goalsum_base::{Error, Result};
use goalsum_core::model::Model;
use same_file::is_same_file;

/// Write the model as plain files for Python, with its adapter merged
#[derive(clap::Args)]
pub struct Args {
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Replace a model that is there already
    #[arg(long)]
    force: bool,
    /// A model folder, or fast, large or multilingual [default: the built-in English model]
    #[arg(long, env = "GOALSUM_MODEL", value_name = "DIR|NAME")]
    model: Option<PathBuf>,
    /// The model's base encoder, as a folder or a hub name [default: the one that the model names]
    #[arg(long, env = "GOALSUM_ENCODER", value_name = "DIR|NAME")]
    encoder: Option<PathBuf>,
}

pub fn run(Args { out, force, model: home, encoder }: Args) -> Result<()> {
    let model = crate::built_in::goal_model(home.as_deref(), encoder.as_deref())?;
    let home = crate::built_in::folder(home.as_deref()).map(PathBuf::from);
    let inputs: Vec<_> = model.encoder_folders().chain(home).collect();
    for folder in model.export_folders(&out) {
        if inputs.iter().any(|input| is_same_file(input, &folder).unwrap_or(false)) {
            let cause = "holds the model or its encoder; export to another folder";
            return Err(Error::usage(format_args!("{} {cause}", folder.display())));
        }
        if let Some(file) = Model::in_the_way_of_export(&folder).filter(|_| !force) {
            let cause = "exists; --force replaces the model there";
            return Err(Error::usage(format_args!("{} {cause}", file.display())));
        }
    }
    model.export(&out)?;
    let manifest = model.manifest();
    let usage = match (manifest.method.has_dense_heads(), manifest.members().len()) {
        (true, 1) => "SentenceTransformer(DIR).encode(sentences) gives its scores",
        (true, _) => "SentenceTransformer(DIR/goal-N).encode(sentences) gives a goal's scores",
        (false, _) => "sentence-transformers gives its vectors, and has no module for its method",
    };
    tracing::info!("exported to {}; in Python, {usage}", out.display());
    Ok(())
}
