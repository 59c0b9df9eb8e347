//! Between the crate's types and the protocol's, errors included.

use std::ops::Range;
use std::time::Duration;

use goalsum_base::{Error, ErrorKind, Result};
use goalsum_core::labels::{Goal, Labels};
use goalsum_core::pipeline::{Resume, ScoredSentence, Selection, Settings, Summary, Totals};
use goalsum_document::{MAX_SENTENCE_BYTES, Page, pdf};
use tokio_stream::{Stream, StreamExt};
use tonic::{Code, Status, Streaming};

use super::call::Call;
use super::{MAX_MESSAGE_BYTES, proto};

pub fn status(error: Error) -> Status {
    let code = match error.kind() {
        ErrorKind::Usage | ErrorKind::Input => Code::InvalidArgument,
        // Not RESOURCE_EXHAUSTED, which tells a client that a later try may work.
        ErrorKind::Limit => Code::OutOfRange,
        ErrorKind::Busy => Code::ResourceExhausted,
        ErrorKind::Timeout => Code::DeadlineExceeded,
        ErrorKind::Device => Code::Unavailable,
        ErrorKind::Closed => Code::Cancelled,
        _ => Code::Internal,
    };
    Status::new(code, error.to_string())
}

/// A client's messages, which fail if it sends none for `idle`.
pub fn messages<T>(
    requests: &mut Streaming<T>,
    idle: Duration,
) -> impl Stream<Item = Result<T>> + Unpin {
    Box::pin(requests.timeout(idle)).map(move |message| match message {
        Ok(Ok(message)) => Ok(message),
        Ok(Err(status)) if status.code() == Code::OutOfRange => Err(oversized()),
        // The transport's errors have a source, and the decoder's have none.
        Ok(Err(status)) if std::error::Error::source(&status).is_some() => {
            Err(Error::new(ErrorKind::Closed, status.message()))
        }
        Ok(Err(status)) => Err(Error::input(status.message())),
        Err(_) => Err(silent(idle)),
    })
}

pub fn oversized() -> Error {
    Error::limit(format_args!(
        "max_message_bytes: a message is over the limit of {MAX_MESSAGE_BYTES} bytes; \
         send the document in pieces, with Score or SummarizeUpload"
    ))
}

pub fn silent(idle: Duration) -> Error {
    let cause = format!("nothing was sent for {idle:?}; half-close the stream to end a document");
    Error::new(ErrorKind::Timeout, cause).within("idle_timeout")
}

/// A code's name in the gRPC specification.
pub fn code_name(code: Code) -> &'static str {
    match code {
        Code::Ok => "OK",
        Code::Cancelled => "CANCELLED",
        Code::Unknown => "UNKNOWN",
        Code::InvalidArgument => "INVALID_ARGUMENT",
        Code::DeadlineExceeded => "DEADLINE_EXCEEDED",
        Code::NotFound => "NOT_FOUND",
        Code::AlreadyExists => "ALREADY_EXISTS",
        Code::PermissionDenied => "PERMISSION_DENIED",
        Code::ResourceExhausted => "RESOURCE_EXHAUSTED",
        Code::FailedPrecondition => "FAILED_PRECONDITION",
        Code::Aborted => "ABORTED",
        Code::OutOfRange => "OUT_OF_RANGE",
        Code::Unimplemented => "UNIMPLEMENTED",
        Code::Internal => "INTERNAL",
        Code::Unavailable => "UNAVAILABLE",
        Code::DataLoss => "DATA_LOSS",
        Code::Unauthenticated => "UNAUTHENTICATED",
    }
}

pub fn no_options(options: Option<&proto::Options>) -> Result<()> {
    options.map_or(Ok(()), |_| Err(Error::usage("options belong in the first message only")))
}

pub fn selection(settings: &Settings, options: &proto::Options) -> Result<Selection> {
    let goals: Vec<_> = options.goals.iter().copied().map(Goal).collect();
    let overrides: Vec<_> =
        options.thresholds.iter().map(|(&goal, &at)| (Goal(goal), at)).collect();
    Selection::new(&settings.labels, &settings.thresholds, &goals, &overrides)
}

/// What a resume point holds for: the same weights under another stride have other windows.
/// A place within raw text also depends on the rules that split it.
fn identity(settings: &Settings, is_within_text: bool) -> String {
    let model = format!("{}/{}", settings.fingerprint, settings.stride);
    if is_within_text { format!("{model}/{}", goalsum_document::SPLITTING_RULES) } else { model }
}

pub fn resume_point(settings: &Settings, resume: Resume) -> proto::ResumePoint {
    proto::ResumePoint {
        index: resume.index as u64,
        byte_offset: resume.byte_offset as u64,
        next_index: resume.next_index as u64,
        skip: resume.skip as u64,
        model: identity(settings, resume.byte_offset > 0),
    }
}

pub fn resume(settings: &Settings, point: &proto::ResumePoint) -> Result<Resume, Status> {
    let identity = identity(settings, point.byte_offset > 0);
    if point.model != identity {
        return Err(Status::failed_precondition(format!(
            "the resume point is not for this model and stride ({identity}); send the whole document"
        )));
    }
    // Counting on from half the range cannot overflow.
    let count = |number: u64| isize::try_from(number).ok().map(isize::cast_unsigned);
    match [point.index, point.byte_offset, point.skip, point.next_index].map(count) {
        [Some(index), Some(byte_offset), Some(skip), Some(next_index)] if index <= next_index => {
            Ok(Resume { index, byte_offset, skip, next_index })
        }
        _ => Err(Status::invalid_argument("the resume point is not one that a server gave")),
    }
}

fn span(span: Range<usize>) -> proto::Span {
    proto::Span { start: span.start as u64, end: span.end as u64 }
}

fn printed(page: Option<Page>) -> String {
    page.and_then(|page| page.printed).unwrap_or_default()
}

pub fn sentence(
    sentence: ScoredSentence,
    selection: &Selection,
    provisional: bool,
) -> proto::ScoredSentence {
    proto::ScoredSentence {
        index: sentence.index as u64,
        goals: selection.goals(&sentence).map(|goal| goal.0).collect(),
        scores: sentence.scores,
        split: sentence.split,
        provisional,
        // A client that sent sentences has them.
        text: if sentence.span.is_some() { sentence.text } else { String::new() },
        span: sentence.span.map(span),
        kind: sentence.kind.name().into(),
        page: sentence.page.as_ref().map_or(0, |page| page.number),
        printed_page: printed(sentence.page),
    }
}

pub fn summary(Summary { goal, title, extracts, .. }: Summary) -> proto::Summary {
    let extracts = extracts.into_iter().map(|extract| proto::Extract {
        index: extract.index as u64,
        text: extract.text,
        score: extract.score,
        span: extract.span.map(span),
        kind: extract.kind.name().into(),
        page: extract.page.as_ref().map_or(0, |page| page.number),
        printed_page: printed(extract.page),
    });
    proto::Summary { goal: goal.0, title, extracts: extracts.collect() }
}

pub fn totals(
    totals: Totals,
    elapsed: Duration,
    to_first_score: Option<Duration>,
) -> proto::Totals {
    proto::Totals {
        sentences: totals.sentences as u64,
        windows: totals.windows as u64,
        tokens: totals.tokens as u64,
        seconds: elapsed.as_secs_f64(),
        seconds_to_first_score: to_first_score.unwrap_or_default().as_secs_f64(),
    }
}

pub fn model(Call { pipeline, limits, tenant, .. }: &Call) -> proto::GetModelResponse {
    let (settings, device) = (pipeline.settings(), pipeline.engine().info());
    let label = |column: usize| proto::Label {
        goal: settings.labels.goal(column).0,
        name: settings.labels.names()[column].clone(),
        title: settings.labels.title(column).into(),
        threshold: settings.thresholds[column],
        alignment: settings.alignments[column].name().into(),
    };
    proto::GetModelResponse {
        labels: (0..settings.labels.count()).map(label).collect(),
        fingerprint: settings.fingerprint.clone(),
        description: settings.description.clone(),
        max_tokens: settings.max_tokens as u32,
        stride: settings.stride.to_string(),
        device: device.device.clone(),
        device_description: device.description.clone(),
        precision: device.precision.to_string(),
        version: env!("CARGO_PKG_VERSION").into(),
        limits: Some(proto::Limits {
            max_message_bytes: MAX_MESSAGE_BYTES as u64,
            max_sentence_bytes: MAX_SENTENCE_BYTES as u64,
            max_upload_bytes: limits.max_upload_bytes as u64,
            max_streams: limits.max_streams,
            stall_timeout_seconds: limits.stall_timeout.as_secs_f64(),
            idle_timeout_seconds: limits.idle_timeout.as_secs_f64(),
            call_timeout_seconds: limits.call_timeout.unwrap_or_default().as_secs_f64(),
            tenant: tenant.name.clone(),
            max_tenant_streams: tenant.places.limit(),
            max_pdf_bytes: pdf::MAX_BYTES as u64,
            max_pdf_pages: pdf::MAX_PAGES,
        }),
    }
}

/// A server's labels and thresholds.
pub fn labels(model: &proto::GetModelResponse) -> Result<(Labels, Vec<f32>)> {
    let (names, thresholds) =
        model.labels.iter().map(|label| (label.name.clone(), label.threshold)).unzip();
    Ok((Labels::new(names)?, thresholds))
}
