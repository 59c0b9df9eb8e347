//! A model measured against labelled text, and its thresholds and alignments fitted to it.
//!
//! May import `pipeline`, `model`, `corpus`, `metrics`, `window` and `document`.

pub mod answers;
mod report;
mod scoring;

pub use report::Report;

use goalsum_base::Result;
use goalsum_core::labels::is_selected;
use goalsum_core::model::Manifest;
use goalsum_core::pipeline::Pipeline;
use goalsum_core::window::{Alignment, join_parts};
use goalsum_document as document;

use crate::corpus::Corpus;
use crate::corpus::passages::Passage;
use crate::metrics::{self, Search, Tally};
use scoring::Scores;

/// A corpus that has been scored, and can be judged under any thresholds and alignments.
pub struct ScoredCorpus {
    scores: Scores,
    targets: Vec<bool>,
}

impl ScoredCorpus {
    /// The corpus must have the model's labels, in their order.
    pub fn new(pipeline: &Pipeline, corpus: Corpus) -> Result<Self> {
        let targets = corpus.targets();
        let documents: Vec<_> = corpus.documents.into_iter().map(|one| one.sentences).collect();
        Ok(Self { scores: Scores::new(pipeline, &documents)?, targets })
    }

    /// How the model's selections agree with the labels.
    pub fn judge(&self, manifest: &Manifest) -> Report {
        let targets: Vec<_> = self.targets.iter().copied().map(Some).collect();
        Report::new("sentences", &self.scores.aligned(&manifest.alignments), &targets, manifest)
    }

    /// What the model selects, as `[sentence][column]`.
    pub fn selections(&self, manifest: &Manifest) -> Vec<bool> {
        let scores = self.scores.aligned(&manifest.alignments).into_iter();
        let thresholds = manifest.thresholds.iter().cycle();
        scores.zip(thresholds).map(|(score, &threshold)| is_selected(score, threshold)).collect()
    }

    /// How many tokens went through the encoder.
    pub fn tokens(&self) -> usize {
        self.scores.tokens
    }

    /// Sets each label's threshold, and its alignment out of `alignments`, for the best F1, as far
    /// as the model's method has either to choose.
    pub fn tune(&self, alignments: &[Alignment], search: Search, manifest: &mut Manifest) {
        let (method, mut alignments) = (manifest.method, alignments.to_vec());
        alignments.retain(|alignment| method.alignments().contains(alignment));
        if alignments.is_empty() {
            alignments = method.alignments().into();
        }
        let candidates: Vec<_> = alignments.iter().map(|&one| self.scores.under(one)).collect();
        let chosen = if method.has_threshold() {
            let labels = manifest.labels.count();
            let choices = metrics::choose(&candidates, &self.targets, labels, search);
            manifest.thresholds = choices.iter().map(|choice| choice.threshold).collect();
            choices.iter().map(|choice| choice.candidate).collect()
        } else {
            best_candidates(&candidates, &self.targets, &manifest.thresholds)
        };
        manifest.alignments = chosen.into_iter().map(|candidate| alignments[candidate]).collect();
    }
}

/// For each label, the scoring with the best F1 at its threshold. Ties go to the earlier one.
fn best_candidates(candidates: &[&[f32]], targets: &[bool], thresholds: &[f32]) -> Vec<usize> {
    let tallies: Vec<_> = candidates.iter().map(|it| Tally::new(it, targets, thresholds)).collect();
    let best = |column: usize| {
        let f1 = |&candidate: &usize| tallies[candidate].0[column].f1();
        (0..tallies.len()).min_by(|a, b| f1(b).total_cmp(&f1(a))).expect("there is a candidate")
    };
    (0..thresholds.len()).map(best).collect()
}

/// How the model agrees with passages, each scored as a document of its own. A passage has a goal
/// when any of its sentences is selected for it.
pub fn judge_passages(
    pipeline: &Pipeline,
    passages: &[Passage],
    manifest: &Manifest,
) -> Result<Report> {
    let split = |passage: &Passage| {
        document::sentences(&passage.text).into_iter().map(|sentence| sentence.text).collect()
    };
    let documents: Vec<Vec<_>> = passages.iter().map(split).collect();
    let scores = Scores::new(pipeline, &documents)?.aligned(&manifest.alignments);
    let columns = manifest.labels.count();
    let best = join_parts(&scores, &documents.iter().map(Vec::len).collect::<Vec<_>>(), columns);
    let targets: Vec<_> = passages.iter().flat_map(|passage| verdicts(passage, columns)).collect();
    Ok(Report::new("passages", &best, &targets, manifest))
}

/// The majority's verdict on each label; none where it was not judged, or the votes are tied.
fn verdicts(passage: &Passage, columns: usize) -> Vec<Option<bool>> {
    let mut verdicts = vec![passage.exhaustive.then_some(false); columns];
    for judgement in &passage.judgements {
        verdicts[judgement.column] = (judgement.share != 0.5).then_some(judgement.share > 0.5);
    }
    verdicts
}
