//! Tells the types of file apart, and reads those that can only be read whole.

use std::path::Path;

use goalsum_base::{Error, Result};

use super::{Document, Pages, markdown, pdf, read};

const PDF_START: &[u8] = b"%PDF-";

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

    /// The type of a file with this name and these first bytes.
    pub fn of(name: &Path, head: &[u8]) -> Self {
        match head.starts_with(PDF_START) {
            true => Self::Pdf,
            false => Self::named(name).unwrap_or(Self::Text),
        }
    }

    /// Whether a file's next byte could still change [`Self::of`].
    pub fn needs_more(head: &[u8]) -> bool {
        head.len() < PDF_START.len() && PDF_START.starts_with(head)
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
