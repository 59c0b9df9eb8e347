//! `goalsum bench`: speed and load.

use std::fs::File;
use std::num::{NonZeroU8, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use goalsum_base::{Error, Result};
use goalsum_core::model::{Model, Preset};
use goalsum_core::pipeline::Pipeline;
use goalsum_document::{self as document, Splitting};
use goalsum_train::training::Tuning;

use super::choice::choice;
use super::figures::Layout;
use super::options::{AccessArgs, seconds};
use super::{ModelArgs, runtime};
use crate::bench::host::Requests;
use crate::bench::http::HttpClient;
use crate::bench::load::{Arrivals, Load};
use crate::bench::model::BatchShape;
use crate::bench::{self, Document};
use crate::service::Client;

/// Measure the speed of the model, of whole documents, of the host, or of a running server
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    subject: Subject,
    /// How to print the figures
    #[arg(long, global = true, default_value = "table")]
    format: Layout,
}

#[derive(clap::Subcommand)]
enum Subject {
    Model(ModelBench),
    Documents(DocumentsBench),
    Host(HostBench),
    Server(ServerBench),
    Soak(SoakBench),
    Flood(FloodBench),
}

/// Time the model alone on batches of chosen shapes, operation by operation
#[derive(clap::Args)]
struct ModelBench {
    /// The batches, each as windows by tokens
    #[arg(long, value_delimiter = ',', default_value = "1x512,8x512", value_name = "WxT,...")]
    shapes: Vec<BatchShape>,
    /// Take random weights in this encoder's shape, which needs no download
    #[arg(long, value_name = "ENCODER")]
    #[arg(value_parser = choice::<Preset>())]
    random: Option<Preset>,
    /// Time training steps that tune this much, in place of scoring
    #[arg(long, value_name = "PART", value_parser = super::choice::choice::<Tuning>())]
    train: Option<Tuning>,
    /// How long to time each shape
    #[arg(long, default_value = "2", value_parser = seconds)]
    seconds: Duration,
    #[command(flatten)]
    model: ModelArgs,
}

/// Time whole documents, from their sentences to their final scores
#[derive(clap::Args)]
struct DocumentsBench {
    #[command(flatten)]
    texts: Texts,
    /// How long to time each document
    #[arg(long, default_value = "2", value_parser = seconds)]
    seconds: Duration,
    #[command(flatten)]
    model: ModelArgs,
}

/// Time all but the model: splitting, tokenizing, windows, merging and gRPC
#[derive(clap::Args)]
struct HostBench {
    #[command(flatten)]
    texts: Texts,
    /// Send each document on this many streams at once
    #[arg(long, default_value = "1", value_name = "N")]
    streams: NonZeroU8,
    /// How long to time each document
    #[arg(long, default_value = "2", value_parser = seconds)]
    seconds: Duration,
    #[command(flatten)]
    model: ModelArgs,
}

/// Stream documents to a running server, and time what comes back
#[derive(clap::Args)]
struct ServerBench {
    /// The server, as HOST:PORT
    url: String,
    #[command(flatten)]
    texts: Texts,
    /// Keep this many streams open
    #[arg(long, default_value = "1", value_name = "N")]
    concurrency: NonZeroUsize,
    /// Open this many streams a second, however many are open already
    #[arg(long, conflicts_with = "concurrency", value_name = "R", value_parser = rate)]
    rate: Option<f64>,
    /// Send this many sentences a second on each stream [default: all at once]
    #[arg(long, value_name = "R", value_parser = rate)]
    pace: Option<f64>,
    /// Open this many streams in all [default: the concurrency, or one a document if that is more]
    #[arg(long, value_name = "N")]
    streams: Option<NonZeroUsize>,
    /// Send them to /v1/score over HTTP/1.1, in place of gRPC
    #[arg(long, conflicts_with_all = ["tls_ca", "tls_client_cert"])]
    http: bool,
    /// The server's model, whose tokenizer tells where windows close [default: the built-in model]
    #[arg(long, env = "GOALSUM_MODEL", value_name = "DIR")]
    model: Option<PathBuf>,
    /// That model's base encoder, as a folder or a hub name
    #[arg(long, env = "GOALSUM_ENCODER", value_name = "DIR|NAME")]
    encoder: Option<PathBuf>,
    #[command(flatten)]
    access: AccessArgs,
}

/// Hold a running server past its capacity, among cancelled and unread streams, and check its scores
#[derive(clap::Args)]
struct SoakBench {
    /// The server, as HOST:PORT
    url: String,
    #[command(flatten)]
    texts: Texts,
    /// How long to hold it
    #[arg(long, default_value = "600", value_parser = seconds)]
    seconds: Duration,
    /// How long to measure its capacity first
    #[arg(long, default_value = "20", value_name = "SECONDS", value_parser = seconds)]
    calibration: Duration,
    /// Offer this many times the capacity
    #[arg(long, default_value = "2", value_name = "R", value_parser = rate)]
    overload: f64,
    /// How far a score may be from that of the same document alone; a GPU needs some room
    #[arg(long, default_value = "0", value_name = "X")]
    tolerance: f32,
    /// Send half of the load over HTTP/1.1
    #[arg(long, conflicts_with_all = ["tls_ca", "tls_client_cert"])]
    http: bool,
    #[command(flatten)]
    access: AccessArgs,
}

/// Time one tenant's 20 sentences on a running server while another tenant floods it
#[derive(clap::Args)]
struct FloodBench {
    /// The server, as HOST:PORT
    url: String,
    #[command(flatten)]
    texts: Texts,
    /// The key of the tenant that floods; --key is the other's
    #[arg(long, env = "GOALSUM_FLOOD_KEY", value_name = "KEY", hide_env_values = true)]
    flood_key: String,
    /// The server's --metrics-listen, which tells how long a batch takes
    #[arg(long, value_name = "ADDRESS")]
    metrics: String,
    /// The streams that the flood keeps open
    #[arg(long, default_value = "200", value_name = "N")]
    streams: NonZeroUsize,
    /// How often to time the sentences, idle and flooded
    #[arg(long, default_value = "500", value_name = "N")]
    probes: NonZeroUsize,
    #[command(flatten)]
    access: AccessArgs,
}

#[derive(clap::Args)]
struct Texts {
    /// Text files, each one document
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Take each non-empty line as one sentence
    #[arg(long)]
    lines: bool,
}

pub fn run(Args { subject, format }: Args) -> Result<()> {
    match subject {
        Subject::Model(args) => args.run(format),
        Subject::Documents(args) => args.run(format),
        Subject::Host(args) => args.run(format),
        Subject::Server(args) => args.run(format),
        Subject::Soak(args) => args.run(format),
        Subject::Flood(args) => args.run(format),
    }
}

impl ModelBench {
    fn run(self, format: Layout) -> Result<()> {
        let model = match self.random {
            Some(preset) => Model::random(preset, 0)?,
            None => self.model.load()?,
        };
        let (device, shapes, budget) = (self.model.device.options(), &self.shapes, self.seconds);
        match self.train {
            Some(part) => {
                format.print(&bench::training::run(&model, device, part, shapes, budget)?)
            }
            None => format.print(&bench::model::run(&model, device, shapes, budget)?),
        }
    }
}

impl DocumentsBench {
    fn run(self, format: Layout) -> Result<()> {
        let documents = self.texts.read()?;
        format.print(&bench::documents::run(&self.model.start()?, documents, self.seconds)?)
    }
}

impl HostBench {
    fn run(self, format: Layout) -> Result<()> {
        let as_text = |(Document { name, .. }, path): (Document, &PathBuf)| {
            let file = File::open(path).map_err(Error::io(path))?;
            Ok(Requests::text(name, &document::read(file).collect::<Result<String>>()?))
        };
        let documents = self.texts.read()?.into_iter();
        let documents = match self.texts.lines {
            true => documents.map(Requests::sentences).collect(),
            false => documents.zip(&self.texts.paths).map(as_text).collect::<Result<_>>()?,
        };
        let pipeline = Pipeline::without_device(self.model.load()?, self.model.stride)?;
        let rates = bench::host::run(pipeline, documents, self.streams.get().into(), self.seconds);
        format.print(&runtime()?.block_on(rates)?)
    }
}

impl ServerBench {
    fn run(self, format: Layout) -> Result<()> {
        let (documents, concurrency) = (self.texts.read()?, self.concurrency.get());
        let load = Load {
            arrivals: self.rate.map_or(Arrivals::Concurrency(concurrency), Arrivals::Rate),
            streams: self.streams.map_or(concurrency.max(documents.len()), usize::from),
            pace: self.pace,
        };
        let http = self
            .http
            .then(|| HttpClient::new(&self.url, self.access.key.as_deref()))
            .transpose()?;
        let runtime = runtime()?;
        let client = runtime.block_on(Client::connect(&self.url, &self.access.load()?))?;
        let model = crate::built_in::goal_model(self.model.as_deref(), self.encoder.as_deref())?;
        format.print(&runtime.block_on(bench::load::run(&client, http, &model, documents, load))?)
    }
}

impl SoakBench {
    fn run(self, format: Layout) -> Result<()> {
        let Self { calibration, seconds: length, overload, tolerance, .. } = self;
        let plan = bench::soak::Plan { calibration, length, overload, tolerance };
        let (documents, access) = (self.texts.read()?, self.access.load()?);
        let http = self
            .http
            .then(|| HttpClient::new(&self.url, self.access.key.as_deref()))
            .transpose()?;
        let report = runtime()?.block_on(async {
            bench::soak::run(&Client::connect(&self.url, &access).await?, http, documents, plan)
                .await
        })?;
        format.print(&report).and(report.verdict())
    }
}

impl FloodBench {
    fn run(mut self, format: Layout) -> Result<()> {
        let (documents, quiet) = (self.texts.read()?, self.access.load()?);
        self.access.key = Some(self.flood_key);
        let flooder = self.access.load()?;
        let (streams, probes) = (self.streams.get(), self.probes.get());
        let plan = bench::flood::Plan { streams, probes, metrics: self.metrics };
        format.print(&runtime()?.block_on(async {
            let quiet = Client::connect(&self.url, &quiet).await?;
            let flooder = Client::connect(&self.url, &flooder).await?;
            bench::flood::run([&quiet, &flooder], documents, plan).await
        })?)
    }
}

impl Texts {
    fn read(&self) -> Result<Vec<Document>> {
        let splitting = if self.lines { Splitting::Lines } else { Splitting::Prose };
        let read = |path: &PathBuf| {
            let (name, mut sentences) = (path.display().to_string(), Vec::new());
            let file = File::open(path).map_err(Error::io(path))?;
            let keep = |found: Vec<document::Sentence>| {
                sentences.extend(found.into_iter().map(|sentence| sentence.text));
                Ok(())
            };
            document::read_sentences(file, splitting, keep).map_err(|error| error.within(&name))?;
            match sentences.is_empty() {
                true => Err(Error::input("there are no sentences to time").within(name)),
                false => Ok(Document { name, sentences }),
            }
        };
        self.paths.iter().map(read).collect()
    }
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let rate = text.parse().ok().filter(|rate| (1e-3..=1e9).contains(rate));
    rate.ok_or("a rate is a number from 0.001 to a billion")
}
