//! `goalsum evaluate`: a model's precision, recall and F1 on labelled text.

use std::path::PathBuf;

use goalsum_base::{Error, Result};
use goalsum_train::corpus::{Corpus, Part, passages};
use goalsum_train::eval::{self, ScoredCorpus};

use super::ModelArgs;
use super::figures::{Layout, warn_of_absent_goals};

/// Measure precision, recall and F1 on labelled reports or passages
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("labelled").required(true))]
pub struct Args {
    /// A table, a folder of tables, or a split corpus, whose test part is used
    #[arg(group = "labelled")]
    corpus: Option<PathBuf>,
    /// A table of passages instead; each has a goal when any of its sentences is selected
    #[arg(long, value_name = "FILE", group = "labelled")]
    passages: Option<PathBuf>,
    /// How to print the figures
    #[arg(long, default_value = "table")]
    format: Layout,
    #[command(flatten)]
    model: ModelArgs,
}

pub fn run(args: Args) -> Result<()> {
    let model = args.model.load()?;
    let manifest = model.manifest().clone();
    let evaluation = match (&args.corpus, &args.passages) {
        (Some(corpus), _) => {
            let corpus = Corpus::load_with_some(&Part::Test.within(corpus), &manifest.labels)?;
            ScoredCorpus::new(&args.model.start_with(model)?, corpus)?.judge(&manifest)
        }
        (None, Some(path)) => {
            let passages = passages::load(path, &manifest.labels)?;
            if passages.is_empty() {
                let cause = "no passage is judged for a goal of this model";
                return Err(Error::input(cause).within(path.display()));
            }
            eval::judge_passages(&args.model.start_with(model)?, &passages, &manifest)?
        }
        (None, None) => unreachable!("clap requires one of the two"),
    };
    warn_of_absent_goals(&evaluation.absent_goals());
    args.format.print(&evaluation)
}
