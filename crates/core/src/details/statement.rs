//! What a sentence does: promise, measure, act or rule.

use std::fmt;
use std::str::FromStr;

use goalsum_base::{Error, Result};
use serde::{Deserialize, Serialize};

/// The kind of a statement. Headings, background and the like are of no kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Statement {
    /// An aim for the future.
    Target,
    /// A measured outcome.
    Result,
    /// Something that was done, or is being done.
    Action,
    /// A standing rule or commitment.
    Policy,
}

impl Statement {
    /// In the order of their discriminants, and of their scores.
    pub const ALL: [Self; 4] = [Self::Target, Self::Result, Self::Action, Self::Policy];

    /// In lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Target => "target",
            Self::Result => "result",
            Self::Action => "action",
            Self::Policy => "policy",
        }
    }

    /// The kinds exclude each other, so what their probabilities leave is that of no kind.
    pub(super) fn likeliest(scores: [f32; 4]) -> Option<Self> {
        let none = 1.0 - scores.iter().sum::<f32>();
        let score = |kind: &Self| scores[*kind as usize];
        let best = Self::ALL.into_iter().max_by(|a, b| score(a).total_cmp(&score(b)));
        best.filter(|kind| score(kind) > none)
    }
}

impl FromStr for Statement {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| Error::input(format_args!("{name:?} is no kind of statement")))
    }
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
