//! The service's methods: each hands its admitted call to the file that runs it.

use tonic::codegen::BoxStream;
use tonic::{Request, Response, Status, Streaming};

use super::call::Call;
use super::proto::summarizer_server::Summarizer;
use super::proto::{
    AnswerRequest, AnswerResponse, GetModelRequest, GetModelResponse, ScoreRequest, ScoreResponse,
    SummarizeRequest, SummarizeResponse,
};
use super::summarize::summarize;
use super::{answer, score, wire};

pub struct Handlers;

#[tonic::async_trait]
impl Summarizer for Handlers {
    type ScoreStream = BoxStream<ScoreResponse>;
    type AnswerStream = BoxStream<AnswerResponse>;

    async fn score(
        &self,
        request: Request<Streaming<ScoreRequest>>,
    ) -> Result<Response<Self::ScoreStream>, Status> {
        let call = Call::of(&request);
        let requests = score::Requests::new(request.into_inner(), call.limits.idle_timeout);
        Ok(call.stream(|call, replies| async move { score::run(&call, requests, replies).await }))
    }

    async fn summarize(
        &self,
        request: Request<SummarizeRequest>,
    ) -> Result<Response<SummarizeResponse>, Status> {
        let call = Call::of(&request);
        let messages = tokio_stream::once(Ok(request.into_inner()));
        summarize(&call, messages).await.map(Response::new).map_err(wire::status)
    }

    async fn summarize_upload(
        &self,
        request: Request<Streaming<SummarizeRequest>>,
    ) -> Result<Response<SummarizeResponse>, Status> {
        let call = Call::of(&request);
        let mut requests = request.into_inner();
        let messages = wire::messages(&mut requests, call.limits.idle_timeout);
        summarize(&call, messages).await.map(Response::new).map_err(wire::status)
    }

    async fn answer(
        &self,
        request: Request<AnswerRequest>,
    ) -> Result<Response<Self::AnswerStream>, Status> {
        let (call, request) = (Call::of(&request), request.into_inner());
        Ok(call.stream(|call, replies| async move { answer::run(&call, request, replies).await }))
    }

    async fn get_model(
        &self,
        request: Request<GetModelRequest>,
    ) -> Result<Response<GetModelResponse>, Status> {
        Ok(Response::new(wire::model(&Call::of(&request))))
    }
}
