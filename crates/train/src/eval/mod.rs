//! A model measured against labelled text, and its thresholds and alignments fitted to it.
//!
//! May import `pipeline`, `model`, `corpus`, `metrics`, `window` and `document`.

pub mod answers;
mod evaluation;
mod scoring;

pub use evaluation::Evaluation;

use goalsum_base::Result;
use goalsum_core::labels::is_selected;
use goalsum_core::model::Manifest;
use goalsum_core::pipeline::Pipeline;
use goalsum_core::window::{Alignment, join_parts};
use goalsum_document as document;

use crate::corpus::Corpus;
use crate::corpus::passages::Passage;
use crate::metrics::{self, Search, Tally, TrainedColumns};
use scoring::Scores;

/// A corpus that has been scored, and can be judged under any thresholds and alignments.
pub struct ScoredCorpus {
    scores: Scores,
    /// `[sentence][column]` of the model; none for a label that the corpus lacks.
    targets: Vec<Option<bool>>,
}

impl ScoredCorpus {
    /// The model's labels that the corpus has no column for are left unjudged.
    pub fn new(pipeline: &Pipeline, corpus: Corpus) -> Result<Self> {
        let targets = corpus.targets_for(&pipeline.settings().labels);
        let documents: Vec<_> = corpus.documents.into_iter().map(|one| one.sentences).collect();
        Ok(Self { scores: Scores::new(pipeline, &documents)?, targets })
    }

    /// How the model's selections agree with the labels.
    pub fn judge(&self, manifest: &Manifest) -> Evaluation {
        let scores = self.scores.aligned(&manifest.alignments);
        Evaluation::new("sentences", &scores, &self.targets, manifest).of_judged_goals()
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

/// How the model agrees with passages, each scored as a document of its own. A passage has a goal
/// when any of its sentences is selected for it.
pub fn judge_passages(
    pipeline: &Pipeline,
    passages: &[Passage],
    manifest: &Manifest,
) -> Result<Evaluation> {
    let split = |passage: &Passage| {
        document::sentences(&passage.text).into_iter().map(|sentence| sentence.text).collect()
    };
    let documents: Vec<Vec<_>> = passages.iter().map(split).collect();
    let scores = Scores::new(pipeline, &documents)?.aligned(&manifest.alignments);
    let columns = manifest.labels.count();
    let best = join_parts(&scores, &documents.iter().map(Vec::len).collect::<Vec<_>>(), columns);
    let targets: Vec<_> = passages.iter().flat_map(|passage| verdicts(passage, columns)).collect();
    Ok(Evaluation::new("passages", &best, &targets, manifest))
}

/// The majority's verdict on each label; none where it was not judged, or the votes are tied.
fn verdicts(passage: &Passage, columns: usize) -> Vec<Option<bool>> {
    let mut verdicts = vec![passage.exhaustive.then_some(false); columns];
    for judgement in &passage.judgements {
        verdicts[judgement.column] = (judgement.share != 0.5).then_some(judgement.share > 0.5);
    }
    verdicts
}
