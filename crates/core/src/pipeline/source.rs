//! Turns a document's pieces, however they come, into sentences.

use std::collections::VecDeque;
use std::ops::Range;

use goalsum_base::{Error, Result};
use goalsum_document::{Splitter, Splitting, Unit, check_length};

/// The next piece of a document. All pieces of one document are of the same kind.
#[derive(Clone, Debug)]
pub enum Input {
    Sentences(Vec<String>),
    /// Sentences whose kinds and pages a reader has found.
    Units(Vec<Unit>),
    /// Raw text, cut anywhere.
    Text(String),
}

#[derive(Clone, Debug)]
pub struct Sentence {
    pub unit: Unit,
    pub span: Option<Range<usize>>,
    /// Whether a document sent again from here has the same sentences.
    pub anchor: bool,
}

#[derive(Clone)]
pub struct Source {
    given: VecDeque<Unit>,
    splitter: Splitter,
    /// Unknown until the first piece that holds anything.
    is_text: Option<bool>,
}

impl Source {
    pub fn new(offset: usize) -> Self {
        let splitter = Splitter::new(Splitting::Prose, offset);
        Self { given: VecDeque::new(), splitter, is_text: None }
    }

    pub fn push(&mut self, input: Input) -> Result<()> {
        assert!(self.given.is_empty(), "a piece is used up before the next is read");
        match input {
            Input::Sentences(sentences) => {
                self.push(Input::Units(sentences.into_iter().map(Unit::from).collect()))?;
            }
            Input::Units(units) if !units.is_empty() => {
                self.keep_kind(false)?;
                units.iter().try_for_each(|unit| check_length(&unit.text))?;
                self.given = units.into();
            }
            Input::Text(text) if !text.is_empty() => {
                self.keep_kind(true)?;
                self.splitter.push(&text);
            }
            _ => {}
        }
        Ok(())
    }

    pub fn end(&mut self) {
        self.splitter.end();
    }

    pub fn pop(&mut self) -> Result<Option<Sentence>> {
        Ok(match self.given.pop_front() {
            Some(unit) => Some(Sentence { unit, span: None, anchor: true }),
            None => self.splitter.pop()?.map(|found| Sentence {
                unit: found.text.into(),
                span: Some(found.span),
                anchor: found.anchor,
            }),
        })
    }

    fn keep_kind(&mut self, is_text: bool) -> Result<()> {
        match *self.is_text.get_or_insert(is_text) == is_text {
            true => Ok(()),
            false => Err(Error::usage("a document is either sentences or text, not both")),
        }
    }
}
