//! How far each window starts after the one before it.

use std::fmt;
use std::str::FromStr;

use goalsum_base::{Error, Result};
use serde::{Deserialize, Serialize};

/// The step between windows: a number of sentences (`5`) or a share of each window (`50%`).
///
/// A smaller step gives each sentence more contexts to choose from, and costs more work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
#[non_exhaustive]
pub enum Stride {
    /// This many sentences.
    Sentences(u32),
    /// This share of the window's sentences, rounded down.
    Percent(u32),
}

impl Stride {
    /// The step after a window of this many sentences: at least one, and never past its end.
    pub(crate) fn step(self, sentences: usize) -> usize {
        let step = match self {
            Self::Sentences(count) => count as usize,
            Self::Percent(share) => sentences * share as usize / 100,
        };
        step.min(sentences).max(1)
    }
}

impl FromStr for Stride {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match (text.trim_end_matches('%').parse(), text.matches('%').count()) {
            (Ok(count @ 1..), 0) => Ok(Self::Sentences(count)),
            (Ok(share @ 1..=100), 1) => Ok(Self::Percent(share)),
            _ => Err(Error::usage(
                "a stride is a number of sentences from 1, or a share of a window from 1% to 100%",
            )),
        }
    }
}

impl fmt::Display for Stride {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sentences(count) => write!(f, "{count}"),
            Self::Percent(share) => write!(f, "{share}%"),
        }
    }
}

/// A stride as files hold it.
#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a stride is a whole number, or a share such as \"50%\"")]
enum Written {
    Number(u32),
    Text(String),
}

impl TryFrom<Written> for Stride {
    type Error = Error;

    fn try_from(written: Written) -> Result<Self> {
        match written {
            Written::Number(count) => count.to_string().parse(),
            Written::Text(text) => text.parse(),
        }
    }
}

impl From<Stride> for Written {
    fn from(stride: Stride) -> Self {
        match stride {
            Stride::Sentences(count) => Self::Number(count),
            Stride::Percent(_) => Self::Text(stride.to_string()),
        }
    }
}
