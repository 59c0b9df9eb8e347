//! Meetings with marked spans and unanswered queries, as samples to fit a [`Calibration`] to.

use goalsum_backend::DeviceOptions;
use goalsum_base::Result;

use super::checker::Checker;
use super::input::{Composer, Fit, Subject};
use super::{Encoders, Meeting, Spans};
use crate::model::bart::{Bart, Calibration, Grounding};
use crate::pipeline::block_on;
use crate::scheduler::TenantId;

pub struct Sample<const SIGNALS: usize> {
    pub is_long: bool,
    pub signals: [f32; SIGNALS],
    pub is_positive: bool,
}

pub struct Samples {
    composer: Composer,
    checker: Checker,
    subjects: Vec<Subject>,
}

impl Samples {
    pub fn new(
        meetings: Vec<Meeting>,
        (bart, grounding): (&Bart, &Grounding),
        encoders: Encoders,
        device: DeviceOptions,
    ) -> Result<Self> {
        let composer = Composer::start(bart, encoders, device)?;
        let max_tokens = bart.manifest.max_tokens;
        let calibration = Some(Calibration::default());
        let fit = Fit { spans: Spans::Located, max_tokens, truncate: false, calibration };
        let subject = |meeting| block_on(composer.subject(TenantId::default(), meeting, fit));
        let subjects = meetings.into_iter().map(subject).collect::<Result<_>>()?;
        Ok(Self { composer, checker: Checker::start(grounding, device)?, subjects })
    }

    /// Each passage beside each query that has spans: positive if it is mostly within them.
    pub fn of_passages(&mut self) -> Result<Vec<Sample<12>>> {
        let mut samples = Vec::new();
        for subject in &mut self.subjects {
            for query in 0..subject.queries.len() {
                let Some(turns) = subject.queries[query].turns.clone() else { continue };
                let survey = block_on(self.composer.survey_whole(subject, query))?;
                for (passage, &signals) in survey.passages.iter().zip(&survey.signals) {
                    let marked = passage.pieces.iter().filter(|piece| turns.contains(piece.turn));
                    let is_positive = 2 * marked.count() >= passage.pieces.len();
                    samples.push(Sample { is_long: survey.is_long, signals, is_positive });
                }
            }
        }
        Ok(samples)
    }

    /// Each query that could be refused: positive if the meeting answers it.
    pub fn of_queries(&mut self, calibration: Calibration) -> Result<Vec<Sample<4>>> {
        let mut samples = Vec::new();
        for subject in &mut self.subjects {
            subject.fit.calibration = Some(calibration);
            for query in 0..subject.queries.len() {
                let input = block_on(self.composer.input(subject, query, None))?;
                let Some(findings) = &input.findings else { continue };
                let reading = subject.reading(query, &input);
                samples.push(Sample {
                    is_long: findings.is_long,
                    signals: block_on(self.checker.rank(reading))?.signals(findings),
                    is_positive: !subject.queries[query].is_unanswered,
                });
            }
        }
        Ok(samples)
    }
}
