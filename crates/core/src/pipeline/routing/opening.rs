//! The one language of a stream that can be resumed, told by its start however that was cut.

use goalsum_document::{Language, sentences};

use super::Router;
use crate::pipeline::Input;

/// About a window of the built-in models, which the first final scores wait for in any case.
const BYTES: usize = 1 << 10;

#[derive(Clone, Debug, Default)]
pub struct Opening(String);

impl Opening {
    pub fn push(&mut self, input: &Input) {
        match input {
            Input::Text(text) => self.add(text),
            Input::Sentences(given) => given.iter().for_each(|text| self.add_sentence(text)),
            Input::Units(units) => units.iter().for_each(|unit| self.add_sentence(&unit.text)),
        }
    }

    /// Whether further input would change nothing.
    pub fn is_complete(&self) -> bool {
        self.0.len() >= BYTES
    }

    /// That of most of the text so far.
    pub fn language(&self, router: &Router) -> Option<Language> {
        router.or_own(Language::of(sentences(&self.0).iter().map(|sentence| &*sentence.text)))
    }

    fn add_sentence(&mut self, text: &str) {
        self.add(text);
        self.add("\n\n");
    }

    fn add(&mut self, text: &str) {
        self.0.push_str(&text[..text.ceil_char_boundary(BYTES.saturating_sub(self.0.len()))]);
    }
}
