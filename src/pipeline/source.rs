//! Turns a document's pieces, of either kind, into sentences.

use std::collections::VecDeque;
use std::ops::Range;

use crate::document::{Splitter, Splitting, check_length};
use crate::error::{Error, Result};

/// The next piece of a document. All pieces of one document are of the same kind.
#[derive(Clone, Debug)]
pub enum Input {
    Sentences(Vec<String>),
    /// Raw text, cut anywhere.
    Text(String),
}

#[derive(Clone, Debug)]
pub struct Sentence {
    pub text: String,
    pub span: Option<Range<usize>>,
    /// Whether a document sent again from here has the same sentences.
    pub anchor: bool,
}

#[derive(Clone)]
pub struct Source {
    given: VecDeque<String>,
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
            Input::Sentences(sentences) if !sentences.is_empty() => {
                self.keep_kind(false)?;
                sentences.iter().try_for_each(|sentence| check_length(sentence))?;
                self.given = sentences.into();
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
            Some(text) => Some(Sentence { text, span: None, anchor: true }),
            None => self.splitter.pop()?.map(|found| Sentence {
                text: found.text,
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
