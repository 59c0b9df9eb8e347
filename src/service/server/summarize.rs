//! One `Summarize` call, whose document comes in one message or in many.

use std::time::Instant;

use goalsum_base::{Error, Result};
use goalsum_core::pipeline::{Event, Extract, Input, Resume, Selection};
use goalsum_document::{FileType, Pages};
use tokio_stream::{Stream, StreamExt};

use super::call::Call;
use super::proto::{Options, SummarizeResponse};
use super::requests::{self, Messages, Opened};
use super::upload::Upload;
use super::{proto, wire};

pub async fn run(call: &Call, messages: Messages) -> Result<SummarizeResponse> {
    let Opened { options, file_name, pieces } = requests::summarize(messages).await?;
    let (started, options) = (Instant::now(), options.unwrap_or_default());
    if !matches!(options, Options { provisional: false, pause_ms: None, resume: None, .. }) {
        return Err(Error::usage("provisional scores and resuming are options of Score only"));
    }
    let selection = wire::selection(call.pipeline.settings(), &options)?;
    let pages: Option<Pages> =
        (!options.pages.is_empty()).then(|| options.pages.parse()).transpose()?;
    let job = Job { call, selection, all_sentences: options.all_sentences, started };

    let mut upload = Upload::new(pieces, call.limits.max_upload_bytes);
    let file_type = upload.file_type(file_name.as_ref()).await?;
    let mut response = if file_type == FileType::Text {
        job.respond(upload.text().map(|text| text.map(Input::Text))).await?
    } else {
        let whole = upload.read_whole(call, file_type, &pages.clone().unwrap_or_default()).await?;
        let response = job.respond(tokio_stream::once(Ok(Input::Units(whole.units)))).await?;
        SummarizeResponse { warnings: whole.warnings, pages: whole.pages, ..response }
    };
    if pages.is_some() && file_type != FileType::Pdf {
        response.warnings.push(Pages::NOT_A_PDF.into());
    }
    Ok(response)
}

struct Job<'a> {
    call: &'a Call,
    selection: Selection,
    all_sentences: bool,
    started: Instant,
}

impl Job<'_> {
    async fn respond(
        self,
        input: impl Stream<Item = Result<Input>> + Unpin,
    ) -> Result<SummarizeResponse> {
        let Self { call, selection, all_sentences, started } = self;
        let (limit, mut scoring) =
            (call.limits.max_upload_bytes, call.pipeline.score(input, Resume::default()));
        let (mut summaries, mut all) = (selection.summaries(), Vec::new());
        let (mut held, mut to_first_score) = (0, None);
        while let Some(event) = scoring.try_next().await? {
            let Event::Scored(sentences, _) = event else { continue };
            to_first_score.get_or_insert_with(|| started.elapsed());
            let held_before = held;
            for sentence in sentences {
                let copies = selection.extract(&sentence, &mut summaries);
                held += copies * (sentence.text.len() + size_of::<Extract>());
                if all_sentences {
                    let text = sentence.text.clone();
                    let sentence = proto::ScoredSentence {
                        text,
                        ..wire::sentence(sentence, &selection, false)
                    };
                    held += wire::size(&sentence);
                    all.push(sentence);
                }
            }
            if held > limit {
                let cause = format_args!("the extracts pass the limit of {limit} bytes; use Score");
                return Err(Error::limit(cause).within("max_upload_bytes"));
            }
            call.lease.hold(held - held_before)?;
        }
        let totals = wire::totals(scoring.totals(), started.elapsed(), to_first_score);
        tracing::debug!(totals.sentences, totals.windows, totals.tokens, totals.seconds, "done");
        Ok(SummarizeResponse {
            summaries: summaries.into_iter().map(wire::summary).collect(),
            fingerprint: call.pipeline.settings().fingerprint.clone(),
            totals: Some(totals),
            sentences: all,
            ..SummarizeResponse::default()
        })
    }
}
