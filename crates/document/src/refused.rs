//! The types of file that goalsum does not read. Scored as text, they would seem to cover nothing.

use std::path::Path;

use goalsum_base::Error;

use crate::file::starts_with;

pub const XML: &str = "an XML file";
pub const OPEN_DOCUMENT: &str = "an OpenDocument or Pages file";
pub const SPREADSHEET: &str = "a spreadsheet or table";
pub const PRESENTATION: &str = "a presentation";
pub const E_BOOK: &str = "an e-book";

/// What a type is called, the endings of its names, and how its files start, in any letter case.
const TYPES: [(&str, &str, &[&[u8]]); 15] = [
    ("an Office file of the old format, or one with a password", "doc", &[b"\xd0\xcf\x11\xe0"]),
    (OPEN_DOCUMENT, "odt pages", &[]),
    ("an RTF file", "rtf", &[b"{\\rtf"]),
    (SPREADSHEET, "xls xlsx xlsm ods numbers csv tsv parquet", &[b"PAR1\x15"]),
    (PRESENTATION, "ppt pptx odp", &[]),
    ("a web archive (MHTML)", "mhtml mht", &[b"From: <Saved by"]),
    (XML, "xml xbrl svg", &[b"<svg "]),
    ("a JSON file", "json jsonl ndjson ipynb", &[b"{\"", b"[{", b"[\""]),
    ("a picture in GIF, WebP or the like", "gif bmp webp heic", &[b"GIF87a", b"GIF89a"]),
    ("an archive that is no zip file", "7z rar tar", &[b"7z\xbc\xaf", b"Rar!\x1a"]),
    ("a compressed file", "gz bz2 xz zst", &[b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"]),
    (E_BOOK, "epub mobi", &[]),
    ("an e-mail", "eml msg", &[b"MIME-Version:"]),
    ("a PostScript or TeX file", "ps eps tex", &[b"%!PS", b"\\documentclass"]),
    ("a file of captions, which `goalsum ask` reads", "vtt srt", &[b"WEBVTT"]),
];

/// The type that a file's name says that it has.
pub fn named(name: &Path) -> Option<&'static str> {
    let ending = name.extension()?;
    let has_it = |endings: &str| endings.split(' ').any(|it| ending.eq_ignore_ascii_case(it));
    TYPES.iter().find(|(_, endings, _)| has_it(endings)).map(|(name, ..)| *name)
}

/// The type that a file's `start` says that it has.
pub fn signed(start: &[u8]) -> Option<&'static str> {
    let has_it = |signatures: &[&[u8]]| signatures.iter().any(|it| starts_with(start, it));
    TYPES.iter().find(|(.., signatures)| has_it(signatures)).map(|(name, ..)| *name)
}

pub fn signatures() -> impl Iterator<Item = &'static [u8]> {
    TYPES.iter().flat_map(|(.., signatures)| signatures.iter().copied())
}

pub fn error(file_type: &str) -> Error {
    Error::input(format_args!(
        "this is {file_type}; goalsum reads PDF, HTML, ESEF, DOCX, scans, Markdown and plain text"
    ))
}
