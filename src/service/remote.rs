//! The library's face on running servers: one document's stream, taken up again on another replica
//! whenever it is lost.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{io, iter, thread};

use goalsum_base::{Error, ErrorKind, Result};
use goalsum_core::labels::Goal;
use goalsum_core::pipeline::{ScoredSentence, block_on};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use super::proto::{Options, ResumePoint, ScoreRequest, ScoreResponse};
use super::{Access, Client};

/// Sentences that may wait to be sent, and results that may wait to be read.
const QUEUE: usize = 64;
const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(5);

type Scored = (ScoredSentence, Vec<Goal>);

/// Replicas of `goalsum serve`, or a proxy before them. Documents take them in turn.
pub struct Remote {
    /// The bearer key.
    pub key: Option<String>,
    /// A PEM file of the authorities to trust, in place of the system's.
    pub tls_ca: Option<PathBuf>,
    /// For mutual TLS: the PEM files of a certificate chain and of its key.
    pub tls_identity: Option<(PathBuf, PathBuf)>,
    /// How often a document waits and tries every server again with no result; 10 by default.
    pub retries: u32,
    servers: Vec<String>,
    documents: AtomicUsize,
}

impl Remote {
    /// Each server is `HOST:PORT`, or `https://HOST:PORT` for TLS. Nothing is sent yet.
    pub fn new(servers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let (key, tls_ca, tls_identity, documents) = Default::default();
        let servers = servers.into_iter().map(Into::into).collect();
        Self { key, tls_ca, tls_identity, retries: 10, servers, documents }
    }

    /// Scores a document while its sentences come, and gives each with the goals that it reaches.
    ///
    /// Every sentence has exactly one result, in order, even if servers are lost on the way. An
    /// error is the last item. The iterator blocks, and dropping it cancels the call.
    pub fn score<S>(
        &self,
        sentences: S,
    ) -> Result<impl Iterator<Item = Result<(ScoredSentence, Vec<Goal>)>> + use<S>>
    where
        S: IntoIterator<Item = io::Result<String>> + Send + 'static,
    {
        let identity = self.tls_identity.as_ref().map(|(chain, key)| (&**chain, &**key));
        let access = Access::new(self.key.as_deref(), self.tls_ca.as_deref(), identity)?;
        let mut servers = self.servers.clone();
        let first = self.documents.fetch_add(1, Ordering::Relaxed).checked_rem(servers.len());
        servers.rotate_left(first.ok_or_else(|| Error::usage("no server was named"))?);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|cause| Error::new(ErrorKind::Io, cause))?;

        let (feed, source) = mpsc::channel(QUEUE);
        thread::spawn(move || {
            // The end is marked, so that a source's panic cannot pass for it.
            let mut marked = sentences.into_iter().map(Some).chain([None]);
            marked.try_for_each(|sentence| feed.blocking_send(sentence))
        });
        let ((results, mut receiver), retries) = (mpsc::channel(QUEUE), self.retries);
        thread::spawn(move || {
            let mut document = Document::new(source, results.clone());
            let outcome = runtime.block_on(async {
                tokio::select! {
                    () = results.closed() => Ok(()),
                    outcome = document.run(&servers, &access, retries) => outcome,
                }
            });
            if let Err(error) = outcome {
                // Fails only if the caller has gone.
                let _ = results.blocking_send(Err(error));
            }
        });
        Ok(iter::from_fn(move || block_on(receiver.recv())))
    }
}

/// What outlives a stream: the sentences from the last resume point on.
struct Document {
    source: mpsc::Receiver<Option<io::Result<String>>>,
    has_ended: bool,
    held: VecDeque<String>,
    /// How many of them the present stream has been sent.
    sent: usize,
    resume: Option<ResumePoint>,
    next_index: u64,
    results: mpsc::Sender<Result<Scored>>,
}

impl Document {
    fn new(
        source: mpsc::Receiver<Option<io::Result<String>>>,
        results: mpsc::Sender<Result<Scored>>,
    ) -> Self {
        let (has_ended, held, sent, resume, next_index) = Default::default();
        Self { source, has_ended, held, sent, resume, next_index, results }
    }

    async fn run(&mut self, servers: &[String], access: &Access, retries: u32) -> Result<()> {
        let (mut turns, mut failures) = (servers.iter().cycle(), 0);
        loop {
            let (server, before) = (turns.next().expect("there is a server"), self.next_index);
            let Err(error) = self.attempt(server, access).await else { return Ok(()) };
            failures = if self.next_index > before { 1 } else { failures + 1 };
            let rounds = (failures / servers.len()) as u32;
            let may_pass =
                matches!(error.kind(), ErrorKind::Io | ErrorKind::Busy | ErrorKind::Timeout);
            if !may_pass || rounds > retries {
                return Err(error);
            }
            tracing::warn!("{error}; trying again");
            if failures % servers.len() == 0 {
                let wait = (FIRST_WAIT * 2u32.saturating_pow(rounds - 1)).min(LONGEST_WAIT);
                tokio::time::sleep(wait.mul_f32(0.5 + fastrand::f32() / 2.0)).await;
            }
        }
    }

    async fn attempt(&mut self, server: &str, access: &Access) -> Result<()> {
        let client = Client::connect(server, access).await?;
        let failed = |status| client.failure(&status);
        let options = Some(Options { resume: self.resume.clone(), ..Options::default() });
        let (requests, queued) = mpsc::channel(1);
        requests.try_send(ScoreRequest { options, ..ScoreRequest::default() }).expect("it is new");
        let responses = client.stub().score(ReceiverStream::new(queued)).await.map_err(failed)?;
        let (mut requests, mut responses) = (Some(requests), responses.into_inner());
        self.sent = 0;
        loop {
            tokio::select! {
                sent = self.send(&mut requests) => sent?,
                response = responses.message() => {
                    let cut = || Error::new(ErrorKind::Io, "the stream was cut").within(server);
                    let response = response.map_err(failed)?.ok_or_else(cut)?;
                    let is_last = response.totals.is_some();
                    self.receive(response).await.map_err(|error| error.within(server))?;
                    if is_last {
                        return Ok(());
                    }
                }
            }
        }
    }

    /// Sends the next sentence or the end, when the stream has room. Cancelling it loses nothing.
    async fn send(&mut self, requests: &mut Option<mpsc::Sender<ScoreRequest>>) -> Result<()> {
        // Once the stream takes no more, only its responses are left to wait for.
        let Some(open) = requests.clone() else { return std::future::pending().await };
        let Ok(room) = open.reserve().await else { return std::future::pending().await };
        if self.sent == self.held.len() && !self.has_ended {
            let next = self.source.recv().await.ok_or_else(|| Error::input("the source panicked"));
            match next? {
                Some(sentence) => self.held.push_back(sentence.map_err(Error::input)?),
                None => self.has_ended = true,
            }
        }
        match self.held.get(self.sent).cloned() {
            Some(sentence) => {
                room.send(ScoreRequest { sentences: vec![sentence], ..ScoreRequest::default() });
                self.sent += 1;
            }
            None => *requests = None,
        }
        Ok(())
    }

    async fn receive(&mut self, response: ScoreResponse) -> Result<()> {
        let mismatch = || Error::model("the scores do not match what was sent");
        let start = self.resume.as_ref().map_or(0, |point| point.index);
        for got in response.sentences {
            let text = self.held.get((self.next_index - start) as usize);
            let text = text.filter(|_| got.index == self.next_index).ok_or_else(mismatch)?;
            let mut sentence =
                ScoredSentence::new(got.index as usize, text.clone().into(), got.scores);
            sentence.split = got.split;
            let goals = got.goals.into_iter().map(Goal).collect();
            self.next_index += 1;
            let _ = self.results.send(Ok((sentence, goals))).await;
        }
        if let Some(point) = response.resume {
            let passed = point.index.checked_sub(start).filter(|_| point.index <= self.next_index);
            let passed = passed.ok_or_else(mismatch)? as usize;
            self.held.drain(..passed);
            self.sent = self.sent.saturating_sub(passed);
            self.resume = Some(point);
        }
        Ok(())
    }
}
