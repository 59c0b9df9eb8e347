//! Tokenizes each sentence once, on other threads, while the device scores earlier ones.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use goalsum_base::{Error, Result};
use goalsum_document::{Language, Languages};
use tokio::sync::oneshot;

use super::source::Sentence;
use crate::engine::Engine;

/// The text in one job: about 3,000 tokens.
const CHUNK_BYTES: usize = 16 << 10;
/// So many threads tokenize faster than any other stage can follow.
const MOST_THREADS: usize = 8;

/// Gives a sentence's parts, each of which fits a window.
pub type Tokenize = Arc<dyn Fn(&str) -> Result<Vec<Vec<u32>>> + Send + Sync>;

pub type Tokenized = Vec<Prepared>;

pub struct Prepared {
    pub sentence: Sentence,
    pub parts: Vec<Vec<u32>>,
    pub foreign_language: Option<Language>,
}

/// Sentences that are tokenized together.
#[derive(Default)]
pub struct Chunk {
    sentences: Vec<Sentence>,
    bytes: usize,
}

impl Chunk {
    pub fn push(&mut self, sentence: Sentence) {
        // An empty sentence takes room too.
        self.bytes += sentence.unit.text.len() + size_of::<String>();
        self.sentences.push(sentence);
    }

    pub fn is_empty(&self) -> bool {
        self.sentences.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= CHUNK_BYTES
    }
}

/// One document's chunks under way, in order.
pub struct Tokenizing {
    tokenize: Tokenize,
    languages: Languages,
    jobs: VecDeque<(usize, oneshot::Receiver<Result<Tokenized>>)>,
    bytes: usize,
}

impl Tokenizing {
    pub fn new(tokenize: Tokenize, languages: Languages) -> Self {
        Self { tokenize, languages, jobs: VecDeque::new(), bytes: 0 }
    }

    /// Another, empty, with the same tokenizer.
    pub fn fresh(&self) -> Self {
        Self::new(self.tokenize.clone(), self.languages.clone())
    }

    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    /// There is room for two chunks a thread, so that one document alone can feed a GPU.
    pub fn has_room(&self) -> bool {
        self.bytes < 2 * rayon::current_num_threads().min(MOST_THREADS) * CHUNK_BYTES
    }

    pub fn start(&mut self, engine: &Engine, Chunk { sentences, bytes }: Chunk) {
        let (tokenize, (reply, receiver)) = (self.tokenize.clone(), oneshot::channel());
        self.jobs.push_back((bytes, receiver));
        self.bytes += bytes;
        let languages = self.languages.clone();
        engine.prepare(bytes, move || {
            let prepare = |sentence: Sentence| {
                let text = &sentence.unit.text;
                Ok(Prepared {
                    parts: tokenize(text)?,
                    foreign_language: languages.foreign(text),
                    sentence,
                })
            };
            let work = || sentences.into_iter().map(prepare).collect();
            // A panic on rayon's threads would abort the process, and every other document.
            if !reply.is_closed()
                && let Ok(tokenized) = catch_unwind(AssertUnwindSafe(work))
            {
                let _ = reply.send(tokenized);
            }
        });
    }

    /// The oldest chunk, or `None` if there is none.
    pub fn poll_next(&mut self, context: &mut Context) -> Poll<Option<Result<Tokenized>>> {
        let Some((bytes, receiver)) = self.jobs.front_mut() else { return Poll::Ready(None) };
        let reply = ready!(Pin::new(receiver).poll(context));
        self.bytes -= *bytes;
        self.jobs.pop_front();
        Poll::Ready(Some(reply.unwrap_or_else(|_| Err(Error::model("the tokenizer has crashed")))))
    }
}
