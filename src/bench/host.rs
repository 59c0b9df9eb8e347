//! The host's path alone: a real server on loopback, over a device that takes no time.
//!
//! The client runs in this process, so its work counts too.

use std::fmt;
use std::time::{Duration, Instant};

use goalsum_base::{Error, ErrorKind, Result};
use goalsum_core::pipeline::{Pipeline, Router};
use goalsum_core::window::Stride;
use serde::Serialize;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::latency::Latency;
use super::{Document, joined};
use crate::service::proto::ScoreRequest;
use crate::service::{
    Access, AnswerModel, Answering, Catalog, Client, Credentials, Limits, Models, Setup, Tenants,
    serve,
};

const MESSAGE_BYTES: usize = 64 << 10;
const MESSAGE_SENTENCES: usize = 256;
const PATIENCE: Duration = Duration::from_secs(60);

/// What one stream sends.
pub struct Requests {
    name: String,
    messages: Vec<ScoreRequest>,
}

impl Requests {
    /// For the server to split.
    pub fn text(name: String, mut text: &str) -> Self {
        let mut messages = Vec::new();
        while !text.is_empty() {
            let piece;
            (piece, text) = text.split_at(text.floor_char_boundary(MESSAGE_BYTES));
            messages.push(ScoreRequest { text: piece.into(), ..Default::default() });
        }
        Self { name, messages }
    }

    pub fn sentences(Document { name, sentences }: Document) -> Self {
        let message = |piece: &[_]| ScoreRequest { sentences: piece.into(), ..Default::default() };
        Self { name, messages: sentences.chunks(MESSAGE_SENTENCES).map(message).collect() }
    }
}

#[derive(Serialize)]
pub struct HostRates {
    stride: Stride,
    cores: usize,
    streams: usize,
    documents: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    document: String,
    /// Of all streams.
    sentences: usize,
    runs: usize,
    /// The median run.
    seconds: f64,
    sentences_per_second: f64,
}

/// Sends each document on `streams` streams at once: once to warm up, and then for `budget`.
pub async fn run(
    pipeline: Pipeline,
    documents: Vec<Requests>,
    streams: usize,
    budget: Duration,
) -> Result<HostRates> {
    let stride = pipeline.settings().stride;
    let client = start_server(pipeline, streams).await?;
    let mut rows = Vec::new();
    for Requests { name, messages } in documents {
        let sentences = score(&client, &messages, streams).await?;
        let (started, mut times) = (Instant::now(), Vec::new());
        while times.is_empty() || started.elapsed() < budget {
            let run = Instant::now();
            score(&client, &messages, streams).await?;
            times.push(run.elapsed());
        }
        let Latency { count: runs, p50: seconds, .. } = Latency::of(times);
        let sentences_per_second = sentences as f64 / seconds;
        rows.push(Row { document: name, sentences, runs, seconds, sentences_per_second });
    }
    Ok(HostRates { stride, cores: rayon::current_num_threads(), streams, documents: rows })
}

async fn start_server(pipeline: Pipeline, streams: usize) -> Result<Client> {
    let failed = |cause| Error::new(ErrorKind::Io, cause).within("cannot listen on loopback");
    let listener = TcpListener::bind("127.0.0.1:0").await.map_err(failed)?;
    let address = listener.local_addr().map_err(failed)?.to_string();
    // A stream's permit may come back just after its last message.
    let limits = Limits {
        max_streams: 2 * streams as u32,
        max_connections: 8,
        max_upload_bytes: 0,
        handshake_timeout: PATIENCE,
        max_connection_age: None,
        keepalive: None,
        stall_timeout: PATIENCE,
        idle_timeout: PATIENCE,
        call_timeout: None,
        shutdown_grace: Duration::ZERO,
    };
    let credentials = Credentials { tenants: Tenants::open(limits.max_streams), tls: None };
    let setup = Setup {
        answering: Answering::start(AnswerModel::default())?,
        listener,
        limits,
        credentials: watch::channel(credentials).1,
        allowed_hosts: Vec::new(),
        metrics: None,
        traces: None,
    };
    let models = Models::new(Router::new(pipeline), Catalog::default())?;
    tokio::spawn(serve(models, setup, std::future::pending()));
    Client::connect(&address, &Access::default()).await
}

/// The sentences that came back.
async fn score(client: &Client, messages: &[ScoreRequest], streams: usize) -> Result<usize> {
    let mut tasks = JoinSet::new();
    for _ in 0..streams {
        let (client, messages) = (client.clone(), messages.to_vec());
        tasks.spawn(async move {
            let mut replies = client.open(|| tokio_stream::iter(messages.clone())).await?;
            let mut sentences = 0;
            while let Some(reply) = replies.message().await.map_err(|it| client.failure(it))? {
                sentences += reply.sentences.len();
            }
            Ok(sentences)
        });
    }
    let mut sentences = 0;
    while let Some(ended) = tasks.join_next().await {
        sentences += joined(ended)?;
    }
    Ok(sentences)
}

impl fmt::Display for HostRates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { stride, cores, streams, documents } = self;
        writeln!(f, "no device, stride {stride}; cores: {cores}, streams: {streams}\n")?;
        write!(f, "sentences  runs   seconds  sentences/s  document")?;
        documents.iter().try_for_each(|row| {
            write!(f, "\n{:>9} {:>5} {:>9.3}", row.sentences, row.runs, row.seconds)?;
            write!(f, " {:>12.0}  {}", row.sentences_per_second, row.document)
        })
    }
}
