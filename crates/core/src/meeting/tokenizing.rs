//! Turns become a [`Transcript`] a chunk at a time. The tokenizer needs a hundred times the memory
//! of the text that it is given, and cannot be interrupted.

use std::collections::VecDeque;

use goalsum_base::{Error, Result};

use super::Turn;
use super::transcript::Transcript;
use super::wording::Speakers;
use crate::model::bart::Tokenizer;

/// About 40 hours of talk. Locating a query's turns encodes them all.
const MAX_TOKENS: usize = 500_000;
/// Some ten milliseconds of work.
pub const CHUNK_BYTES: usize = 16 << 10;
/// What a call of the tokenizer costs, however short its text.
const CALL_BYTES: usize = 16;

pub struct Tokenizing {
    tokenizer: Tokenizer,
    speakers: Speakers,
    /// ` Speaker:` and ` text` for each turn that is left, and how much of the first is done.
    texts: VecDeque<String>,
    done: usize,
    tokens: Vec<u32>,
    offsets: Vec<usize>,
}

impl Tokenizing {
    pub fn new(turns: Vec<Turn>, tokenizer: Tokenizer) -> Self {
        let mut speakers = Speakers::default();
        turns.iter().for_each(|turn| speakers.add_turn(&turn.speaker));
        let texts =
            turns.into_iter().flat_map(|Turn { speaker, text }| match (&*speaker, &*text) {
                (_, "") => [String::new(), String::new()],
                ("", _) => [String::new(), format!(" {text}")],
                _ => [format!(" {speaker}:"), format!(" {text}")],
            });
        Self {
            tokenizer,
            speakers,
            texts: texts.collect(),
            done: 0,
            tokens: Vec::new(),
            offsets: vec![0],
        }
    }

    pub fn is_done(&self) -> bool {
        self.texts.is_empty()
    }

    /// Does about [`CHUNK_BYTES`] more.
    pub fn advance(mut self) -> Result<Self> {
        let mut bytes = 0;
        while bytes < CHUNK_BYTES
            && let Some(text) = self.texts.front()
        {
            let chunk = first_chunk(&text[self.done..]);
            self.tokens.extend(self.tokenizer.encode(chunk)?);
            bytes += chunk.len() + CALL_BYTES;
            self.done += chunk.len();
            if self.done == text.len() {
                self.texts.pop_front();
                self.done = 0;
                self.offsets.push(self.tokens.len());
            }
        }
        if self.tokens.len() > MAX_TOKENS {
            let cause = format_args!("the meeting is over the limit of {MAX_TOKENS} tokens");
            return Err(Error::limit(cause));
        }
        Ok(self)
    }

    pub fn finish(self) -> Result<Transcript> {
        let ends = [".", "?", "!"].into_iter().map(|end| self.tokenizer.encode(end));
        let sentence_ends = ends.collect::<Result<Vec<_>>>()?.concat();
        Ok(Transcript {
            speakers: self.speakers,
            tokens: self.tokens,
            offsets: self.offsets,
            sentence_ends,
        })
    }
}

/// It ends before a space if it can, where byte-level BPE starts a new word anyway.
fn first_chunk(text: &str) -> &str {
    if text.len() <= CHUNK_BYTES {
        return text;
    }
    let fitting = &text[..text.floor_char_boundary(CHUNK_BYTES)];
    &fitting[..fitting.rfind(' ').filter(|&space| space > 0).unwrap_or(fitting.len())]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_turn_of_many_chunks_has_the_tokens_of_the_whole() {
        let words = ["<s>", "</s>", "<unk>", "Ġwe", "Ġagreed", "Ġ", "Ġon", "'s", ".", "ĠA", ":"];
        let ids: serde_json::Map<_, _> =
            words.iter().enumerate().map(|(id, &it)| (it.into(), id.into())).collect();
        let tokenizer = json!({"model": {"type": "WordLevel", "unk_token": "<unk>", "vocab": ids},
            "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true}});
        let tokenizer = Tokenizer::parse(tokenizer.to_string().as_bytes(), words.len()).unwrap();
        let mut random = fastrand::Rng::with_seed(3);
        let word = |_| random.choice(["we ", "agreed. ", "on's ", "café "]).unwrap();
        let turn = Turn::new("A", &(0..12_000).map(word).collect::<String>());
        let whole = tokenizer.encode(&format!(" A: {}", turn.text)).unwrap();

        let (mut text, mut chunks) = (Tokenizing::new(vec![turn], tokenizer), 0);
        while !text.is_done() {
            (text, chunks) = (text.advance().unwrap(), chunks + 1);
        }
        assert!(chunks >= 3 && text.finish().unwrap().tokens == whole);
    }
}
