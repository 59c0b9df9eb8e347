//! The queries that a model scores: the 17 goals, or any other fixed set.
//!
//! People and the wire name a label by its [`Goal`] number. Score rows hold it in a column.

use std::fmt;

use goalsum_base::{Error, Result};
use serde::{Deserialize, Serialize};

const SDG_TITLES: [&str; 17] = [
    "No Poverty",
    "Zero Hunger",
    "Good Health and Well-being",
    "Quality Education",
    "Gender Equality",
    "Clean Water and Sanitation",
    "Affordable and Clean Energy",
    "Decent Work and Economic Growth",
    "Industry, Innovation and Infrastructure",
    "Reduced Inequalities",
    "Sustainable Cities and Communities",
    "Responsible Consumption and Production",
    "Climate Action",
    "Life Below Water",
    "Life on Land",
    "Peace, Justice and Strong Institutions",
    "Partnerships for the Goals",
];

/// As the United Nations word them in resolution 70/1.
const SDG_WORDING: [&str; 17] = [
    "End poverty in all its forms everywhere",
    "End hunger, achieve food security and improved nutrition and promote sustainable agriculture",
    "Ensure healthy lives and promote well-being for all at all ages",
    "Ensure inclusive and equitable quality education and promote lifelong learning opportunities \
     for all",
    "Achieve gender equality and empower all women and girls",
    "Ensure availability and sustainable management of water and sanitation for all",
    "Ensure access to affordable, reliable, sustainable and modern energy for all",
    "Promote sustained, inclusive and sustainable economic growth, full and productive employment \
     and decent work for all",
    "Build resilient infrastructure, promote inclusive and sustainable industrialization and \
     foster innovation",
    "Reduce inequality within and among countries",
    "Make cities and human settlements inclusive, safe, resilient and sustainable",
    "Ensure sustainable consumption and production patterns",
    "Take urgent action to combat climate change and its impacts",
    "Conserve and sustainably use the oceans, seas and marine resources for sustainable \
     development",
    "Protect, restore and promote sustainable use of terrestrial ecosystems, sustainably manage \
     forests, combat desertification, and halt and reverse land degradation and halt biodiversity \
     loss",
    "Promote peaceful and inclusive societies for sustainable development, provide access to \
     justice for all and build effective, accountable and inclusive institutions at all levels",
    "Strengthen the means of implementation and revitalize the Global Partnership for Sustainable \
     Development",
];

/// A label's number, counted from 1. It is not an index into a row of scores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Goal(pub u32);

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Whether a sentence with this score has the label with this threshold.
pub fn is_selected(score: f32, threshold: f32) -> bool {
    score >= threshold
}

/// Distinct label names, in the order of their columns.
///
/// When every name is the number of a Sustainable Development Goal, the labels are those goals.
/// Any other set is numbered by position.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Labels {
    names: Vec<String>,
    sdgs: Option<Vec<Goal>>,
}

impl Labels {
    pub fn new(names: Vec<String>) -> Result<Self> {
        if names.is_empty() {
            return Err(Error::input("there are no labels"));
        }
        if let Some(at) = (0..names.len()).find(|&at| names[..at].contains(&names[at])) {
            return Err(Error::input(format_args!("the label {:?} appears twice", names[at])));
        }
        let sdg = |name: &String| (1..=17).find(|n: &u32| n.to_string() == *name).map(Goal);
        Ok(Self { sdgs: names.iter().map(sdg).collect(), names })
    }

    /// The 17 Sustainable Development Goals.
    pub fn sdgs() -> Self {
        Self {
            names: (1..=17).map(|n: u32| n.to_string()).collect(),
            sdgs: Some((1..=17).map(Goal).collect()),
        }
    }

    pub fn count(&self) -> usize {
        self.names.len()
    }

    pub fn are_sdgs(&self) -> bool {
        self.sdgs.is_some()
    }

    /// The names as a corpus table's header has them.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn goal(&self, column: usize) -> Goal {
        self.sdgs.as_ref().map_or(Goal(column as u32 + 1), |goals| goals[column])
    }

    pub fn column(&self, goal: Goal) -> Option<usize> {
        (0..self.count()).find(|&column| self.goal(column) == goal)
    }

    /// Just these goals, in their order here; all of them if none is given.
    pub fn subset(&self, goals: &[Goal]) -> Result<Self> {
        let known: Vec<_> = (0..self.count()).map(|column| self.goal(column)).collect();
        if let Some(goal) = goals.iter().find(|goal| !known.contains(goal)) {
            let known = known.iter().map(Goal::to_string).collect::<Vec<_>>().join(", ");
            return Err(Error::usage(format_args!("there is no goal {goal} among {known}")));
        }
        let is_wanted = |(goal, _): &(&Goal, _)| goals.is_empty() || goals.contains(goal);
        Self::new(known.iter().zip(&self.names).filter(is_wanted).map(|it| it.1.clone()).collect())
    }

    /// What to show a reader: a goal's official short title, or else the label's name.
    pub fn title(&self, column: usize) -> &str {
        match &self.sdgs {
            Some(goals) => SDG_TITLES[goals[column].0 as usize - 1],
            None => &self.names[column],
        }
    }

    /// What to ask of a method that reads its query: a goal's wording, or else the label's name.
    pub fn query(&self, column: usize) -> &str {
        match &self.sdgs {
            Some(goals) => SDG_WORDING[goals[column].0 as usize - 1],
            None => &self.names[column],
        }
    }
}

impl TryFrom<Vec<String>> for Labels {
    type Error = Error;

    fn try_from(names: Vec<String>) -> Result<Self> {
        Self::new(names)
    }
}

impl From<Labels> for Vec<String> {
    fn from(labels: Labels) -> Self {
        labels.names
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(names: &[&str]) -> Result<Labels> {
        Labels::new(names.iter().map(ToString::to_string).collect())
    }

    #[test]
    fn a_subset_of_the_goals_keeps_their_numbers() {
        let labels = labels(&["5", "6", "13"]).unwrap();
        assert_eq!(labels.goal(2), Goal(13));
        assert_eq!(labels.title(2), "Climate Action");
        assert_eq!(labels.query(0), "Achieve gender equality and empower all women and girls");
        assert_eq!((labels.column(Goal(6)), labels.column(Goal(1))), (Some(1), None));
    }

    #[test]
    fn other_queries_are_numbered_by_position() {
        let labels = labels(&["audits", "13"]).unwrap();
        assert_eq!((labels.goal(1), labels.title(1)), (Goal(2), "13"));
        assert_eq!(labels.query(0), "audits");
    }

    #[test]
    fn a_repeated_name_is_refused() {
        assert!(labels(&["a", "b", "a"]).unwrap_err().to_string().contains("\"a\" appears twice"));
    }
}
