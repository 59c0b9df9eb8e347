//! `goalsum dataset`: a split corpus from reports and their per-goal summaries.

use std::path::PathBuf;

use goalsum_base::{Error, Result};
use goalsum_core::labels::Labels;
use goalsum_document::Splitting;
use goalsum_train::corpus::dataset::{Dataset, Split, Statistics};

use super::figures::{Layout, warn_of_absent_goals};

/// Build a labelled corpus from reports and their per-goal summaries
#[derive(clap::Args)]
pub struct Args {
    /// A folder with a folder for each report: source.txt, and summaries such as 7.txt or goal-13.txt
    reports: PathBuf,
    /// Where to write the train, validation and test folders
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The labels, which the summaries are named after [default: the 17 goals]
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    labels: Option<Vec<String>>,
    /// Take each non-empty line of a source as one sentence
    #[arg(long)]
    lines: bool,
    /// The percentages of the reports for training, validation and test
    #[arg(long, default_value = "70:15:15")]
    split: Split,
    /// Decides which reports go to which part
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// How to print the statistics
    #[arg(long, default_value = "table")]
    format: Layout,
}

pub fn run(args: Args) -> Result<()> {
    let labels = match &args.labels {
        Some(names) => goalsum_train::corpus::labels_named(names).map_err(Error::usage)?,
        None => Labels::sdgs(),
    };
    let splitting = if args.lines { Splitting::Lines } else { Splitting::Prose };
    let dataset = Dataset::build(&args.reports, &labels, splitting, args.split, args.seed)?;
    dataset.save(&args.out)?;
    let statistics = Statistics::of(&dataset);
    warn_of_absent_goals(&statistics.absent_goals());
    args.format.print(&statistics)
}
