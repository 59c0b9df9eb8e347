//! Which goals a caller wants, and the score at which a sentence is selected for each.

use std::ops::Range;

use goalsum_base::{Error, Result};
use goalsum_document::{Kind, Page};

use super::ScoredSentence;
use crate::details::{Statement, Target};
use crate::labels::{Goal, Labels, is_selected};
use crate::window::select;

const MOST_TARGETS: usize = 2;

/// The sentences selected for one goal.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The goal's number.
    pub goal: Goal,
    /// Its short title.
    pub title: String,
    /// In the document's order.
    pub extracts: Vec<Extract>,
}

/// A sentence in a [`Summary`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Extract {
    /// Its place in the document, from 0.
    pub index: usize,
    /// Its words, with wrapped lines joined.
    pub text: String,
    /// Its bytes in the document, if that came as raw text.
    pub span: Option<Range<usize>>,
    /// Its score for this goal.
    pub score: f32,
    /// Its kind, if it is a statement and the model tells kinds apart.
    pub statement: Option<Statement>,
    /// The likeliest of this goal's targets, from a model that has targets.
    pub target: Option<Target>,
    #[doc(hidden)]
    pub kind: Kind,
    #[doc(hidden)]
    pub page: Option<Page>,
}

#[derive(Clone, Debug)]
pub struct Selection {
    labels: Labels,
    /// Infinite for a goal that is not wanted.
    thresholds: Vec<f32>,
}

impl Selection {
    /// Selects for `goals`, or for all if there are none, at the model's `thresholds` unless
    /// `overrides` has another.
    pub fn new(
        labels: &Labels,
        thresholds: &[f32],
        goals: &[Goal],
        overrides: &[(Goal, f32)],
    ) -> Result<Self> {
        let mut thresholds = thresholds.to_vec();
        for &(goal, threshold) in overrides {
            if !(0.0..=1.0).contains(&threshold) {
                let message = format!("goal {goal}'s threshold is {threshold}, not from 0 to 1");
                return Err(Error::usage(message));
            }
            thresholds[column(labels, goal)?] = threshold;
        }
        if !goals.is_empty() {
            let all = std::mem::replace(&mut thresholds, vec![f32::INFINITY; labels.count()]);
            for &goal in goals {
                let column = column(labels, goal)?;
                thresholds[column] = all[column];
            }
        }
        Ok(Self { labels: labels.clone(), thresholds })
    }

    /// Leaves out the labels in these columns, which the model had no example of.
    pub fn without(mut self, untrained: &[usize]) -> Result<Self> {
        untrained.iter().for_each(|&column| self.thresholds[column] = f32::INFINITY);
        if self.wanted().next().is_none() {
            return Err(Error::usage("the model is untrained for the goals that are wanted"));
        }
        Ok(self)
    }

    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    pub fn threshold(&self, column: usize) -> f32 {
        self.thresholds[column]
    }

    /// The columns of the goals that are wanted.
    pub fn wanted(&self) -> impl Iterator<Item = usize> {
        (0..self.labels.count()).filter(|&column| self.thresholds[column].is_finite())
    }

    /// The goals that a sentence is selected for.
    pub fn goals<'a>(&'a self, sentence: &'a ScoredSentence) -> impl Iterator<Item = Goal> + 'a {
        let columns = select(&sentence.scores, &self.thresholds);
        columns.filter(|_| sentence.is_selectable()).map(|column| self.labels.goal(column))
    }

    /// A sentence's one or two targets, out of those of the goals that it is selected for.
    pub fn targets(&self, sentence: &ScoredSentence) -> Vec<Target> {
        let is_selected = |target: &Target| self.goals(sentence).any(|goal| goal == target.goal());
        sentence.targets.iter().copied().filter(is_selected).take(MOST_TARGETS).collect()
    }

    /// An empty summary for each goal that is wanted.
    pub fn summaries(&self) -> Vec<Summary> {
        let summary = |column| Summary {
            goal: self.labels.goal(column),
            title: self.labels.title(column).into(),
            extracts: Vec::new(),
        };
        self.wanted().map(summary).collect()
    }

    /// Adds a sentence to those of [`Self::summaries`] that it is selected for, and counts them.
    pub fn extract(&self, sentence: &ScoredSentence, summaries: &mut [Summary]) -> usize {
        let &ScoredSentence { index, ref text, ref span, ref scores, kind, ref page, .. } =
            sentence;
        let selected = (self.wanted().zip(summaries)).filter(|&(column, _)| {
            sentence.is_selectable() && is_selected(scores[column], self.thresholds[column])
        });
        selected.fold(0, |count, (column, summary)| {
            summary.extracts.push(Extract {
                index,
                text: text.clone(),
                span: span.clone(),
                score: scores[column],
                statement: sentence.statement,
                target: sentence.target_of(summary.goal),
                kind,
                page: page.clone(),
            });
            count + 1
        })
    }
}

fn column(labels: &Labels, goal: Goal) -> Result<usize> {
    labels.column(goal).ok_or_else(|| {
        let known: Vec<_> = (0..labels.count()).map(|at| labels.goal(at).to_string()).collect();
        Error::usage(format_args!("the model has no goal {goal}; it has {}", known.join(", ")))
    })
}
