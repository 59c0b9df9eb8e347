//! One `GetModel` call.

use goalsum_document::{MAX_SENTENCE_BYTES, pdf};
use tonic::Status;

use super::call::Call;
use super::limits::{MAX_MARKDOWN_BYTES, MAX_TEXTS};
use super::models::DEFAULT_MODEL;
use super::proto::{GetModelResponse, Label, Limits};
use crate::service::protocol::MAX_MESSAGE_BYTES;

pub async fn run(call: &Call, name: &str) -> Result<GetModelResponse, Status> {
    let router = call.router(name).await?;
    let (settings, device) = (router.settings(), router.primary().engine().info());
    let label = |column: usize| Label {
        goal: settings.labels.goal(column).0,
        name: settings.labels.names()[column].clone(),
        title: settings.labels.title(column).into(),
        threshold: settings.thresholds[column],
        alignment: settings.alignments[column].name().into(),
        untrained: settings.untrained.contains(&column),
    };
    let (languages, own) = (router.languages().codes(), settings.languages.codes());
    let fallback_languages = languages.iter().copied().filter(|code| !own.contains(code));
    Ok(GetModelResponse {
        name: if name.is_empty() { DEFAULT_MODEL } else { name }.into(),
        models: call.shared.models.names(),
        languages: languages.iter().copied().map(Into::into).collect(),
        fallback_languages: fallback_languages.map(Into::into).collect(),
        labels: (0..settings.labels.count()).map(label).collect(),
        has_statements: settings.details.statements,
        has_targets: settings.details.targets,
        fingerprint: settings.fingerprint.clone(),
        description: settings.description.clone(),
        max_tokens: settings.max_tokens as u32,
        stride: settings.stride.to_string(),
        device: device.device.clone(),
        device_description: device.description.clone(),
        precision: device.precision.to_string(),
        version: env!("CARGO_PKG_VERSION").into(),
        reader: goalsum_document::reader_version().into(),
        limits: Some(limits(call)),
    })
}

fn limits(Call { limits, tenant, shared, .. }: &Call) -> Limits {
    Limits {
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
        max_texts: MAX_TEXTS as u32,
        max_model_bytes: shared.models.max_bytes() as u64,
    }
}
