//! Bytes into sentences that know their kind and place, or into a meeting's turns.

mod abbreviations;
#[cfg(feature = "formats")]
mod archive;
#[cfg(feature = "formats")]
mod blocks;
mod boundaries;
#[cfg(feature = "formats")]
mod child;
mod decoder;
#[cfg(feature = "formats")]
mod docx;
#[cfg(feature = "formats")]
mod esef;
#[cfg(feature = "formats")]
mod file;
#[cfg(feature = "formats")]
mod html;
#[cfg(feature = "formats")]
mod job;
mod language;
mod left_out;
mod lists;
#[cfg(feature = "formats")]
mod markdown;
mod marks;
pub mod meeting;
mod pages;
#[cfg(feature = "formats")]
pub mod pdf;
#[cfg(feature = "formats")]
mod refused;
#[cfg(feature = "formats")]
mod scan;
mod splitter;
#[cfg(feature = "formats")]
mod table;
#[cfg(test)]
mod tests;
#[cfg(feature = "formats")]
mod title;
mod unit;
mod unspaced;
mod wrapping;
#[cfg(feature = "formats")]
mod xml;

use std::io::Read;
use std::ops::Range;

#[cfg(feature = "formats")]
pub use child::{SUBCOMMAND, serve_parent};
pub use decoder::Decoder;
#[cfg(feature = "formats")]
pub use file::{FileType, MAX_BYTES, check_size, is_report, reader_version};
#[cfg(feature = "formats")]
pub use job::Job;
pub use language::{Language, Languages, Passages, Placed, Tally};
pub use left_out::{LeftOut, Reason};
pub use pages::Pages;
pub use splitter::{Splitter, Splitting};
pub use unit::{Document, Kind, Page, Unit};

use goalsum_base::{Error, ErrorKind, Result};

/// Counts the changes to where text is split, across which a stream cannot resume.
pub const SPLITTING_RULES: u32 = 3;

/// The longest sentence that a caller may mark off itself, as a line or in a request.
pub const MAX_SENTENCE_BYTES: usize = 1 << 20;

/// A sentence found in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sentence {
    /// Its words, with wrapped lines joined.
    pub text: String,
    /// Its bytes in the text.
    pub span: Range<usize>,
    /// Whether a splitter that starts here finds the same sentences from here on.
    pub anchor: bool,
}

/// The sentences of a whole text.
pub fn sentences(text: &str) -> Vec<Sentence> {
    let mut splitter = Splitter::new(Splitting::Prose, 0);
    splitter.push(text);
    splitter.end();
    std::iter::from_fn(|| splitter.pop().expect("only lines can be too long")).collect()
}

/// A file's text in pieces, each as soon as it can be read. Stop at the first error.
pub fn read(mut file: impl Read) -> impl Iterator<Item = Result<String>> {
    let mut decoder = Some(Decoder::default());
    let mut bytes = vec![0; 16 << 10];
    std::iter::from_fn(move || {
        let open = decoder.as_mut()?;
        Some(match file.read(&mut bytes) {
            Ok(0) => decoder.take()?.finish(),
            Ok(count) => open.push(&bytes[..count]),
            Err(cause) => Err(Error::new(ErrorKind::Io, cause)),
        })
    })
}

/// Hands a file's sentences to `receive` in pieces, each as soon as it can be read.
pub fn read_sentences(
    file: impl Read,
    splitting: Splitting,
    mut receive: impl FnMut(Vec<Sentence>) -> Result<()>,
) -> Result<()> {
    let mut splitter = Splitter::new(splitting, 0);
    for piece in read(file).map(Some).chain([None]) {
        match piece {
            Some(text) => splitter.push(&text?),
            None => splitter.end(),
        }
        receive(std::iter::from_fn(|| splitter.pop().transpose()).collect::<Result<_>>()?)?;
    }
    Ok(())
}

pub fn check_length(sentence: &str) -> Result<()> {
    match sentence.len() {
        ..=MAX_SENTENCE_BYTES => Ok(()),
        _ => Err(Error::limit(format_args!(
            "a sentence is longer than the limit of {MAX_SENTENCE_BYTES} bytes; let goalsum split it"
        ))),
    }
}
