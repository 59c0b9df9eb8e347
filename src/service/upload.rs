//! The document of a `Summarize` call, from its messages to what the pipeline reads.

use std::io::{Read, Seek, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::LazyLock;

use goalsum_base::{Error, ErrorKind, Result};
use goalsum_document::{Decoder, Document, FileType, Pages, check_size};
use tempfile::SpooledTempFile;
use tokio::sync::Semaphore;
use tokio_stream::adapters::Fuse;
use tokio_stream::{Stream, StreamExt};

use super::call::Call;
use super::proto::SummarizeRequest;
use super::proto::summarize_request::Document as Piece;
use super::{MAX_MESSAGE_BYTES, wire};

/// A file that is being read takes a core and much memory, and one that waits takes neither.
static READERS: LazyLock<Semaphore> = LazyLock::new(|| {
    Semaphore::new(std::thread::available_parallelism().map_or(1, NonZeroUsize::get))
});

pub struct Upload<M> {
    messages: Fuse<M>,
    tally: Tally,
    /// What was taken from `messages` to tell the document's type.
    head: Option<Piece>,
}

impl<M: Stream<Item = Result<SummarizeRequest>> + Unpin> Upload<M> {
    pub fn new(messages: M, limit: usize) -> Self {
        Self {
            messages: messages.fuse(),
            tally: Tally { limit, bytes: 0, is_file: None },
            head: None,
        }
    }

    /// Comes first, and waits for as much of the document as it takes to know.
    pub async fn file_type(&mut self, name: &Path) -> Result<FileType> {
        let mut head = Vec::new();
        while FileType::needs_more(&head) {
            match self.next().await? {
                Some(Piece::File(bytes)) => head.extend(bytes),
                Some(text) => {
                    self.head = Some(text);
                    return Ok(FileType::of(name, &[]));
                }
                None => break,
            }
        }
        let file_type = FileType::of(name, &head);
        self.head = Some(Piece::File(head));
        Ok(file_type)
    }

    /// Plain text, as it arrives.
    pub fn text(self) -> impl Stream<Item = Result<String>> + Unpin {
        let Self { messages, mut tally, head } = self;
        let rest = messages.filter_map(move |it| it.and_then(|it| tally.admit(it)).transpose());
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
            check_size(self.tally.bytes as u64).map_err(|error| error.within("max_pdf_bytes"))?;
            spool.write_all(bytes(&piece)).map_err(failed)?;
        }
        let _in_line = call.tenant.readers.acquire().await.expect("it is never closed");
        let _reader = READERS.acquire().await.expect("it is never closed");
        let mut whole = Vec::with_capacity(self.tally.bytes);
        tokio::task::block_in_place(|| spool.rewind().and_then(|()| spool.read_to_end(&mut whole)))
            .map_err(failed)?;
        let document = call.timed("read", file_type.read_whole(whole, pages)).await;
        document.map_err(|error| match error.kind() {
            ErrorKind::Limit => error.within("max_pdf_pages"),
            _ => error,
        })
    }

    async fn next(&mut self) -> Result<Option<Piece>> {
        while self.head.is_none()
            && let Some(message) = self.messages.try_next().await?
        {
            self.head = self.tally.admit(message)?;
        }
        Ok(self.head.take())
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
    fn admit(&mut self, message: SummarizeRequest) -> Result<Option<Piece>> {
        wire::no_options(message.options.as_ref())?;
        let Some(piece) = message.document else { return Ok(None) };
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
            Ok(Some(piece))
        }
    }
}

fn bytes(piece: &Piece) -> &[u8] {
    match piece {
        Piece::Text(text) => text.as_bytes(),
        Piece::File(bytes) => bytes,
    }
}
