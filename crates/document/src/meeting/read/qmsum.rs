//! QMSum's JSON: one meeting, a list of them, or one a line.

use std::fmt;

use goalsum_base::{Error, Result};
use serde::de::{DeserializeOwned, IgnoredAny, Visitor};
use serde::{Deserialize, Deserializer};

use crate::meeting::{Meeting, Query, Turn, TurnRanges};

#[derive(Deserialize)]
struct StoredMeeting {
    meeting_transcripts: Vec<StoredTurn>,
    general_query_list: Option<Vec<StoredQuery>>,
    specific_query_list: Option<Vec<StoredQuery>>,
    /// Our addition.
    unanswered_query_list: Option<Vec<StoredQuery>>,
}

#[derive(Deserialize)]
struct StoredTurn {
    speaker: Option<String>,
    content: String,
}

#[derive(Deserialize)]
struct StoredQuery {
    query: String,
    answer: Option<String>,
    /// First and last turns.
    relevant_text_span: Option<Vec<[TurnNumber; 2]>>,
    /// Our addition.
    answer_words: Option<String>,
}

/// A typed transcript may start with a bracket too, as in `[00:01]` or `{vocalsound}`.
pub fn is_json(text: &str) -> bool {
    let start: String = text.chars().filter(|c| !c.is_whitespace()).take(2).collect();
    ["{\"", "{'", "{}", "[{", "[]", "[\""].contains(&start.as_str())
        || text.contains("\"meeting_transcripts\":")
}

/// No `serde_json::Value` is built, which could take fifty times the text's memory.
pub fn meetings(text: &str) -> Result<Vec<Meeting>> {
    let (mut meetings, mut start) = (Vec::new(), 0);
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    while let Some(value) = values.next() {
        value.map_err(broken)?;
        let json = text[start..values.byte_offset()].trim_start();
        start = values.byte_offset();
        let next = |read: &Vec<Meeting>| format!("meeting {}", read.len() + 1);
        let list = match json.starts_with('[') {
            true => stored(json)?,
            false => vec![stored(json).map_err(|error| error.within(next(&meetings)))?],
        };
        for stored in list {
            meetings.push(meeting(stored).map_err(|error| error.within(next(&meetings)))?);
        }
    }
    match meetings.is_empty() {
        true => Err(Error::input("it holds no meeting")),
        false => Ok(meetings),
    }
}

fn broken(cause: serde_json::Error) -> Error {
    Error::input(format_args!("its JSON is broken: {cause}"))
}

fn stored<T: DeserializeOwned>(json: &str) -> Result<T> {
    let mut json = serde_json::Deserializer::from_str(json);
    serde_path_to_error::deserialize(&mut json).map_err(|cause| {
        let (path, cause) = (cause.path().to_string(), cause.into_inner());
        if !cause.is_data() {
            return broken(cause);
        }
        // Serde's other messages quote the value, and a server logs its errors.
        let message = cause.to_string();
        let what = match message.split_once(" at line") {
            Some((what, _)) if what.starts_with("missing") || what.starts_with("duplicate") => what,
            _ => "a wrong kind of value",
        };
        Error::input(format_args!("it is not in QMSum's layout: {path}: {what}"))
    })
}

fn meeting(stored: StoredMeeting) -> Result<Meeting> {
    let turns = stored.meeting_transcripts.iter();
    let turns = turns.map(|it| Turn::new(it.speaker.as_deref().unwrap_or_default(), &it.content));
    let mut meeting = Meeting::of(turns.collect())?;
    let lists = [(stored.general_query_list, true), (stored.specific_query_list, false)];
    for (list, is_general) in lists {
        for StoredQuery { query, answer, relevant_text_span, answer_words } in
            list.unwrap_or_default()
        {
            let turns = turns_of(&relevant_text_span.unwrap_or_default(), meeting.turns.len());
            let number = meeting.queries.len() + 1;
            let turns = turns.map_err(|error| error.within(format_args!("query {number}")))?;
            meeting.queries.push(Query {
                reference: answer,
                turns,
                is_general,
                answer_words: answer_words.map(|words| Turn::new("", &words).text),
                ..Query::new(&query)
            });
        }
    }
    for StoredQuery { query, .. } in stored.unanswered_query_list.unwrap_or_default() {
        meeting.queries.push(Query { is_unanswered: true, ..Query::new(&query) });
    }
    Ok(meeting)
}

fn turns_of(spans: &[[TurnNumber; 2]], count: usize) -> Result<Option<TurnRanges>> {
    let range = |span: &[TurnNumber; 2]| match *span {
        [TurnNumber(Some(first)), TurnNumber(Some(last))] if first <= last && last < count => {
            Ok(first..=last)
        }
        _ => Err(Error::input(format_args!("a span is not within turns 0 to {}", count - 1))),
    };
    let ranges: Vec<_> = spans.iter().map(range).collect::<Result<_>>()?;
    Ok((!ranges.is_empty()).then(|| TurnRanges::new(ranges)))
}

/// A number or its digits. `None` if it can be no turn's.
struct TurnNumber(Option<usize>);

impl<'de> Deserialize<'de> for TurnNumber {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TurnNumber(None))
    }
}

impl Visitor<'_> for TurnNumber {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a turn's number")
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self, E> {
        Ok(Self(number.try_into().ok()))
    }

    fn visit_str<E>(self, digits: &str) -> Result<Self, E> {
        Ok(Self(digits.trim().parse().ok()))
    }
}
