//! A load generator for any server of `goalsum.v1.Summarizer`.
//!
//! Every wait is counted from when a sentence was due to be sent, not from when the server let it
//! through. So queueing shows in the figures, wherever it happens.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use goalsum_base::{Error, ErrorKind, Result};
use goalsum_core::model::Model;
use serde::Serialize;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use tokio_stream::StreamExt;

use super::door::Door;
use super::http::HttpClient;
use super::latency::Latency;
use super::milestones::{Milestone, milestones};
use super::{Document, MESSAGE_SENTENCES, joined};
use crate::service::Client;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Load {
    #[serde(flatten)]
    pub arrivals: Arrivals,
    /// The streams to open in all, which take the documents in turn.
    pub streams: usize,
    /// Sentences a second on each stream. With none, a whole document is due at once.
    pub pace: Option<f64>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Arrivals {
    /// This many streams at a time: one opens when another ends.
    Concurrency(usize),
    /// This many new streams a second, evenly spaced, however the server keeps up.
    Rate(f64),
}

#[derive(Serialize)]
pub struct LoadReport {
    model: String,
    device: String,
    stride: String,
    protocol: &'static str,
    #[serde(flatten)]
    load: Load,
    /// Streams that the server had no room for. They count in nothing below.
    refused: usize,
    sentences: usize,
    tokens: u64,
    seconds: f64,
    sentences_per_second: f64,
    tokens_per_second: f64,
    /// From a stream's start to its first final scores.
    first_score: Latency,
    /// From the sentence that closes a window to that window's scores.
    window: Latency,
    /// From a sentence to its final scores, the wait for its context included.
    sentence: Latency,
    /// From a stream's start to its last scores.
    document: Latency,
}

/// A document, and what a server should make of it.
struct Script {
    sentences: Vec<String>,
    windows: usize,
    milestones: Vec<Milestone>,
}

/// The waits of one stream, or of several.
#[derive(Default)]
struct Waits {
    refused: usize,
    tokens: u64,
    first_score: Vec<Duration>,
    window: Vec<Duration>,
    sentence: Vec<Duration>,
    document: Vec<Duration>,
}

/// Streams documents, none of them empty, to a server that tokenizes as `model` does.
/// With `http`, they go through that.
pub async fn run(
    client: &Client,
    http: Option<HttpClient>,
    model: &Model,
    documents: Vec<Document>,
    load: Load,
) -> Result<LoadReport> {
    let door = http.map_or(Door::Grpc(client.without_retries().into()), |it| Door::Http(it.into()));
    let script = |document| Script::new(client, model, document).map(Arc::new);
    let scripts: Vec<_> = documents.into_iter().map(script).collect::<Result<_>>()?;
    let warm_up: Vec<_> = scripts[0].sentences.iter().take(MESSAGE_SENTENCES).cloned().collect();
    door.score(tokio_stream::once(warm_up), |_| Ok(())).await?;

    let (started, mut open, mut all) = (Instant::now(), JoinSet::new(), Waits::default());
    for (nth, script) in scripts.iter().cycle().take(load.streams).enumerate() {
        let (due, most_open) = match load.arrivals {
            Arrivals::Concurrency(streams) => (None, streams),
            Arrivals::Rate(rate) => (Some(started + spaced(nth, rate)), usize::MAX),
        };
        all.gather(&mut open, most_open - 1).await?;
        if let Some(due) = due {
            sleep_until(due).await;
        }
        let start = due.unwrap_or_else(Instant::now);
        open.spawn(stream(door.clone(), script.clone(), start, load.pace));
    }
    all.gather(&mut open, 0).await?;

    let (seconds, served) = (started.elapsed().as_secs_f64(), client.model());
    Ok(LoadReport {
        model: served.description.clone(),
        device: format!("{} ({}), {}", served.device, served.device_description, served.precision),
        stride: served.stride.clone(),
        protocol: door.name(),
        load,
        refused: all.refused,
        sentences: all.sentence.len(),
        tokens: all.tokens,
        seconds,
        sentences_per_second: all.sentence.len() as f64 / seconds,
        tokens_per_second: all.tokens as f64 / seconds,
        first_score: Latency::of(all.first_score),
        window: Latency::of(all.window),
        sentence: Latency::of(all.sentence),
        document: Latency::of(all.document),
    })
}

/// When the `nth` of a series is due, after the first.
fn spaced(nth: usize, per_second: f64) -> Duration {
    Duration::from_secs_f64(nth as f64 / per_second)
}

async fn stream(
    door: Door,
    script: Arc<Script>,
    start: Instant,
    pace: Option<f64>,
) -> Result<Waits> {
    let due = move |index| start + pace.map_or(Duration::ZERO, |pace| spaced(index, pace));
    let size = if pace.is_some() { 1 } else { MESSAGE_SENTENCES };
    let messages: Vec<_> = script.sentences.chunks(size).map(<[_]>::to_vec).collect();
    let messages = tokio_stream::iter(messages.into_iter().enumerate());
    let messages = messages.then(move |(index, sentences)| async move {
        // Even a timer that is already due may take a millisecond.
        if due(index) > Instant::now() {
            sleep_until(due(index)).await;
        }
        sentences
    });

    let mut scored = Vec::new();
    let receive = |sentences: Vec<_>| {
        scored.resize(scored.len() + sentences.len(), Instant::now());
        Ok(())
    };
    let totals = match door.score(messages, receive).await {
        Err(error) if error.kind() == ErrorKind::Busy => {
            return Ok(Waits { refused: 1, ..Waits::default() });
        }
        totals => totals?,
    };
    if totals.windows != script.windows as u64 {
        return Err(Error::usage(format_args!(
            "the server made {} windows, not {}; name its model with --model",
            totals.windows, script.windows
        )));
    }
    Ok(Waits {
        refused: 0,
        tokens: totals.tokens,
        first_score: vec![scored[0] - start],
        window: script.milestones.iter().map(|at| scored[at.settles] - due(at.closed_by)).collect(),
        sentence: scored.iter().enumerate().map(|(index, &at)| at - due(index)).collect(),
        document: vec![scored[scored.len() - 1] - start],
    })
}

impl Script {
    fn new(client: &Client, model: &Model, Document { sentences, .. }: Document) -> Result<Self> {
        let (max_tokens, stride) = client.windows()?;
        let lengths = sentences.iter().map(|sentence| {
            Ok(model.tokenizer().parts(sentence, max_tokens)?.iter().map(Vec::len).collect())
        });
        let lengths: Vec<_> = lengths.collect::<Result<_>>()?;
        let (windows, milestones) = milestones(&lengths, max_tokens, stride);
        Ok(Self { sentences, windows, milestones })
    }
}

impl Waits {
    /// Adds the streams that have ended, and waits for more to end until `most` are open.
    async fn gather(&mut self, open: &mut JoinSet<Result<Self>>, most: usize) -> Result<()> {
        while let Some(ended) =
            if open.len() > most { open.join_next().await } else { open.try_join_next() }
        {
            let other = joined(ended)?;
            self.refused += other.refused;
            self.tokens += other.tokens;
            self.first_score.extend(other.first_score);
            self.window.extend(other.window);
            self.sentence.extend(other.sentence);
            self.document.extend(other.document);
        }
        Ok(())
    }
}

impl fmt::Display for LoadReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{}, stride {}\n{}, over {}\n",
            self.model, self.stride, self.device, self.protocol
        )?;
        match self.load.arrivals {
            Arrivals::Concurrency(at_once) => write!(f, "{at_once} at a time")?,
            Arrivals::Rate(rate) => write!(f, "{rate} new streams a second")?,
        }
        self.load
            .pace
            .iter()
            .try_for_each(|pace| write!(f, ", each at {pace} sentences a second"))?;
        writeln!(f, ": {} streams, {} refused", self.load.streams, self.refused)?;
        write!(f, "{} sentences in {:.2} s: ", self.sentences, self.seconds)?;
        write!(f, "{:.1} sentences/s, ", self.sentences_per_second)?;
        write!(f, "{:.0} tokens/s\n\n{:<11}{}", self.tokens_per_second, "wait", Latency::HEADER)?;
        let rows = [
            ("first score", self.first_score),
            ("window", self.window),
            ("sentence", self.sentence),
            ("document", self.document),
        ];
        rows.iter().try_for_each(|(name, latency)| write!(f, "\n{name:<11}{latency}"))
    }
}
