//! The document of a `Summarize` call, from its pieces to what the pipeline reads.

use std::io::{Read, Seek, Write};
use std::path::Path;
use std::sync::LazyLock;

use goalsum_base::{Error, ErrorKind, Result};
use goalsum_document::{Decoder, Document, FileType, Pages, Unit, check_size};
use tempfile::SpooledTempFile;
use tokio::sync::Semaphore;
use tokio_stream::adapters::Fuse;
use tokio_stream::{Stream, StreamExt};

use super::call::Call;
use super::limits::{MAX_MARKDOWN_BYTES, readers};
use super::proto::summarize_request::Document as Piece;
use crate::service::protocol::MAX_MESSAGE_BYTES;

/// A file that is being read takes a core and much memory, and one that waits takes neither.
static READERS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(readers()));

pub struct Upload<P> {
    pieces: Fuse<P>,
    tally: Tally,
    /// What was taken from `pieces` to tell the document's type.
    head: Option<Piece>,
}

impl<P: Stream<Item = Result<Piece>> + Unpin> Upload<P> {
    pub fn new(pieces: P, limit: usize) -> Self {
        Self { pieces: pieces.fuse(), tally: Tally { limit, bytes: 0, is_file: None }, head: None }
    }

    /// Comes first, and waits for as much of the document as it takes to know.
    pub async fn file_type(&mut self, name: &Path) -> Result<FileType> {
        let mut head = Vec::new();
        while FileType::needs_more(&head) {
            match self.next().await? {
                Some(Piece::File(bytes)) => head.extend(bytes),
                Some(text) => {
                    self.head = Some(text);
                    return FileType::recognize(name, &[]);
                }
                None => break,
            }
        }
        let file_type = FileType::recognize(name, &head)?;
        self.head = Some(Piece::File(head));
        Ok(file_type)
    }

    /// Plain text, as it arrives.
    pub fn text(self) -> impl Stream<Item = Result<String>> + Unpin {
        let Self { pieces, mut tally, head } = self;
        let rest = pieces.map(move |piece| tally.admit(piece?));
        let pieces = tokio_stream::iter(head.map(Ok)).chain(rest);
        let mut decoder = Decoder::default();
        pieces.map(Some).chain(tokio_stream::once(None)).map(move |piece| {
            match piece.transpose()? {
                Some(Piece::Text(text)) => Ok(text),
                Some(Piece::File(bytes)) => decoder.push(&bytes),
                None => std::mem::take(&mut decoder).finish(),
            }
        })
    }

    /// A large file waits on disk, under no name, for its end and then for a reader.
    pub async fn read_whole(
        mut self,
        call: &Call,
        file_type: FileType,
        pages: &Pages,
    ) -> Result<Document> {
        let failed = |cause| Error::io(Path::new("the server's temporary file"))(cause);
        let mut spool = SpooledTempFile::new(MAX_MESSAGE_BYTES);
        while let Some(piece) = self.next().await? {
            check_whole_size(file_type, self.tally.bytes)?;
            spool.write_all(bytes(&piece)).map_err(failed)?;
        }
        let _in_line = call.tenant.readers.acquire().await.expect("it is never closed");
        let reader = READERS.acquire().await.expect("it is never closed");
        let mut whole = Vec::with_capacity(self.tally.bytes);
        tokio::task::block_in_place(|| spool.rewind().and_then(|()| spool.read_to_end(&mut whole)))
            .map_err(failed)?;
        let pages = pages.clone();
        let read = async move {
            let _reader = reader;
            file_type.read_whole(whole, &pages, 1).await
        };
        let document = match file_type.has_layout() {
            true => call.timed("read", read).await.map_err(name_limit)?,
            // Its thread cannot be stopped, so it keeps its permit even if the call is cancelled.
            false => call.timed("read", tokio::spawn(read)).await.map_err(Error::input)??,
        };
        let size = |unit: &Unit| {
            size_of_val(unit) + unit.text.len() + unit.headed.as_ref().map_or(0, String::len)
        };
        call.lease.hold(document.units.iter().map(size).sum())?;
        Ok(document)
    }

    async fn next(&mut self) -> Result<Option<Piece>> {
        match self.head.take() {
            Some(head) => Ok(Some(head)),
            None => self.pieces.try_next().await?.map(|piece| self.tally.admit(piece)).transpose(),
        }
    }
}

fn check_whole_size(file_type: FileType, bytes: usize) -> Result<()> {
    if file_type == FileType::Markdown && bytes > MAX_MARKDOWN_BYTES {
        let cause = format_args!("the file is larger than the limit of {MAX_MARKDOWN_BYTES} bytes");
        return Err(Error::limit(cause).within("max_markdown_bytes"));
    }
    check_size(bytes as u64).map_err(|error| error.within("max_pdf_bytes"))
}

/// The readers have limits beside the file's size, and the message says which was passed.
fn name_limit(error: Error) -> Error {
    const NAMES: [(&str, &str); 5] = [
        ("of memory", "max_pdf_memory"),
        ("unpacks to", "max_unpacked_bytes"),
        ("pixels", "max_scan_pixels"),
        ("scanned pages", "max_scan_pages"),
        ("pages", "max_pdf_pages"),
    ];
    match NAMES.iter().find(|(words, _)| error.to_string().contains(words)) {
        Some((_, name)) if error.kind() == ErrorKind::Limit => error.within(name),
        _ => error,
    }
}

/// What has arrived so far.
struct Tally {
    limit: usize,
    bytes: usize,
    /// Unknown until the first piece.
    is_file: Option<bool>,
}

impl Tally {
    fn admit(&mut self, piece: Piece) -> Result<Piece> {
        let (limit, is_file) = (self.limit, matches!(piece, Piece::File(_)));
        self.bytes += bytes(&piece).len();
        if self.bytes > limit {
            let cause = format_args!(
                "the upload passes the limit of {limit} bytes; raise --max-upload, or use Score"
            );
            Err(Error::limit(cause).within("max_upload_bytes"))
        } else if *self.is_file.get_or_insert(is_file) != is_file {
            Err(Error::usage("a document is either text or a file, not both"))
        } else {
            Ok(piece)
        }
    }
}

fn bytes(piece: &Piece) -> &[u8] {
    match piece {
        Piece::Text(text) => text.as_bytes(),
        Piece::File(bytes) => bytes,
    }
}
