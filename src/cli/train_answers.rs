//! `goalsum train --meetings`: from queries with their answers to a tuned BART.

use std::path::{Path, PathBuf};

use goalsum_backend::{self as backend, Backend, on_backend};
use goalsum_base::Result;
use goalsum_base::files::hex;
use goalsum_core::meeting::{Cache, Fit, Meeting, MeetingExamples, Spans};
use goalsum_core::model::bart::{Bart, Examples};
use goalsum_train::training::answers::{Job, Recipe, RecipeArgs, Shown, train};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::ControlArgs;
use super::ask::BartArgs;
use super::generation::GenerationArgs;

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

pub fn run(args: Args) -> Result<()> {
    let (recipe, device) = (Recipe::from(args.recipe.clone()), args.bart.device.options());
    args.generation.overrides().check()?;
    let load = |path: &Path| Meeting::load_answered(path, recipe.general_queries);
    let (meetings, held_out) =
        (load(&args.meetings)?, args.validation.as_deref().map(load).transpose()?);
    let mut bart = args.bart.load()?;
    if args.bart.model.is_none() {
        bart = bart.untuned()?;
    }
    let fingerprints = bart.fingerprints()?;
    let encoders = args.bart.encoders();
    let run = json!([fingerprints.whole, recipe, encoders, meetings, held_out]);
    let run = Sha256::digest(run.to_string());

    let examples_of = |meetings, bart: &Bart| {
        let fit =
            Fit { spans: Spans::Given, max_tokens: recipe.max_tokens, truncate: recipe.truncate };
        let has_history: fn(usize) -> bool = match recipe.history {
            Shown::Off => |_| false,
            Shown::Gold => |_| true,
            Shown::Mixed => |example| example % 2 == 1,
        };
        MeetingExamples::new(meetings, bart, fit, has_history, encoders.clone(), device)
    };
    let mut examples = examples_of(meetings, &bart)?;
    let mut validation = held_out.map(|meetings| examples_of(meetings, &bart)).transpose()?;

    bart.manifest.generation = bart.settings(&args.generation.overrides())?.into();
    bart.manifest.checkpoint.sha256 = Some(fingerprints.checkpoint.clone());
    bart.manifest.max_tokens = recipe.max_tokens;
    bart.manifest.history = recipe.history != Shown::Off;
    bart.manifest.training = json!({"run": hex(&run[..8]), "recipe": recipe, "encoders": encoders,
        "queries": examples.count(), "from": bart.manifest.training});
    let encoder = || {
        let encoder = bart.encoder(device)?;
        let Some(folder) = &args.work else { return Ok(encoder) };
        let precision = on_backend!(backend::open(device)?, |backend| backend.info().precision);
        Ok(Cache::new(folder, &fingerprints, precision).before(encoder, bart.config().d_model))
    };
    let control = args.control.control(args.out, device);
    let validation = validation.as_mut().map(|it| it as &mut dyn Examples);
    train(
        Job { bart: bart.clone(), recipe, examples: &mut examples, validation },
        &control,
        encoder,
    )?;
    if let (inputs @ 1.., tokens) = examples.cut() {
        tracing::warn!(
            "truncation cut {tokens} tokens from {inputs} of the examples seen since this start"
        );
    }
    Ok(())
}
