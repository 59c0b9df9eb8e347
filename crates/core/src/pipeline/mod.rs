//! Sentences in, scores out: the one path that the command line and the service share.
//! May import `engine`, `model`, `window` and `document`.
//!
//! ```text
//! input -> source -> tokenizing -> windows -> engine lane -> windows -> scores
//!          (split)   (on a pool)    (plan)     (batched)      (merge)
//! ```
//!
//! Every stage is bounded, and pulls from the one before only when it has room. So a document of
//! any length takes the same memory, and a slow reader slows its own input and nothing else.

mod classifying;
mod embedder;
mod idle;
mod routing;
mod scoring;
mod selection;
mod source;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;
mod tokenizing;
mod windows;

use std::ops::Range;
use std::sync::Arc;

pub use embedder::Embedder;
pub use routing::{Opening, Routed, Router};
pub use scoring::{Event, Scoring};
pub use selection::{Extract, Selection, Summary};
pub use source::Input;
pub use windows::{Resume, Totals};

use crate::details::{Details, Statement, Target};
use crate::engine::{Caller, Engine};
use crate::labels::{Goal, Labels};
use crate::model::Model;
use crate::window::{Alignment, Stride};
use goalsum_backend::DeviceOptions;
use goalsum_base::Result;
use goalsum_document::{Kind, Language, Languages, Page, Unit};
use tokenizing::Tokenize;

/// What a caller may need to know of the running model.
#[derive(Clone, Debug)]
pub struct Settings {
    pub labels: Labels,
    pub thresholds: Vec<f32>,
    /// What the model gives beside its labels' scores.
    pub details: Details,
    /// The columns of the labels that the model had no example of.
    pub untrained: Vec<usize>,
    pub languages: Languages,
    pub alignments: Vec<Alignment>,
    /// What a window's sentences may take.
    pub max_tokens: usize,
    pub stride: Stride,
    /// Whether a window holds more than one sentence.
    pub has_context: bool,
    /// How many times an encoder reads each window.
    pub passes: usize,
    pub fingerprint: String,
    pub description: String,
}

impl Settings {
    /// How many numbers the device gives for a sentence: the labels' scores, and the details'.
    pub fn outputs(&self) -> usize {
        self.labels.count() + self.details.count()
    }

    /// As [`Selection::new`], for this model.
    pub fn selection(&self, goals: &[Goal], overrides: &[(Goal, f32)]) -> Result<Selection> {
        Selection::new(&self.labels, &self.thresholds, goals, overrides)?.without(&self.untrained)
    }
}

/// A sentence with its scores.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ScoredSentence {
    /// Its place in the document, from 0.
    pub index: usize,
    /// Its words, with wrapped lines joined.
    pub text: String,
    /// Its bytes in the document, if that came as raw text.
    pub span: Option<Range<usize>>,
    /// From 0 to 1, one for each of the model's labels in their order.
    pub scores: Vec<f32>,
    /// Its kind, if it is a statement and the model tells kinds apart.
    pub statement: Option<Statement>,
    /// The probability of each of [`Statement::ALL`], from a model that tells them apart.
    pub statement_scores: Option<[f32; 4]>,
    /// One or two targets for each goal that it may have, the likeliest first, from a model that
    /// has targets. They say nothing of a goal that it is not selected for.
    pub targets: Vec<Target>,
    /// Whether it was too long for a window, and has the greatest scores of its parts.
    pub split: bool,
    /// The language of its passage, which a heading or a row of figures takes too. `None` if
    /// nothing tells.
    pub language: Option<Language>,
    /// Its language, if that is one which the model does not read. Its scores then mean nothing,
    /// and it is selected for no goal.
    pub foreign_language: Option<Language>,
    #[doc(hidden)]
    pub kind: Kind,
    #[doc(hidden)]
    pub page: Option<Page>,
    #[doc(hidden)]
    pub headed: Option<String>,
}

impl ScoredSentence {
    #[doc(hidden)]
    pub fn new(index: usize, Unit { text, kind, page, headed }: Unit, scores: Vec<f32>) -> Self {
        Self {
            index,
            text,
            span: None,
            scores,
            statement: None,
            statement_scores: None,
            targets: Vec::new(),
            split: false,
            language: None,
            foreign_language: None,
            kind,
            page,
            headed,
        }
    }

    /// The likeliest of this goal's targets.
    pub fn target_of(&self, goal: Goal) -> Option<Target> {
        self.targets.iter().copied().find(|target| target.goal() == goal)
    }

    /// Leaves the labels' scores, where all of the model's outputs were.
    #[doc(hidden)]
    pub fn read_details(&mut self, labels: &Labels, details: Details) {
        (self.statement_scores, self.statement) = details.statement(labels, &self.scores);
        self.targets = details.targets(labels, &self.scores);
        self.scores = self.scores[..labels.count()].to_vec();
    }

    /// Whether it may stand in a summary and count in a share.
    #[doc(hidden)]
    pub fn is_selectable(&self) -> bool {
        self.kind != Kind::Contents && self.foreign_language.is_none()
    }
}

/// A model on a device, which any number of documents may use at once.
#[derive(Clone)]
pub struct Pipeline {
    settings: Settings,
    engine: Arc<Engine>,
    tokenize: Tokenize,
}

impl Pipeline {
    /// Puts the model on a device. A stride given here replaces the model's.
    pub fn start(model: Model, stride: Option<Stride>, device: DeviceOptions) -> Result<Self> {
        Self::over(model, stride, |model| Engine::start_on(device, move |it| model.scorer(it)))
    }

    /// For timing the host: the model's tokenizer and windows, over a device that takes no time and
    /// whose scores mean nothing.
    pub fn without_device(model: Model, stride: Option<Stride>) -> Result<Self> {
        let labels = model.manifest().labels.count() + model.manifest().details().count();
        Self::over(model, stride, |_| Engine::start(move || Ok(Box::new(idle::Idle::new(labels)))))
    }

    fn over(
        model: Model,
        stride: Option<Stride>,
        start: impl FnOnce(Model) -> Result<Engine>,
    ) -> Result<Self> {
        let (manifest, max_tokens) = (model.manifest(), model.queries().window_tokens);
        let settings = Settings {
            labels: manifest.labels.clone(),
            thresholds: manifest.thresholds.clone(),
            details: manifest.details(),
            untrained: manifest.untrained(),
            languages: Languages::stated(&manifest.languages()),
            alignments: manifest.alignments.clone(),
            max_tokens,
            stride: stride.unwrap_or(manifest.stride),
            has_context: manifest.has_context(),
            passes: model.passes(),
            fingerprint: model.fingerprint().into(),
            description: model.describe(),
        };
        let tokenizer = model.tokenizer().clone();
        Ok(Self {
            settings,
            engine: Arc::new(start(model)?),
            tokenize: Arc::new(move |sentence| tokenizer.parts(sentence, max_tokens)),
        })
    }

    /// The same model and device, for another caller.
    pub fn for_caller(&self, caller: Caller) -> Self {
        Self { engine: Arc::new(self.engine.for_caller(caller)), ..self.clone() }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Scores a document as it arrives, from a resume point on. The default one is its start.
    pub fn score<I>(&self, input: I, from: Resume) -> Scoring<I> {
        Scoring::new(self, input, from, &self.output_alignments()).reading_details(&self.settings)
    }

    /// Blocks for a whole document's `[sentence][column]` scores.
    pub fn score_sentences(&self, sentences: &[String]) -> Result<Vec<f32>> {
        let scored = self.score_whole(Input::Sentences(sentences.to_vec()))?;
        Ok(scored.into_iter().flat_map(|sentence| sentence.scores).collect())
    }

    /// A whole document's `[sentence][output]` scores, the details' too, under each of
    /// [`Alignment::ALL`] for the cost of one.
    pub fn score_alignments(&self, sentences: &[String]) -> Result<([Vec<f32>; 3], Totals)> {
        let outputs = self.settings.outputs();
        let alignments = Alignment::ALL.map(|alignment| vec![alignment; outputs]).concat();
        let input = tokio_stream::once(Ok(Input::Sentences(sentences.to_vec())));
        let mut scoring = Scoring::new(self, input, Resume::default(), &alignments);
        let scored = block_on(scoring.rest())?;
        let scores = std::array::from_fn(|nth| {
            let rows = scored.iter().map(|sentence| &sentence.scores[nth * outputs..][..outputs]);
            rows.flatten().copied().collect()
        });
        Ok((scores, scoring.totals()))
    }

    /// Blocks for a whole document's sentences.
    pub fn score_whole(&self, document: Input) -> Result<Vec<ScoredSentence>> {
        block_on(self.score(tokio_stream::once(Ok(document)), Resume::default()).all())
    }

    fn output_alignments(&self) -> Vec<Alignment> {
        let mut alignments = self.settings.alignments.clone();
        alignments.resize(self.settings.outputs(), Alignment::Center);
        alignments
    }
}

/// Runs a pipeline's future on this thread. It needs no runtime, and does not mind one.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    // Within a task, Tokio's channels would otherwise wait for it to yield, which it cannot.
    pollster::block_on(tokio::task::coop::unconstrained(future))
}
