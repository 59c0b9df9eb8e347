//! gRPC's framing around a handler, which gets its messages as bytes: `requests` decodes them.

use std::marker::PhantomData;

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use bytes::{Buf, Bytes};
use prost::Message;
use tonic::codec::{BufferSettings, Codec, CompressionEncoding, DecodeBuf, Decoder};
use tonic::codegen::BoxStream;
use tonic::server::Grpc;
use tonic::{Status, Streaming};
use tonic_prost::ProstEncoder;

/// Answers with one message. On the wire, a request of one message is a stream like any other.
pub async fn reply<T, F>(
    request: Request,
    limit: usize,
    handle: impl Fn(Streaming<Bytes>) -> F,
) -> Response
where
    T: Message + 'static,
    F: Future<Output = Result<T, Status>>,
{
    let handler = tower::service_fn(|request: tonic::Request<_>| {
        let reply = handle(request.into_inner());
        async { reply.await.map(tonic::Response::new) }
    });
    grpc(limit).client_streaming(handler, request).await.map(Body::new)
}

/// Answers with a stream.
pub async fn stream<T: Message + 'static>(
    request: Request,
    limit: usize,
    handle: impl Fn(Streaming<Bytes>) -> BoxStream<T> + Sync,
) -> Response {
    let handler = tower::service_fn(|request: tonic::Request<_>| {
        std::future::ready(Ok(tonic::Response::new(handle(request.into_inner()))))
    });
    grpc(limit).streaming(handler, request).await.map(Body::new)
}

/// Replies are never compressed: scores hardly shrink, and most clients would ask for it unawares.
fn grpc<T: Message + 'static>(limit: usize) -> Grpc<BytesIn<T>> {
    let grpc = Grpc::new(BytesIn(PhantomData)).max_decoding_message_size(limit);
    grpc.accept_compressed(CompressionEncoding::Gzip)
}

struct BytesIn<T>(PhantomData<T>);

impl<T: Message + 'static> Codec for BytesIn<T> {
    type Encode = T;
    type Decode = Bytes;
    type Encoder = ProstEncoder<T>;
    type Decoder = Undecoded;

    fn encoder(&mut self) -> Self::Encoder {
        ProstEncoder::new(BufferSettings::default())
    }

    fn decoder(&mut self) -> Undecoded {
        Undecoded
    }
}

struct Undecoded;

impl Decoder for Undecoded {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, message: &mut DecodeBuf) -> Result<Option<Bytes>, Status> {
        Ok(Some(message.copy_to_bytes(message.remaining())))
    }
}
