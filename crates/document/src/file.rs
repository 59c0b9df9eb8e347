//! Tells the types of file apart, and reads those that can only be read whole.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use goalsum_base::{Error, Result};

use super::{Document, Job, Pages, archive, child, html, markdown, pdf, read, refused, scan};

/// The largest file that is read whole.
pub const MAX_BYTES: usize = pdf::MAX_BYTES;

/// How the files that we read start, in any letter case.
const SIGNATURES: [(&[u8], FileType); 13] = [
    (b"%PDF-", FileType::Pdf),
    (b"PK\x03\x04", FileType::Archive),
    (b"\x89PNG", FileType::Picture),
    (b"\xff\xd8\xff", FileType::Picture),
    (b"II*\0", FileType::Picture),
    (b"MM\0*", FileType::Picture),
    (b"<!doctype html", FileType::Html),
    (b"<html", FileType::Html),
    (b"<head>", FileType::Html),
    (b"<body", FileType::Html),
    (b"<meta ", FileType::Html),
    (b"<!--", FileType::Html),
    // The reader refuses XML that is no XHTML.
    (b"<?xml", FileType::Html),
];
/// No signature is looked for past this many bytes.
const LONGEST_HEAD: usize = 1 << 10;
const BYTE_ORDER_MARKS: [&[u8]; 3] = [b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum FileType {
    Pdf,
    /// XHTML too, with or without inline XBRL.
    Html,
    /// A zip file, which DOCX files and ESEF packages both are.
    Archive,
    /// PNG, JPEG or TIFF.
    Picture,
    Markdown,
    Text,
}

impl FileType {
    /// The type that a name's ending promises, if it is one of ours.
    pub fn named(name: &Path) -> Option<Self> {
        match name.extension()?.to_ascii_lowercase().to_str()? {
            "pdf" => Some(Self::Pdf),
            "html" | "htm" | "xhtml" => Some(Self::Html),
            "docx" | "docm" | "zip" | "xbri" => Some(Self::Archive),
            "png" | "jpg" | "jpeg" | "tif" | "tiff" => Some(Self::Picture),
            "md" | "markdown" => Some(Self::Markdown),
            "txt" => Some(Self::Text),
            _ => None,
        }
    }

    /// The type of a file with this name and these first bytes, if it is one that we read.
    pub fn recognize(name: &Path, head: &[u8]) -> Result<Self> {
        let (start, named) = (start_of(head), Self::named(name));
        let signed = SIGNATURES.iter().find(|(signature, _)| starts_with(&start, signature));
        let other = match (signed.map(|&(_, file_type)| file_type), named) {
            (Some(Self::Pdf), _) => return Ok(Self::Pdf),
            // What a failed download leaves.
            (Some(Self::Html), Some(Self::Pdf | Self::Archive | Self::Picture)) => {
                Some("a web page (HTML)")
            }
            // Markdown often opens with a comment.
            (_, Some(Self::Markdown)) if start.starts_with(b"<!--") => None,
            (Some(signed), _) => match refused::named(name) {
                None => return Ok(signed),
                other => other,
            },
            (None, _) => refused::named(name).or_else(|| refused::signed(&start)),
        };
        let promised = match named {
            Some(Self::Pdf) => "a PDF",
            Some(Self::Archive) => "a DOCX or zip file",
            Some(Self::Picture) => "a PNG, JPEG or TIFF file",
            _ => {
                return other.map_or(Ok(named.unwrap_or(Self::Text)), |it| Err(refused::error(it)));
            }
        };
        match other {
            Some(other) => Err(Error::input(format_args!("this is not {promised} but {other}"))),
            None => Ok(named.unwrap_or(Self::Text)),
        }
    }

    /// Whether a file's next byte could still change [`Self::recognize`].
    pub fn needs_more(head: &[u8]) -> bool {
        let may_become =
            |start: &[u8], whole: &[u8]| start.len() < whole.len() && starts_with(whole, start);
        let start = start_of(head);
        let mut signatures =
            refused::signatures().chain(SIGNATURES.map(|(signature, _)| signature));
        head.len() < LONGEST_HEAD
            && (BYTE_ORDER_MARKS.iter().any(|mark| may_become(head, mark))
                || signatures.any(|it| may_become(&start, it)))
    }

    /// Whether its units may have kinds beyond plain text's, and pages.
    pub fn has_layout(self) -> bool {
        !matches!(self, Self::Markdown | Self::Text)
    }

    /// Plain text need not wait for its end, and goes through [`read`]. A file with a layout is read
    /// by a child process, which ends when this is dropped, and whose OCR takes up to `cores`.
    pub async fn read_whole(self, bytes: Vec<u8>, pages: &Pages, cores: usize) -> Result<Document> {
        if self == Self::Pdf {
            pdf::check(&bytes)?;
        }
        if self.has_layout() {
            return child::read(self, bytes, pages, cores).await;
        }
        let read = move || self.extract(bytes, Job::new(&Pages::default()));
        let document = tokio::task::spawn_blocking(read).await;
        document.unwrap_or_else(|_| Err(Error::input("the reader has crashed")))
    }

    /// Reads a file in this process, with nothing to bound its time and memory.
    pub fn extract(self, bytes: Vec<u8>, job: Job) -> Result<Document> {
        let units = |split: fn(&str) -> Vec<_>| {
            let units = split(&read(&bytes[..]).collect::<Result<String>>()?);
            Ok(Document { units, ..Document::default() })
        };
        match self {
            Self::Pdf => pdf::extract(bytes, job),
            Self::Html => job.cut(html::read(bytes, &mut |_| None, job).and_then(html::with_text)?),
            Self::Archive => job.cut(archive::read(bytes, job)?),
            Self::Picture => scan::read_picture(&bytes, job),
            Self::Markdown => units(markdown::units),
            Self::Text => {
                units(|text| crate::sentences(text).into_iter().map(|it| it.text.into()).collect())
            }
        }
    }
}

pub(crate) fn starts_with(bytes: &[u8], signature: &[u8]) -> bool {
    bytes.get(..signature.len()).is_some_and(|start| start.eq_ignore_ascii_case(signature))
}

/// A file's first bytes as signatures give them: with no byte order mark and no white space, which
/// JSON and HTML may have anywhere, ahead of the first word.
fn start_of(head: &[u8]) -> Vec<u8> {
    let head = &head[..head.len().min(LONGEST_HEAD)];
    let mut start = match encoding_rs::Encoding::for_bom(head) {
        Some((encoding, _)) => encoding.decode(head).0.replace('\u{fffd}', "").into_bytes(),
        None => head.to_vec(),
    };
    let first_word = start.iter().position(u8::is_ascii_alphanumeric).unwrap_or(start.len());
    let rest = start.split_off(first_word);
    start.retain(|byte| !byte.is_ascii_whitespace());
    [start, rest].concat()
}

/// Whether a file that nobody named, but that lies in a folder of reports, is one of them. One that
/// cannot be opened is, so that reading it says why.
pub fn is_report(path: &Path) -> bool {
    let is_zip = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("zip"));
    let is_own_page = |file: File| {
        let mut head = Vec::new();
        file.take(html::HEAD_BYTES as u64).read_to_end(&mut head).is_ok() && html::is_ours(&head)
    };
    match FileType::named(path) {
        None | Some(FileType::Picture) => false,
        Some(FileType::Html) => !File::open(path).is_ok_and(is_own_page),
        Some(FileType::Archive) if is_zip => !File::open(path).is_ok_and(archive::lacks_report),
        Some(_) => true,
    }
}

/// Refuses a file that is too large to be read whole.
pub fn check_size(bytes: u64) -> Result<()> {
    match bytes <= MAX_BYTES as u64 {
        true => Ok(()),
        false => Err(Error::limit(format_args!(
            "the file is larger than the limit of {} MB ({MAX_BYTES} bytes)",
            MAX_BYTES / 1_000_000
        ))),
    }
}

/// Changes with the readers' code, and with the Tesseract that is installed.
pub fn reader_version() -> &'static str {
    static VERSION: LazyLock<String> = LazyLock::new(|| {
        let ocr = scan::Tesseract::find().map(|tesseract| format!(", {tesseract}"));
        format!("{}{}", env!("SOURCE_DIGEST"), ocr.unwrap_or_default())
    });
    &VERSION
}
