//! The types of file that goalsum does not read. Scored as text, they would seem to cover nothing.

use std::path::Path;

/// What a type is called, the endings of its names, and how its files start, in any letter case.
const TYPES: [(&str, &str, &[&[u8]]); 14] = [
    ("a Word or OpenDocument file", "doc docx docm odt pages", &[]),
    ("an RTF file", "rtf", &[b"{\\rtf"]),
    ("a spreadsheet or table", "xls xlsx xlsm ods numbers csv tsv parquet", &[b"PAR1\x15"]),
    ("a presentation", "ppt pptx odp", &[]),
    (
        "a web page (HTML)",
        "html htm xhtml mhtml mht",
        &[b"<!doctype html", b"<html", b"<head>", b"<body", b"<!--"],
    ),
    ("an XML file", "xml xbrl svg", &[b"<?xml", b"<svg "]),
    ("a JSON file", "json jsonl ndjson ipynb", &[b"{\"", b"[{", b"[\""]),
    (
        "a picture (JPEG, PNG, TIFF or the like)",
        "jpg jpeg png gif tif tiff bmp webp heic",
        &[b"\xff\xd8\xff", b"\x89PNG", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*"],
    ),
    ("an archive or an Office file", "zip 7z rar tar xbri", &[b"PK\x03\x04", b"\xd0\xcf\x11\xe0"]),
    ("a compressed file", "gz bz2 xz zst", &[b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"]),
    ("an e-book", "epub mobi", &[]),
    ("an e-mail", "eml msg", &[b"MIME-Version:"]),
    ("a PostScript or TeX file", "ps eps tex", &[b"%!PS", b"\\documentclass"]),
    ("a file of captions, which `goalsum ask` reads", "vtt srt", &[b"WEBVTT"]),
];

/// The type that a file's name, or else its `start`, says that it has.
pub fn type_of(name: &Path, start: &[u8]) -> Option<&'static str> {
    let ending = name.extension().unwrap_or_default();
    let named = || {
        TYPES
            .iter()
            .find(|(_, endings, _)| endings.split(' ').any(|it| ending.eq_ignore_ascii_case(it)))
    };
    let starts_with = |signature: &&[u8]| {
        start.get(..signature.len()).is_some_and(|it| it.eq_ignore_ascii_case(signature))
    };
    let signed = || TYPES.iter().find(|(.., signatures)| signatures.iter().any(starts_with));
    named().or_else(signed).map(|(name, ..)| *name)
}

pub fn signatures() -> impl Iterator<Item = &'static [u8]> {
    TYPES.iter().flat_map(|(.., signatures)| signatures.iter().copied())
}
