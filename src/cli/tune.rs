//! `goalsum tune`: fits each goal's threshold and alignment, and saves them in the model's folder.

use std::path::PathBuf;

use goalsum_base::{Error, Result};
use goalsum_core::window::Alignment;
use goalsum_train::corpus::{Corpus, Part};
use goalsum_train::eval::ScoredCorpus;
use goalsum_train::metrics::Search;

use super::ModelArgs;
use super::choice::choice;
use super::figures::{Layout, warn_of_absent_goals};

/// Fit each goal's threshold and alignment to labelled reports
#[derive(clap::Args)]
pub struct Args {
    /// A table, a folder of tables, or a split corpus, whose validation part is used
    corpus: PathBuf,
    /// How thresholds are searched for
    #[arg(long, default_value = "shrunk")]
    #[arg(value_parser = choice::<Search>())]
    search: Search,
    /// The alignments to choose from; ties go to the first
    #[arg(long, value_delimiter = ',', default_value = "center,top,bottom")]
    #[arg(value_parser = choice::<Alignment>())]
    alignments: Vec<Alignment>,
    /// Print the result, and leave the model as it is
    #[arg(long)]
    dry_run: bool,
    /// How to print the figures
    #[arg(long, default_value = "table")]
    format: Layout,
    #[command(flatten)]
    model: ModelArgs,
}

pub fn run(args: Args) -> Result<()> {
    let folder = crate::built_in::folder(args.model.model.as_deref());
    if folder.is_none() && !args.dry_run {
        return Err(Error::usage(
            "the built-in model cannot be changed; copy it with `goalsum export --out DIR`, \
             and tune that with --model DIR",
        ));
    }
    let model = args.model.load()?;
    let mut manifest = model.manifest().clone();
    let validation = Part::Validation.within(&args.corpus);
    let corpus = Corpus::load_with(&validation, &manifest.labels)?;
    if !corpus.targets().contains(&true) {
        return Err(Error::input("no sentence has a goal, so there is no F1 to tune for")
            .within(validation.display()));
    }

    let scored = ScoredCorpus::new(&args.model.start_with(model)?, corpus)?;
    let before = scored.judge(&manifest);
    // Thresholds and alignments hold for the stride at which they were fitted.
    manifest.stride = args.model.stride.unwrap_or(manifest.stride);
    scored.tune(&args.alignments, args.search, &mut manifest);
    let after = scored.judge(&manifest);
    warn_of_absent_goals(&after.absent_goals());
    tracing::info!(
        "micro F1 went from {:.3} to {:.3}, and macro F1 from {:.3} to {:.3}",
        before.micro.f1,
        after.micro.f1,
        before.macro_.f1,
        after.macro_.f1,
    );
    if let Some(folder) = folder.filter(|_| !args.dry_run) {
        manifest.save(folder)?;
        tracing::info!("saved in {}", folder.display());
    }
    args.format.print(&after)
}
