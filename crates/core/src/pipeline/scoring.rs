//! One document on its way through the stages.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use goalsum_base::Result;
use tokio_stream::{Empty, Stream, StreamExt};

use super::source::{Input, Source};
use super::tokenizing::{Chunk, Tokenizing};
use super::windows::{Resume, Totals, Windows};
use super::{Pipeline, ScoredSentence, Settings};
use crate::details::Details;
use crate::engine::{Engine, Lane};
use crate::labels::Labels;
use crate::window::Alignment;

/// An event takes in no further window once it has this many sentences.
const EVENT_SENTENCES: usize = 256;

#[derive(Debug)]
pub enum Event {
    /// The next sentences' final scores, and the point after them.
    Scored(Vec<ScoredSentence>, Resume),
    /// All that the input so far makes final has been given, and more input is awaited.
    Waiting,
}

/// A stream of [`Event`]s, which ends with the document. Stop at the first error.
///
/// Work advances only while it is polled, and dropping it withdraws that work.
pub struct Scoring<I> {
    /// `None` once it has ended.
    input: Option<I>,
    source: Source,
    tokenizing: Tokenizing,
    windows: Windows,
    lane: Lane,
    engine: Arc<Engine>,
    keeps_text: bool,
    /// Without these, a sentence's scores are all of the model's outputs.
    details: Option<(Labels, Details)>,
    /// Whether [`Event::Waiting`] was given after the latest input.
    said_waiting: bool,
    /// Whether the last sentence has reached `windows`.
    ended: bool,
}

impl<I> Scoring<I> {
    pub(super) fn new(
        pipeline: &Pipeline,
        input: I,
        from: Resume,
        alignments: &[Alignment],
    ) -> Self {
        Self {
            input: Some(input),
            source: Source::new(from.byte_offset),
            tokenizing: Tokenizing::new(
                pipeline.tokenize.clone(),
                pipeline.settings.languages.clone(),
            ),
            windows: Windows::new(&pipeline.settings, alignments, from),
            lane: pipeline.engine.lane(),
            engine: pipeline.engine.clone(),
            keeps_text: true,
            details: None,
            said_waiting: false,
            ended: false,
        }
    }

    pub(super) fn reading_details(mut self, Settings { labels, details, .. }: &Settings) -> Self {
        self.details = (details.count() > 0).then(|| (labels.clone(), *details));
        self
    }

    /// For a caller that has the sentences which it sent: they give up their text once tokenized.
    /// Those found in raw text keep it.
    pub fn without_text(mut self) -> Self {
        self.keeps_text = false;
        self
    }

    pub fn totals(&self) -> Totals {
        self.windows.totals()
    }

    /// The rest of this document as it would be scored if it ended now. `None` unless this one
    /// is still as [`Event::Waiting`] left it.
    pub fn preview(&self) -> Option<Scoring<Empty<Result<Input>>>> {
        self.said_waiting.then(|| Scoring {
            input: Some(tokio_stream::empty()),
            source: self.source.clone(),
            tokenizing: self.tokenizing.fresh(),
            windows: self.windows.clone(),
            lane: self.engine.lane(),
            engine: self.engine.clone(),
            keeps_text: self.keeps_text,
            details: self.details.clone(),
            said_waiting: false,
            ended: false,
        })
    }
}

impl<I: Stream<Item = Result<Input>> + Unpin> Scoring<I> {
    /// Every sentence that is still to come.
    pub async fn all(mut self) -> Result<Vec<ScoredSentence>> {
        self.rest().await
    }

    pub(super) async fn rest(&mut self) -> Result<Vec<ScoredSentence>> {
        let mut all = Vec::new();
        while let Some(event) = self.try_next().await? {
            if let Event::Scored(sentences, _) = event {
                all.extend(sentences);
            }
        }
        Ok(all)
    }

    /// Moves work towards the device until every stage is full or waits, the last stage first.
    fn feed(&mut self, context: &mut Context) -> Result<()> {
        loop {
            self.lane.fill(|| self.windows.pop());
            // With an empty lane, only further sentences can close the open window.
            if self.lane.has_room()
                && (!self.windows.is_full() || self.lane.is_empty())
                && let Poll::Ready(Some(chunk)) = self.tokenizing.poll_next(context)
            {
                for mut prepared in chunk? {
                    if !self.keeps_text && prepared.sentence.span.is_none() {
                        prepared.sentence.unit.text = String::new();
                    }
                    self.windows.push(prepared);
                }
            } else if self.tokenizing.has_room()
                && let Some(chunk) = self.read_chunk(context)?
            {
                self.tokenizing.start(&self.engine, chunk);
            } else if self.input.is_none() && self.tokenizing.is_empty() && !self.ended {
                self.windows.end();
                self.ended = true;
            } else {
                return Ok(());
            }
        }
    }

    /// Up to a chunk of the sentences that are there without waiting.
    fn read_chunk(&mut self, context: &mut Context) -> Result<Option<Chunk>> {
        let mut chunk = Chunk::default();
        while !chunk.is_full() {
            if let Some(sentence) = self.source.pop()? {
                chunk.push(sentence);
                continue;
            }
            let Some(input) = &mut self.input else { break };
            let Poll::Ready(piece) = Pin::new(input).poll_next(context) else { break };
            self.said_waiting = false;
            match piece {
                Some(piece) => self.source.push(piece?)?,
                None => {
                    self.input = None;
                    self.source.end();
                }
            }
        }
        Ok((!chunk.is_empty()).then_some(chunk))
    }
}

impl<I: Stream<Item = Result<Input>> + Unpin> Stream for Scoring<I> {
    type Item = Result<Event>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Event>>> {
        let (this, mut done) = (self.get_mut(), Vec::new());
        this.feed(context)?;
        while let Poll::Ready(Some(scores)) = this.lane.poll_scores(context) {
            this.windows.merge(scores?, &mut done);
            // Refilled before the caller gets the results, so that the device works meanwhile.
            this.feed(context)?;
            if done.len() >= EVENT_SENTENCES {
                break;
            }
        }
        if let Some((labels, details)) = &this.details {
            done.iter_mut().for_each(|sentence| sentence.read_details(labels, *details));
        }
        if !done.is_empty() {
            Poll::Ready(Some(Ok(Event::Scored(done, this.windows.resume()))))
        } else if !this.lane.is_empty() || !this.tokenizing.is_empty() || this.said_waiting {
            Poll::Pending
        } else if this.input.is_some() {
            this.said_waiting = true;
            Poll::Ready(Some(Ok(Event::Waiting)))
        } else {
            Poll::Ready(None)
        }
    }
}
