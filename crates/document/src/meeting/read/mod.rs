//! Meetings from files. What a file holds tells its format, whatever its name.

mod headings;
mod labels;
mod lines;
mod name;
mod qmsum;
mod rolling;
mod segments;
mod table;
#[cfg(test)]
mod tests;
mod time;
mod webvtt;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use goalsum_base::{Error, Result};

use super::Meeting;
use crate::Decoder;

const MAX_FILE_BYTES: u64 = 256 << 20;
/// Twenty for each turn. Choosing a layout takes some memory for every line.
const MAX_LINES: usize = 1_000_000;
/// How the files start whose tags would be read as speech.
const MARKUP: [(&str, &str); 4] =
    [("{\\rtf", "RTF"), ("<!doctype html", "HTML"), ("<html", "HTML"), ("<?xml", "XML")];

/// A text file, or standard input for `-`, with every kind of line end as `\n`.
pub fn read_text(path: &Path) -> Result<String> {
    decode(&read_bytes(path)?).map_err(|error| error.within(path.display()))
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let file: Box<dyn Read> = match path == "-" {
        true => Box::new(std::io::stdin()),
        false => Box::new(File::open(path).map_err(Error::io(path))?),
    };
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(Error::io(path))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        let cause = format_args!("it is over {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Error::limit(cause).within(path.display()));
    }
    Ok(bytes)
}

fn decode(bytes: &[u8]) -> Result<String> {
    let mut decoder = Decoder::default();
    Ok(plain_line_ends(&(decoder.push(bytes)? + &decoder.finish()?)))
}

fn plain_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

impl Meeting {
    /// The meetings of a file. Only QMSum's format can hold several.
    pub fn load(path: &Path) -> Result<Vec<Self>> {
        Self::from_bytes(read_bytes(path)?).map_err(|error| error.within(path.display()))
    }

    /// The meetings of a file's contents: text, or DOCX with the `formats` feature.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Vec<Self>> {
        #[cfg(feature = "formats")]
        if bytes.starts_with(b"PK\x03\x04") {
            return Self::parse(&crate::archive::read_lines(bytes)?);
        }
        let text = decode(&bytes)?;
        drop(bytes);
        Self::parse(&text)
    }

    /// The meetings of a file that have queries, each of which must have its answer or be listed
    /// as unanswered.
    pub fn load_answered(path: &Path, with_general: bool) -> Result<Vec<Self>> {
        let mut meetings = Self::load(path)?;
        for meeting in &mut meetings {
            meeting.queries.retain(|query| with_general || !query.is_general);
            let mut answerable = meeting.queries.iter().filter(|query| !query.is_unanswered);
            let answered = answerable.try_for_each(|query| query.reference().map(drop));
            answered.map_err(|error| error.within(path.display()))?;
        }
        meetings.retain(|meeting| !meeting.queries.is_empty());
        match meetings.iter().flat_map(|it| &it.queries).all(|query| query.is_unanswered) {
            true => Err(Error::input("it has no queries with answers, as QMSum's files do")
                .within(path.display())),
            false => Ok(meetings),
        }
    }

    /// At least one meeting, each with something said in it.
    pub fn parse(text: &str) -> Result<Vec<Self>> {
        let text = plain_line_ends(text.trim_start_matches('\u{feff}'));
        if qmsum::is_json(&text) {
            return match text.contains("\"meeting_transcripts\"") {
                true => qmsum::meetings(&text),
                false => Ok(vec![Self::of(segments::turns(&text)?)?]),
            };
        }
        check_text(&text)?;
        let turns = match webvtt::is_captions(&text) {
            true => webvtt::turns(&text),
            false => table::turns(&text).unwrap_or_else(|| lines::turns(&text)),
        };
        Ok(vec![Self::of(turns?)?])
    }
}

fn check_text(text: &str) -> Result<()> {
    let start = text.trim_start().chars().take(20).collect::<String>().to_lowercase();
    if let Some((_, kind)) = MARKUP.iter().find(|(signature, _)| start.starts_with(signature)) {
        let cause = format_args!("this is {kind}; save the transcript as text, WebVTT or DOCX");
        return Err(Error::input(cause));
    }
    let (first, rest) = text.trim_start().split_once('\n').unwrap_or_default();
    if (first.starts_with("```") || first.starts_with("//")) && qmsum::is_json(rest) {
        return Err(Error::input("its JSON is broken: a fence or a comment stands above it"));
    }
    match text.lines().nth(MAX_LINES) {
        Some(_) => Err(Error::limit(format_args!("it is over the limit of {MAX_LINES} lines"))),
        None => Ok(()),
    }
}
