//! One `Summarize` call, whose document comes in one message or in many.

use std::time::Instant;

use tokio_stream::{Stream, StreamExt};

use super::call::Call;
use super::proto::summarize_request::Document;
use super::proto::{Options, SummarizeRequest, SummarizeResponse};
use super::wire;
use crate::document::Decoder;
use crate::error::{Error, Result};
use crate::pipeline::{Event, Extract, Input, Resume};

pub async fn summarize(
    call: &Call,
    mut messages: impl Stream<Item = Result<SummarizeRequest>> + Unpin,
) -> Result<SummarizeResponse> {
    let (settings, limit) = (call.pipeline.settings(), call.limits.max_upload_bytes);
    let mut first = messages.try_next().await?.unwrap_or_default();
    let (started, mut to_first_score) = (Instant::now(), None);
    let options = first.options.take().unwrap_or_default();
    if !matches!(options, Options { provisional: false, pause_ms: None, resume: None, .. }) {
        return Err(Error::usage("provisional scores and resuming are options of Score only"));
    }
    let selection = wire::selection(settings, &options)?;

    let mut upload = Upload { limit, ..Upload::default() };
    let messages = tokio_stream::once(Ok(first)).chain(messages);
    let input = messages.map(|message| upload.text(message?).map(Input::Text));
    let mut scoring = call.pipeline.score(input, Resume::default());
    let (mut summaries, mut held) = (selection.summaries(), 0);
    while let Some(event) = scoring.try_next().await? {
        let Event::Scored(sentences, _) = event else { continue };
        to_first_score.get_or_insert_with(|| started.elapsed());
        for sentence in &sentences {
            let copies = selection.extract(sentence, &mut summaries);
            held += copies * (sentence.text.len() + size_of::<Extract>());
        }
        if held > limit {
            let cause = format_args!("the extracts pass the limit of {limit} bytes; use Score");
            return Err(Error::limit(cause));
        }
    }
    let totals = wire::totals(scoring.totals(), started.elapsed(), to_first_score);
    drop(scoring);
    upload.decoder.finish()?;
    tracing::debug!(totals.sentences, totals.windows, totals.tokens, totals.seconds, "done");
    Ok(SummarizeResponse {
        summaries: summaries.into_iter().map(wire::summary).collect(),
        fingerprint: settings.fingerprint.clone(),
        totals: Some(totals),
        ..Default::default()
    })
}

#[derive(Default)]
struct Upload {
    limit: usize,
    bytes: usize,
    /// Unknown until the first piece.
    is_file: Option<bool>,
    decoder: Decoder,
}

impl Upload {
    fn text(&mut self, message: SummarizeRequest) -> Result<String> {
        wire::no_options(message.options.as_ref())?;
        match message.document {
            None => Ok(String::new()),
            Some(Document::Text(text)) => self.admit(text.len(), false).map(|()| text),
            Some(Document::File(bytes)) => {
                self.admit(bytes.len(), true)?;
                self.decoder.push(&bytes)
            }
        }
    }

    fn admit(&mut self, bytes: usize, is_file: bool) -> Result<()> {
        self.bytes += bytes;
        if self.bytes > self.limit {
            let limit = self.limit;
            Err(Error::limit(format_args!(
                "the upload passes the limit of {limit} bytes; use Score"
            )))
        } else if *self.is_file.get_or_insert(is_file) != is_file {
            Err(Error::usage("a document is either text or a file, not both"))
        } else {
            Ok(())
        }
    }
}
