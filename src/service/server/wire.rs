//! Between the crate's types and the protocol's, errors included.

use std::ops::Range;

use goalsum_base::{Error, ErrorKind, Result};
use goalsum_core::labels::Goal;
use goalsum_core::pipeline::{Pipeline, Resume, ScoredSentence, Selection, Settings, Summary};
use goalsum_document::{MAX_SENTENCE_BYTES, Page, pdf};
use tonic::{Code, Status};

use super::limits::{Limits, MAX_MARKDOWN_BYTES};
use super::proto;
use super::tenants::Tenant;
use crate::service::protocol::MAX_MESSAGE_BYTES;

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

pub fn selection(settings: &Settings, options: &proto::Options) -> Result<Selection> {
    let goals: Vec<_> = options.goals.iter().copied().map(Goal).collect();
    let overrides: Vec<_> =
        options.thresholds.iter().map(|(&goal, &at)| (Goal(goal), at)).collect();
    settings.selection(&goals, &overrides)
}

/// What a resume point holds for: the same weights under another stride have other windows.
/// A position within raw text also depends on the rules that split it.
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
        ..Default::default()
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
        foreign_language: sentence.foreign_language.map_or("", |it| it.code()).into(),
        // A client that sent sentences has them.
        text: if sentence.span.is_some() { sentence.text } else { String::new() },
        span: sentence.span.map(span),
        kind: sentence.kind.name().into(),
        page: sentence.page.as_ref().map_or(0, |page| page.number),
        printed_page: printed(sentence.page),
        ..Default::default()
    }
}

/// What a sentence takes in memory, which is more than it does in a message.
pub fn size(sentence: &proto::ScoredSentence) -> usize {
    let numbers = size_of_val(&sentence.scores[..]) + size_of_val(&sentence.goals[..]);
    size_of_val(sentence) + numbers + sentence.text.len() + sentence.printed_page.len()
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
        ..Default::default()
    });
    proto::Summary { goal: goal.0, title, extracts: extracts.collect(), ..Default::default() }
}

pub fn model(pipeline: &Pipeline, limits: &Limits, tenant: &Tenant) -> proto::GetModelResponse {
    let (settings, device) = (pipeline.settings(), pipeline.engine().info());
    let label = |column: usize| proto::Label {
        goal: settings.labels.goal(column).0,
        name: settings.labels.names()[column].clone(),
        title: settings.labels.title(column).into(),
        threshold: settings.thresholds[column],
        alignment: settings.alignments[column].name().into(),
        untrained: settings.untrained.contains(&column),
    };
    proto::GetModelResponse {
        languages: settings.languages.codes().into_iter().map(Into::into).collect(),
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
            max_tenant_streams: tenant.streams.limit(),
            max_pdf_bytes: pdf::MAX_BYTES as u64,
            max_pdf_pages: pdf::MAX_PAGES,
            max_markdown_bytes: MAX_MARKDOWN_BYTES as u64,
            max_held_bytes: limits.max_held_bytes() as u64,
            max_connections: limits.max_connections,
            ..Default::default()
        }),
        ..Default::default()
    }
}
