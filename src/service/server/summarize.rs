//! One `Summarize` call, whose document comes in one message or in many.

use goalsum_base::{Error, Result};
use goalsum_core::pipeline::{Event, Extract, Input, Resume, Selection};
use goalsum_document::{FileType, Pages};
use tokio::task::block_in_place;
use tokio_stream::{Stream, StreamExt};

use super::call::Call;
use super::progress::Progress;
use super::proto::{Options, SummarizeResponse};
use super::requests::{self, Messages, Opened};
use super::upload::Upload;
use super::{proto, wire};

pub async fn run(call: &Call, messages: Messages) -> Result<SummarizeResponse> {
    let Opened { options, file_name, pieces } = requests::summarize(messages).await?;
    let (progress, options) = (Progress::start(), options.unwrap_or_default());
    if !matches!(options, Options { provisional: false, pause_ms: None, resume: None, .. }) {
        return Err(Error::usage("provisional scores and resuming are options of Score only"));
    }
    let selection = wire::selection(call.pipeline.settings(), &options)?;
    let pages: Option<Pages> =
        (!options.pages.is_empty()).then(|| options.pages.parse()).transpose()?;
    let job = Job { call, selection, all_sentences: options.all_sentences, progress };

    let mut upload = Upload::new(pieces, call.limits.max_upload_bytes);
    let file_type = upload.file_type(file_name.as_ref()).await?;
    let mut response = if file_type == FileType::Text {
        job.respond(upload.text().map(|text| text.map(Input::Text))).await?
    } else {
        let whole = upload.read_whole(call, file_type, &pages.clone().unwrap_or_default()).await?;
        // Before any of the device's time is spent on it.
        let texts = whole.units.iter().map(|unit| &*unit.text);
        block_in_place(|| call.pipeline.settings().languages.check(texts))?;
        let response = job.respond(tokio_stream::once(Ok(Input::Units(whole.units)))).await?;
        let warnings = [whole.warnings, response.warnings].concat();
        SummarizeResponse { warnings, pages: whole.pages, ..response }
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
    progress: Progress,
}

impl Job<'_> {
    async fn respond(
        self,
        input: impl Stream<Item = Result<Input>> + Unpin,
    ) -> Result<SummarizeResponse> {
        let Self { call, selection, all_sentences, mut progress } = self;
        let (limit, mut scoring) =
            (call.limits.max_upload_bytes, call.pipeline.score(input, Resume::default()));
        let (mut summaries, mut all) = (selection.summaries(), Vec::new());
        let (mut held, mut languages) = (0, call.pipeline.settings().languages.tally());
        while let Some(event) = scoring.try_next().await? {
            let Event::Scored(sentences, _) = event else { continue };
            progress.add(&sentences);
            let held_before = held;
            for sentence in sentences {
                languages.add_marked(&sentence.text, sentence.foreign_language);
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
        languages.check()?;
        let totals = progress.finish(scoring.totals());
        let warning = (totals.foreign_sentences > 0).then(|| {
            let (foreign, all) = (totals.foreign_sentences, totals.sentences);
            format!("left out: {foreign} of {all} sentences, in a language that is not the model's")
        });
        Ok(SummarizeResponse {
            summaries: summaries.into_iter().map(wire::summary).collect(),
            fingerprint: call.pipeline.settings().fingerprint.clone(),
            totals: Some(totals),
            sentences: all,
            warnings: warning.into_iter().collect(),
            ..SummarizeResponse::default()
        })
    }
}
