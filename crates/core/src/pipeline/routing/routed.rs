//! One document whose passages go to different models, and come back in order.
//!
//! A run is a stretch of passages for one model, and is scored as a document of its own. So a
//! document in one language is one run, with the very scores that its model gives it unrouted.

use std::collections::VecDeque;
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use goalsum_base::Result;
use goalsum_document::{Language, Languages, Passages, Placed};
use tokio::sync::mpsc;
use tokio_stream::Stream;
use tokio_stream::wrappers::ReceiverStream;

use super::Router;
use crate::pipeline::source::{Sentence, Source};
use crate::pipeline::{Event, Input, Pipeline, Resume, ScoredSentence, Scoring, Totals};

/// Enough to fill a batch when the language changes with every sentence.
const MOST_RUNS: usize = 64;
const PIECE_BYTES: usize = 16 << 10;
const PIECES_AHEAD: usize = 4;

/// A stream of the next sentences' final scores. Stop at the first error.
///
/// Work advances only while it is polled, and dropping it withdraws that work.
pub struct Routed<I> {
    router: Router,
    /// `None` once it has ended.
    input: Option<I>,
    source: Source,
    passages: Passages<Sentence>,
    fallback: Loading,
    /// The oldest first. Only the last may still take sentences.
    runs: VecDeque<Run>,
    index: usize,
    /// Of the runs that have ended.
    totals: Totals,
}

enum Loading {
    /// It starts when it is first polled.
    Awaited(Pin<Box<dyn Future<Output = Option<Pipeline>> + Send>>),
    Ended(Option<Box<Pipeline>>),
}

struct Run {
    is_fallback: bool,
    /// `None` once it has all of its sentences.
    sender: Option<mpsc::Sender<Result<Input>>>,
    scoring: Scoring<ReceiverStream<Result<Input>>>,
    /// One for each sentence that is still owed.
    marks: VecDeque<Mark>,
    /// Waits here until all earlier runs have ended.
    scored: Option<Vec<ScoredSentence>>,
}

/// What the router knows of a sentence, and its run does not.
struct Mark {
    span: Option<Range<usize>>,
    language: Option<Language>,
    foreign_language: Option<Language>,
}

impl AsRef<str> for Sentence {
    fn as_ref(&self) -> &str {
        &self.unit.text
    }
}

impl<I> Routed<I> {
    pub(super) fn new(router: Router, input: I) -> Self {
        Self {
            fallback: Loading::Awaited(Box::pin(router.clone().load_fallback())),
            router,
            input: Some(input),
            source: Source::new(0),
            passages: Passages::default(),
            runs: VecDeque::new(),
            index: 0,
            totals: Totals::default(),
        }
    }

    pub fn totals(&self) -> Totals {
        self.runs.iter().fold(self.totals, Run::added_to)
    }

    /// The oldest run's next sentences. Later runs work meanwhile, up to their first results.
    fn poll_runs(&mut self, context: &mut Context) -> Result<Option<Vec<ScoredSentence>>> {
        for run in self.runs.iter_mut().skip(1) {
            run.poll(context)?;
        }
        while let Some(run) = self.runs.front_mut() {
            run.poll(context)?;
            if let Some(mut scored) = run.scored.take() {
                let marks = run.marks.drain(..scored.len());
                for (sentence, mark) in scored.iter_mut().zip(marks) {
                    Mark {
                        span: sentence.span,
                        language: sentence.language,
                        foreign_language: sentence.foreign_language,
                    } = mark;
                    sentence.index = self.index;
                    self.index += 1;
                }
                return Ok(Some(scored));
            }
            if run.sender.is_some() || !run.marks.is_empty() {
                break;
            }
            self.totals = Run::added_to(self.totals, run);
            self.runs.pop_front();
        }
        Ok(None)
    }

    /// Gives the last run no further sentences, and tells whether it had been taking any.
    fn close_run(&mut self) -> bool {
        self.runs.back_mut().and_then(|run| run.sender.take()).is_some()
    }
}

impl<I: Stream<Item = Result<Input>> + Unpin> Routed<I> {
    /// Whether the next sentence is the fallback's, or `None` at the document's end.
    fn poll_route(&mut self, context: &mut Context) -> Poll<Result<Option<bool>>> {
        let language = loop {
            if let Some(next) = self.passages.peek() {
                break next.language;
            } else if let Some(sentence) = self.source.pop()? {
                self.passages.push(sentence);
            } else if let Some(input) = &mut self.input {
                match ready!(Pin::new(input).poll_next(context)) {
                    Some(piece) => self.source.push(piece?)?,
                    None => {
                        self.input = None;
                        self.source.end();
                    }
                }
            } else {
                self.passages.flush();
                if self.passages.peek().is_none() {
                    return Poll::Ready(Ok(None));
                }
            }
        };
        let is_wanted = self.router.needs_fallback(language);
        if is_wanted && let Loading::Awaited(loading) = &mut self.fallback {
            self.fallback = Loading::Ended(ready!(loading.as_mut().poll(context)).map(Box::new));
        }
        Poll::Ready(Ok(Some(is_wanted && matches!(self.fallback, Loading::Ended(Some(_))))))
    }

    /// Hands sentences to their runs while there is room, and tells whether any run has news.
    fn feed(&mut self, context: &mut Context) -> Result<bool> {
        let mut has_news = false;
        while let Poll::Ready(route) = self.poll_route(context)? {
            let Some(is_fallback) = route else { return Ok(self.close_run() || has_news) };
            if self.runs.back().is_none_or(|run| run.is_fallback != is_fallback) {
                has_news |= self.close_run();
                if self.runs.len() >= MOST_RUNS {
                    break;
                }
                let pipeline = match &self.fallback {
                    Loading::Ended(Some(fallback)) if is_fallback => fallback,
                    _ => self.router.primary(),
                };
                self.runs.push_back(Run::new(pipeline, is_fallback));
            }
            let sender = self.runs.back().and_then(|run| run.sender.clone());
            let Ok(room) = sender.expect("the last run is open").try_reserve_owned() else { break };
            room.send(Ok(self.gather(is_fallback, context)?));
            has_news = true;
        }
        Ok(has_news)
    }

    /// Up to a piece of the last run's sentences that are there without waiting.
    fn gather(&mut self, is_fallback: bool, context: &mut Context) -> Result<Input> {
        let (mut units, mut bytes) = (Vec::new(), 0);
        while bytes < PIECE_BYTES && self.poll_route(context)? == Poll::Ready(Some(is_fallback)) {
            let Placed { sentence, language, own } = self.passages.pop().expect("it has a route");
            let read = &self.router.settings().languages;
            let is_suspect = !is_fallback && own.is_some_and(|own| !read.contains(own));
            let foreign_language = is_suspect.then(|| read.foreign(&sentence.unit.text)).flatten();
            let language = self.router.or_own(foreign_language.or(language));
            let run = self.runs.back_mut().expect("there is a run");
            run.marks.push_back(Mark { span: sentence.span, language, foreign_language });
            // An empty sentence takes room too.
            bytes += sentence.unit.text.len() + size_of::<Mark>();
            units.push(sentence.unit);
        }
        Ok(Input::Units(units))
    }
}

impl<I: Stream<Item = Result<Input>> + Unpin> Stream for Routed<I> {
    type Item = Result<Vec<ScoredSentence>>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        loop {
            let scored = this.poll_runs(context)?;
            let has_news = this.feed(context)?;
            if let Some(scored) = scored {
                return Poll::Ready(Some(Ok(scored)));
            } else if !has_news {
                let has_ended = this.input.is_none() && this.passages.peek().is_none();
                let is_done = has_ended && this.runs.is_empty();
                return if is_done { Poll::Ready(None) } else { Poll::Pending };
            }
        }
    }
}

impl Run {
    fn new(pipeline: &Pipeline, is_fallback: bool) -> Self {
        // The sentences' languages are known already.
        let mut pipeline = pipeline.clone();
        pipeline.settings.languages = Languages::default();
        let (sender, receiver) = mpsc::channel(PIECES_AHEAD);
        let scoring = pipeline.score(ReceiverStream::new(receiver), Resume::default());
        Self { is_fallback, sender: Some(sender), scoring, marks: VecDeque::new(), scored: None }
    }

    /// Works until it has results to hand on, or must wait.
    fn poll(&mut self, context: &mut Context) -> Result<()> {
        while self.scored.is_none()
            && let Poll::Ready(Some(event)) = Pin::new(&mut self.scoring).poll_next(context)
        {
            if let Event::Scored(sentences, _) = event? {
                self.scored = Some(sentences);
            }
        }
        Ok(())
    }

    fn added_to(sum: Totals, run: &Self) -> Totals {
        let Totals { sentences, windows, tokens } = run.scoring.totals();
        Totals {
            sentences: sum.sentences + sentences,
            windows: sum.windows + windows,
            tokens: sum.tokens + tokens,
        }
    }
}
