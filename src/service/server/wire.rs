//! Between the crate's types and the protocol's, errors included.

use std::ops::Range;

use axum::http::header::CONTENT_TYPE;
use axum::http::{Request, Version};
use goalsum_base::{Error, ErrorKind, Result};
use goalsum_core::details::{Statement, Target};
use goalsum_core::pipeline::{Resume, ScoredSentence, Selection, Settings, Summary};
use goalsum_core::ranking::RankedSummary;
use goalsum_document::{Language, Page};
use tonic::{Code, Status};

use super::proto;

/// No browser sends this without TLS, or to another site.
pub fn is_grpc<B>(request: &Request<B>) -> bool {
    let content_type = request.headers().get(CONTENT_TYPE);
    request.version() == Version::HTTP_2
        && content_type.is_some_and(|it| it.as_bytes().starts_with(b"application/grpc"))
}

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

/// A model that is missing or unfit is for the operator to mend, and no retry will help.
pub fn load_status(error: Error) -> Status {
    match error.kind() {
        ErrorKind::Model => Status::failed_precondition(error.to_string()),
        _ => status(error),
    }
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

/// An empty code names none.
pub fn language(code: &str) -> Result<Option<Language>> {
    let unknown = || Error::usage("the language is not a code that is known, such as de");
    (!code.is_empty()).then(|| Language::from_code(code).ok_or_else(unknown)).transpose()
}

fn code(language: Option<Language>) -> String {
    language.map_or("", |it| it.code()).into()
}

/// What a resume point holds for: the same weights under another stride have other windows.
/// A position within raw text also depends on the rules that split it.
fn identity(settings: &Settings, is_within_text: bool) -> String {
    let model = format!("{}/{}", settings.fingerprint, settings.stride);
    if is_within_text { format!("{model}/{}", goalsum_document::SPLITTING_RULES) } else { model }
}

pub fn resume_point(
    settings: &Settings,
    language: Option<Language>,
    resume: Resume,
) -> proto::ResumePoint {
    proto::ResumePoint {
        index: resume.index as u64,
        byte_offset: resume.byte_offset as u64,
        next_index: resume.next_index as u64,
        skip: resume.skip as u64,
        model: identity(settings, resume.byte_offset > 0),
        language: code(language),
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

fn statement(statement: Option<Statement>) -> String {
    statement.map_or("", |it| it.name()).into()
}

fn codes(targets: &[Target]) -> Vec<String> {
    targets.iter().map(|target| target.code().into()).collect()
}

pub fn sentence(
    mut sentence: ScoredSentence,
    selection: &Selection,
    has_targets: bool,
) -> proto::ScoredSentence {
    if !has_targets {
        sentence.targets.clear();
    }
    proto::ScoredSentence {
        index: sentence.index as u64,
        goals: selection.goals(&sentence).map(|goal| goal.0).collect(),
        targets: codes(&selection.targets(&sentence)),
        candidate_targets: codes(&sentence.targets),
        statement: statement(sentence.statement),
        statement_scores: sentence.statement_scores.map(Vec::from).unwrap_or_default(),
        scores: sentence.scores,
        split: sentence.split,
        provisional: false,
        language: code(sentence.language),
        foreign_language: code(sentence.foreign_language),
        text: sentence.text,
        span: sentence.span.map(span),
        kind: sentence.kind.name().into(),
        page: sentence.page.as_ref().map_or(0, |page| page.number),
        printed_page: printed(sentence.page),
    }
}

/// What a sentence takes in memory, which is more than it does in a message.
pub fn size(sentence: &proto::ScoredSentence) -> usize {
    let proto::ScoredSentence { scores, goals, candidate_targets, text, printed_page, .. } =
        sentence;
    let lists = size_of_val(&scores[..]) + size_of_val(&goals[..]);
    let targets = 2 * size_of_val(&candidate_targets[..]);
    size_of_val(sentence) + lists + targets + text.len() + printed_page.len()
}

pub fn summary(all: Summary, ranked: RankedSummary, has_targets: bool) -> proto::Summary {
    let extracts = all.extracts.into_iter().map(|extract| proto::Extract {
        index: extract.index as u64,
        text: extract.text,
        score: extract.score,
        span: extract.span.map(span),
        kind: extract.kind.name().into(),
        page: extract.page.as_ref().map_or(0, |page| page.number),
        printed_page: printed(extract.page),
        statement: statement(extract.statement),
        target: extract.target.filter(|_| has_targets).map_or("", |it| it.code()).into(),
    });
    let passages = ranked.passages.into_iter().map(|passage| proto::Passage {
        text: passage.text,
        score: passage.score,
        index: passage.index as u64,
        last_index: passage.last_index as u64,
        page: passage.page.unwrap_or_default(),
        last_page: passage.last_page.unwrap_or_default(),
        printed_page: passage.printed_page.unwrap_or_default(),
        statement: statement(passage.statement),
        targets: codes(&passage.targets),
        language: passage.language.unwrap_or_default(),
        has_figure: passage.has_figure,
    });
    proto::Summary {
        goal: all.goal.0,
        title: all.title,
        extracts: extracts.collect(),
        passages: passages.collect(),
        more_passages: ranked.more_passages as u64,
        count: ranked.count as u64,
        share: ranked.share,
    }
}
