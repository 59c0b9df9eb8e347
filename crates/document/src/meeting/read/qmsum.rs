//! QMSum's JSON: one meeting, a list of them, or one a line.

use std::collections::BTreeSet;

use goalsum_base::{Error, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::meeting::{Meeting, Query, Turn};

#[derive(Deserialize)]
struct StoredMeeting {
    meeting_transcripts: Vec<StoredTurn>,
    general_query_list: Option<Vec<StoredQuery>>,
    specific_query_list: Option<Vec<StoredQuery>>,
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
    /// First and last turns, as numbers or as their digits.
    relevant_text_span: Option<Vec<[Value; 2]>>,
}

/// A typed transcript may start with a bracket too, as in `[00:01]` or `{vocalsound}`.
pub fn is_json(text: &str) -> bool {
    let start: String = text.chars().filter(|c| !c.is_whitespace()).take(2).collect();
    ["{\"", "{'", "{}", "[{", "[]", "[\""].contains(&start.as_str())
        || text.contains("\"meeting_transcripts\":")
}

pub fn meetings(text: &str) -> Result<Vec<Meeting>> {
    let mut meetings = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter() {
        match value.map_err(|cause| Error::input(format_args!("its JSON is broken: {cause}")))? {
            Value::Array(list) => meetings.extend(list),
            one => meetings.push(one),
        }
    }
    if meetings.is_empty() {
        return Err(Error::input("it holds no meeting"));
    }
    let numbered = meetings.into_iter().zip(1..);
    numbered
        .map(|(it, nth)| meeting(it).map_err(|e| e.within(format_args!("meeting {nth}"))))
        .collect()
}

fn meeting(json: Value) -> Result<Meeting> {
    let stored: StoredMeeting = serde_path_to_error::deserialize(json).map_err(|cause| {
        // Serde's other messages quote the value, and a server logs its errors.
        let (path, what) = (cause.path(), cause.inner().to_string());
        let what =
            if what.starts_with("missing field") { what.as_str() } else { "a wrong kind of value" };
        Error::input(format_args!("it is not in QMSum's layout: {path}: {what}"))
    })?;
    let turns = stored.meeting_transcripts.iter();
    let turns = turns.map(|it| Turn::new(it.speaker.as_deref().unwrap_or_default(), &it.content));
    let mut meeting = Meeting::of(turns.collect())?;
    let lists = [(stored.general_query_list, true), (stored.specific_query_list, false)];
    for (list, is_general) in lists {
        for StoredQuery { query, answer, relevant_text_span } in list.unwrap_or_default() {
            let turns = turns_of(&relevant_text_span.unwrap_or_default(), meeting.turns.len());
            let number = meeting.queries.len() + 1;
            let turns = turns.map_err(|error| error.within(format_args!("query {number}")))?;
            meeting.queries.push(Query {
                reference: answer,
                turns,
                is_general,
                ..Query::new(&query)
            });
        }
    }
    Ok(meeting)
}

fn turns_of(spans: &[[Value; 2]], count: usize) -> Result<Option<Vec<usize>>> {
    let number = |value: &Value| match value {
        Value::String(digits) => digits.trim().parse().ok(),
        other => other.as_u64().map(|number| number as usize),
    };
    let mut turns = BTreeSet::new();
    for span in spans {
        match span.each_ref().map(number) {
            [Some(first), Some(last)] if first <= last && last < count => {
                turns.extend(first..=last)
            }
            _ => {
                let cause = format_args!("a span is not within turns 0 to {}", count - 1);
                return Err(Error::input(cause));
            }
        }
    }
    Ok((!turns.is_empty()).then(|| turns.into_iter().collect()))
}
