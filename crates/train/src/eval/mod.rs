//! A model measured against labelled text, and its thresholds and alignments fitted to it.
//!
//! May import `pipeline`, `model`, `corpus`, `metrics`, `window` and `document`.

pub mod answers;
pub mod calibration;
mod details;
mod evaluation;
mod scoring;

pub use evaluation::Evaluation;
pub(crate) use scoring::Scores;

use std::path::Path;

use goalsum_base::{Error, Result, files};
use goalsum_core::details::{Statement, Target};
use goalsum_core::labels::is_selected;
use goalsum_core::model::Manifest;
use goalsum_core::pipeline::Pipeline;
use goalsum_core::window::Alignment;

use crate::corpus::passages::Passage;
use crate::corpus::{Annotation, Corpus, Document, as_text, spreadsheet_writer};
use crate::metrics::{self, Search, Tally, TrainedColumns};
use details::DetailFigures;

const PASSAGES: &str = "passages";

/// A corpus that has been scored, and can be judged under any thresholds and alignments.
pub struct ScoredCorpus {
    unit: &'static str,
    documents: Vec<Document>,
    scores: Scores,
    /// `[sentence][column]` of the model; none for a label that the corpus lacks.
    targets: Vec<Option<bool>>,
}

impl ScoredCorpus {
    /// The model's labels that the corpus has no column for are left unjudged.
    pub fn new(pipeline: &Pipeline, corpus: Corpus) -> Result<Self> {
        let targets = corpus.targets_for(&pipeline.settings().labels);
        let unit = if corpus.is_of_texts() { "texts" } else { "sentences" };
        let scores = Scores::of_documents(pipeline, &corpus.documents)?;
        Ok(Self { unit, documents: corpus.documents, scores, targets })
    }

    /// Each passage is a document of its own, and has a goal when any of its sentences is selected.
    pub fn of_passages(pipeline: &Pipeline, passages: Vec<Passage>) -> Result<Self> {
        let columns = pipeline.settings().labels.count();
        let targets = passages.iter().flat_map(|passage| verdicts(passage, columns)).collect();
        let documents = Vec::from_iter(passages.into_iter().map(|passage| Document {
            sentences: vec![passage.text],
            annotations: vec![passage.annotation],
            is_one_text: true,
            ..Document::default()
        }));
        let scores = Scores::of_documents(pipeline, &documents)?;
        Ok(Self { unit: PASSAGES, documents, scores, targets })
    }

    /// How the model's selections agree with the labels.
    pub fn judge(&self, manifest: &Manifest) -> Evaluation {
        let scores = self.scores.aligned(&manifest.alignments);
        let rows = self
            .documents
            .iter()
            .flat_map(|it| (0..it.sentences.len()).map(|at| it.annotation(at)));
        let annotations: Vec<Annotation> = rows.collect();
        let details =
            DetailFigures::new(self.scores.outputs(&manifest.alignments), &annotations, manifest);
        let evaluation = Evaluation::new(self.unit, &scores, &self.targets, manifest, details);
        if self.unit == PASSAGES { evaluation } else { evaluation.of_judged_goals() }
    }

    /// Writes a table of each row's text and every head's score.
    pub fn save_scores(&self, path: &Path, manifest: &Manifest) -> Result<()> {
        let details = manifest.details();
        let kinds = Statement::ALL.into_iter().filter(|_| details.statements).map(Statement::name);
        let targets = Target::all().filter(|_| details.targets).map(Target::code);
        let labels = manifest.labels.names().iter().map(|name| as_text(name).into_owned());
        let names = labels.chain(kinds.chain(targets).map(String::from));
        let texts = self.documents.iter().flat_map(|document| &document.sentences);
        let write = files::replace(path, |file| {
            let mut table = spreadsheet_writer(file);
            table.write_field("text")?;
            table.write_record(names)?;
            for (text, outputs) in texts.zip(self.scores.outputs(&manifest.alignments)) {
                table.write_field(as_text(text).as_bytes())?;
                table.write_record(outputs.iter().map(|score| format!("{score:.4}")))?;
            }
            table.flush()
        });
        write.map_err(Error::io(path))
    }

    /// What the model selects, as `[sentence][column]`.
    pub fn selections(&self, manifest: &Manifest) -> Vec<bool> {
        let scores = self.scores.aligned(&manifest.alignments).into_iter();
        let thresholds = manifest.selection_thresholds().into_iter().cycle();
        scores.zip(thresholds).map(|(score, threshold)| is_selected(score, threshold)).collect()
    }

    /// How many tokens went through the encoder.
    pub fn tokens(&self) -> usize {
        self.scores.tokens
    }

    /// Sets each label's threshold, and its alignment out of `alignments`, for the best F1, as far
    /// as the model's method has either to choose. The corpus must have all the labels.
    pub fn tune(&self, alignments: &[Alignment], search: Search, manifest: &mut Manifest) {
        let (method, mut alignments) = (manifest.method, alignments.to_vec());
        alignments.retain(|alignment| method.alignments().contains(alignment));
        if alignments.is_empty() {
            alignments = method.alignments().into();
        }
        let trained = TrainedColumns::of(manifest);
        let pick = |&alignment: &Alignment| trained.pick(self.scores.under(alignment));
        let candidates: Vec<_> = alignments.iter().map(pick).collect();
        let targets = Vec::from_iter(trained.pick(&self.targets).into_iter().flatten());
        let chosen = if method.has_threshold() {
            let choices = metrics::choose(&candidates, &targets, trained.count(), search);
            trained.put(choices.iter().map(|choice| choice.threshold), &mut manifest.thresholds);
            choices.iter().map(|choice| choice.candidate).collect()
        } else {
            best_candidates(&candidates, &targets, &trained.pick(&manifest.thresholds))
        };
        trained.put(chosen.into_iter().map(|it| alignments[it]), &mut manifest.alignments);
    }
}

/// For each label, the scoring with the best F1 at its threshold. Ties go to the earlier one.
fn best_candidates(candidates: &[Vec<f32>], targets: &[bool], thresholds: &[f32]) -> Vec<usize> {
    let tallies: Vec<_> = candidates.iter().map(|it| Tally::new(it, targets, thresholds)).collect();
    let best = |column: usize| {
        let f1 = |&candidate: &usize| tallies[candidate].0[column].f1();
        (0..tallies.len()).min_by(|a, b| f1(b).total_cmp(&f1(a))).expect("there is a candidate")
    };
    (0..thresholds.len()).map(best).collect()
}

/// The majority's verdict on each label; none where it was not judged, or the votes are tied.
fn verdicts(passage: &Passage, columns: usize) -> Vec<Option<bool>> {
    let mut verdicts = vec![passage.exhaustive.then_some(false); columns];
    for judgement in &passage.judgements {
        verdicts[judgement.column] = (judgement.share != 0.5).then_some(judgement.share > 0.5);
    }
    verdicts
}
