//! `goalsum fetch`: everything that would be downloaded on first use, now.

use std::path::PathBuf;

use goalsum_base::Result;
use goalsum_core::meeting::Encoders;
use goalsum_core::model::Encoder;

use super::print;

/// Download and check what a model needs, for a machine that will have no network
///
/// The files go to the Hugging Face cache, which HF_HOME moves.
#[derive(clap::Args)]
pub struct Args {
    /// A model folder [default: the built-in model]
    #[arg(long, env = "GOALSUM_MODEL", value_name = "DIR")]
    model: Option<PathBuf>,
    /// Also what ask and Answer need, which is 2 GB more
    #[arg(long)]
    ask: bool,
    /// With --ask: a tuned model's folder, or a BART checkpoint [default: the built-in model]
    #[arg(long, env = "GOALSUM_ANSWER_MODEL", value_name = "DIR|NAME")]
    answer_model: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    // Loading is the check: it reads every file, and compares the weights with their SHA-256.
    let model = crate::built_in::goal_model(args.model.as_deref(), None)?;
    model.encoder().fetch_settings()?;
    print(format_args!("ready: {}", model.describe()))?;
    if args.ask {
        let bart = crate::built_in::answer_model(args.answer_model.as_deref(), None)?;
        bart.check_weights()?;
        for name in [Encoders::FOR_TURNS, Encoders::FOR_QUERIES] {
            Encoder::named(name)?.fetch_settings()?;
        }
        print(format_args!("ready: answers by {}", bart.manifest.checkpoint.place))?;
    }
    Ok(())
}
