//! Times one tenant's short document on an idle server, and while another tenant floods it.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use goalsum_base::{Error, ErrorKind, Result};
use serde::Serialize;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_stream::StreamExt;

use super::latency::Latency;
use super::{Document, all_at_once, joined};
use crate::service::Client;

const PROBE_SENTENCES: usize = 20;
const RETRY: Duration = Duration::from_millis(100);

pub struct Plan {
    /// The flood's streams.
    pub streams: usize,
    /// How often the short document is timed, idle and flooded.
    pub probes: usize,
    /// The server's `--metrics-listen`.
    pub metrics: String,
}

#[derive(Serialize)]
pub struct FloodReport {
    model: String,
    device: String,
    sentences: usize,
    streams: usize,
    /// The flood's streams that the server counted as open when the probes ended.
    streams_open: f64,
    idle: Latency,
    /// Until each stream of the flood has had its first scores.
    onset: Latency,
    flooded: Latency,
    /// The server's mean during the flood.
    batch_seconds: f64,
    /// Three times the idle p99, and two batches.
    bound_seconds: f64,
}

/// The short document is the start of the first. A refusal of it ends the run.
pub async fn run(
    [quiet, flooder]: [&Client; 2],
    documents: Vec<Document>,
    plan: Plan,
) -> Result<FloodReport> {
    let [quiet, flooder] = &[quiet, flooder].map(Client::without_retries);
    let tenant = |client: &Client| client.model().limits.clone().unwrap_or_default().tenant;
    if tenant(quiet) == tenant(flooder) {
        return Err(Error::usage("--key and --flood-key must name two tenants of the server"));
    }
    let probe: Vec<_> = documents[0].sentences.iter().take(PROBE_SENTENCES).cloned().collect();
    scrape(&plan.metrics).await?;
    time(quiet, &probe, 1).await?;
    let idle = Latency::of(time(quiet, &probe, plan.probes).await?);

    let (documents, (starting, started)) = (Arc::from(documents), mpsc::channel(1));
    let stream = |nth| flood(flooder.clone(), Arc::clone(&documents), nth, starting.clone());
    let mut streams: JoinSet<_> = (0..plan.streams).map(stream).collect();
    drop(starting);
    let mut onset = Vec::new();
    while !started.is_closed() {
        onset.extend(time(quiet, &probe, 1).await?);
    }
    let before = scrape(&plan.metrics).await?;
    let flooded = Latency::of(time(quiet, &probe, plan.probes).await?);
    let after = scrape(&plan.metrics).await?;
    streams.try_join_next().map(joined).transpose()?;

    let rise = |series| Ok::<_, Error>(value(&after, series)? - value(&before, series)?);
    let batch_seconds = rise("goalsum_batch_seconds_sum")? / rise("goalsum_batch_seconds_count")?;
    let served = quiet.model();
    Ok(FloodReport {
        model: served.description.clone(),
        device: format!("{} ({}), {}", served.device, served.device_description, served.precision),
        sentences: probe.len(),
        streams: plan.streams,
        streams_open: value(&after, &format!("goalsum_streams{{tenant=\"{}\"}}", tenant(flooder)))?,
        idle,
        onset: Latency::of(onset),
        flooded,
        batch_seconds,
        bound_seconds: 3.0 * idle.p99 + 2.0 * batch_seconds,
    })
}

async fn time(client: &Client, sentences: &[String], count: usize) -> Result<Vec<Duration>> {
    let mut times = Vec::new();
    for _ in 0..count {
        let started = Instant::now();
        client.score(all_at_once(sentences).map(Ok), |_| Ok(())).await?;
        times.push(started.elapsed());
    }
    Ok(times)
}

/// Sends one document after another. Drops `starting` at its first scores or refusal.
async fn flood(
    client: Client,
    documents: Arc<[Document]>,
    first: usize,
    starting: mpsc::Sender<()>,
) -> Result<()> {
    let mut starting = Some(starting);
    for document in documents.iter().cycle().skip(first) {
        let receive = |_| {
            starting.take();
            Ok(())
        };
        match client.score(all_at_once(&document.sentences).map(Ok), receive).await {
            Err(error) if error.kind() == ErrorKind::Busy => {
                starting.take();
                tokio::time::sleep(RETRY).await;
            }
            result => drop(result?),
        }
    }
    Ok(())
}

async fn scrape(address: &str) -> Result<String> {
    let url = format!("http://{}/metrics", address.trim_start_matches("http://"));
    let get = move || {
        let config = ureq::Agent::config_builder().timeout_global(Some(Duration::from_secs(30)));
        let response = config.proxy(None).build().new_agent().get(&url).call();
        let page = response.and_then(|response| response.into_body().read_to_string());
        page.map_err(|cause| Error::new(ErrorKind::Io, cause).within(url))
    };
    joined(tokio::task::spawn_blocking(get).await)
}

fn value(page: &str, series: &str) -> Result<f64> {
    let found = page.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok());
    found.ok_or_else(|| Error::usage(format_args!("--metrics is not this server's: no {series}")))
}

impl fmt::Display for FloodReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n{}\n", self.model, self.device)?;
        write!(f, "{} sentences, beside a flood of {} streams", self.sentences, self.streams)?;
        writeln!(f, " ({} open at the end)\n", self.streams_open)?;
        writeln!(f, "{:<11}{}", "server", Latency::HEADER)?;
        let rows = [("idle", self.idle), ("onset", self.onset), ("flooded", self.flooded)];
        rows.iter().try_for_each(|(name, latency)| writeln!(f, "{name:<11}{latency}"))?;
        let verdict = if self.flooded.p99 <= self.bound_seconds { "within" } else { "OVER" };
        write!(f, "\nthe flooded p99 is {verdict} {:.2} ms: ", 1e3 * self.bound_seconds)?;
        write!(f, "3 times the idle p99, and 2 batches of {:.2} ms", 1e3 * self.batch_seconds)
    }
}
