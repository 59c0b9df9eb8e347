//! A request's body, as the messages that a gRPC client would have sent.
//!
//! JSON is encoded as protobuf at once. Parsed, it can take many times its size, and a call may
//! have to wait.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::HttpBody;
use axum::extract::Request;
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use bytes::Bytes;
use futures_util::stream::{self, Stream, StreamExt, TryStreamExt};
use goalsum_base::{Error, ErrorKind, Result};
use goalsum_document::Decoder;
use prost::Message;
use serde::de::DeserializeOwned;

use super::super::call::Call;
use super::super::method::Method;
use super::super::proto::summarize_request::Document;
use super::super::proto::{
    AnswerRequest, ClassifyRequest, Options, ScoreRequest, SummarizeRequest,
};
use super::super::requests::{Messages, unless_idle};
use super::query::Query;
use super::spool::{Chunks, read_ahead};
use crate::service::protocol::{MAX_MESSAGE_BYTES, json_lines};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// Of the cause that JSON is refused for, which may quote a field's name.
const CAUSE_BYTES: usize = 400;

pub struct Incoming {
    pub query: Query,
    content_type: String,
    /// The least that the body is known to hold.
    length: u64,
    max_upload_bytes: usize,
    chunks: Chunks,
}

/// `SummarizeRequest` without its file, which is a body of its own.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct SummarizeText {
    text: String,
    options: Option<Options>,
    #[serde(default)]
    file_name: String,
}

impl Incoming {
    pub fn new(call: &Call, method: Method, request: Request) -> Result<Self> {
        let (query, headers) = (Query::parse(method, request.uri())?, request.headers());
        if headers.get(CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
            return Err(Error::usage("send the body without a Content-Encoding"));
        }
        let content_type = headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
        let content_type = content_type.unwrap_or_default().to_owned();
        let (length, max_upload_bytes) =
            (request.body().size_hint().lower(), call.limits.max_upload_bytes);
        let lost = |cause| Error::new(ErrorKind::Closed, cause);
        let mut chunks = request.into_body().into_data_stream().map_err(lost).boxed();
        if method == Method::Score {
            chunks = read_ahead(chunks, max_upload_bytes, call.bytes_ahead.clone());
        }
        let chunks = unless_idle(chunks, call.limits.idle_timeout);
        Ok(Self { query, content_type, length, max_upload_bytes, chunks })
    }

    /// Text, one `ScoreRequest`, or one a line.
    pub async fn score(mut self) -> Result<Messages> {
        let options = Some(std::mem::take(&mut self.query.options));
        let options = ScoreRequest { options, ..ScoreRequest::default() };
        let mut messages = match &*self.media_type().await? {
            "application/json" => one(&self.json::<ScoreRequest>().await?),
            "application/x-ndjson" | "application/jsonl" => json_lines(self.chunks)
                .map(|line| Ok(encoded(&parse::<ScoreRequest>(&line?)?)))
                .boxed(),
            "multipart/form-data" => return Err(Error::usage("send the text itself as the body")),
            _ => {
                let message = |text| encoded(&ScoreRequest { text, ..ScoreRequest::default() });
                text(self.chunks).map_ok(message).boxed()
            }
        };
        let first = messages.try_next().await?.unwrap_or_default();
        Ok(stream::iter([Ok(merged(first, &options))]).chain(messages.fuse()).boxed())
    }

    /// JSON with the text, a file, or a form with a file.
    pub async fn summarize(mut self) -> Result<Messages> {
        let (media_type, limit) = (self.media_type().await?, self.max_upload_bytes);
        let Query { options, file_name, .. } = std::mem::take(&mut self.query);
        let mut first = SummarizeRequest { options: Some(options), file_name, document: None };
        let (name, chunks) = match &*media_type {
            "application/json" => {
                let SummarizeText { text, options, file_name } = self.json().await?;
                let request =
                    SummarizeRequest { document: Some(Document::Text(text)), options, file_name };
                return Ok(stream::iter([Ok(merged(encoded(&request), &first))]).boxed());
            }
            "multipart/form-data" => form_file(self.chunks, &self.content_type).await?,
            _ if self.length > limit as u64 => {
                let cause = format_args!("the upload passes the limit of {limit} bytes");
                return Err(Error::limit(cause).within("max_upload_bytes"));
            }
            // Their bytes do not always tell.
            "text/markdown" => ("document.md".into(), self.chunks),
            "text/html" => ("document.html".into(), self.chunks),
            _ => (String::new(), self.chunks),
        };
        if first.file_name.is_empty() {
            first.file_name = name;
        }
        let message = |bytes: Bytes| {
            let document = Some(Document::File(bytes.into()));
            encoded(&SummarizeRequest { document, ..SummarizeRequest::default() })
        };
        Ok(one(&first).chain(chunks.map_ok(message)).boxed())
    }

    pub async fn classify(mut self) -> Result<Messages> {
        let options = Some(std::mem::take(&mut self.query.options));
        let request = encoded(&self.json::<ClassifyRequest>().await?);
        let request = merged(request, &ClassifyRequest { options, texts: Vec::new() });
        Ok(stream::iter([Ok(request)]).boxed())
    }

    pub async fn answer(self) -> Result<Messages> {
        Ok(one(&self.json::<AnswerRequest>().await?))
    }

    /// `too_large` is the error past `limit` bytes. `hold` is asked before more are kept.
    pub async fn whole(
        mut self,
        limit: usize,
        too_large: impl Fn() -> Error,
        hold: impl Fn(usize) -> Result<()>,
    ) -> Result<Vec<u8>> {
        let mut whole = Vec::new();
        while self.length.max(whole.len() as u64) <= limit as u64 {
            match self.chunks.try_next().await? {
                Some(chunk) => hold(chunk.len()).map(|()| whole.extend_from_slice(&chunk))?,
                None => return Ok(whole),
            }
        }
        Err(too_large())
    }

    async fn json<T: DeserializeOwned>(self) -> Result<T> {
        parse(&self.whole(MAX_MESSAGE_BYTES, too_large, |_| Ok(())).await?)
    }

    /// Where the header says nothing, as curl's default does, the body's first character decides.
    async fn media_type(&mut self) -> Result<String> {
        let stated = self.content_type.split(';').next().unwrap_or_default();
        let stated = stated.trim().to_ascii_lowercase();
        if !["", "application/x-www-form-urlencoded"].contains(&&*stated) {
            return Ok(stated);
        }
        let first = self.chunks.try_next().await?.unwrap_or_default();
        let rest = std::mem::replace(&mut self.chunks, stream::empty().boxed());
        let is_json = json_start(&first).starts_with(b"{");
        self.chunks = stream::iter([Ok(first)]).chain(rest).boxed();
        Ok(if is_json { "application/json".into() } else { stated })
    }
}

/// The cause never quotes a string, which may be a document's text and would reach the log.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    let json = json_start(json);
    if !json.starts_with(b"{") {
        return Err(Error::input("a JSON object is expected; /openapi.json describes it"));
    }
    let mut parser = serde_json::Deserializer::from_slice(json);
    let parsed = serde_path_to_error::deserialize(&mut parser).map_err(|it| it.to_string());
    let parsed = parsed.and_then(|value| parser.end().map(|()| value).map_err(|it| it.to_string()));
    parsed.map_err(|mut cause| {
        if let Some((start, end)) = cause.find(" \"").zip(cause.rfind('"')) {
            cause.replace_range(start..=end, "");
        }
        Error::input(&cause[..cause.floor_char_boundary(CAUSE_BYTES)]).within("in the JSON")
    })
}

fn json_start(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).trim_ascii_start()
}

fn too_large() -> Error {
    let cause = format_args!(
        "a JSON message is over the limit of {MAX_MESSAGE_BYTES} bytes; \
         send fewer texts, or the document itself as the body"
    );
    Error::limit(cause).within("max_message_bytes")
}

fn encoded(message: &impl Message) -> Bytes {
    message.encode_to_vec().into()
}

fn one(message: &impl Message) -> Messages {
    stream::iter([Ok(encoded(message))]).boxed()
}

/// Protobuf reads two messages, end to end, as one with the fields of both.
fn merged(message: Bytes, more: &impl Message) -> Bytes {
    [message, encoded(more)].concat().into()
}

/// Decoded as a text file is.
fn text(chunks: Chunks) -> impl Stream<Item = Result<String>> {
    let mut decoder = Decoder::default();
    chunks.map(Some).chain(stream::iter([None])).map(move |chunk| match chunk {
        Some(bytes) => decoder.push(&bytes?),
        None => std::mem::take(&mut decoder).finish(),
    })
}

/// The name and the bytes of a form's only field.
async fn form_file(chunks: Chunks, content_type: &str) -> Result<(String, Chunks)> {
    // The parser keeps all that it is given until it finds a boundary, or the end of some headers.
    let unparsed = Arc::new(AtomicUsize::new(0));
    let count = unparsed.clone();
    let chunks = chunks.map(move |chunk| {
        let chunk = chunk?;
        match count.fetch_add(chunk.len(), Ordering::Relaxed) > 2 * MAX_MESSAGE_BYTES {
            true => Err(Error::input("the form is not divided as its Content-Type says")),
            false => Ok(chunk),
        }
    });
    let failed = |error| match error {
        multer::Error::StreamReadFailed(cause) => {
            cause.downcast().map_or_else(Error::input, |ours: Box<Error>| *ours)
        }
        error => Error::input(error).within("in the form"),
    };
    let only_a_file = || Error::usage("a form has one field, `file`; options go in the URL");
    let boundary = multer::parse_boundary(content_type).map_err(failed)?;
    let mut form = multer::Multipart::new(chunks, boundary);
    let field = form.next_field().await.map_err(failed)?;
    let field = field.filter(|it| it.name() == Some("file") || it.file_name().is_some());
    let field = field.ok_or_else(only_a_file)?;
    let name = field.file_name().unwrap_or_default().to_owned();
    let bytes = field.map_err(failed).inspect(move |_| unparsed.store(0, Ordering::Relaxed));
    let end = async move {
        form.next_field().await.map_err(failed)?.map_or(Ok(Bytes::new()), |_| Err(only_a_file()))
    };
    Ok((name, bytes.chain(stream::once(end)).boxed()))
}
