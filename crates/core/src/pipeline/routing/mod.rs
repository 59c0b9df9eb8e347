//! Sends each text to a model that reads its language.
//!
//! A second model, the fallback, takes the languages that the primary one does not read. It is
//! loaded only when such text comes, and has the primary's labels and thresholds, so that one
//! [`Selection`](super::Selection) serves both.

mod fallback;
mod opening;
mod routed;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use goalsum_base::Result;
use goalsum_document::{Language, Languages};
use tokio_stream::StreamExt;

use super::{Input, Pipeline, ScoredSentence, Settings, block_on};
use crate::engine::{BatchReport, Caller};
use fallback::Fallback;
pub use opening::Opening;
pub use routed::Routed;

#[derive(Clone)]
pub struct Router {
    primary: Pipeline,
    fallback: Option<Arc<Fallback>>,
    caller: Caller,
}

impl Router {
    /// With one model. Text that it does not read is marked as foreign.
    pub fn new(primary: Pipeline) -> Self {
        Self { primary, fallback: None, caller: Caller::default() }
    }

    /// `start` runs on a thread of its own, and gives a model that reads `languages`. It runs again
    /// if that model's engine fails. If it fails itself, that is logged, and for a minute the router
    /// goes on as if it had no fallback.
    pub fn with_fallback(
        self,
        languages: Languages,
        start: impl Fn() -> Result<Pipeline> + Send + Sync + 'static,
    ) -> Self {
        Self { fallback: Some(Arc::new(Fallback::new(languages, start))), ..self }
    }

    /// The same models and devices, for another caller.
    pub fn for_caller(&self, caller: Caller) -> Self {
        let primary = self.primary.for_caller(caller.clone());
        Self { primary, fallback: self.fallback.clone(), caller }
    }

    pub fn primary(&self) -> &Pipeline {
        &self.primary
    }

    /// The primary model's.
    pub fn settings(&self) -> &Settings {
        &self.primary.settings
    }

    pub fn has_fallback(&self) -> bool {
        self.fallback.is_some()
    }

    /// All that its models read.
    pub fn languages(&self) -> Languages {
        let own = &self.settings().languages;
        self.fallback.as_ref().map_or_else(|| own.clone(), |it| own.union(it.languages()))
    }

    /// Has `observe` told of every batch of either model. The first observer stays.
    pub fn on_batch(&self, observe: impl Fn(BatchReport) + Clone + Send + Sync + 'static) {
        self.fallback.iter().for_each(|fallback| fallback.on_batch(observe.clone()));
        self.primary.engine.on_batch(observe);
    }

    /// Those of all callers that wait for a batch of either model.
    pub fn queued_windows(&self) -> usize {
        let fallback = self.fallback.as_ref().map_or(0, |it| it.queued_windows());
        self.primary.engine.queued_windows() + fallback
    }

    /// Of a text that stands alone.
    pub fn language_of(&self, text: &str) -> Option<Language> {
        self.or_own(Language::of([text]))
    }

    /// The model that reads a language, or else the primary one.
    pub async fn pipeline(&self, language: Option<Language>) -> Pipeline {
        let other = match self.needs_fallback(language) {
            true => self.clone().load_fallback().await,
            false => None,
        };
        other.unwrap_or_else(|| self.primary.clone())
    }

    /// Scores a document as it arrives, each passage by the model of its language.
    pub fn score<I>(&self, input: I) -> Routed<I> {
        Routed::new(self.clone(), input)
    }

    /// Blocks for a whole document's sentences.
    pub fn score_whole(&self, document: Input) -> Result<Vec<ScoredSentence>> {
        let scored = self.score(tokio_stream::once(Ok(document))).collect::<Result<Vec<_>>>();
        Ok(block_on(scored)?.into_iter().flatten().collect())
    }

    /// Text that tells no language is read in the model's, if that has just one.
    fn or_own(&self, language: Option<Language>) -> Option<Language> {
        language.or(self.settings().languages.only())
    }

    pub(super) fn needs_fallback(&self, language: Option<Language>) -> bool {
        language.zip(self.fallback.as_ref()).is_some_and(|(language, fallback)| {
            !self.settings().languages.contains(language) && fallback.languages().contains(language)
        })
    }

    async fn load_fallback(self) -> Option<Pipeline> {
        Some(self.fallback?.load().await?.for_caller(self.caller))
    }
}
