//! The library's blocking face on the client.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, iter, thread};

use goalsum_base::{Error, ErrorKind, Result};
use goalsum_core::labels::Goal;
use goalsum_core::pipeline::{ScoredSentence, block_on};
use goalsum_document::Unit;
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;

use super::access::Access;
use super::document::{DEFAULT_RETRIES, Document};
use super::replicas::Replicas;

/// Sentences that may wait to be sent.
const WAITING_SENTENCES: usize = 256;
/// Responses that may wait to be read.
const WAITING_RESPONSES: usize = 2;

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
        Self { key, tls_ca, tls_identity, retries: DEFAULT_RETRIES, servers, documents }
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
        let first = self.documents.fetch_add(1, Ordering::Relaxed);
        let replicas = Replicas::new(&self.servers, first, &access)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|cause| Error::new(ErrorKind::Io, cause))?;

        let (feed, source) = mpsc::channel(WAITING_SENTENCES);
        thread::spawn(move || {
            let feed_all = AssertUnwindSafe(|| {
                let mut sentences = sentences.into_iter();
                sentences.try_for_each(|it| feed.blocking_send(it.map_err(Error::input)).ok())
            });
            // Or the document would seem to have ended.
            if catch_unwind(feed_all).is_err() {
                let _ = feed.blocking_send(Err(Error::input("the source panicked")));
            }
        });
        let pieces = ReceiverStream::new(source).map(|it| it.map(|text| [Unit::from(text)]));
        let ((results, mut receiver), retries) = (mpsc::channel(WAITING_RESPONSES), self.retries);
        thread::spawn(move || {
            let mut document = Document::new(&replicas, retries, pieces);
            let forward = async {
                while let Some(scored) = document.next().await.transpose() {
                    let has_failed = scored.is_err();
                    if results.send(scored).await.is_err() || has_failed {
                        break;
                    }
                }
            };
            runtime.block_on(async {
                tokio::select! {
                    () = results.closed() => {}
                    () = forward => {}
                }
            });
        });
        Ok(iter::from_fn(move || block_on(receiver.recv())).flat_map(|response| match response {
            Ok(scored) => scored.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        }))
    }
}
