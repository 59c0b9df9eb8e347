//! `goalsum evaluate`: a model's precision, recall and F1 on labelled text.

use std::path::PathBuf;

use goalsum_base::{Error, Result};
use goalsum_train::corpus::{Corpus, Part, passages};
use goalsum_train::eval::ScoredCorpus;

use super::ModelArgs;
use super::figures::{Layout, warn_of_absent_goals};

/// Measure precision, recall and F1 on labelled reports or passages
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("labelled").required(true))]
pub struct Args {
    /// A table (also one of text,label), a folder of tables, or a split corpus, whose test part is used
    #[arg(group = "labelled")]
    corpus: Option<PathBuf>,
    /// A table of passages instead; each has a goal when any of its sentences is selected
    #[arg(long, value_name = "FILE", group = "labelled")]
    passages: Option<PathBuf>,
    /// Also write each row's text and scores to this CSV file
    #[arg(long, value_name = "FILE")]
    scores: Option<PathBuf>,
    /// How to print the figures
    #[arg(long, default_value = "table")]
    format: Layout,
    #[command(flatten)]
    model: ModelArgs,
}

pub fn run(args: Args) -> Result<()> {
    if let Some(path) = args.scores.as_ref().filter(|path| path.exists()) {
        return Err(Error::usage(format_args!(
            "{} exists; choose another --scores",
            path.display()
        )));
    }
    let model = args.model.load()?;
    let manifest = model.manifest().clone();
    let scored = match (&args.corpus, &args.passages) {
        (Some(corpus), _) => {
            let corpus = Corpus::load_with_some(&Part::Test.within(corpus), &manifest.labels)?;
            ScoredCorpus::new(&args.model.start_with(model)?, corpus)?
        }
        (None, Some(path)) => {
            let passages = passages::load(path, &manifest.labels)?;
            if passages.is_empty() {
                let cause = "no passage is judged for a goal of this model";
                return Err(Error::input(cause).within(path.display()));
            }
            ScoredCorpus::of_passages(&args.model.start_with(model)?, passages)?
        }
        (None, None) => unreachable!("clap requires one of the two"),
    };
    if let Some(path) = &args.scores {
        scored.save_scores(path, &manifest)?;
    }
    let evaluation = scored.judge(&manifest);
    warn_of_absent_goals(&evaluation.absent_goals());
    args.format.print(&evaluation)
}
