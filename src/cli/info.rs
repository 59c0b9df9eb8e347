//! `goalsum info`: what would run, where, and within which limits.

use std::fmt;
use std::path::Path;

use goalsum_backend::cuda::check::{self, Check, Verdict};
use goalsum_backend::{DeviceInfo, cuda};
use goalsum_base::{Result, printable};
use goalsum_core::labels::Goal;
use goalsum_core::pipeline::{Pipeline, Settings};
use goalsum_core::window::{Alignment, Stride};
use goalsum_document::MAX_SENTENCE_BYTES;
use serde::Serialize;

use super::ModelArgs;
use super::figures::Layout;
use crate::built_in::{fallback_of, location};
use crate::service::MAX_MESSAGE_BYTES;

/// Show the device, its checks, the model and the limits
#[derive(clap::Args)]
pub struct Args {
    /// How to print them
    #[arg(long, default_value = "table")]
    format: Layout,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(Serialize)]
struct Info<'a> {
    version: &'a str,
    kernels: &'a str,
    device: &'a DeviceInfo,
    checks: Vec<Check>,
    model: Model<'a>,
    fallback: Option<Fallback>,
    limits: Limits,
}

#[derive(Serialize)]
struct Model<'a> {
    description: &'a str,
    fingerprint: &'a str,
    max_tokens: usize,
    stride: Stride,
    /// Empty if the model states none.
    languages: Vec<String>,
    untrained: Vec<Goal>,
    labels: Vec<Label<'a>>,
}

/// The model for other languages.
#[derive(Serialize)]
struct Fallback {
    model: String,
    languages: Vec<String>,
    /// Whether it loads without a download.
    cached: bool,
}

#[derive(Serialize)]
struct Label<'a> {
    goal: Goal,
    title: &'a str,
    threshold: f32,
    alignment: Alignment,
}

#[derive(Serialize)]
struct Limits {
    max_sentence_bytes: usize,
    max_message_bytes: usize,
}

pub fn run(Args { format, model }: Args) -> Result<()> {
    let loaded = model.load()?;
    let languages = loaded.manifest().languages();
    let pipeline = Pipeline::start(loaded, model.stride, model.device.options())?;
    let fallback = model.fallback_model.as_deref().or(fallback_of(model.model.as_deref()));
    format.print(&Info {
        version: env!("CARGO_PKG_VERSION"),
        kernels: cuda::embedded_kernels(),
        device: pipeline.engine().info(),
        checks: check::checks(),
        model: Model::new(pipeline.settings(), languages),
        fallback: fallback.map(Fallback::named).transpose()?,
        limits: Limits {
            max_sentence_bytes: MAX_SENTENCE_BYTES,
            max_message_bytes: MAX_MESSAGE_BYTES,
        },
    })
}

impl<'a> Model<'a> {
    fn new(settings: &'a Settings, languages: Vec<String>) -> Self {
        let label = |column| Label {
            goal: settings.labels.goal(column),
            title: settings.labels.title(column),
            threshold: settings.thresholds[column],
            alignment: settings.alignments[column],
        };
        Self {
            description: &settings.description,
            fingerprint: &settings.fingerprint,
            max_tokens: settings.max_tokens,
            stride: settings.stride,
            languages,
            untrained: settings.untrained.iter().map(|&it| settings.labels.goal(it)).collect(),
            labels: (0..settings.labels.count()).map(label).collect(),
        }
    }
}

impl Fallback {
    fn named(name: &Path) -> Result<Self> {
        let (model, location) = (name.display().to_string(), location(Some(name)));
        Ok(Self {
            model,
            languages: location.manifest()?.languages(),
            cached: location.is_cached()?,
        })
    }
}

impl fmt::Display for Info<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { version, kernels, device, checks, model, fallback, limits } = self;
        writeln!(f, "version      {version}")?;
        writeln!(f, "kernels      {kernels}")?;
        writeln!(f, "device       {device}")?;
        checks.iter().try_for_each(|check| write_check(f, check))?;
        writeln!(f, "model        {}", model.description)?;
        writeln!(f, "fingerprint  {}", model.fingerprint)?;
        match model.languages.join(", ") {
            codes if codes.is_empty() => writeln!(f, "languages    not stated")?,
            codes => writeln!(f, "languages    {}", printable(&codes))?,
        }
        if let Some(Fallback { model, languages, cached }) = fallback {
            let state = if *cached { "" } else { " (not downloaded yet)" };
            writeln!(f, "fallback     {model}{state}: {}", printable(&languages.join(", ")))?;
        }
        if !model.untrained.is_empty() {
            let goals: Vec<_> = model.untrained.iter().map(Goal::to_string).collect();
            writeln!(f, "untrained    {} (never selected)", goals.join(", "))?;
        }
        writeln!(f, "windows      {} tokens, stride {}", model.max_tokens, model.stride)?;
        writeln!(f, "batches      {} tokens", device.batch_tokens)?;
        write!(f, "limits       {} bytes a sentence, ", limits.max_sentence_bytes)?;
        writeln!(f, "{} bytes a message", limits.max_message_bytes)?;
        write!(f, "\ngoal  threshold  alignment  title")?;
        model.labels.iter().try_for_each(|Label { goal, title, threshold, alignment }| {
            write!(f, "\n{goal:>4}  {threshold:>9.3}  {:<9}  {title}", alignment.name())
        })
    }
}

/// The verdict, and a line for each operation with the tile that each range of batches takes.
fn write_check(f: &mut fmt::Formatter<'_>, check: &Check) -> fmt::Result {
    let Check { device, kernels, precision, cached, verdict, .. } = check;
    let cached = if *cached { ", cached" } else { "" };
    writeln!(f, "check        {device}, {precision}{cached}: the {kernels} kernels {verdict}")?;
    let Verdict::Passed { tiles } = verdict else { return Ok(()) };
    tiles.chunk_by(|a, b| a.operation == b.operation).try_for_each(|choices| {
        let ranges = choices.chunk_by(|a, b| a.tile == b.tile).map(|range| match range {
            [first, .., last] => format!("{} at {}-{}", first.tile, first.rows, last.rows),
            _ => format!("{} at {}", range[0].tile, range[0].rows),
        });
        let ranges = ranges.collect::<Vec<_>>().join(", ");
        writeln!(f, "tiles        {}: {ranges} tokens", choices[0].operation)
    })
}
