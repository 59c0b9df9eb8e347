//! A meeting as the reader sees it: when it looks for an answer, and when it is trained.

use std::ops::Range;

use goalsum_backend::{Batch, DeviceOptions};
use goalsum_base::{Error, Result};

use super::encoders::LazyEncoder;
use super::tokenizing::Tokenizing;
use super::transcript::{Piece, Transcript};
use super::{Meeting, Query, Turn};
use crate::model::Scorer;
use crate::model::bart::Tokenizer;
use crate::model::reader::{Reader, Window};
use crate::scheduler::TenantId;

/// The words of one turn that come nearest to answering a query.
pub struct Marked {
    /// Among the transcript's tokens.
    pub tokens: Range<usize>,
    /// The log-odds that they do, against that nothing does.
    pub confidence: f32,
}

pub struct Marker {
    tokenizer: Tokenizer,
    reader: LazyEncoder<Box<dyn Scorer>>,
}

impl Marker {
    pub fn start(reader: Reader, tokenizer: Tokenizer, device: DeviceOptions) -> Result<Self> {
        let own = tokenizer.clone();
        let reader = LazyEncoder::of("reader", move || reader.scorer(&own, device))?;
        Ok(Self { tokenizer, reader })
    }

    /// `None` if the pieces have no words.
    pub async fn mark(
        &self,
        tenant: TenantId,
        query: &[u32],
        transcript: &Transcript,
        pieces: &[Piece],
    ) -> Result<Option<Marked>> {
        let (places, stretches) = transcript.layout(pieces);
        let mut marks = Vec::new();
        for window in windows(query, &transcript.tokens(pieces), &self.tokenizer) {
            let (stretches, cost) = (stretches.clone(), window.ids.len());
            let read = move |reader: &mut Box<dyn Scorer>| {
                let mut batch = Batch::default();
                window.push_to(&mut batch);
                reader.submit(&batch)?;
                let scores = reader.collect()?;
                match scores.iter().all(|score| score.is_finite()) {
                    true => Ok(window.answer(scores.as_chunks().0, &stretches)),
                    false => Err(Error::model("the reader's scores are not finite")),
                }
            };
            marks.extend(self.reader.run(tenant, cost, read).await?);
        }
        let best = marks.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
        Ok(best.map(|(span, confidence)| Marked {
            tokens: places[span.start]..places[span.end - 1] + 1,
            confidence,
        }))
    }
}

fn windows(query: &[u32], text: &[u32], tokenizer: &Tokenizer) -> Vec<Window> {
    Window::all(query, text, [tokenizer.start, tokenizer.end])
}

/// A window, and the rows at which its answer starts and ends.
pub struct Lesson {
    pub window: Window,
    pub rows: [usize; 2],
}

/// One for each window and each query that is unanswered or has its answer's words.
pub fn lessons(meeting: &Meeting, tokenizer: &Tokenizer) -> Result<Vec<Lesson>> {
    let mut text = Tokenizing::new(meeting.turns.clone(), tokenizer.clone());
    while !text.is_done() {
        text = text.advance()?;
    }
    let (transcript, mut lessons) = (text.finish()?, Vec::new());
    for query in &meeting.queries {
        let answer = match &query.answer_words {
            Some(words) => Some(tokens_of(words, query, &meeting.turns, &transcript, tokenizer)?),
            None if query.is_unanswered => None,
            None => continue,
        };
        for window in windows(&tokenizer.encode(&query.text)?, &transcript.tokens, tokenizer) {
            let is_within =
                |it: &&Range<_>| window.text.start <= it.start && it.end <= window.text.end;
            let ends = answer.as_ref().filter(is_within).map(|it| [it.start, it.end - 1]);
            lessons.push(Lesson {
                rows: ends.map_or([0; 2], |it| it.map(|at| window.row(at))),
                window,
            });
        }
    }
    Ok(lessons)
}

/// Where they are last said, within the query's spans if it has any.
fn tokens_of(
    words: &str,
    query: &Query,
    turns: &[Turn],
    transcript: &Transcript,
    tokenizer: &Tokenizer,
) -> Result<Range<usize>> {
    let is_marked = |&turn: &usize| query.turns.as_ref().is_none_or(|it| it.contains(turn));
    let said = |turn: usize| Some((turn, last_whole(&turns[turn].text, words)?));
    let found = (0..turns.len()).rev().filter(is_marked).find_map(said);
    let (turn, at) = found.filter(|_| !words.is_empty()).ok_or_else(|| {
        Error::input(format_args!("no turn in the spans of {:?} has its answer_words", query.text))
    })?;
    let own = transcript.words(turn);
    let tokens_before = |end: usize| -> Result<usize> {
        let tokens = tokenizer.encode(format!(" {}", &turns[turn].text[..end]).trim_end())?;
        Ok(own.start + tokens.len())
    };
    // Part of a word may take more tokens than all of it.
    let start = tokens_before(at)?.min(own.end - 1);
    Ok(start..tokens_before(at + words.len())?.clamp(start + 1, own.end))
}

/// Where the words last stand by themselves, as "ten" does not in "often".
fn last_whole(text: &str, words: &str) -> Option<usize> {
    text.rmatch_indices(words).map(|(at, _)| at).find(|&at| {
        !text[..at].ends_with(char::is_alphanumeric)
            && !text[at + words.len()..].starts_with(char::is_alphanumeric)
    })
}
