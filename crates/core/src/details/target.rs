//! The 169 targets of the Sustainable Development Goals.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use goalsum_base::{Error, Result};
use serde::{Deserialize, Serialize};

use super::titles::TARGETS;
use crate::labels::Goal;

/// One of a goal's targets, such as 6.1 or 6.b. They sort in the United Nations' order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Target(u8);

impl Target {
    /// How many there are.
    pub const COUNT: usize = 169;

    /// In order.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT).map(Self::at)
    }

    /// Its number, such as `6.1`.
    pub fn code(self) -> &'static str {
        TARGETS[self.column()].1
    }

    /// The goal that it belongs to.
    pub fn goal(self) -> Goal {
        Goal(TARGETS[self.column()].0.into())
    }

    /// A few words for a heading. They are not the official wording.
    pub fn title(self) -> &'static str {
        TARGETS[self.column()].2
    }

    /// Its place among the targets' heads.
    #[doc(hidden)]
    pub fn column(self) -> usize {
        self.0.into()
    }

    /// The places of a goal's targets.
    #[doc(hidden)]
    pub fn columns_of(goal: Goal) -> Range<usize> {
        let up_to = |goal| TARGETS.partition_point(|target| u32::from(target.0) < goal);
        up_to(goal.0)..up_to(goal.0 + 1)
    }

    pub(super) fn at(column: usize) -> Self {
        Self(column as u8)
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(code: &str) -> Result<Self> {
        let found = TARGETS.iter().position(|target| target.1.eq_ignore_ascii_case(code));
        found.map(Self::at).ok_or_else(|| Error::input(format_args!("there is no target {code:?}")))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.code())
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.code())
    }
}

impl TryFrom<String> for Target {
    type Error = Error;

    fn try_from(code: String) -> Result<Self> {
        code.parse()
    }
}

impl From<Target> for String {
    fn from(target: Target) -> Self {
        target.code().into()
    }
}
