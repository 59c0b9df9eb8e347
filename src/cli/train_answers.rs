//! `goalsum train --meetings`: from queries with their answers to a tuned BART.

use std::path::{Path, PathBuf};

use goalsum_base::Result;
use goalsum_core::meeting::{Meeting, Spans};
use goalsum_core::model::tensors::Storage;
use goalsum_train::training::answers::{Inputs, Preset, Recipe, Shown, Tuning, train};

use super::ControlArgs;
use super::ask::BartArgs;
use super::choice::choice;
use super::generation::GenerationArgs;
use super::train::recipe::{epochs, within};

/// Fine-tune BART on meetings in QMSum's format; the same command resumes a stopped run
///
/// It starts from the published bart-large-cnn, or from --model. The flags under Generation are
/// stored with the tuned model.
#[derive(clap::Args)]
pub struct Args {
    /// Meetings with their queries and answers, such as QMSum's train.jsonl
    meetings: PathBuf,
    /// The model's folder, which also holds the checkpoint of the run
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Keep the epoch with the least loss on these meetings [default: the last epoch]
    #[arg(long, value_name = "FILE")]
    validation: Option<PathBuf>,
    /// Keep a frozen encoder's outputs here for later epochs and runs, at 4 KB a token
    #[arg(long, value_name = "DIR")]
    work: Option<PathBuf>,
    #[command(flatten)]
    control: ControlArgs,
    #[command(flatten)]
    bart: BartArgs,
    #[command(flatten)]
    generation: GenerationArgs,
    #[command(flatten)]
    recipe: RecipeArgs,
}

/// A preset, and what replaces parts of it.
#[derive(clap::Args)]
#[command(next_help_heading = "Recipe")]
struct RecipeArgs {
    /// The settings that the other flags change
    #[arg(long, default_value = "default", value_parser = choice::<Preset>())]
    recipe: Preset,
    /// What is trained
    #[arg(long, value_parser = choice::<Tuning>())]
    tune: Option<Tuning>,
    /// The adapters' rank; a GPU trains multiples of 8
    #[arg(long, value_parser = within(1..=256_usize))]
    rank: Option<usize>,
    /// Which examples are shown a related query
    #[arg(long, value_parser = choice::<Shown>())]
    history: Option<Shown>,
    /// Where an example's turns come from; located ones that miss half of its spans give way to those
    #[arg(long, default_value = "given", value_parser = choice::<Spans>())]
    spans: Spans,
    /// Leave out the queries about whole meetings
    #[arg(long)]
    no_general: bool,
    /// The longest input, in tokens; it becomes the tuned model's default
    #[arg(long, value_name = "TOKENS")]
    max_tokens: Option<usize>,
    /// Cut off the end of what is too long, instead of picking the relevant turns
    #[arg(long)]
    truncate: bool,
    /// Passes over the examples
    #[arg(long, value_parser = epochs)]
    epochs: Option<usize>,
    /// Take only this many examples an epoch, at random
    #[arg(long, value_name = "N", value_parser = within(1..=usize::MAX))]
    examples: Option<usize>,
    /// The examples of one step
    #[arg(long, default_value_t = 2, value_name = "N", value_parser = within(1..=4096_usize))]
    batch: usize,
    /// The peak learning rate, which then falls in a straight line
    #[arg(long, value_parser = within(0.0..=f32::MAX))]
    rate: Option<f32>,
    /// The share of the steps over which the rate rises to its peak
    #[arg(long, value_name = "SHARE", value_parser = within(0.0..=1_f32))]
    warmup: Option<f32>,
    /// AdamW's decay of matrices and tables
    #[arg(long, value_parser = within(0.0..=1_f32))]
    weight_decay: Option<f32>,
    /// The dropout rate on embeddings and on each block's output
    #[arg(long, value_parser = within(0.0..=0.9_f32))]
    dropout: Option<f32>,
    /// Decides the first adapters, the order of the examples and the dropout masks
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The number format of the saved model
    #[arg(long, default_value = "f32", value_parser = choice::<Storage>())]
    save_as: Storage,
}

impl RecipeArgs {
    fn recipe(&self) -> Recipe {
        let preset = Recipe::preset(self.recipe, self.tune);
        Recipe {
            rank: self.rank.unwrap_or(preset.rank),
            history: self.history.unwrap_or(preset.history),
            spans: self.spans,
            general_queries: preset.general_queries && !self.no_general,
            max_tokens: self.max_tokens.unwrap_or(preset.max_tokens),
            truncate: preset.truncate || self.truncate,
            epochs: self.epochs.unwrap_or(preset.epochs),
            examples: self.examples,
            batch: self.batch,
            rate: self.rate.unwrap_or(preset.rate),
            warmup: self.warmup.unwrap_or(preset.warmup),
            weight_decay: self.weight_decay.unwrap_or(preset.weight_decay),
            dropout: self.dropout.unwrap_or(preset.dropout),
            seed: self.seed,
            save_as: self.save_as,
            ..preset
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    let recipe = args.recipe.recipe();
    args.generation.overrides().check()?;
    let load = |path: &Path| Meeting::load_answered(path, recipe.general_queries);
    let (meetings, validation) =
        (load(&args.meetings)?, args.validation.as_deref().map(load).transpose()?);
    let mut bart = args.bart.load()?;
    if args.bart.model.is_none() {
        bart = bart.untuned()?;
    }
    bart.manifest.generation = bart.settings(&args.generation.overrides())?.into();
    let inputs =
        Inputs { bart, meetings, validation, encoders: args.bart.encoders(), cache: args.work };
    train(recipe, inputs, &args.control.control(args.out, args.bart.device.options()))
}
