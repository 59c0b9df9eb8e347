//! Answers to queries about a meeting, by the method of Dong, Lu, Shah and Shah: BART reads the
//! query, the meeting's relevant turns, and a related query with its answer.
//! May import `pipeline`, `model` and `document`.
//!
//! ```text
//! read -> history -> locate -> input -> answerer
//! (turns) (order)    (turns)   (ids)    (BART)
//! ```

mod answerer;
mod history;
mod input;
mod lessons;
mod locate;
mod read;
mod shelf;
mod transcript;
mod turn;

use serde::Serialize;

pub use answerer::{Answer, Answerer, JobId, Options};
pub use history::History;
pub use input::{Encoders, Fit};
pub use lessons::Lessons;
pub use read::read_text;
pub use shelf::Shelf;
pub use turn::Turn;

use crate::error::{Error, Result};

#[derive(Clone, Debug, Serialize)]
pub struct Meeting {
    pub turns: Vec<Turn>,
    pub queries: Vec<Query>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Query {
    pub text: String,
    /// The answer that a person wrote.
    pub reference: Option<String>,
    /// The turns that are known to be relevant, in order.
    pub turns: Option<Vec<usize>>,
    /// Whether it is about the whole meeting.
    pub is_general: bool,
}

impl Query {
    pub fn new(text: &str) -> Self {
        Self { text: turn::one_line(text), reference: None, turns: None, is_general: false }
    }

    pub fn reference(&self) -> Result<&str> {
        let reference = self.reference.as_deref().map(str::trim).filter(|it| !it.is_empty());
        reference
            .ok_or_else(|| Error::input(format_args!("the query {:?} has no answer", self.text)))
    }
}

impl Meeting {
    pub fn of(turns: Vec<Turn>) -> Result<Self> {
        match turns.iter().any(|turn| !turn.text.is_empty()) {
            true => Ok(Self { turns, queries: Vec::new() }),
            false => Err(Error::input("nothing is said in this meeting")),
        }
    }

    /// Puts these queries, if there are any, in place of the meeting's own. One that the meeting
    /// had, in any letter case, keeps its turns and its answer.
    pub fn ask(&mut self, texts: &[String]) {
        let query = |text: &String| {
            let (new, own) = (Query::new(text), &self.queries);
            match own.iter().find(|own| own.text.to_lowercase() == new.text.to_lowercase()) {
                Some(own) => Query { text: new.text, ..own.clone() },
                None => new,
            }
        };
        if !texts.is_empty() {
            self.queries = texts.iter().map(query).collect();
        }
    }
}

/// Where the turns for a query come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Spans {
    /// The spans that a QMSum file gives for the query, if any
    Given,
    /// The whole meeting, from which goalsum picks what fits
    Located,
}
