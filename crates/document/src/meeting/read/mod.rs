//! Meetings from files. What a file holds tells its format, whatever its name.

mod lines;
mod qmsum;
#[cfg(test)]
mod tests;
mod webvtt;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use goalsum_base::{Error, Result};

use super::Meeting;
use crate::Decoder;

const MAX_FILE_BYTES: u64 = 256 << 20;

/// A text file, or standard input for `-`, with every kind of line end as `\n`.
pub fn read_text(path: &Path) -> Result<String> {
    let file: Box<dyn Read> = match path == "-" {
        true => Box::new(std::io::stdin()),
        false => Box::new(File::open(path).map_err(Error::io(path))?),
    };
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(Error::io(path))?;
    let decode = || {
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(Error::limit(format_args!("it is over {} MiB", MAX_FILE_BYTES >> 20)));
        }
        let mut decoder = Decoder::default();
        Ok(plain_line_ends(&(decoder.push(&bytes)? + &decoder.finish()?)))
    };
    decode().map_err(|error| error.within(path.display()))
}

fn plain_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

impl Meeting {
    /// The meetings of a file. Only QMSum's format can hold several.
    pub fn load(path: &Path) -> Result<Vec<Self>> {
        Self::parse(&read_text(path)?).map_err(|error| error.within(path.display()))
    }

    /// The meetings of a file that have queries, each of which must have its answer.
    pub fn load_answered(path: &Path, with_general: bool) -> Result<Vec<Self>> {
        let mut meetings = Self::load(path)?;
        for meeting in &mut meetings {
            meeting.queries.retain(|query| with_general || !query.is_general);
            let answered = meeting.queries.iter().try_for_each(|query| query.reference().map(drop));
            answered.map_err(|error| error.within(path.display()))?;
        }
        meetings.retain(|meeting| !meeting.queries.is_empty());
        match meetings.is_empty() {
            true => Err(Error::input("it has no queries with answers, as QMSum's files do")
                .within(path.display())),
            false => Ok(meetings),
        }
    }

    /// At least one meeting, each with something said in it.
    pub fn parse(text: &str) -> Result<Vec<Self>> {
        let text = plain_line_ends(text.trim_start_matches('\u{feff}'));
        let meetings = if qmsum::is_json(&text) {
            qmsum::meetings(&text)?
        } else if webvtt::is_captions(&text) {
            vec![Self::of(webvtt::turns(&text)?)?]
        } else {
            vec![Self::of(lines::turns(&text))?]
        };
        Ok(meetings)
    }
}
