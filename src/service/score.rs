//! One `Score` stream, from its first message to its totals.

use std::time::{Duration, Instant};

use goalsum_base::{Error, Result};
use goalsum_core::pipeline::{Event, Input, Resume, ScoredSentence, Selection};
use goalsum_document::check_length;
use tokio_stream::StreamExt;
use tonic::{Status, Streaming};

use super::call::{Call, Replies};
use super::proto::{ScoreRequest, ScoreResponse};
use super::wire::{self, status};

const DEFAULT_PAUSE_MS: u32 = 50;
/// A response takes no further sentence past this size, far under clients' usual 4 MiB.
const RESPONSE_BYTES: usize = 256 << 10;

/// A client's messages. Once dropped they are still read for a while, and thrown away: a client
/// that is stuck in sending gets to read why its stream ended only if its sends go through.
pub struct Requests {
    stream: Option<Streaming<ScoreRequest>>,
    patience: Duration,
}

impl Requests {
    pub fn new(stream: Streaming<ScoreRequest>, patience: Duration) -> Self {
        Self { stream: Some(stream), patience }
    }
}

impl Drop for Requests {
    fn drop(&mut self) {
        let (Some(mut stream), patience) = (self.stream.take(), self.patience) else { return };
        let discard = async move { while let Ok(Some(_)) = stream.message().await {} };
        tokio::spawn(async move { tokio::time::timeout(patience, discard).await });
    }
}

/// Sends the scores, and returns the last message.
pub async fn run(
    call: &Call,
    mut requests: Requests,
    replies: Replies<ScoreResponse>,
) -> Result<ScoreResponse, Status> {
    let requests = requests.stream.as_mut().expect("only dropping takes it");
    let settings = call.pipeline.settings();
    let mut messages = wire::messages(requests, call.limits.idle_timeout);
    let mut first = messages.try_next().await.map_err(status)?.unwrap_or_default();
    let (started, mut to_first_score) = (Instant::now(), None);

    let options = first.options.take().unwrap_or_default();
    if !options.pages.is_empty() || options.all_sentences {
        return Err(status(Error::usage("pages and all_sentences are options of Summarize only")));
    }
    let pause = Duration::from_millis(options.pause_ms.unwrap_or(DEFAULT_PAUSE_MS).into());
    let selection = wire::selection(settings, &options).map_err(status)?;
    let from = options.resume.map(|point| wire::resume(settings, &point)).transpose()?;
    let mut sender = Sender { call, replies, selection, resume: from.unwrap_or_default() };
    let input = tokio_stream::once(Ok(first)).chain(messages).map(|message| input(message?));
    let mut scoring = call.pipeline.score(input, sender.resume);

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
                to_first_score.get_or_insert_with(|| started.elapsed());
                sender.send(sentences, Some(resume)).await?;
            }
            Some(Event::Waiting) => {}
            None => break,
        }
    }
    let totals = wire::totals(scoring.totals(), started.elapsed(), to_first_score);
    tracing::debug!(totals.sentences, totals.windows, totals.tokens, totals.seconds, "done");
    Ok(ScoreResponse { totals: Some(totals), ..sender.response() })
}

fn input(ScoreRequest { sentences, text, options }: ScoreRequest) -> Result<Input> {
    wire::no_options(options.as_ref())?;
    let lengths = sentences.iter().try_for_each(|sentence| check_length(sentence));
    lengths.map_err(|error| error.within("max_sentence_bytes"))?;
    match (sentences.is_empty(), text.is_empty()) {
        (_, true) => Ok(Input::Sentences(sentences)),
        (true, false) => Ok(Input::Text(text)),
        (false, false) => Err(Error::usage("a message has either sentences or text, not both")),
    }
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
                bytes += sentence.text.len() + size_of_val(&sentence.scores[..]);
                sentences.push(wire::sentence(sentence, &self.selection, after.is_none()));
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
