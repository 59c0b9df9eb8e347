//! The time and disk that a comparison will take, from a few real steps of each method.

use std::fmt;

use goalsum_base::Result;
use goalsum_core::model;
use goalsum_core::window::{self, Stride};
use indicatif::DecimalBytes;

use super::tables::{duration, grouped, write_table};
use super::{Entry, Method, Split};
use crate::training::{self, Job};

/// A token's forward pass is about a third of its training.
const FORWARD_SHARE: f64 = 1.0 / 3.0;

pub struct Estimate(Vec<(Method, Work)>);

/// What is left to do.
#[derive(Default)]
struct Work {
    encoders: usize,
    tokens_trained: usize,
    seconds: f64,
    model_bytes: u64,
    /// Freed when each run ends.
    checkpoint_bytes: u64,
}

impl Estimate {
    pub(super) fn new(entries: &[Entry], split: &Split) -> Result<Self> {
        let rows = entries.iter().map(|entry| Ok((entry.method, Work::left_of(entry, split)?)));
        rows.collect::<Result<_>>().map(Self)
    }
}

impl Work {
    fn left_of(entry: &Entry, split: &Split) -> Result<Self> {
        let left: Vec<_> = entry.trials.iter().flatten().filter(|run| !run.is_finished()).collect();
        // A method's runs differ in their seeds and goals, and not in their size.
        let Some((run, trainer)) = left.first().and_then(|run| Some((run, run.trainer.as_ref()?)))
        else {
            return Ok(Self::default());
        };
        tracing::info!("timing a few steps of {}", entry.method.name());
        let split = split.select(&run.labels)?;
        let job = trainer.job(&split)?;
        let one = training::estimate(&job, trainer.device)?;
        let scoring =
            FORWARD_SHARE * scored_tokens(&job, &split)? as f64 / one.tokens.max(1) as f64;
        Ok(Self {
            encoders: left.len(),
            tokens_trained: left.len() * one.tokens,
            seconds: left.len() as f64 * one.training.as_secs_f64() * (1.0 + scoring),
            model_bytes: left.len() as u64 * one.model_bytes,
            checkpoint_bytes: one.checkpoint_bytes,
        })
    }
}

/// What tuning and testing put through the encoder.
fn scored_tokens(Job { recipe, encoder, .. }: &Job, split: &Split) -> Result<usize> {
    let (stride, passes) = match recipe.method {
        model::Method::SentenceBert => (Stride::Percent(100), 1),
        model::Method::QueryBert => (recipe.stride, split.test.labels.count()),
        _ => (recipe.stride, 1),
    };
    let mut tokens = 0;
    for document in split.validation.documents.iter().chain(&split.test.documents) {
        let mut lengths = Vec::new();
        for sentence in &document.sentences {
            lengths
                .extend(encoder.tokenizer.parts(sentence, recipe.max_tokens)?.iter().map(Vec::len));
        }
        let windows = window::plan(&lengths, recipe.max_tokens, stride);
        tokens += windows.into_iter().flat_map(|window| &lengths[window]).sum::<usize>();
    }
    Ok(tokens * passes)
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let works = || self.0.iter().map(|(_, work)| work);
        let column = |heading: &str, cell: fn(&Work) -> String| {
            (heading.to_owned(), works().map(cell).collect())
        };
        let columns = [
            ("method".to_owned(), self.0.iter().map(|(method, _)| method.name()).collect()),
            column("encoders to train", |work| work.encoders.to_string()),
            column("tokens", |work| grouped(work.tokens_trained)),
            column("time", |work| duration(work.seconds)),
            column("disk", |work| DecimalBytes(work.model_bytes).to_string()),
        ];
        write_table(f, &columns)?;
        let time = duration(works().map(|work| work.seconds).sum());
        let checkpoint = works().map(|work| work.checkpoint_bytes).max().unwrap_or(0);
        let disk = DecimalBytes(works().map(|work| work.model_bytes).sum::<u64>() + checkpoint);
        write!(f, "In all, about {time} on this device, and {disk} of disk with checkpoints.")
    }
}
