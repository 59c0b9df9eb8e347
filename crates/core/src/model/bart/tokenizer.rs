//! Text into BART's token ids and back, with nothing padded or cut.

use std::sync::Arc;

use goalsum_base::{Error, Result};

#[derive(Clone)]
pub struct Tokenizer {
    inner: Arc<tokenizers::Tokenizer>,
    vocabulary: usize,
    /// `<s>`.
    pub start: u32,
    /// `</s>`.
    pub end: u32,
}

impl Tokenizer {
    /// Reads a `tokenizer.json`. It may know more than the `vocabulary` words of the network, as
    /// bart-large-cnn's knows `<mask>`.
    pub fn parse(json: &[u8], vocabulary: usize) -> Result<Self> {
        let mut inner = tokenizers::Tokenizer::from_bytes(json).map_err(Error::model)?;
        inner.with_padding(None).with_truncation(None).map_err(Error::model)?;
        // So that a "</s>" in the text is text.
        inner.set_encode_special_tokens(true);
        let marker = |name| {
            let id = inner.token_to_id(name).filter(|&id| (id as usize) < vocabulary);
            id.ok_or_else(|| Error::model(format_args!("it has no {name}")))
        };
        Ok(Self { start: marker("<s>")?, end: marker("</s>")?, vocabulary, inner: Arc::new(inner) })
    }

    pub fn vocabulary(&self) -> usize {
        self.vocabulary
    }

    /// Without markers.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let encoding = self.inner.encode_fast(text, false).map_err(Error::model)?;
        match encoding.get_ids().iter().find(|&&id| id as usize >= self.vocabulary) {
            Some(id) => {
                Err(Error::model(format_args!("the network lacks the tokenizer's id {id}")))
            }
            None => Ok(encoding.get_ids().to_vec()),
        }
    }

    /// On one line, and without markers.
    pub fn decode(&self, ids: &[u32]) -> Result<String> {
        let text = self.inner.decode(ids, true).map_err(Error::model)?;
        let words = text.split(|c: char| c.is_whitespace() || c.is_control());
        Ok(words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "))
    }
}
