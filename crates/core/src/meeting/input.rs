//! BART's input for a query: `<s> Q </s> T </s>`, or with history `<s> Qr Qs </s> Q </s> T </s>`.
//!
//! All that takes more than a moment is cut into chores, so that meetings of any length share
//! the tokenizer and the encoders, and a cancelled one stops at once.

use std::ops::Range;

use goalsum_backend::DeviceOptions;
use goalsum_base::{Error, Result};
use serde::Serialize;

use super::checker::Reading;
use super::encoders::LazyEncoder;
use super::evidence::{self, Line};
use super::focus::Mark;
use super::history::Similarities;
use super::locate::{Encoded, Grain, Locator, Texts, favour, pick};
use super::reading::{Marked, Marker};
use super::relevance::{Findings, Survey, signals};
use super::support::Scope;
use super::tokenizing::{CHUNK_BYTES, Tokenizing};
use super::transcript::{Piece, Transcript};
use super::wording::{Wish, Wording, terms};
use super::{Encoders, Meeting, Query, Spans};
use crate::model::QueryVectors;
use crate::model::bart::{Bart, Calibration, MAX_SOURCE_TOKENS, Tokenizer};
use crate::pipeline::Embedder;
use crate::scheduler::{Chores, TenantId};

/// The least of a meeting that is worth reading.
const LEAST_ROOM: usize = 16;
/// In ordinary English.
const BYTES_PER_TOKEN: usize = 4;
/// Of a meeting that a query is looked for in, half is read, within these bounds. More would only
/// give the model more to confuse.
const LOCATED_TOKENS: [usize; 2] = [128, 1024];
/// The most that is read when a few words answer: three of the longest passages.
const POINTED_TOKENS: usize = 384;
/// In a long meeting, a mark with lower log-odds is passed over.
const LEAST_CONFIDENCE: f32 = 2.0;

/// How a meeting is made to fit.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Fit {
    pub spans: Spans,
    pub max_tokens: usize,
    /// Whether to cut off its end, as the poster does, or else to pick passages.
    pub truncate: bool,
    /// Without one, turns are picked by their cosines, and only if they do not all fit.
    pub calibration: Option<Calibration>,
}

/// A meeting that is ready for inputs to be made of it.
pub struct Subject {
    pub queries: Vec<Query>,
    tenant: TenantId,
    transcript: Transcript,
    locator: Locator,
    pub fit: Fit,
}

impl Subject {
    pub fn reading<'a>(&'a self, query: usize, input: &'a Input) -> Reading<'a> {
        let (tenant, query) = (self.tenant, &self.queries[query].text);
        let (Input { wording, lines, .. }, speakers) = (input, &self.transcript.speakers);
        let (scope, mark) = (input.scope, input.mark.as_ref());
        Reading { tenant, query, wording, scope, mark, lines, speakers }
    }
}

pub struct Input {
    pub source: Vec<u32>,
    pub wording: Wording,
    pub excerpt: Excerpt,
    /// The excerpt's words. Empty without a calibration, since nothing is checked then.
    pub lines: Vec<Line>,
    /// For a query that was looked for, and so may be refused.
    pub findings: Option<Findings>,
    /// The reader's, if it is heeded.
    pub mark: Option<Mark>,
    pub scope: Scope,
}

/// What is read of a meeting for one query.
struct Choice {
    pieces: Vec<Piece>,
    findings: Option<Findings>,
    /// Among the transcript's tokens.
    marked: Option<Range<usize>>,
    scope: Scope,
}

/// All that comes before the meeting in an input.
struct Opening {
    tokens: Vec<u32>,
    /// Which of them are the query's.
    query: Range<usize>,
    /// What is left for the meeting.
    room: usize,
}

impl Choice {
    fn of(pieces: Vec<Piece>) -> Self {
        Self { pieces, findings: None, marked: None, scope: Scope::Exchange }
    }
}

/// What an input holds of its meeting.
#[derive(Clone, Debug, Serialize)]
pub struct Excerpt {
    /// The turns that the model reads, and those of them that it reads only in part.
    pub turns: Vec<usize>,
    pub partial_turns: Vec<usize>,
    /// Whether those turns were picked out of more.
    pub located: bool,
    pub cut_tokens: usize,
}

pub struct Composer {
    tokenizer: Tokenizer,
    tokenizing: Chores<()>,
    for_turns: LazyEncoder<Embedder>,
    for_queries: LazyEncoder<Box<dyn QueryVectors>>,
    marker: Option<Marker>,
}

impl Composer {
    pub fn start(bart: &Bart, encoders: Encoders, device: DeviceOptions) -> Result<Self> {
        // A chore is too small to be shared between devices.
        let (Encoders { for_turns, for_queries }, device) = (encoders, device.each()?[0]);
        let marker = |reader| Marker::start(reader, bart.tokenizer.clone(), device);
        Ok(Self {
            tokenizer: bart.tokenizer.clone(),
            marker: bart.reader.clone().map(marker).transpose()?,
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
        nth: usize,
        related: Option<(usize, &str)>,
    ) -> Result<Input> {
        let Subject { queries, tenant, transcript, fit, .. } = &*subject;
        let history = related.map(|(other, answer)| format!("{} {answer}", queries[other].text));
        let (query, fit) = (&queries[nth], *fit);
        let Opening { tokens: mut source, query: asked, room } =
            self.opening(*tenant, query, history, fit).await?;
        let spans = query.turns.as_ref().filter(|_| fit.spans == Spans::Given);
        let (relevant, wording) =
            (transcript.whole(spans), Wording::of(&query.text, &transcript.speakers));
        let length = transcript.length(&relevant);
        let is_sought = fit.calibration.is_some() && spans.is_none() && !wording.is_general();
        let Choice { pieces, findings, marked, scope } = if fit.truncate && length > room {
            Choice::of(transcript.beginning(relevant, room))
        } else if is_sought && !fit.truncate {
            self.seek(subject, (nth, &wording, &source[asked]), relevant, room).await?
        } else if length > room {
            let survey = self.survey(subject, (nth, &wording), relevant, room).await?;
            Choice::of(pick(&survey.passages, &survey.relevance(fit.calibration), room)?)
        } else {
            Choice::of(relevant)
        };

        let transcript = &subject.transcript;
        let (turns, partial_turns) = transcript.coverage(&pieces);
        let unread = length.saturating_sub(transcript.length(&pieces));
        let (located, cut_tokens) = if fit.truncate { (false, unread) } else { (unread > 0, 0) };
        source.extend(transcript.tokens(&pieces).into_iter().chain([self.tokenizer.end]));
        let lines = fit.calibration.map(|_| evidence::lines(transcript, &pieces, &self.tokenizer));
        let lines = lines.transpose()?.unwrap_or_default();
        let saying = |tokens: Range<usize>| -> Result<_> {
            let turn = transcript.turn_of(tokens.start);
            let [before, through] = [tokens.start, tokens.end]
                .map(|end| self.tokenizer.decode(&transcript.opening(&pieces, turn, end)));
            let places = evidence::saying(&lines, turn, [&before?, &through?]);
            let words = self.tokenizer.decode(&transcript.tokens[tokens])?;
            Ok(places.map(|lines| Mark { lines, words: Wording::of(&words, &transcript.speakers) }))
        };
        let mark = marked.map(saying).transpose()?.flatten();
        let excerpt = Excerpt { turns, partial_turns, located, cut_tokens };
        Ok(Input { source, wording, excerpt, lines, findings, mark, scope })
    }

    /// Cheap signs narrow the meeting down for the reader, whose mark is then read if it is heeded.
    async fn seek(
        &self,
        subject: &mut Subject,
        (nth, wording, query): (usize, &Wording, &[u32]),
        among: Vec<Piece>,
        room: usize,
    ) -> Result<Choice> {
        let ([least, most], length) = (LOCATED_TOKENS, subject.transcript.length(&among));
        let survey = self.survey(subject, (nth, wording), among, room).await?;
        let Subject { tenant, transcript, fit, .. } = &*subject;
        let mut relevance = survey.relevance(fit.calibration);
        let likely = pick(&survey.passages, &relevance, most.min(room))?;
        // With no term, as in "What did Ana say?", all that the speaker said is the answer.
        let marked = match self.marker.as_ref().filter(|_| !wording.terms.is_empty()) {
            Some(marker) => marker.mark(*tenant, query, transcript, &likely).await?,
            None => None,
        };
        let findings = marked.as_ref().map(|it| survey.findings(wording, it.confidence));
        let is_heeded = |it: &Marked| !survey.is_long || it.confidence >= LEAST_CONFIDENCE;
        let marked = marked.filter(is_heeded).map(|it| it.tokens);
        marked.iter().for_each(|tokens| favour(&survey.passages, tokens, &mut relevance));
        // In a long meeting, minutes of talk answer a "what" or a "why".
        let is_pointed =
            marked.is_some() && wording.wish.map_or(!survey.is_long, |it| it == Wish::Fact);
        let (scope, most) = match is_pointed {
            true => (Scope::Turn, POINTED_TOKENS),
            false => (Scope::Exchange, most),
        };
        let pieces = pick(&survey.passages, &relevance, (length / 2).clamp(least, most).min(room))?;
        Ok(Choice { pieces, findings, marked, scope })
    }

    pub async fn survey_whole(&self, subject: &mut Subject, query: usize) -> Result<Survey> {
        let (all, room) = (subject.transcript.whole(None), subject.fit.max_tokens);
        let wording = Wording::of(&subject.queries[query].text, &subject.transcript.speakers);
        self.survey(subject, (query, &wording), all, room).await
    }

    async fn survey(
        &self,
        Subject { queries, tenant, transcript, locator, fit }: &mut Subject,
        (query, wording): (usize, &Wording),
        among: Vec<Piece>,
        room: usize,
    ) -> Result<Survey> {
        let is_long = transcript.length(&among) > MAX_SOURCE_TOKENS;
        let grain = if is_long || fit.calibration.is_none() { Grain::COARSE } else { Grain::FINE };
        let (query, encode) = (&queries[query].text, |texts| self.encode(*tenant, texts));
        let passages = locator
            .compare(transcript, (query, &wording.terms), among, (grain, room), encode)
            .await?;
        let signals = fit.calibration.map(|_| signals(transcript, wording, &passages));
        Ok(Survey { is_long, signals: signals.unwrap_or_default(), passages })
    }

    async fn opening(
        &self,
        tenant: TenantId,
        query: &Query,
        history: Option<String>,
        fit: Fit,
    ) -> Result<Opening> {
        let with = if history.is_some() { " with its history" } else { "" };
        let texts: Vec<_> = history.into_iter().chain([query.text.clone()]).collect();
        let (bytes, tokenizer) = (texts.iter().map(String::len).sum(), self.tokenizer.clone());
        let encode = move |(): &mut ()| {
            let (mut tokens, mut last) = (vec![tokenizer.start], 0..0);
            for text in texts {
                let words = tokenizer.encode(&text)?;
                last = tokens.len()..tokens.len() + words.len();
                tokens.extend(words.into_iter().chain([tokenizer.end]));
            }
            Ok((tokens, last))
        };
        let (tokens, query) = self.tokenizing.run(tenant, bytes, encode).await?;
        let (length, most) = (tokens.len(), fit.max_tokens);
        let room = most.checked_sub(length + 1).filter(|&room| room >= LEAST_ROOM);
        room.map(|room| Opening { tokens, query, room }).ok_or_else(|| {
            Error::limit(format_args!(
                "the query{with} takes {length} of an input's {most} tokens, which leaves no room for the meeting"
            ))
        })
    }

    async fn encode(&self, tenant: TenantId, texts: Texts) -> Result<Vec<Encoded>> {
        let tokenizer = self.tokenizer.clone();
        let tokens = match &texts {
            Texts::Query(text) => text.len().div_ceil(BYTES_PER_TOKEN),
            Texts::Passages(passages) => passages.iter().map(Vec::len).sum(),
        };
        let encode = move |embedder: &mut Embedder| {
            let texts = match texts {
                Texts::Query(text) => vec![text],
                Texts::Passages(passages) => {
                    tracing::trace!(passages = passages.len(), tokens, "encoding passages");
                    passages.iter().map(|it| tokenizer.decode(it)).collect::<Result<_>>()?
                }
            };
            let vectors = embedder.embed(&texts)?;
            let both = vectors.chunks(embedder.width()).zip(&texts);
            Ok(both
                .map(|(vector, text)| Encoded { vector: vector.into(), terms: terms(text) })
                .collect())
        };
        self.for_turns.run(tenant, tokens, encode).await
    }
}
