//! `goalsum tune --meetings`: gives a tuned BART what it needs to pick turns, refuse and check.

use std::path::{Path, PathBuf};

use goalsum_base::files::write_json;
use goalsum_base::{Error, Result};
use goalsum_core::meeting::{Meeting, Samples};
use goalsum_core::model::bart::{Calibration, Grounding, Manifest};
use goalsum_core::model::{CrossEncoder, ENTAILMENT, RERANKER};
use goalsum_train::eval::calibration::calibrate;

use super::ask::BartArgs;
use crate::built_in;

/// Fit how a tuned model picks a query's turns and when it refuses, and turn its checks on
#[derive(clap::Args)]
pub struct Args {
    /// Meetings in QMSum's format, with spans and an unanswered_query_list
    meetings: PathBuf,
    /// The folder of a reader that has not seen these meetings [default: the model's, or the built-in one]
    #[arg(long, value_name = "DIR", help_heading = "Model")]
    reader: Option<PathBuf>,
    /// The cross-encoder that compares a query with turns
    #[arg(long, value_name = "DIR|NAME", default_value = RERANKER, help_heading = "Model")]
    reranker: String,
    /// The cross-encoder that says whether turns entail a sentence
    #[arg(long, value_name = "DIR|NAME", default_value = ENTAILMENT, help_heading = "Model")]
    entailment: String,
    #[command(flatten)]
    bart: BartArgs,
}

pub fn run(args: Args) -> Result<()> {
    let folder = args.bart.model.as_deref().map(Path::new);
    let folder = folder.filter(|it| it.join(Manifest::FILE).exists()).ok_or_else(|| {
        Error::usage("--model must be a tuned model's folder, since the result is saved there")
    })?;
    let meetings = Meeting::load_answered(&args.meetings, false)?;
    let (reranker, entailment) =
        (usable_anywhere(args.reranker)?, usable_anywhere(args.entailment)?);
    let mut grounding = Grounding { reranker, entailment, calibration: Calibration::default() };
    let (mut bart, device) = (args.bart.load()?, args.bart.device.options());
    let own = bart.reader.take().filter(|_| args.reader.is_none());
    let reader = own.map_or_else(|| built_in::reader(args.reader.as_deref()), Ok)?;
    // A misfit is refused before the long pass over the meetings.
    reader.weights(&bart.tokenizer)?;
    bart.reader = Some(reader.clone());
    let mut samples = Samples::new(meetings, (&bart, &grounding), args.bart.encoders(), device)?;
    grounding.calibration = calibrate(&mut samples)?;
    bart.manifest.grounding = Some(grounding);
    reader.copy_to(folder)?;
    write_json(&folder.join(Manifest::FILE), &bart.manifest)?;
    tracing::info!("saved in {}", folder.display());
    Ok(())
}

/// A cross-encoder that loads, under a name that holds in any working directory.
fn usable_anywhere(name: String) -> Result<String> {
    CrossEncoder::named(&name)?;
    Ok(Path::new(&name).canonicalize().map_or(name, |folder| folder.display().to_string()))
}
