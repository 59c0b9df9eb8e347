//! `goalsum train`: from labelled tables to a model's folder.

pub mod recipe;
mod supervision;

use std::path::{Path, PathBuf};

use goalsum_base::{Error, Result};
use goalsum_core::labels::Goal;
use goalsum_core::model::Place;
use goalsum_train::corpus::{Corpus, Part};
use goalsum_train::training::{Inputs, Job, Passages, Recipe, Validate, train};

use super::{ControlArgs, DeviceArgs};
use recipe::RecipeArgs;
use supervision::SupervisionArgs;

/// Train a model on labelled reports; the same command resumes a stopped run
#[derive(clap::Args)]
pub struct Args {
    /// A split corpus with train/ and validation/, or the tables to train on, such as text,label
    corpus: PathBuf,
    /// The model's folder, which also holds the checkpoint
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The tables that pick the best epoch and the thresholds [default: the corpus's validation/,
    /// or a fifth of a table of texts]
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
    /// The languages that the model reads, as in en,de [default: those of --from, or else any]
    #[arg(long, value_delimiter = ',', value_name = "CODE")]
    languages: Vec<String>,
    #[command(flatten)]
    control: ControlArgs,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    recipe: RecipeArgs,
    #[command(flatten)]
    supervision: SupervisionArgs,
}

pub fn run(args: Args) -> Result<()> {
    let recipe = Recipe { supervision: args.supervision.supervision(), ..args.recipe.recipe() };
    let corpus = Corpus::load(&Part::Train.within(&args.corpus))?;
    let labels = corpus.labels.subset(&Vec::from_iter(args.goals.into_iter().map(Goal)))?;
    let mut corpus = corpus.select(&labels)?;
    let validation = match args.validation {
        _ if recipe.validate == Validate::Never => Corpus { labels, documents: Vec::new() },
        Some(path) => Corpus::load_with(&path, &labels)?,
        None => own_validation(&args.corpus, &mut corpus)?,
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
        teachers: args.supervision.teachers(args.device.options())?,
        languages: &args.languages,
    };
    let job = Job::new(recipe, inputs)?;
    for label in job.untrained() {
        tracing::warn!(
            "no training sentence has the label {label:?}, so it will never be selected"
        );
    }
    train(&job, &args.control.control(args.out, args.device.options()))
}

/// The corpus's own part, or else some of its independent texts, which it then gives up.
fn own_validation(path: &Path, corpus: &mut Corpus) -> Result<Corpus> {
    let folder = path.join(Part::Validation.name());
    if folder.is_dir() {
        return Corpus::load_with(&folder, &corpus.labels);
    }
    let lack = |what| {
        let path = path.display();
        Error::usage(format_args!("{path} has {what}; give --validation, or --validate never"))
    };
    if !corpus.is_of_texts() {
        return Err(lack("no validation/"));
    }
    let held_out = corpus.hold_out();
    if !held_out.targets().contains(&true) {
        return Err(lack("too few texts of each label to validate on"));
    }
    let (train, validate) = (corpus.sentences(), held_out.sentences());
    tracing::info!("training on {train} texts, and validating on {validate} others");
    Ok(held_out)
}

fn passages(text: &str) -> Result<Passages> {
    let share = text.strip_suffix('%').and_then(|text| text.rsplit_once(':'));
    let (path, percent) = share.unwrap_or((text, "100"));
    match percent.parse() {
        Ok(percent @ 1..=100) => Ok(Passages { path: path.into(), percent }),
        _ => Err(Error::usage("a share of the passages is from 1% to 100%")),
    }
}
