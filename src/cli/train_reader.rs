//! `goalsum train-reader`: from queries with the words that answer them to a tuned reader.

use std::path::{Path, PathBuf};

use goalsum_base::Result;
use goalsum_core::meeting::Meeting;
use goalsum_core::model::Location;
use goalsum_core::model::reader::{Reader, SQUAD};
use goalsum_core::model::tensors::Storage;
use goalsum_train::training::reader::{Recipe, train};

use super::choice::choice;
use super::train::recipe::{epochs, within};
use super::{ControlArgs, DeviceArgs};
use crate::built_in::answer_model;

/// Train the model that marks a query's answer in a meeting; the same command resumes a stopped run
#[derive(clap::Args)]
pub struct Args {
    /// Meetings in QMSum's format, with answer_words and an unanswered_query_list
    meetings: PathBuf,
    /// The reader's folder, which also holds the checkpoint of the run
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// A RoBERTa for question answering to start from, or a reader's folder, whose rank is kept
    #[arg(long, value_name = "DIR|NAME", default_value = SQUAD)]
    from: String,
    /// The BART whose tokens it reads [default: the built-in model]
    #[arg(long, env = "GOALSUM_ANSWER_MODEL", value_name = "DIR|NAME")]
    model: Option<String>,
    /// That model's checkpoint, as a folder or a hub name [default: the one that it names]
    #[arg(long, env = "GOALSUM_BART", value_name = "DIR|NAME")]
    bart: Option<PathBuf>,
    /// The adapters' rank; a GPU trains multiples of 8
    #[arg(long, default_value_t = 8, value_parser = within(1..=256_usize))]
    rank: usize,
    /// Passes over the queries
    #[arg(long, default_value_t = 1, value_parser = epochs)]
    epochs: usize,
    /// The peak learning rate, which then falls in a straight line
    #[arg(long, default_value_t = 4e-4, value_parser = within(0.0..=f32::MAX))]
    rate: f32,
    /// Decides the first adapters and the order of the queries
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The number format of the saved reader
    #[arg(long, default_value = "f32", value_parser = choice::<Storage>())]
    save_as: Storage,
    #[command(flatten)]
    control: ControlArgs,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: Args) -> Result<()> {
    let Args { rank, epochs, rate, seed, save_as, .. } = args;
    let meetings = Meeting::load(&args.meetings)?;
    let tokenizer = answer_model(args.model.as_deref(), args.bart.as_deref())?.tokenizer;
    let reader = match Path::new(&args.from) {
        folder if folder.join(Reader::FILE).exists() => Reader::load(Location::Folder(folder))?,
        _ => Reader::published(&args.from)?,
    };
    let recipe = Recipe { rank, epochs, rate, seed, save_as };
    train(
        recipe,
        reader,
        (&meetings, &tokenizer),
        &args.control.control(args.out, args.device.options()),
    )
}
