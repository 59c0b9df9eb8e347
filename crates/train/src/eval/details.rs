//! How a model's kinds of statement and targets agree with those of some rows.

use std::collections::BTreeMap;
use std::fmt;

use goalsum_core::details::Statement;
use goalsum_core::model::Manifest;
use goalsum_core::pipeline::{ScoredSentence, Selection};
use goalsum_document::Unit;
use serde::Serialize;

use crate::corpus::Annotation;
use crate::metrics::Counts;

/// Each part is there if the model has its heads, and some row is labelled for it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct DetailFigures {
    #[serde(skip_serializing_if = "Option::is_none")]
    statements: Option<StatementFigures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    targets: Option<Share>,
}

#[derive(Clone, Debug, Serialize)]
struct StatementFigures {
    #[serde(flatten)]
    share: Share,
    f1: BTreeMap<Statement, f64>,
}

#[derive(Clone, Copy, Debug, Serialize)]
struct Share {
    count: usize,
    right: f64,
}

impl Share {
    fn of(verdicts: impl Iterator<Item = bool>) -> Option<Self> {
        let (count, right) =
            verdicts.fold((0, 0), |(all, right), it| (all + 1, right + u32::from(it)));
        (count > 0).then(|| Self { count, right: f64::from(right) / count as f64 })
    }
}

impl DetailFigures {
    pub fn new(
        outputs: impl Iterator<Item = Vec<f32>>,
        annotations: &[Annotation],
        manifest: &Manifest,
    ) -> Self {
        let (labels, details) = (&manifest.labels, manifest.details());
        let selection = Selection::new(labels, &manifest.selection_thresholds(), &[], &[]);
        let selection = selection.expect("no goal is named");
        let (mut kinds, mut targets) = (Vec::new(), Vec::new());
        for (outputs, due) in outputs.zip(annotations) {
            let mut sentence = ScoredSentence::new(0, Unit::from(String::new()), outputs);
            sentence.read_details(labels, details);
            kinds.extend(
                due.statement.filter(|_| details.statements).map(|due| (sentence.statement, due)),
            );
            if details.targets && !due.targets.is_empty() {
                targets
                    .push(selection.targets(&sentence).iter().any(|it| due.targets.contains(it)));
            }
        }
        let f1 = Statement::ALL.map(|kind| {
            let is = |&(given, due): &(_, _)| (given == Some(kind), due == Some(kind));
            (kind, Counts::of(kinds.iter().map(is)).f1())
        });
        let share = Share::of(kinds.iter().map(|(given, due)| given == due));
        Self {
            statements: share.map(|share| StatementFigures { share, f1: f1.into() }),
            targets: Share::of(targets.into_iter()),
        }
    }
}

impl fmt::Display for DetailFigures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(StatementFigures { share: Share { count, right }, f1 }) = &self.statements {
            let f1 = Vec::from_iter(f1.iter().map(|(kind, f1)| format!("{kind} {f1:.3}")));
            let (percent, f1) = (100.0 * right, f1.join(", "));
            write!(f, "\nThe right kind of statement: {percent:.1}% of {count}. F1: {f1}.")?;
        }
        self.targets.map_or(Ok(()), |Share { count, right }| {
            write!(f, "\nA right target, of at most two: {:.1}% of {count}.", 100.0 * right)
        })
    }
}
