//! Distillation: other models' scores as soft targets.
//!
//! A teacher reads text and not tokens, so it may have any encoder. Its scores fill in whatever
//! nobody judged, and soften the rest.

use goalsum_backend::DeviceOptions;
use goalsum_base::{Error, Result};
use goalsum_core::details::Target;
use goalsum_core::model::{Manifest, Model};
use goalsum_core::pipeline::Pipeline;

use super::Supervision;
use super::examples::{Example, Text};
use crate::eval::Scores;

/// Models whose mean scores are learned, and the device that they run on.
pub struct Teachers {
    pub models: Vec<Model>,
    pub device: DeviceOptions,
}

/// A document or a passage, as the teachers and as the student read it.
pub struct Reading<'a> {
    pub sentences: Vec<String>,
    pub language: Option<&'a String>,
    pub examples: &'a mut Text,
}

impl Teachers {
    pub(super) fn fingerprints(&self) -> Vec<&str> {
        self.models.iter().map(Model::fingerprint).collect()
    }

    /// Leaves a text as it is if it states a language that some teacher does not read.
    pub(super) fn teach(
        &self,
        student: &Manifest,
        supervision: &Supervision,
        mut readings: Vec<Reading<'_>>,
    ) -> Result<()> {
        for teacher in self.models.iter().map(Model::manifest) {
            check(teacher, student)?;
            let read = teacher.languages();
            let is_read = |language| read.is_empty() || read.contains(language);
            readings.retain(|reading| reading.language.is_none_or(is_read));
        }
        let texts = readings.iter_mut().map(|it| std::mem::take(&mut it.sentences));
        let (texts, labels) = (Vec::from_iter(texts), student.labels.count());
        let (details, width) = (student.details(), labels + student.details().count());
        let mut means = vec![0.0; texts.iter().map(Vec::len).sum::<usize>() * width];
        for model in &self.models {
            tracing::info!("a teacher scores the data: {}", model.describe());
            let teacher = model.manifest();
            let scores = Scores::new(&Pipeline::start(model.clone(), None, self.device)?, &texts)?;
            let kinds = details.statement_columns(labels);
            let targets = teacher.details().target_columns(labels);
            for (mean, all) in means.chunks_mut(width).zip(scores.outputs(&teacher.alignments)) {
                let wanted = all[..kinds.end].iter().chain(&all[targets.clone()]);
                for (mean, score) in mean.iter_mut().zip(wanted) {
                    *mean += score / self.models.len() as f32;
                }
            }
        }
        let mut first = 0;
        for (reading, sentences) in readings.into_iter().zip(&texts) {
            for example in reading.examples {
                let scores = &means[(first + example.sentence) * width..][..width];
                blend(example, scores, student, supervision);
            }
            first += sentences.len();
        }
        Ok(())
    }
}

fn check(teacher: &Manifest, student: &Manifest) -> Result<()> {
    let (has, wanted) = (teacher.details(), student.details());
    Err(Error::usage(if teacher.labels != student.labels {
        "a --teacher must have the corpus's labels, in their order"
    } else if !teacher.untrained().is_empty() {
        "a --teacher must be trained for all its labels"
    } else if wanted.statements && !has.statements || wanted.targets && !has.targets {
        "a --teacher must have the --statements and --targets that this run learns"
    } else {
        return Ok(());
    }))
}

fn blend(example: &mut Example, scores: &[f32], student: &Manifest, supervision: &Supervision) {
    let (Example { targets, weights, .. }, labels) = (example, student.labels.count());
    // What was judged has the sentence's whole weight, and some label always was.
    let whole = weights[..labels].iter().copied().fold(0.0, f32::max);
    let mut mix = |column: usize, weight: f32| {
        let is_judged = weights[column] >= if column < labels { whole } else { f32::MIN_POSITIVE };
        let share = if is_judged { supervision.teacher_share() } else { 1.0 };
        targets[column] += share * (scores[column] - targets[column]);
        weights[column] = if is_judged { weights[column] } else { weight };
        targets[column]
    };
    let (details, detail) = (supervision.details, whole * supervision.detail_weight());
    for column in details.statement_columns(labels) {
        mix(column, detail);
    }
    let first_target = details.target_columns(labels).start;
    for label in 0..labels {
        let presence = mix(label, whole);
        // Which of a goal's targets a sentence has matters as far as it has the goal.
        for target in details
            .targets
            .then(|| Target::columns_of(student.labels.goal(label)))
            .into_iter()
            .flatten()
        {
            mix(first_target + target, detail * presence);
        }
    }
}

#[cfg(test)]
mod tests {
    use goalsum_backend::Pooling;
    use goalsum_core::details::Details;
    use goalsum_core::labels::Labels;
    use goalsum_core::window::Stride;

    use super::*;

    #[test]
    fn a_teacher_softens_what_was_judged_and_fills_in_the_rest() {
        let labels = Labels::new(vec!["1".into(), "2".into()]).unwrap();
        let student = Manifest::new(labels, Pooling::Mean, 8, Stride::Percent(100));
        let details = Details { statements: false, targets: true };
        let supervision = Supervision { details, detail_weight: Some(0.5), ..Default::default() };
        let (mut targets, mut weights) = (vec![0.0; 171], vec![0.0; 171]);
        (targets[0], weights[0], weights[1]) = (1.0, 0.5, 0.1);
        let mut example = Example { targets, weights, ..Default::default() };
        blend(&mut example, &[0.5; 171], &student, &supervision);
        // The two goals, and then the targets 1.1, 2.1 and 3.1.
        let cells = [0, 1, 2, 9, 17].map(|at| (example.targets[at], example.weights[at]));
        assert_eq!(cells, [(0.75, 0.5), (0.5, 0.5), (0.5, 0.1875), (0.5, 0.125), (0.0, 0.0)]);
    }
}
