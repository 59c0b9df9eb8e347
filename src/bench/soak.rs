//! Holds a server past its capacity, among clients that cancel and clients that never read, and
//! checks every score that comes back.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;
use goalsum_base::{Error, ErrorKind, Result};
use serde::Serialize;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::door::Door;
use super::http::HttpClient;
use super::latency::Latency;
use super::{Document, all_at_once, joined};
use crate::service::Client;
use crate::service::proto::ScoreRequest;

/// Enough to keep a device full.
const CAPACITY_STREAMS: u32 = 32;
/// One more stream is opened, and cancelled at its first scores, for every so many others.
const CANCEL_EVERY: usize = 5;
/// The clients that never read hold about one permit in so many.
const DEAF_EVERY: u32 = 8;
const RETRY: Duration = Duration::from_millis(20);
/// How long the server may take to notice the last cancellations.
const SETTLE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct Plan {
    /// How long to measure the capacity.
    pub calibration: Duration,
    pub length: Duration,
    /// The arrivals, as a multiple of the capacity.
    pub overload: f64,
    /// How far a score may be from that of the same document alone.
    pub tolerance: f32,
}

#[derive(Default, Serialize)]
pub struct SoakReport {
    /// Documents a second.
    capacity: f64,
    offered: f64,
    seconds: f64,
    correct: usize,
    correct_over_http: usize,
    wrong: usize,
    refused: usize,
    cancelled: usize,
    /// Streams that were left unread, and which the server ended for that.
    cut_unread: usize,
    /// Of the documents that were accepted.
    document: Latency,
    #[serde(rename = "places")]
    permits: u32,
    /// How many streams could be opened at once afterwards.
    #[serde(rename = "places_free")]
    permits_free: u32,
}

/// A document, and its scores on the idle server.
struct Known {
    sentences: Vec<String>,
    scores: Vec<f32>,
}

enum Outcome {
    Correct { time: Duration, is_http: bool },
    Wrong,
    Refused,
    Cancelled,
}

/// Any error but a refusal ends the run. With `http`, half of each kind of client goes through that,
/// and must get the scores that gRPC gave.
pub async fn run(
    client: &Client,
    http: Option<HttpClient>,
    documents: Vec<Document>,
    plan: Plan,
) -> Result<SoakReport> {
    let client = &client.without_retries();
    let http = http.map(|client| Door::Http(client.into()));
    let doors = Vec::from_iter([Door::Grpc(client.clone().into())].into_iter().chain(http));
    let limits = client.model().limits.clone().unwrap_or_default();
    let permits = limits.max_tenant_streams;
    let mut known = Vec::new();
    for Document { sentences, .. } in documents {
        known.push(Arc::new(Known { scores: scores(&doors[0], &sentences).await?, sentences }));
    }
    let capacity =
        capacity(&doors, &known, permits.min(CAPACITY_STREAMS), plan.calibration).await?;
    let offered = plan.overload * capacity;
    tracing::info!("the capacity is {capacity:.1} documents a second; offering {offered:.1}");

    let (started, mut report) =
        (Instant::now(), SoakReport { capacity, offered, ..SoakReport::default() });
    let (end, stall) =
        (started + plan.length, Duration::from_secs_f64(limits.stall_timeout_seconds));
    let deaf = doors.iter().cycle().take(permits.div_ceil(DEAF_EVERY) as usize);
    let deaf = deaf.map(|door| never_read(door.clone(), stall, end));
    let (mut deaf, mut open, mut times) = (JoinSet::from_iter(deaf), JoinSet::new(), Vec::new());
    let dues = (0..).map(|nth| started + Duration::from_secs_f64(f64::from(nth) / offered));
    let arrivals = dues.take_while(|due| *due <= end).zip(in_turn(&doors, &known));
    for (nth, (due, (door, document))) in arrivals.enumerate() {
        sleep_until(due).await;
        open.spawn(check(door.clone(), document.clone(), plan.tolerance));
        if nth % CANCEL_EVERY == 0 {
            open.spawn(cancel(door.clone(), document.clone()));
        }
        while let Some(ended) = open.try_join_next() {
            report.count(joined(ended)?, &mut times);
        }
    }
    while let Some(ended) = open.join_next().await {
        report.count(joined(ended)?, &mut times);
    }
    while let Some(ended) = deaf.join_next().await {
        report.cut_unread += joined(ended)?;
    }
    let (seconds, document) = (started.elapsed().as_secs_f64(), Latency::of(times));
    let permits_free = free_permits(client, permits).await?;
    Ok(SoakReport { seconds, document, permits, permits_free, ..report })
}

/// Each document through each door, for ever.
fn in_turn<'a>(
    doors: &'a [Door],
    known: &'a [Arc<Known>],
) -> impl Iterator<Item = (&'a Door, &'a Arc<Known>)> {
    known.iter().cycle().flat_map(|document| doors.iter().map(move |door| (door, document)))
}

async fn scores(door: &Door, sentences: &[String]) -> Result<Vec<f32>> {
    let mut scores = Vec::new();
    let keep = |sentences: Vec<Vec<f32>>| {
        scores.extend(sentences.into_iter().flatten());
        Ok(())
    };
    door.score(all_at_once(sentences), keep).await?;
    Ok(scores)
}

/// Documents a second, with `streams` always open.
async fn capacity(
    doors: &[Door],
    known: &[Arc<Known>],
    streams: u32,
    budget: Duration,
) -> Result<f64> {
    let (started, mut open, mut count) = (Instant::now(), JoinSet::new(), 0);
    for (door, document) in in_turn(doors, known) {
        let (door, document) = (door.clone(), document.clone());
        open.spawn(async move { scores(&door, &document.sentences).await });
        count += 1;
        if open.len() >= streams as usize {
            open.join_next().await.map(joined).transpose()?;
            if started.elapsed() >= budget {
                break;
            }
        }
    }
    while open.join_next().await.map(joined).transpose()?.is_some() {}
    Ok(f64::from(count) / started.elapsed().as_secs_f64())
}

async fn check(door: Door, document: Arc<Known>, tolerance: f32) -> Result<Outcome> {
    let started = Instant::now();
    let is_near = |(got, alone): (&f32, &f32)| (got - alone).abs() <= tolerance;
    match scores(&door, &document.sentences).await {
        Ok(got)
            if got.len() == document.scores.len()
                && got.iter().zip(&document.scores).all(is_near) =>
        {
            Ok(Outcome::Correct { time: started.elapsed(), is_http: matches!(door, Door::Http(_)) })
        }
        Ok(_) => Ok(Outcome::Wrong),
        Err(error) if error.kind() == ErrorKind::Busy => Ok(Outcome::Refused),
        Err(error) => Err(error),
    }
}

async fn cancel(door: Door, document: Arc<Known>) -> Result<Outcome> {
    let leave = |_| Err(Error::new(ErrorKind::Closed, "cancelled"));
    match door.score(all_at_once(&document.sentences), leave).await {
        Err(error) if error.kind() == ErrorKind::Busy => Ok(Outcome::Refused),
        Err(error) if error.kind() != ErrorKind::Closed => Err(error),
        _ => Ok(Outcome::Cancelled),
    }
}

/// Until `end`, sends megabytes and reads nothing, and counts the streams that were cut for it.
async fn never_read(door: Door, stall: Duration, end: Instant) -> Result<usize> {
    // An overlong word is one token and comes back whole, so results pile up for little work.
    let text = format!("A{}. ", "a".repeat(2000)).repeat(4);
    let (request, mut cut) = (ScoreRequest { text, ..ScoreRequest::default() }, 0);
    // Over HTTP/1 only the sockets' buffers hold replies back, and those take megabytes.
    let messages = if matches!(door, Door::Http(_)) { 2048 } else { 256 };
    loop {
        let until = Instant::now() + 3 * stall;
        let requests = || {
            let requests = std::iter::repeat_n(request.clone(), messages);
            tokio_stream::iter(requests.take_while(move |_| Instant::now() < until))
        };
        match door.open(requests).await {
            Ok(mut responses) => {
                sleep_until(until).await;
                // Only to learn how it ended. One that the server has not cut yet goes on.
                let outcome = async {
                    while responses.try_next().await?.is_some() {}
                    Ok::<_, Error>(())
                };
                match timeout(stall, outcome).await {
                    Ok(Err(error)) if error.to_string().contains("stall_timeout") => cut += 1,
                    Ok(Err(error)) => return Err(error),
                    Ok(Ok(())) | Err(_) => {}
                }
            }
            Err(error) if error.kind() == ErrorKind::Busy => sleep(RETRY).await,
            Err(error) => return Err(error),
        }
        if Instant::now() >= end {
            return Ok(cut);
        }
    }
}

async fn free_permits(client: &Client, permits: u32) -> Result<u32> {
    let (end, mut held) = (Instant::now() + SETTLE, Vec::new());
    while held.len() < permits as usize {
        match client.open(tokio_stream::pending).await {
            Ok(stream) => held.push(stream),
            Err(error) if error.kind() != ErrorKind::Busy => return Err(error),
            Err(_) if Instant::now() < end => sleep(RETRY).await,
            Err(_) => break,
        }
    }
    Ok(held.len() as u32)
}

impl SoakReport {
    fn count(&mut self, outcome: Outcome, times: &mut Vec<Duration>) {
        match outcome {
            Outcome::Correct { time, is_http } => {
                self.correct += 1;
                self.correct_over_http += usize::from(is_http);
                times.push(time);
            }
            Outcome::Wrong => self.wrong += 1,
            Outcome::Refused => self.refused += 1,
            Outcome::Cancelled => self.cancelled += 1,
        }
    }

    pub fn verdict(&self) -> Result<()> {
        let fault = match (self.wrong, self.permits - self.permits_free) {
            (0, 0) => return Ok(()),
            (0, lost) => format!("{lost} permits did not come back"),
            (wrong, _) => format!("{wrong} documents had other scores than when alone"),
        };
        Err(Error::new(ErrorKind::Io, fault))
    }
}

impl fmt::Display for SoakReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "capacity     {:.1} documents/s", self.capacity)?;
        writeln!(f, "offered      {:.1} documents/s; over in {:.0} s", self.offered, self.seconds)?;
        writeln!(f, "scored       {} correct, {} wrong", self.correct, self.wrong)?;
        writeln!(f, "over HTTP    {} of the correct ones", self.correct_over_http)?;
        writeln!(f, "refused      {}", self.refused)?;
        writeln!(f, "cancelled    {}", self.cancelled)?;
        writeln!(f, "cut unread   {}", self.cut_unread)?;
        writeln!(f, "free permits {} of {}, afterwards", self.permits_free, self.permits)?;
        write!(f, "\n{:<11}{}\n{:<11}{}", "wait", Latency::HEADER, "document", self.document)
    }
}
