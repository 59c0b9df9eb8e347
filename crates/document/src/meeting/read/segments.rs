//! The JSON of speech recognisers such as Whisper: segments in an object, in a list, or one a line.

use std::fmt;

use goalsum_base::{Error, Result};
use serde::de::Visitor;
use serde::{Deserialize, Deserializer};

use crate::meeting::{MAX_TURNS, Turn};

/// A segment, or the whole that holds them.
#[derive(Deserialize)]
struct Segment {
    #[serde(alias = "utterances", alias = "chunks", alias = "transcription", alias = "entries")]
    segments: Option<Vec<Segment>>,
    #[serde(alias = "spokenText", alias = "content", alias = "sentence")]
    text: Option<String>,
    #[serde(alias = "speakerName", alias = "speakerDisplayName", alias = "name")]
    speaker_name: Option<Speaker>,
    speaker: Option<Speaker>,
    #[serde(alias = "speakerId", alias = "speaker_label")]
    speaker_id: Option<Speaker>,
}

pub fn turns(text: &str) -> Result<Vec<Turn>> {
    let json = serde_json::Deserializer::from_str(text);
    let mut turns = Vec::new();
    if text.trim_start().starts_with('[') {
        for list in json.into_iter::<Vec<Segment>>() {
            list.map_err(unreadable)?.into_iter().try_for_each(|it| add(it, &mut turns))?;
        }
    } else {
        json.into_iter().try_for_each(|it| add(it.map_err(unreadable)?, &mut turns))?;
    }
    match turns.is_empty() {
        true => Err(Error::input("it holds no meeting")),
        false => Ok(turns),
    }
}

fn add(segment: Segment, turns: &mut Vec<Turn>) -> Result<()> {
    match (segment.segments, segment.text) {
        // The whole's text is that of its segments again.
        (Some(segments), _) => segments.into_iter().try_for_each(|it| add(it, turns)),
        (None, Some(text)) => {
            let speaker = segment.speaker_name.or(segment.speaker).or(segment.speaker_id);
            // One over the limit is enough for the meeting to be refused.
            if !text.trim().is_empty() && turns.len() <= MAX_TURNS {
                turns.push(Turn::new(&speaker.unwrap_or_default().0, &text));
            }
            Ok(())
        }
        (None, None) => Err(Error::input(
            "its JSON is in no known layout: missing field `meeting_transcripts` (QMSum's), \
             `segments` (Whisper's) or a segment's `text`",
        )),
    }
}

fn unreadable(cause: serde_json::Error) -> Error {
    // Serde's messages on data quote the value, and a server logs its errors.
    match cause.is_data() {
        true => Error::input(format_args!(
            "its JSON is in no known layout: an unexpected value at line {} column {}",
            cause.line(),
            cause.column()
        )),
        false => Error::input(format_args!("its JSON is broken: {cause}")),
    }
}

/// A name or a number.
#[derive(Default)]
struct Speaker(String);

impl<'de> Deserialize<'de> for Speaker {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Speaker::default())
    }
}

impl Visitor<'_> for Speaker {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a speaker's name or number")
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self, E> {
        Ok(Self(format!("Speaker {number}")))
    }

    fn visit_str<E>(self, name: &str) -> Result<Self, E> {
        Ok(Self(name.into()))
    }
}
