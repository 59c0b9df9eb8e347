//! One `Score` stream, from its first message to its totals.

use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use goalsum_base::Result;
use goalsum_core::pipeline::{
    Event, Input, Opening, Pipeline, Resume, Router, ScoredSentence, Selection, Totals,
};
use goalsum_core::query::Search;
use goalsum_document::Language;
use tokio::time::sleep;
use tonic::Status;

use super::call::{Call, Replies};
use super::method::Method;
use super::progress::Progress;
use super::proto::{self, ScoreResponse};
use super::reading::Reading;
use super::requests::{self, Messages, Opened};
use super::searching::Searching;
use super::wire::{self, status};

const DEFAULT_PAUSE_MS: u32 = 50;
/// A response takes no further sentence past this size in memory.
const RESPONSE_BYTES: usize = 64 << 10;

type Pieces = BoxStream<'static, Result<Input>>;

/// Sends the scores, and returns the last message.
pub async fn run(
    call: &Call,
    messages: Messages,
    replies: Replies<ScoreResponse>,
) -> Result<ScoreResponse, Status> {
    let Opened { options, mut pieces, .. } = requests::score(messages).await.map_err(status)?;
    let (progress, options) = (Progress::start(), options.unwrap_or_default());
    let Reading { router, search, language, selection } =
        Reading::open(call, Method::Score, &options).await?;
    let pause = Duration::from_millis(options.pause_ms.unwrap_or(DEFAULT_PAUSE_MS).into());
    let mut scorer = Scorer {
        pipeline: router.primary().clone(),
        router,
        language: None,
        pause: options.provisional.then_some(pause),
        replies,
        selection,
        has_targets: options.targets,
        resume: Resume::default(),
        progress,
    };

    // A point before the first scores settles nothing, not even the language.
    let is_under_way = options.resume.as_ref().is_some_and(|point| point.next_index > 0);
    if let Some(point) = &options.resume {
        if is_under_way && search.is_none() {
            scorer.read_in(wire::language(&point.language).map_err(status)?).await;
        }
        scorer.resume = wire::resume(scorer.pipeline.settings(), point)?;
    }
    let totals = match search {
        Some(search) => scorer.search(search, pieces).await?,
        None => {
            let read = scorer.router.languages();
            let language = language.or(read.only());
            if !is_under_way && (language.is_some() || read.is_any()) {
                scorer.read_in(language).await;
            } else if !is_under_way {
                pieces = scorer.read_opening(pieces).await?;
            }
            scorer.score(pieces).await?
        }
    };
    let last = scorer.response();
    Ok(ScoreResponse { totals: Some(scorer.progress.finish(totals)), ..last })
}

struct Scorer {
    router: Router,
    /// The one that reads the stream's language.
    pipeline: Pipeline,
    language: Option<Language>,
    /// After which the open sentences get provisional scores, if those are wanted.
    pause: Option<Duration>,
    replies: Replies<ScoreResponse>,
    selection: Selection,
    has_targets: bool,
    /// The point after the final scores sent so far.
    resume: Resume,
    progress: Progress,
}

impl Scorer {
    async fn read_in(&mut self, language: Option<Language>) {
        (self.pipeline, self.language) = (self.router.pipeline(language).await, language);
    }

    /// Finds the language from the first pieces, and gives them back.
    async fn read_opening(&mut self, pieces: Pieces) -> Result<Pieces, Status> {
        let (mut pieces, mut held, mut opening) = (pieces.fuse(), Vec::new(), Opening::default());
        let mut pause = None;
        while !opening.is_complete() {
            tokio::select! {
                biased;
                piece = pieces.try_next() => {
                    let Some(piece) = piece.map_err(status)? else { break };
                    opening.push(&piece);
                    held.push(piece);
                    pause = self.pause;
                }
                () = sleep(pause.unwrap_or_default()), if pause.is_some() => {
                    self.read_in(opening.language(&self.router)).await;
                    let so_far = stream::iter(held.clone()).map(Ok);
                    let preview = self.pipeline.score(so_far, Resume::default()).all().await;
                    self.send(preview.map_err(status)?, None).await?;
                    pause = None;
                }
            }
        }
        self.read_in(opening.language(&self.router)).await;
        Ok(stream::iter(held).map(Ok).chain(pieces).boxed())
    }

    async fn score(&mut self, pieces: Pieces) -> Result<Totals, Status> {
        let (mut scoring, mut pause) =
            (self.pipeline.score(pieces, self.resume).without_text(), None::<Duration>);
        loop {
            let event = tokio::select! {
                biased;
                event = scoring.try_next() => event.map_err(status)?,
                () = sleep(pause.unwrap_or_default()), if pause.is_some() => {
                    // No input is read meanwhile, so these cannot follow a sentence's final scores.
                    if let Some(preview) = scoring.preview() {
                        self.send(preview.all().await.map_err(status)?, None).await?;
                    }
                    pause = None;
                    continue;
                }
            };
            pause = self.pause.filter(|_| matches!(event, Some(Event::Waiting)));
            match event {
                Some(Event::Scored(sentences, after)) => self.send(sentences, Some(after)).await?,
                Some(Event::Waiting) => {}
                None => return Ok(scoring.totals()),
            }
        }
    }

    async fn search(&mut self, search: Search, pieces: Pieces) -> Result<Totals, Status> {
        let mut searching = Searching::new(search, pieces, self.resume);
        while let Some((sentences, after)) = searching.next().await.map_err(status)? {
            self.send(sentences, Some(after)).await?;
        }
        Ok(searching.totals())
    }

    fn response(&self) -> ScoreResponse {
        let point = match self.resume.next_index {
            0 => wire::resume_point(self.router.settings(), None, self.resume),
            _ => wire::resume_point(self.pipeline.settings(), self.language, self.resume),
        };
        ScoreResponse {
            // That of `GetModel`, whose labels and thresholds hold in every language.
            fingerprint: self.router.settings().fingerprint.clone(),
            resume: Some(point),
            ..ScoreResponse::default()
        }
    }

    /// Sends final scores and the point `after` them, or provisional scores if there is none.
    async fn send(
        &mut self,
        sentences: Vec<ScoredSentence>,
        after: Option<Resume>,
    ) -> Result<(), Status> {
        if after.is_some() {
            self.progress.add(&sentences);
        }
        let mut rest = sentences.into_iter().peekable();
        while rest.peek().is_some() {
            let (mut sentences, mut bytes) = (Vec::new(), 0);
            while let Some(mut sentence) = rest.next_if(|_| bytes < RESPONSE_BYTES) {
                sentence.language = sentence.foreign_language.or(self.language);
                // A client that sent sentences has them.
                if sentence.span.is_none() {
                    sentence.text = String::new();
                }
                let sentence = proto::ScoredSentence {
                    provisional: after.is_none(),
                    ..wire::sentence(sentence, &self.selection, self.has_targets)
                };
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
