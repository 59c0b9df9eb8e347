//! The service's methods: each admits a call, and runs it under the server's watch.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, SetOnce, mpsc};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};
use tracing::{Instrument, Span};

use super::proto::summarizer_server::Summarizer;
use super::proto::{
    GetModelRequest, GetModelResponse, ScoreRequest, ScoreResponse, SummarizeRequest,
    SummarizeResponse,
};
use super::summarize::summarize;
use super::{Limits, score, wire};
use crate::pipeline::Pipeline;

/// Responses that may wait for a stream's reader, the last one's reserved place included.
const RESPONSES: usize = 3;

pub struct Shared {
    pub pipeline: Pipeline,
    pub limits: Limits,
    places: Arc<Semaphore>,
    calls: AtomicU64,
    cut: SetOnce<()>,
}

/// An admitted call. Its place comes free when it is dropped.
struct Call {
    shared: Arc<Shared>,
    span: Span,
    _place: OwnedSemaphorePermit,
}

impl Shared {
    pub fn new(pipeline: Pipeline, limits: Limits) -> Self {
        let places = Arc::new(Semaphore::new(limits.max_streams as usize));
        Self { pipeline, limits, places, calls: AtomicU64::new(0), cut: SetOnce::new() }
    }

    /// Ends every call under way.
    pub fn cut_all(&self) {
        let _ = self.cut.set(());
    }
}

impl Call {
    /// Runs `work`, unless the device fails or the server stops first.
    async fn run<T>(self, work: impl Future<Output = Result<T, Status>>) -> Result<T, Status> {
        let result = tokio::select! {
            biased;
            error = self.shared.pipeline.engine().failure() => Err(wire::status(error)),
            _ = self.shared.cut.wait() => Err(Status::unavailable("the server is stopping")),
            result = work.instrument(self.span.clone()) => result,
        };
        if let Err(status) = &result {
            let (code, cause) = (status.code(), status.message());
            tracing::info!(parent: &self.span, ?code, ?cause, "failed");
        }
        result
    }
}

pub struct Handlers(pub Arc<Shared>);

impl Handlers {
    fn admit<T>(&self, method: &'static str, request: &Request<T>) -> Result<Call, Status> {
        let id = self.0.calls.fetch_add(1, Ordering::Relaxed);
        let peer = request.remote_addr().map(tracing::field::display);
        let span = tracing::info_span!("call", method, id, peer);
        let Ok(place) = self.0.places.clone().try_acquire_owned() else {
            let limit = self.0.limits.max_streams;
            tracing::debug!(parent: &span, limit, "refused");
            let message = format!("the server is at its limit of {limit} streams; try again later");
            return Err(Status::resource_exhausted(message));
        };
        Ok(Call { shared: self.0.clone(), span, _place: place })
    }
}

#[tonic::async_trait]
impl Summarizer for Handlers {
    type ScoreStream = ReceiverStream<Result<ScoreResponse, Status>>;

    /// Returns at once, since some clients send nothing until they have the headers.
    async fn score(
        &self,
        request: Request<Streaming<ScoreRequest>>,
    ) -> Result<Response<Self::ScoreStream>, Status> {
        let (call, shared) = (self.admit("Score", &request)?, self.0.clone());
        let mut requests = request.into_inner();
        let (responses, receiver) = mpsc::channel(RESPONSES);
        // Reserved, so that even a stream whose reader has stalled can end with its reason.
        let last = responses.clone().try_reserve_owned().expect("the channel is new");
        tokio::spawn(async move {
            let result = tokio::select! {
                result = call.run(score::run(&shared, &mut requests, &responses)) => result,
                () = responses.closed() => return,
            };
            last.send(result);
            drop(responses);
            // A client that is stuck in sending gets to read why only if its sends go through.
            let discard = async { while let Ok(Some(_)) = requests.message().await {} };
            let _ = tokio::time::timeout(shared.limits.idle_timeout, discard).await;
        });
        Ok(Response::new(ReceiverStream::new(receiver)))
    }

    async fn summarize(
        &self,
        request: Request<SummarizeRequest>,
    ) -> Result<Response<SummarizeResponse>, Status> {
        let call = self.admit("Summarize", &request)?;
        let messages = tokio_stream::once(Ok(request.into_inner()));
        call.run(async {
            summarize(&self.0, messages).await.map(Response::new).map_err(wire::status)
        })
        .await
    }

    async fn summarize_upload(
        &self,
        request: Request<Streaming<SummarizeRequest>>,
    ) -> Result<Response<SummarizeResponse>, Status> {
        let call = self.admit("SummarizeUpload", &request)?;
        let mut requests = request.into_inner();
        let messages = wire::messages(&mut requests, self.0.limits.idle_timeout);
        call.run(async {
            summarize(&self.0, messages).await.map(Response::new).map_err(wire::status)
        })
        .await
    }

    async fn get_model(
        &self,
        _: Request<GetModelRequest>,
    ) -> Result<Response<GetModelResponse>, Status> {
        Ok(Response::new(wire::model(&self.0.pipeline, &self.0.limits)))
    }
}
