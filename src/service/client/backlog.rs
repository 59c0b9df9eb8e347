//! What outlives a stream: a document's source, and its sentences from the last resume point on.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::Poll;

use goalsum_base::Result;
use goalsum_core::labels::Goal;
use goalsum_core::pipeline::ScoredSentence;
use goalsum_document::{Language, Unit};
use tokio_stream::Stream;

use crate::service::protocol::proto::{self, Options, ResumePoint, ScoreRequest};

/// A message takes no further sentence past this size.
const REQUEST_BYTES: usize = 32 << 10;

/// A sentence, and the goals that the server selected it for.
pub type Scored = (ScoredSentence, Vec<Goal>);

/// The source is read only as fast as the server's flow control allows, which keeps this small.
pub struct Backlog<S> {
    /// What every stream asks for.
    pub options: Options,
    /// `None` once it has ended.
    source: Option<Pin<Box<S>>>,
    held: VecDeque<Unit>,
    /// How many of them the present stream has been sent.
    sent: usize,
    resume: Option<ResumePoint>,
    next_index: u64,
}

impl<S: Stream<Item = Result<P>>, P: IntoIterator<Item: Into<Unit>>> Backlog<S> {
    pub fn new(source: S) -> Self {
        let (options, held, sent, resume, next_index) = Default::default();
        Self { options, source: Some(Box::pin(source)), held, sent, resume, next_index }
    }

    /// The first message of a new stream.
    pub fn restart(&mut self) -> ScoreRequest {
        self.sent = 0;
        let options = Some(Options { resume: self.resume.clone(), ..self.options.clone() });
        ScoreRequest { options, ..ScoreRequest::default() }
    }

    /// The next message, or `None` after the last. It takes the sentences that are there, and
    /// waits only for its first. Cancelling this loses nothing.
    pub async fn request(&mut self) -> Result<Option<ScoreRequest>> {
        poll_fn(|context| {
            let (mut sentences, mut bytes) = (Vec::new(), 0);
            while bytes < REQUEST_BYTES {
                if let Some(Unit { text, .. }) = self.held.get(self.sent) {
                    bytes += text.len() + size_of::<String>();
                    sentences.push(text.clone());
                    self.sent += 1;
                    continue;
                }
                let Some(source) = &mut self.source else { break };
                match source.as_mut().poll_next(context) {
                    Poll::Ready(Some(piece)) => {
                        self.held.extend(piece?.into_iter().map(Into::into))
                    }
                    Poll::Ready(None) => self.source = None,
                    Poll::Pending if sentences.is_empty() => return Poll::Pending,
                    Poll::Pending => break,
                }
            }
            let request = ScoreRequest { sentences, ..ScoreRequest::default() };
            Poll::Ready(Ok(Some(request).filter(|_| bytes > 0)))
        })
        .await
    }

    /// Joins scores to their sentences, and forgets what `resume` leaves behind. `None` if either
    /// does not fit what was sent.
    pub fn settle(
        &mut self,
        scores: Vec<proto::ScoredSentence>,
        resume: Option<ResumePoint>,
        labels: usize,
    ) -> Option<Vec<Scored>> {
        let (start, mut scored) = (self.start(), Vec::with_capacity(scores.len()));
        let columns = Some(self.options.queries.len()).filter(|&it| it > 0).unwrap_or(labels);
        for got in scores {
            let fits = got.index == self.next_index && got.scores.len() == columns;
            let unit = self.held.get((self.next_index - start) as usize).filter(|_| fits)?;
            let mut sentence = ScoredSentence::new(got.index as usize, unit.clone(), got.scores);
            sentence.split = got.split;
            sentence.language = Language::from_code(&got.language);
            sentence.statement = got.statement.parse().ok();
            sentence.statement_scores = got.statement_scores.try_into().ok();
            sentence.targets = got.candidate_targets.iter().flat_map(|it| it.parse()).collect();
            if !got.foreign_language.is_empty() {
                sentence.foreign_language = Some(Language::from_code(&got.foreign_language)?);
            }
            scored.push((sentence, got.goals.into_iter().map(Goal).collect()));
            self.next_index += 1;
        }
        if let Some(point) = resume {
            let passed =
                point.index.checked_sub(start).filter(|_| point.index <= self.next_index)?;
            self.held.drain(..passed as usize);
            self.sent = self.sent.saturating_sub(passed as usize);
            self.resume = Some(point);
        }
        Some(scored)
    }

    /// Whether the source has ended, and every sentence has its scores.
    pub fn is_settled(&self) -> bool {
        self.source.is_none() && self.next_index == self.start() + self.held.len() as u64
    }

    /// The index of the first sentence held.
    fn start(&self) -> u64 {
        self.resume.as_ref().map_or(0, |point| point.index)
    }
}
