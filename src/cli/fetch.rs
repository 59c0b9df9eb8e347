//! `goalsum fetch`: everything that would be downloaded on first use, now.

use std::path::PathBuf;

use goalsum_base::Result;
use goalsum_core::meeting::Encoders;
use goalsum_core::model::{CrossEncoder, Encoder, RERANKER};

use super::print;
use crate::built_in::{answer_model, fallback_of, goal_model};

/// Download and check what a model needs, for a machine that will have no network
///
/// The files go to the Hugging Face cache, which HF_HOME moves.
#[derive(clap::Args)]
pub struct Args {
    /// A model folder, or fast, large or multilingual [default: the English model and multilingual]
    #[arg(long, env = "GOALSUM_MODEL", value_name = "DIR|NAME")]
    model: Option<PathBuf>,
    /// The model for other languages [default: multilingual, unless there is a --model]
    #[arg(long, env = "GOALSUM_FALLBACK_MODEL", value_name = "DIR|NAME")]
    fallback_model: Option<PathBuf>,
    /// Leave out the model for other languages, whose encoder is 480 MB
    #[arg(long)]
    no_fallback: bool,
    /// With --model, also the reranker that queries need, which is 90 MB more
    #[arg(long)]
    query: bool,
    /// Also what ask and Answer need, which is 2.9 GB more
    #[arg(long)]
    ask: bool,
    /// With --ask: a tuned model's folder, or a BART checkpoint [default: the built-in model]
    #[arg(long, env = "GOALSUM_ANSWER_MODEL", value_name = "DIR|NAME")]
    answer_model: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    let model = args.model.as_deref();
    let fallback = args.fallback_model.as_deref().or(fallback_of(model));
    for name in [model].into_iter().chain(fallback.filter(|_| !args.no_fallback).map(Some)) {
        // Loading is the check: it reads every file, and compares the weights with their SHA-256.
        let model = goal_model(name, None)?;
        model.encoder().fetch_settings()?;
        print(format_args!("ready: {}", model.describe()))?;
    }
    if args.query || model.is_none() {
        CrossEncoder::named(RERANKER)?;
        print("ready: the reranker for queries")?;
    }
    if args.ask {
        let bart = answer_model(args.answer_model.as_deref(), None)?;
        bart.check_weights()?;
        for name in [Encoders::FOR_TURNS, Encoders::FOR_QUERIES] {
            Encoder::named(name)?.fetch_settings()?;
        }
        for name in bart.manifest.grounding.iter().flat_map(|it| [&it.reranker, &it.entailment]) {
            CrossEncoder::named(name)?;
        }
        bart.reader.iter().try_for_each(|reader| reader.weights(&bart.tokenizer).map(drop))?;
        print(format_args!("ready: answers by {}", bart.manifest.checkpoint.place))?;
    }
    Ok(())
}
