//! A document scored against a call's queries, a few sentences at a time. Each sentence is scored
//! by itself, so none waits for the next, and a stream can be resumed after any.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::stream::{BoxStream, TryStreamExt};
use goalsum_base::{Error, Result};
use goalsum_core::pipeline::{Input, Resume, ScoredSentence, Totals};
use goalsum_core::query::Search;
use goalsum_document::{Splitter, Splitting, Unit};

use super::reading::blocking;

/// The work that goes on after its call was cut short.
const SENTENCES_AT_ONCE: usize = 128;

pub struct Searching {
    search: Arc<Search>,
    /// `None` once it has ended.
    input: Option<BoxStream<'static, Result<Input>>>,
    given: VecDeque<Unit>,
    splitter: Splitter,
    is_text: Option<bool>,
    /// That of the next sentence to arrive.
    index: usize,
    resume: Resume,
    totals: Totals,
}

impl Searching {
    pub fn new(search: Search, input: BoxStream<'static, Result<Input>>, from: Resume) -> Self {
        Self {
            search: Arc::new(search),
            input: Some(input),
            given: VecDeque::new(),
            splitter: Splitter::new(Splitting::Prose, from.byte_offset),
            is_text: None,
            index: from.index,
            resume: from,
            totals: Totals::default(),
        }
    }

    /// Only the sentences are counted.
    pub fn totals(&self) -> Totals {
        self.totals
    }

    /// The next sentences, and the point after them.
    pub async fn next(&mut self) -> Result<Option<(Vec<ScoredSentence>, Resume)>> {
        let (first, mut units, mut spans) =
            (self.resume.next_index, Vec::<Unit>::new(), Vec::new());
        while units.len() < SENTENCES_AT_ONCE {
            let (unit, span, is_anchor) = if let Some(unit) = self.given.pop_front() {
                (unit, None, true)
            } else if let Some(found) = self.splitter.pop()? {
                (found.text.into(), Some(found.span), found.anchor)
            } else if units.is_empty() && self.input.is_some() {
                self.read().await?;
                continue;
            } else {
                break;
            };
            if is_anchor {
                self.resume.index = self.index;
                self.resume.byte_offset = span.as_ref().map_or(0, |span| span.start);
            }
            self.index += 1;
            if self.index > first {
                units.push(unit);
                spans.push(span);
            }
        }
        if units.is_empty() {
            return Ok(None);
        }
        let search = self.search.clone();
        let mut scored = blocking(move || search.score(first, units)).await?;
        scored.iter_mut().zip(spans).for_each(|(sentence, span)| sentence.span = span);
        self.resume.next_index = self.index;
        self.totals.sentences += scored.len();
        Ok(Some((scored, self.resume)))
    }

    async fn read(&mut self) -> Result<()> {
        let Some(piece) = self.input.as_mut().expect("it has not ended").try_next().await? else {
            self.input = None;
            self.splitter.end();
            return Ok(());
        };
        let is_text = matches!(piece, Input::Text(_));
        if *self.is_text.get_or_insert(is_text) != is_text {
            return Err(Error::usage("a document is either sentences or text, not both"));
        }
        match piece {
            Input::Sentences(sentences) => self.given.extend(sentences.into_iter().map(Unit::from)),
            Input::Units(units) => self.given = units.into(),
            Input::Text(text) => self.splitter.push(&text),
        }
        Ok(())
    }
}
