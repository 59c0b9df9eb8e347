//! What a new corpus holds, like the thesis's Table 3.1, as JSON and as a table.

use std::fmt;

use goalsum_base::printable;
use goalsum_core::labels::Goal;
use serde::Serialize;

use super::{Dataset, Unmatched};
use crate::corpus::Corpus;

#[derive(Debug, Serialize)]
pub struct Statistics {
    documents: ByPart,
    sentences: ByPart,
    goals: Vec<GoalStatistics>,
    unmatched: Vec<Unmatched>,
}

#[derive(Debug, Serialize)]
struct GoalStatistics {
    goal: Goal,
    title: String,
    positives: ByPart,
}

#[derive(Clone, Copy, Debug, Serialize)]
struct ByPart {
    train: usize,
    validation: usize,
    test: usize,
    all: usize,
}

impl From<[usize; 3]> for ByPart {
    fn from([train, validation, test]: [usize; 3]) -> Self {
        Self { train, validation, test, all: train + validation + test }
    }
}

impl Statistics {
    pub fn of(dataset: &Dataset) -> Self {
        let parts = dataset.parts.each_ref();
        let (labels, positives) = (&parts[0].labels, parts.map(Corpus::positives));
        let goal = |column| GoalStatistics {
            goal: labels.goal(column),
            title: labels.title(column).to_owned(),
            positives: positives.each_ref().map(|part| part[column]).into(),
        };
        Self {
            documents: parts.map(|part| part.documents.len()).into(),
            sentences: parts.map(Corpus::sentences).into(),
            goals: (0..labels.count()).map(goal).collect(),
            unmatched: dataset.unmatched.clone(),
        }
    }

    /// The goals that no sentence has.
    pub fn absent_goals(&self) -> Vec<Goal> {
        self.goals.iter().filter(|row| row.positives.all == 0).map(|row| row.goal).collect()
    }
}

impl fmt::Display for ByPart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:7}  {:10}  {:7}  {:7}", self.train, self.validation, self.test, self.all)
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Unmatched { file, line, text } in &self.unmatched {
            writeln!(f, "{}:{line}: marks no sentence: {text:?}", printable(file))?;
        }
        writeln!(f, "             train  validation     test      all   share")?;
        writeln!(f, "documents  {}", self.documents)?;
        writeln!(f, "sentences  {}", self.sentences)?;
        for GoalStatistics { goal, title, positives } in &self.goals {
            let share = 100.0 * positives.all as f64 / self.sentences.all as f64;
            writeln!(f, "goal {goal:<4}  {positives}  {share:5.1}%  {}", title.escape_debug())?;
        }
        write!(f, "\nSummary sentences that matched nothing: {}", self.unmatched.len())
    }
}
