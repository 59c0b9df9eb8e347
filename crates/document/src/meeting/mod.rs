//! A meeting's turns and the queries about it, from transcripts and QMSum's files.

mod ranges;
mod read;
mod turn;

use std::collections::HashMap;

use goalsum_base::{Error, Result};
use serde::Serialize;

pub use ranges::TurnRanges;
pub use read::read_text;
pub use turn::Turn;

/// A day and more of captions.
pub const MAX_TURNS: usize = 50_000;
pub const MAX_QUERIES: usize = 100;
/// More than the tokens of a whole input would fill with real words.
const MAX_QUERY_BYTES: usize = 16 << 10;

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
    /// The turns that are known to be relevant.
    pub turns: Option<TurnRanges>,
    /// Whether it is about the whole meeting.
    pub is_general: bool,
    /// Whether the meeting is known not to say. It is no part of a training run's data.
    #[serde(skip)]
    pub is_unanswered: bool,
    /// The words of one turn that answer it. They train the reader alone.
    #[serde(skip)]
    pub answer_words: Option<String>,
}

impl Query {
    pub fn new(text: &str) -> Self {
        Self {
            text: turn::one_line(text),
            reference: None,
            turns: None,
            is_general: false,
            is_unanswered: false,
            answer_words: None,
        }
    }

    pub fn reference(&self) -> Result<&str> {
        let reference = self.reference.as_deref().map(str::trim).filter(|it| !it.is_empty());
        reference
            .ok_or_else(|| Error::input(format_args!("the query {:?} has no answer", self.text)))
    }
}

impl Meeting {
    pub fn of(turns: Vec<Turn>) -> Result<Self> {
        if turns.len() > MAX_TURNS {
            let cause = format_args!("the meeting is over the limit of {MAX_TURNS} turns");
            return Err(Error::limit(cause));
        }
        match turns.iter().any(|turn| !turn.text.is_empty()) {
            true => Ok(Self { turns, queries: Vec::new() }),
            false => Err(Error::input("nothing is said in this meeting")),
        }
    }

    /// Puts these queries, if there are any, in place of the meeting's own. One that the meeting
    /// had, in any letter case, keeps its turns and its answer.
    pub fn ask(&mut self, texts: &[String]) {
        let own: HashMap<_, _> =
            self.queries.iter().rev().map(|own| (own.text.to_lowercase(), own)).collect();
        let query = |text: &String| {
            let new = Query::new(text);
            match own.get(&new.text.to_lowercase()) {
                Some(&own) => Query { text: new.text, ..own.clone() },
                None => new,
            }
        };
        if !texts.is_empty() {
            self.queries = texts.iter().map(query).collect();
        }
    }

    /// Refuses what no model could answer, before one is loaded.
    pub fn check_queries(&self) -> Result<()> {
        if let Some(at) = self.queries.iter().position(|it| it.text.len() > MAX_QUERY_BYTES) {
            let cause =
                format_args!("query {} is over the limit of {MAX_QUERY_BYTES} bytes", at + 1);
            return Err(Error::limit(cause));
        }
        let empty = self.queries.iter().position(|query| query.text.is_empty());
        match (self.queries.len(), empty) {
            (0, _) => Err(Error::usage("there is no query to answer")),
            (_, Some(at)) => Err(Error::usage(format_args!("query {} is empty", at + 1))),
            (..=MAX_QUERIES, None) => Ok(()),
            (count, None) => Err(Error::limit(format_args!(
                "{count} queries are over the limit of {MAX_QUERIES} a meeting"
            ))),
        }
    }
}
