//! One `Score` stream, from its first message to its totals.

use std::time::Duration;

use goalsum_base::Error;
use goalsum_core::pipeline::{Event, Resume, ScoredSentence, Selection};
use tokio_stream::StreamExt;
use tonic::Status;

use super::call::{Call, Replies};
use super::progress::Progress;
use super::proto::ScoreResponse;
use super::requests::{self, Messages, Opened};
use super::wire::{self, status};

const DEFAULT_PAUSE_MS: u32 = 50;
/// A response takes no further sentence past this size in memory.
const RESPONSE_BYTES: usize = 64 << 10;

/// Sends the scores, and returns the last message.
pub async fn run(
    call: &Call,
    messages: Messages,
    replies: Replies<ScoreResponse>,
) -> Result<ScoreResponse, Status> {
    let settings = call.pipeline.settings();
    let Opened { options, pieces, .. } = requests::score(messages).await.map_err(status)?;
    let mut progress = Progress::start();

    let options = options.unwrap_or_default();
    if !options.pages.is_empty() || options.all_sentences {
        return Err(status(Error::usage("pages and all_sentences are options of Summarize only")));
    }
    let pause = Duration::from_millis(options.pause_ms.unwrap_or(DEFAULT_PAUSE_MS).into());
    let selection = wire::selection(settings, &options).map_err(status)?;
    let from = options.resume.map(|point| wire::resume(settings, &point)).transpose()?;
    let mut sender = Sender { call, replies, selection, resume: from.unwrap_or_default() };
    let mut scoring = call.pipeline.score(pieces, sender.resume).without_text();

    let mut may_be_pausing = false;
    loop {
        let event = tokio::select! {
            biased;
            event = scoring.try_next() => event.map_err(status)?,
            () = tokio::time::sleep(pause), if may_be_pausing => {
                // No input is read meanwhile, so these cannot follow a sentence's final scores.
                if let Some(preview) = scoring.preview() {
                    sender.send(preview.all().await.map_err(status)?, None).await?;
                }
                may_be_pausing = false;
                continue;
            }
        };
        may_be_pausing = options.provisional && matches!(event, Some(Event::Waiting));
        match event {
            Some(Event::Scored(sentences, resume)) => {
                progress.add(&sentences);
                sender.send(sentences, Some(resume)).await?;
            }
            Some(Event::Waiting) => {}
            None => break,
        }
    }
    Ok(ScoreResponse { totals: Some(progress.finish(scoring.totals())), ..sender.response() })
}

struct Sender<'a> {
    call: &'a Call,
    replies: Replies<ScoreResponse>,
    selection: Selection,
    /// The point after the final scores sent so far.
    resume: Resume,
}

impl Sender<'_> {
    fn response(&self) -> ScoreResponse {
        let settings = self.call.pipeline.settings();
        ScoreResponse {
            fingerprint: settings.fingerprint.clone(),
            resume: Some(wire::resume_point(settings, self.resume)),
            ..ScoreResponse::default()
        }
    }

    /// Sends final scores and the point `after` them, or provisional scores if there is none.
    async fn send(
        &mut self,
        sentences: Vec<ScoredSentence>,
        after: Option<Resume>,
    ) -> Result<(), Status> {
        let mut rest = sentences.into_iter().peekable();
        while rest.peek().is_some() {
            let (mut sentences, mut bytes) = (Vec::new(), 0);
            while let Some(sentence) = rest.next_if(|_| bytes < RESPONSE_BYTES) {
                let sentence = wire::sentence(sentence, &self.selection, after.is_none());
                bytes += wire::size(&sentence);
                sentences.push(sentence);
            }
            match (after, rest.peek()) {
                (None, _) => {}
                (Some(after), None) => self.resume = after,
                // The earlier point still holds, and only leads further back than it must.
                (Some(_), Some(next)) => self.resume.next_index = next.index,
            }
            self.replies.send(ScoreResponse { sentences, ..self.response() }).await?;
        }
        Ok(())
    }
}
