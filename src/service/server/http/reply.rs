//! Replies as JSON. Up to [`finish`], a failure is a response with a gRPC status, as the gate and
//! the record know it.

use axum::body::Body;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::stream::{self, StreamExt};
use serde::Serialize;
use serde_json::{Value, json};
use tonic::codegen::BoxStream;
use tonic::{Code, Status};

use super::super::wire::code_name;

pub const JSON: &str = "application/json";
pub const JSON_LINES: &str = "application/x-ndjson";

/// Each code that a call may end in, with its HTTP status and what that means.
pub const FAILURES: [(Code, u16, &str); 11] = [
    (Code::InvalidArgument, 400, "The request or its document cannot be read"),
    (Code::Unauthenticated, 401, "There is no key, or one that is not known"),
    (Code::PermissionDenied, 403, "Another web site sent it, or the Host is not allowed"),
    (Code::NotFound, 404, "There is no such model"),
    (Code::FailedPrecondition, 409, "A resume point of another model, or a model that won't load"),
    (Code::OutOfRange, 413, "A limit is passed, which the message names"),
    (Code::ResourceExhausted, 429, "There is no room now; try later"),
    (Code::Internal, 500, "The server is at fault"),
    (Code::Unavailable, 503, "The server is stopping, or its device has failed"),
    (Code::DeadlineExceeded, 504, "The call has taken longer than it may"),
    (Code::DeadlineExceeded, 408, "The client has sent nothing for too long"),
];

pub async fn json<T: Serialize>(reply: impl Future<Output = Result<T, Status>>) -> Response {
    reply.await.map_or_else(Status::into_http, |reply| file(JSON, line(&reply)))
}

pub fn file(content_type: &'static str, bytes: Vec<u8>) -> Response {
    let length = HeaderValue::from(bytes.len());
    let headers =
        [(CONTENT_TYPE, HeaderValue::from_static(content_type)), (CONTENT_LENGTH, length)];
    (headers, bytes).into_response()
}

/// One object a line. The headers wait for the first, so that most failures have their own status.
/// A later failure is the last line.
pub async fn lines<T: Serialize + Send + 'static>(mut replies: BoxStream<T>) -> Response {
    let first = match replies.next().await {
        Some(Err(failure)) => return failure.into_http(),
        first => first,
    };
    let lines = stream::iter(first).chain(replies).map(|reply| {
        let line = reply.map_or_else(|failure| line(&error(&failure)), |reply| line(&reply));
        Ok::<_, std::convert::Infallible>(line)
    });
    // The second keeps nginx from holding lines back.
    let headers = [("content-type", JSON_LINES), ("x-accel-buffering", "no")];
    (headers, Body::from_stream(lines)).into_response()
}

/// What every response passes last.
pub async fn finish(mut response: Response) -> Response {
    if let Some(failure) = response.extensions().get::<Status>() {
        response = refusal(failure);
    }
    let headers = response.headers_mut();
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

fn refusal(failure: &Status) -> Response {
    let mut response = file(JSON, line(&error(failure)));
    let status = match failure.code() {
        // The body broke off.
        Code::Cancelled => 400,
        Code::Unimplemented => 405,
        Code::DeadlineExceeded if failure.message().starts_with("idle_timeout") => 408,
        code => FAILURES.iter().find(|known| known.0 == code).map_or(500, |known| known.1),
    };
    *response.status_mut() = StatusCode::from_u16(status).expect("it is in the table");
    let advice = match failure.code() {
        Code::Unauthenticated => Some((WWW_AUTHENTICATE, "Bearer")),
        Code::ResourceExhausted | Code::Unavailable => Some((RETRY_AFTER, "1")),
        _ => None,
    };
    let advice = advice.map(|(name, value)| (name, HeaderValue::from_static(value)));
    response.headers_mut().extend(advice);
    response
}

fn error(failure: &Status) -> Value {
    json!({"error": {"code": code_name(failure.code()), "message": failure.message()}})
}

fn line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("a message is JSON");
    line.push(b'\n');
    line
}
