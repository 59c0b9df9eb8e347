//! BART's input for a query: `<s> Q </s> T </s>`, or with history `<s> Qr Qs </s> Q </s> T </s>`.
//!
//! All that takes more than a moment is cut into chores, so that meetings of any length share
//! the tokenizer and the encoders, and a cancelled one stops at once.

use goalsum_backend::DeviceOptions;
use goalsum_base::{Error, Result};
use serde::Serialize;

use super::encoders::LazyEncoder;
use super::history::Similarities;
use super::locate::{Locator, Texts};
use super::tokenizing::{CHUNK_BYTES, Tokenizing};
use super::transcript::Transcript;
use super::{Encoders, Meeting, Query, Spans};
use crate::model::QueryVectors;
use crate::model::bart::{MAX_SOURCE_TOKENS, Tokenizer};
use crate::pipeline::Embedder;
use crate::scheduler::{Chores, TenantId};

/// The least of a meeting that is worth reading.
const LEAST_ROOM: usize = 16;
/// In ordinary English.
const BYTES_PER_TOKEN: usize = 4;

/// How a meeting is made to fit.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Fit {
    pub spans: Spans,
    pub max_tokens: usize,
    /// Whether to cut off its end, as the poster does, or else to pick passages.
    pub truncate: bool,
}

/// A meeting that is ready for inputs to be made of it.
pub struct Subject {
    pub queries: Vec<Query>,
    tenant: TenantId,
    transcript: Transcript,
    locator: Locator,
    fit: Fit,
}

/// What an input holds of its meeting.
#[derive(Clone, Debug, Serialize)]
pub struct Excerpt {
    /// The turns that the model reads, and those of them that it reads only in part.
    pub turns: Vec<usize>,
    pub partial_turns: Vec<usize>,
    /// Whether those turns were picked out of more than fit.
    pub located: bool,
    pub cut_tokens: usize,
}

pub struct Composer {
    tokenizer: Tokenizer,
    tokenizing: Chores<()>,
    for_turns: LazyEncoder<Embedder>,
    for_queries: LazyEncoder<Box<dyn QueryVectors>>,
}

impl Composer {
    pub fn start(tokenizer: Tokenizer, encoders: Encoders, device: DeviceOptions) -> Result<Self> {
        // A chore is too small to be shared between devices.
        let (Encoders { for_turns, for_queries }, device) = (encoders, device.each()?[0]);
        Ok(Self {
            tokenizer,
            tokenizing: Chores::start("tokenizer")?,
            for_turns: LazyEncoder::start("turn encoder", for_turns, device, Embedder::start)?,
            for_queries: LazyEncoder::start(
                "query encoder",
                for_queries,
                device,
                |bert, device| bert.query_vectors(device),
            )?,
        })
    }

    pub async fn subject(&self, tenant: TenantId, meeting: Meeting, fit: Fit) -> Result<Subject> {
        if !(2 * LEAST_ROOM..=MAX_SOURCE_TOKENS).contains(&fit.max_tokens) {
            let least = 2 * LEAST_ROOM;
            return Err(Error::usage(format_args!(
                "an input is from {least} to {MAX_SOURCE_TOKENS} tokens"
            )));
        }
        let Meeting { turns, queries } = meeting;
        for (nth, query) in queries.iter().enumerate() {
            let opening = self.opening(tenant, query, None, fit).await;
            opening.map_err(|error| error.within(format_args!("query {}", nth + 1)))?;
        }
        let mut text = Tokenizing::new(turns, self.tokenizer.clone());
        while !text.is_done() {
            text = self.tokenizing.run(tenant, CHUNK_BYTES, |()| text.advance()).await?;
        }
        Ok(Subject {
            queries,
            tenant,
            transcript: text.finish()?,
            locator: Locator::default(),
            fit,
        })
    }

    pub async fn similarities(
        &self,
        Subject { queries, tenant, .. }: &Subject,
    ) -> Result<Similarities> {
        let mut vectors = Vec::new();
        for query in queries {
            let text = query.text.clone();
            let vector =
                self.for_queries.run(*tenant, text.len(), move |bert| bert.embed(&[&text]));
            vectors.extend(vector.await?);
        }
        Ok(Similarities::of(&vectors))
    }

    /// `related` is another query, and its answer.
    pub async fn input(
        &self,
        subject: &mut Subject,
        query: usize,
        related: Option<(usize, &str)>,
    ) -> Result<(Vec<u32>, Excerpt)> {
        let Subject { queries, tenant, transcript, locator, fit } = subject;
        let history = related.map(|(other, answer)| format!("{} {answer}", queries[other].text));
        let query = &queries[query];
        let (mut tokens, room) = self.opening(*tenant, query, history, *fit).await?;
        let relevant = transcript.whole(query.turns.as_ref().filter(|_| fit.spans == Spans::Given));
        let length = transcript.length(&relevant);
        let located = length > room && !fit.truncate;
        let pieces = if length <= room {
            relevant
        } else if located {
            let embed = |texts| self.embed(*tenant, texts);
            locator.locate(transcript, &query.text, relevant, room, embed).await?
        } else {
            transcript.beginning(relevant, room)
        };
        let (turns, partial_turns) = transcript.coverage(&pieces);
        let cut_tokens = if located { 0 } else { length - transcript.length(&pieces) };
        tokens.extend(transcript.tokens(&pieces).into_iter().chain([self.tokenizer.end]));
        Ok((tokens, Excerpt { turns, partial_turns, located, cut_tokens }))
    }

    /// All that comes before the meeting, and the room that is left for that.
    async fn opening(
        &self,
        tenant: TenantId,
        query: &Query,
        history: Option<String>,
        fit: Fit,
    ) -> Result<(Vec<u32>, usize)> {
        let with = if history.is_some() { " with its history" } else { "" };
        let texts: Vec<_> = history.into_iter().chain([query.text.clone()]).collect();
        let (bytes, tokenizer) = (texts.iter().map(String::len).sum(), self.tokenizer.clone());
        let encode = move |(): &mut ()| {
            let mut tokens = vec![tokenizer.start];
            for text in texts {
                tokens.extend(tokenizer.encode(&text)?.into_iter().chain([tokenizer.end]));
            }
            Ok(tokens)
        };
        let tokens = self.tokenizing.run(tenant, bytes, encode).await?;
        let (length, most) = (tokens.len(), fit.max_tokens);
        let room = most.checked_sub(length + 1).filter(|&room| room >= LEAST_ROOM);
        room.map(|room| (tokens, room)).ok_or_else(|| {
            Error::limit(format_args!(
                "the query{with} takes {length} of an input's {most} tokens, which leaves no room for the meeting"
            ))
        })
    }

    /// A vector of unit length for each text.
    async fn embed(&self, tenant: TenantId, texts: Texts) -> Result<Vec<Vec<f32>>> {
        let tokenizer = self.tokenizer.clone();
        let tokens = match &texts {
            Texts::Query(text) => text.len().div_ceil(BYTES_PER_TOKEN),
            Texts::Passages(passages) => passages.iter().map(Vec::len).sum(),
        };
        let embed = move |embedder: &mut Embedder| {
            let texts = match texts {
                Texts::Query(text) => vec![text],
                Texts::Passages(passages) => {
                    tracing::trace!(passages = passages.len(), tokens, "encoding passages");
                    passages.iter().map(|it| tokenizer.decode(it)).collect::<Result<_>>()?
                }
            };
            Ok(embedder.embed(&texts)?.chunks(embedder.width()).map(Vec::from).collect())
        };
        self.for_turns.run(tenant, tokens, embed).await
    }
}
