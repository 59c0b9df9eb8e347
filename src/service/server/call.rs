//! An admitted call: what its handler may use, and all the ways in which it can be cut short.

use std::future::pending;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use goalsum_core::engine::Caller;
use goalsum_core::pipeline::Router;
use tokio::sync::mpsc;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout};
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;
use tonic::codegen::BoxStream;
use tracing::Instrument;

use super::catalog::Loaded;
use super::lease::Lease;
use super::limits::Limits;
use super::permits::Permit;
use super::record::Record;
use super::shared::Shared;
use super::tenants::Tenant;
use super::wire;

/// Replies that may wait for a stream's reader.
const WAITING_REPLIES: usize = 2;

pub struct Call {
    pub shared: Arc<Shared>,
    pub limits: Limits,
    pub tenant: Arc<Tenant>,
    pub lease: Arc<Lease>,
    /// What was read of the request ahead of its turn. While this grows, the client is not expected
    /// to read.
    pub bytes_ahead: Arc<AtomicUsize>,
    /// Stays loaded until the call ends.
    model: OnceLock<Arc<Loaded>>,
    record: Arc<Record>,
    deadline: Option<Deadline>,
    /// Whether the call goes on after its handler has returned.
    is_stream: AtomicBool,
    /// Only a call that works on a document has any.
    permits: Vec<Permit>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Deadline {
    at: Instant,
    cause: String,
}

impl Deadline {
    pub fn after(time: Duration, cause: String) -> Self {
        Self { at: Instant::now() + time, cause }
    }
}

/// What handlers use.
impl Call {
    /// Takes from the tenant's share, and tells the call's record where the time goes.
    pub fn caller(&self) -> Caller {
        Caller { tenant: self.tenant.id, observer: Some(self.record.clone()) }
    }

    /// The model of this name as it is now, which is then the call's to its end.
    pub async fn router(&self, name: &str) -> Result<Router, Status> {
        let loaded = self.shared.models.get(name, self.tenant.id).await?;
        let (router, metrics) =
            (&self.model.get_or_init(|| loaded).router, self.shared.telemetry.metrics.clone());
        router.on_batch(move |batch| metrics.batch(batch));
        Ok(router.for_caller(self.caller()))
    }

    /// Shows `work` as a stage in the metrics and the trace.
    pub async fn timed<T>(&self, stage: &'static str, work: impl Future<Output = T>) -> T {
        let began = std::time::Instant::now();
        let result = work.await;
        self.record.stage(stage, began);
        result
    }

    /// Responds at once, since some clients send nothing until they have the headers, with a
    /// stream of what `work` sends and then returns. It ends in OK only if `work` does.
    pub fn stream<T, F>(
        self: Arc<Self>,
        work: impl FnOnce(Arc<Self>, Replies<T>) -> F,
    ) -> BoxStream<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Status>> + Send + 'static,
    {
        self.is_stream.store(true, Ordering::Relaxed);
        let (sender, replies) = mpsc::channel(WAITING_REPLIES);
        // Apart from the others, so that even a stream whose reader has stalled has its reason.
        let (mut end, last) = oneshot::channel();
        let work = work(self.clone(), Replies { sender, call: self.clone() });
        tokio::spawn(async move {
            let result = tokio::select! {
                biased;
                () = end.closed() => Err(gone()),
                result = self.watch(work) => result,
            };
            self.record.end(result.as_ref().err());
            // First, so that a client which has seen the end finds its permit free.
            drop(self);
            let _ = end.send(result);
        });
        let last = tokio_stream::once(last).then(|last| async {
            last.await.unwrap_or_else(|_| Err(Status::internal("the call has crashed")))
        });
        Box::pin(ReceiverStream::new(replies).map(Ok).chain(last))
    }
}

/// What the gate uses.
impl Call {
    pub fn new(
        shared: Arc<Shared>,
        tenant: Arc<Tenant>,
        record: Record,
        deadline: Option<Deadline>,
        lease: Arc<Lease>,
        permits: Vec<Permit>,
    ) -> Self {
        Self {
            limits: shared.limits,
            shared,
            tenant,
            bytes_ahead: Arc::default(),
            model: OnceLock::new(),
            record: Arc::new(record),
            deadline,
            lease,
            is_stream: AtomicBool::new(false),
            permits,
        }
    }

    /// Runs `work`, unless the device fails, the server stops or the deadline passes first.
    pub async fn watch<T>(
        &self,
        work: impl Future<Output = Result<T, Status>>,
    ) -> Result<T, Status> {
        let late = async {
            let Some(Deadline { at, cause }) = &self.deadline else { return pending().await };
            tokio::time::sleep_until(*at).await;
            Status::deadline_exceeded(cause)
        };
        tokio::select! {
            biased;
            error = self.shared.models.failure() => Err(wire::status(error)),
            _ = self.shared.cut.wait() => Err(Status::unavailable("the server is stopping")),
            late = late => Err(late),
            result = work.instrument(self.record.span().clone()) => result,
        }
    }

    /// The handler has returned, which is the end of all but a stream.
    pub fn responded(&self, failure: Option<&Status>) {
        if failure.is_some() || !self.is_stream.load(Ordering::Relaxed) {
            self.record.end(failure);
        }
    }
}

impl Drop for Call {
    /// The transport drops a call that its client has cancelled, and a panic does too.
    fn drop(&mut self) {
        let crashed = std::thread::panicking().then(|| Status::internal("the call has crashed"));
        self.record.end(Some(&crashed.unwrap_or_else(gone)));
        if !self.permits.is_empty() {
            self.lease.expire_after(self.limits.stall_timeout + self.limits.idle_timeout);
        }
    }
}

/// A stream's way to its reader.
pub struct Replies<T> {
    sender: mpsc::Sender<T>,
    call: Arc<Call>,
}

impl<T> Replies<T> {
    /// Waits while the reader is behind, for at most the stall timeout.
    pub async fn send(&self, reply: T) -> Result<(), Status> {
        let patience = self.call.limits.stall_timeout;
        let bytes_ahead = || self.call.bytes_ahead.load(Ordering::Relaxed);
        let room = async {
            loop {
                let before = bytes_ahead();
                match timeout(patience, self.sender.reserve()).await {
                    Ok(room) => break room.map_err(|_| gone()),
                    Err(_) if bytes_ahead() != before => {}
                    Err(_) => break Err(stalled(patience)),
                }
            }
        };
        self.call.timed("send", room).await.map(|room| room.send(reply))
    }

    /// For a reply that the next one outdates: it is dropped if the reader is behind.
    pub fn offer(&self, reply: T) {
        let _ = self.sender.try_send(reply);
    }
}

fn stalled(patience: Duration) -> Status {
    Status::deadline_exceeded(format!(
        "stall_timeout: the results were not read for {patience:?}; read them while you send"
    ))
}

fn gone() -> Status {
    Status::cancelled("the client has gone")
}
