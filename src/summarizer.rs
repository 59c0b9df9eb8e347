//! The library's front door: a small, blocking face on `pipeline`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use goalsum_backend::{Device, DeviceOptions, Precision};
use goalsum_base::Result;
use goalsum_core::labels::Goal;
use goalsum_core::pipeline::{Input, Pipeline, Router, ScoredSentence, Selection, Summary};
use goalsum_core::window::Stride;

use crate::built_in::{Downloads, Routing, goal_model};

/// Which model runs, and where. The default is the built-in model on the best device.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// A model folder, or the built-in `fast`, `large` or `multilingual`, in place of the default.
    pub model: Option<PathBuf>,
    /// The model for the languages that the first does not read. With no `model`, that is the
    /// built-in `multilingual`. It is loaded, and its encoder downloaded, when such text comes.
    pub fallback_model: Option<PathBuf>,
    /// A folder or a hub name with the model's base encoder, in place of the one that it names.
    pub encoder: Option<PathBuf>,
    /// The step between windows, in place of the model's.
    pub stride: Option<Stride>,
    /// Where the model runs.
    pub device: Device,
    /// The number format, in place of the device's own choice.
    pub precision: Option<Precision>,
    /// CPU threads for the model, in place of one for each core.
    pub threads: Option<NonZeroUsize>,
}

/// A model on a device.
///
/// Share one between threads: the windows of documents scored at the same time are batched
/// together. Its methods block, so async code calls them as it would any blocking work, such as
/// through Tokio's `spawn_blocking`.
pub struct Summarizer {
    router: Router,
    selection: Selection,
}

impl Summarizer {
    /// Loads a model, downloading its encoder on first use, and puts it on its device.
    pub fn new(options: &Options) -> Result<Self> {
        let Options { device, precision, threads, stride, .. } = *options;
        let device = DeviceOptions { device, precision, threads };
        let (model, encoder) = (options.model.as_deref(), options.encoder.as_deref());
        let pipeline = Pipeline::start(goal_model(model, encoder)?, stride, device)?;
        let selection = pipeline.settings().selection(&[], &[])?;
        let fallback = options.fallback_model.as_deref();
        let routing = Routing { model, encoder, fallback, stride, device };
        Ok(Self { router: routing.route(pipeline, Downloads::Allowed)?, selection })
    }

    /// The model's goals, in the order of a sentence's scores.
    pub fn goals(&self) -> Vec<Goal> {
        let labels = self.selection.labels();
        (0..labels.count()).map(|column| labels.goal(column)).collect()
    }

    /// The sentences of a text that are selected for each of the model's goals.
    ///
    /// Fails if the text is mostly in a language that no model at hand reads.
    pub fn summarize(&self, text: &str) -> Result<Vec<Summary>> {
        let mut summaries = self.selection.summaries();
        let mut languages = self.router.languages().tally();
        for sentence in self.score_text(text)? {
            languages.add_marked(&sentence.text, sentence.foreign_language);
            self.selection.extract(&sentence, &mut summaries);
        }
        languages.check().map(|()| summaries)
    }

    /// Splits a text into sentences, and scores each in its context.
    pub fn score_text(&self, text: &str) -> Result<Vec<ScoredSentence>> {
        self.router.score_whole(Input::Text(text.into()))
    }

    /// Scores a document that is already split, giving one result for each sentence.
    pub fn score_sentences(
        &self,
        sentences: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Vec<ScoredSentence>> {
        self.router.score_whole(Input::Sentences(sentences.into_iter().map(Into::into).collect()))
    }

    /// The goals whose thresholds a sentence reaches.
    pub fn selected(&self, sentence: &ScoredSentence) -> Vec<Goal> {
        self.selection.goals(sentence).collect()
    }
}
