//! Tells the types of file apart, and reads those that can only be read whole.

use std::path::Path;

use goalsum_base::{Error, Result};

use super::{Document, Pages, markdown, pdf, read, refused};

const PDF_START: &[u8] = b"%PDF-";
/// No signature is looked for past this many bytes.
const LONGEST_HEAD: usize = 1 << 10;
const BYTE_ORDER_MARKS: [&[u8]; 3] = [b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileType {
    Pdf,
    Markdown,
    Text,
}

impl FileType {
    /// The type that a name's ending promises, if it is one of ours.
    pub fn named(name: &Path) -> Option<Self> {
        match name.extension()?.to_ascii_lowercase().to_str()? {
            "pdf" => Some(Self::Pdf),
            "md" | "markdown" => Some(Self::Markdown),
            "txt" => Some(Self::Text),
            _ => None,
        }
    }

    /// The type of a file with this name and these first bytes, if it is one that we read.
    pub fn recognize(name: &Path, head: &[u8]) -> Result<Self> {
        let start = start_of(head);
        if start.starts_with(PDF_START) {
            return Ok(Self::Pdf);
        }
        // Markdown often opens with a comment.
        let is_comment = Self::named(name) == Some(Self::Markdown) && start.starts_with(b"<!--");
        match refused::type_of(name, &start).filter(|_| !is_comment) {
            None => Ok(Self::named(name).unwrap_or(Self::Text)),
            Some(found) if Self::named(name) == Some(Self::Pdf) => {
                Err(Error::input(format_args!("this is not a PDF but {found}")))
            }
            Some(found) => Err(Error::input(format_args!(
                "this is {found}; goalsum summarizes PDF, Markdown and plain text"
            ))),
        }
    }

    /// Whether a file's next byte could still change [`Self::recognize`].
    pub fn needs_more(head: &[u8]) -> bool {
        let may_become = |start: &[u8], whole: &[u8]| {
            start.len() < whole.len() && whole[..start.len()].eq_ignore_ascii_case(start)
        };
        let start = start_of(head);
        head.len() < LONGEST_HEAD
            && (BYTE_ORDER_MARKS.iter().any(|mark| may_become(head, mark))
                || refused::signatures().chain([PDF_START]).any(|it| may_become(&start, it)))
    }

    /// Reads a PDF or Markdown; plain text need not wait for its end, and goes through [`read`].
    /// `pages` count only in a PDF, whose child process ends when this is dropped.
    pub async fn read_whole(self, bytes: Vec<u8>, pages: &Pages) -> Result<Document> {
        if self == Self::Pdf {
            return pdf::read(bytes, pages).await;
        }
        let units = tokio::task::spawn_blocking(move || {
            Ok(markdown::units(&read(&bytes[..]).collect::<Result<String>>()?))
        });
        let units = units.await.unwrap_or_else(|_| Err(Error::input("the reader has crashed")))?;
        Ok(Document { units, ..Document::default() })
    }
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

/// Refuses a file that is too large to be read whole.
pub fn check_size(bytes: u64) -> Result<()> {
    match bytes <= pdf::MAX_BYTES as u64 {
        true => Ok(()),
        false => Err(Error::limit(format_args!(
            "the file is larger than the limit of {} MB ({} bytes)",
            pdf::MAX_BYTES / 1_000_000,
            pdf::MAX_BYTES
        ))),
    }
}
