//! BART's input for a query: `<s> Q </s> T </s>`, or with history `<s> Qr Qs </s> Q </s> T </s>`.

use std::path::Path;

use goalsum_backend::DeviceOptions;
use goalsum_base::{Error, Result};

use super::history::Similarities;
use super::locate::{self, Vectors};
use super::transcript::{Piece, Transcript};
use super::{Meeting, Query, Spans};
use crate::model::bart::{MAX_SOURCE_TOKENS, Tokenizer};
use crate::model::{BERT_BASE, Encoder, MINILM, Place, QueryVectors};
use crate::pipeline::Embedder;

const PASSAGE_TOKENS: usize = 128;
/// The least of a meeting that is worth reading.
const LEAST_ROOM: usize = 16;

/// The two encoders beside BART, as folders or hub names. Each is loaded when it is first needed.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Encoders {
    pub for_turns: String,
    pub for_queries: String,
}

impl Default for Encoders {
    fn default() -> Self {
        Self { for_turns: Self::FOR_TURNS.into(), for_queries: Self::FOR_QUERIES.into() }
    }
}

impl Encoders {
    pub const FOR_TURNS: &str = MINILM;
    pub const FOR_QUERIES: &str = BERT_BASE;

    /// Downloads it if it must.
    pub fn open(name: &str) -> Result<Encoder> {
        Encoder::open(&Place::named(name)?.locate(Path::new("."))?)
    }
}

/// How a meeting is made to fit.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Fit {
    pub spans: Spans,
    pub max_tokens: usize,
    /// Whether to cut off its end, as the poster does, or else to pick passages.
    pub truncate: bool,
}

/// A meeting that is ready for inputs to be made of it.
pub struct Subject {
    pub queries: Vec<Query>,
    transcript: Transcript,
    vectors: Vectors,
    fit: Fit,
}

pub struct Input {
    pub tokens: Vec<u32>,
    pub turns: Vec<usize>,
    pub partial_turns: Vec<usize>,
    pub cut_tokens: usize,
    /// Whether the turns were picked out of more.
    pub located: bool,
}

pub struct Composer {
    pub tokenizer: Tokenizer,
    encoders: Encoders,
    device: DeviceOptions,
    for_turns: Option<Embedder>,
    for_queries: Option<Box<dyn QueryVectors>>,
}

/// The value in `place`, which `make` fills the first time.
pub fn lazily<T>(place: &mut Option<T>, make: impl FnOnce() -> Result<T>) -> Result<&mut T> {
    match place {
        Some(made) => Ok(made),
        None => Ok(place.insert(make()?)),
    }
}

impl Composer {
    pub fn new(tokenizer: Tokenizer, encoders: Encoders, device: DeviceOptions) -> Self {
        Self { tokenizer, encoders, device, for_turns: None, for_queries: None }
    }

    pub fn subject(&self, Meeting { turns, queries }: Meeting, fit: Fit) -> Result<Subject> {
        if !(2 * LEAST_ROOM..=MAX_SOURCE_TOKENS).contains(&fit.max_tokens) {
            let least = 2 * LEAST_ROOM;
            return Err(Error::usage(format_args!(
                "an input is from {least} to {MAX_SOURCE_TOKENS} tokens"
            )));
        }
        for (query, number) in queries.iter().zip(1..) {
            self.opening(query, None, fit)
                .map_err(|error| error.within(format_args!("query {number}")))?;
        }
        let transcript = Transcript::new(&turns, &self.tokenizer)?;
        Ok(Subject { queries, transcript, vectors: Vectors::default(), fit })
    }

    pub fn similarities(&mut self, queries: &[Query]) -> Result<Similarities> {
        let open = || Encoders::open(&self.encoders.for_queries)?.query_vectors(self.device);
        let texts: Vec<_> = queries.iter().map(|query| query.text.as_str()).collect();
        let bert =
            lazily(&mut self.for_queries, open).map_err(|it| it.within("the query encoder"))?;
        Ok(Similarities::of(&bert.embed(&texts)?))
    }

    /// `related` is another query, and its answer.
    pub fn input(
        &mut self,
        subject: &mut Subject,
        query: usize,
        related: Option<(usize, &str)>,
    ) -> Result<Input> {
        let Subject { queries, transcript, vectors, fit } = subject;
        let related = related.map(|(other, answer)| (&queries[other], answer));
        let query = &queries[query];
        let (mut tokens, room) = self.opening(query, related, *fit)?;
        let relevant =
            transcript.whole(query.turns.as_deref().filter(|_| fit.spans == Spans::Given));
        let length = transcript.tokens(&relevant).len();
        let located = length > room && !fit.truncate;
        let pieces = if length <= room {
            relevant
        } else if located {
            self.locate(transcript, vectors, query, relevant, room)?
        } else {
            transcript.beginning(relevant, room)
        };
        let (excerpt, (turns, partial_turns)) =
            (transcript.tokens(&pieces), transcript.coverage(&pieces));
        let cut_tokens = if located { 0 } else { length - excerpt.len() };
        tokens.extend(excerpt.into_iter().chain([self.tokenizer.end]));
        Ok(Input { tokens, turns, partial_turns, cut_tokens, located })
    }

    /// All that comes before the meeting, and the room that is left for that.
    fn opening(
        &self,
        query: &Query,
        related: Option<(&Query, &str)>,
        fit: Fit,
    ) -> Result<(Vec<u32>, usize)> {
        let history = related.map(|(query, answer)| format!("{} {answer}", query.text));
        let mut tokens = vec![self.tokenizer.start];
        for text in history.iter().chain([&query.text]) {
            tokens.extend(self.tokenizer.encode(text)?.into_iter().chain([self.tokenizer.end]));
        }
        let (length, most) = (tokens.len(), fit.max_tokens);
        let room = most.checked_sub(length + 1).filter(|&room| room >= LEAST_ROOM);
        room.map(|room| (tokens, room)).ok_or_else(|| {
            let with = if related.is_some() { " with its history" } else { "" };
            Error::limit(format_args!(
                "the query{with} takes {length} of an input's {most} tokens, which leaves no room for the meeting"
            ))
        })
    }

    fn locate(
        &mut self,
        transcript: &Transcript,
        vectors: &mut Vectors,
        query: &Query,
        among: Vec<Piece>,
        room: usize,
    ) -> Result<Vec<Piece>> {
        let passages = transcript.passages(among, PASSAGE_TOKENS.min(room / 2));
        let tokens: Vec<_> = passages.iter().map(|pieces| transcript.tokens(pieces)).collect();
        let texts: Vec<_> =
            tokens.iter().map(|it| self.tokenizer.decode(it)).collect::<Result<_>>()?;
        let open = || Embedder::start(Encoders::open(&self.encoders.for_turns)?, self.device);
        let embedder =
            lazily(&mut self.for_turns, open).map_err(|it| it.within("the encoder of turns"))?;
        let cosines = vectors.cosines(embedder, &query.text, &texts)?;
        let picked = locate::pick(&cosines, &tokens.iter().map(Vec::len).collect::<Vec<_>>(), room);
        if picked.is_empty() {
            return Err(Error::limit(
                "no turn fits the input, as the speakers' names are too long",
            ));
        }
        Ok(picked.into_iter().flat_map(|at| passages[at].clone()).collect())
    }
}
