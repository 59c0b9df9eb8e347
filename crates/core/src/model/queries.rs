//! The labels' wording as tokens, for the methods that read it.

use goalsum_backend::Batch;
use goalsum_base::{Error, Result};

use super::{Manifest, Method, Tokenizer};

#[derive(Clone, Debug, Default)]
pub struct Queries {
    /// One for each label, with its markers; none if the method reads no queries.
    pub ids: Vec<Vec<u32>>,
    /// What a window's sentences may take of `max_tokens`, beside any query joined to them.
    pub window_tokens: usize,
}

impl Queries {
    pub fn new(manifest: &Manifest, tokenizer: &Tokenizer) -> Result<Self> {
        let (max_tokens, is_joined) = (manifest.max_tokens, manifest.method == Method::QueryBert);
        let most = max_tokens - if is_joined { *Manifest::WINDOW_TOKENS.start() } else { 0 };
        let tokenize = |query: &String| {
            let mut ids = tokenizer.parts(query, usize::MAX)?.concat();
            if ids.len() == Batch::MIN_SENTENCE_TOKENS {
                return Err(Error::model(format_args!("the query {query:?} has no words")));
            }
            if is_joined {
                ids[0] = tokenizer.query_marker();
                ids.pop();
            }
            if ids.len() > most {
                return Err(Error::model(format_args!(
                    "the query {query:?} has {} tokens, and windows of {max_tokens} have room \
                     for {most}",
                    ids.len()
                )));
            }
            Ok(ids)
        };
        let ids: Vec<_> = manifest.queries()?.iter().map(tokenize).collect::<Result<_>>()?;
        // The same for every label, so that all labels see the same windows.
        let taken = ids.iter().map(Vec::len).max().filter(|_| is_joined).unwrap_or(0);
        Ok(Self { ids, window_tokens: max_tokens - taken })
    }
}

/// Appends a window with a query as its first sentence: segment 1, before sentences of segment 0.
pub fn push_joined<'a>(
    batch: &mut Batch,
    query: &'a [u32],
    sentences: impl IntoIterator<Item = &'a [u32]>,
) {
    let start = batch.tokens();
    batch.push_window([query].into_iter().chain(sentences));
    let (ahead, behind) = batch.segments[start..].split_at_mut(query.len());
    ahead.fill(1);
    behind.fill(0);
}
