//! `goalsum train`: from labelled tables to a model's folder.

pub mod recipe;

use std::path::{Path, PathBuf};

use goalsum_base::{Error, Result};
use goalsum_core::labels::Goal;
use goalsum_core::model::Place;
use goalsum_train::corpus::{Corpus, Part};
use goalsum_train::training::{Inputs, Job, Passages, Validate, train};

use super::{ControlArgs, DeviceArgs};
use recipe::RecipeArgs;

/// Train a model on labelled reports; the same command resumes a stopped run
#[derive(clap::Args)]
pub struct Args {
    /// A split corpus with train/ and validation/, or the tables to train on
    corpus: PathBuf,
    /// The model's folder, which also holds the checkpoint
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The tables that pick the best epoch and the thresholds [default: the corpus's validation/]
    #[arg(long, value_name = "PATH")]
    validation: Option<PathBuf>,
    /// Train for these goals only, as in 5,6,13 [default: all]
    #[arg(long, value_delimiter = ',', value_name = "N")]
    goals: Vec<u32>,
    /// More data: a table of loose passages, and the share that each epoch takes; repeatable
    #[arg(long, value_name = "FILE[:P%]", value_parser = passages)]
    passages: Vec<Passages>,
    /// An encoder's folder, or its name on the Hugging Face hub [default: all-MiniLM-L6-v2; with
    /// --recipe thesis bert-base-uncased, or for sentence-bert all-mpnet-base-v2]
    #[arg(long, env = "GOALSUM_ENCODER", value_name = "DIR|NAME[@REVISION]")]
    encoder: Option<String>,
    /// Start from this model's heads and adapters, at their rank; it must have the same encoder
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
    #[command(flatten)]
    control: ControlArgs,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    recipe: RecipeArgs,
}

pub fn run(args: Args) -> Result<()> {
    let recipe = args.recipe.recipe();
    let corpus = Corpus::load(&Part::Train.within(&args.corpus))?;
    let labels = corpus.labels.subset(&Vec::from_iter(args.goals.into_iter().map(Goal)))?;
    let corpus = corpus.select(&labels)?;
    let validation = match args.validation {
        _ if recipe.validate == Validate::Never => Corpus { labels, documents: Vec::new() },
        Some(path) => Corpus::load_with(&path, &labels)?,
        None => Corpus::load_with(&validation_part(&args.corpus)?, &labels)?,
    };
    let labels = validation.labels.names().iter().zip(validation.positives());
    for (label, _) in labels.filter(|&(_, positives)| positives == 0 && validation.sentences() > 0)
    {
        tracing::warn!("no validation sentence has the label {label:?}");
    }
    let inputs = Inputs {
        corpus: &corpus,
        validation,
        passages: &args.passages,
        encoder: Place::named(args.encoder.as_deref().unwrap_or(recipe.encoder()))?,
        from: args.from.as_deref(),
        out: Some(&args.out),
    };
    let job = Job::new(recipe, inputs)?;
    for label in job.untrained() {
        tracing::warn!(
            "no training sentence has the label {label:?}, so it will never be selected"
        );
    }
    train(&job, &args.control.control(args.out, args.device.options()))
}

fn validation_part(corpus: &Path) -> Result<PathBuf> {
    let folder = corpus.join(Part::Validation.name());
    let absent = || {
        format!("{} has no validation/; give --validation, or --validate never", corpus.display())
    };
    folder.is_dir().then_some(folder).ok_or_else(|| Error::usage(absent()))
}

fn passages(text: &str) -> Result<Passages> {
    let share = text.strip_suffix('%').and_then(|text| text.rsplit_once(':'));
    let (path, percent) = share.unwrap_or((text, "100"));
    match percent.parse() {
        Ok(percent @ 1..=100) => Ok(Passages { path: path.into(), percent }),
        _ => Err(Error::usage("a share of the passages is from 1% to 100%")),
    }
}
