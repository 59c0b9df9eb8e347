//! Opens a document, and hands on its sentences as soon as they can be read.

use std::fs::File;
use std::io::{Cursor, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::pin::Pin;

use goalsum_base::{Error, ErrorKind, Result};
use goalsum_document::{self as document, FileType, Pages, Splitting, Unit, pdf};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio_stream::wrappers::ReceiverStream;
use tokio_stream::{Stream, StreamExt};

use crate::render::Report;

/// The units in a piece of a document that was read whole: few enough for a server's message.
const PIECE_UNITS: usize = 32;

pub type Pieces = Pin<Box<dyn Stream<Item = Result<Vec<Unit>>> + Send>>;

pub struct Opened {
    pub report: Report,
    /// About how much text will come, unless it comes from a pipe.
    pub bytes: Option<u64>,
    pub pieces: Pieces,
}

/// A document that is being opened, whether or not anyone waits for it yet.
pub struct Opening(JoinHandle<Result<Opened>>);

impl Opening {
    /// Every failure, of this or of the pieces, is of [`ErrorKind::Input`] and names the file.
    pub fn start(path: PathBuf, splitting: Splitting, pages: Pages) -> Self {
        Self(tokio::spawn(async move {
            let place = if path == Path::new("-") { Path::new("standard input") } else { &path };
            let place = place.display().to_string();
            let named = move |error| Error::input(error).within(&place);
            let opened = open(&path, splitting, &pages).await.map_err(&named)?;
            let pieces = Box::pin(opened.pieces.map(move |piece| piece.map_err(&named)));
            Ok(Opened { pieces, ..opened })
        }))
    }

    pub async fn wait(self) -> Result<Opened> {
        self.0.await.unwrap_or_else(|_| Err(crashed()))
    }
}

/// Whether it can be read twice, as a pipe cannot.
pub fn is_regular(path: &Path) -> bool {
    path != "-" && path.is_file()
}

pub fn is_pdf_file(path: &Path) -> bool {
    let head = || head(&mut File::open(path).ok()?).ok();
    is_regular(path) && head().is_some_and(|head| FileType::of(path, &head) == FileType::Pdf)
}

enum Contents<T> {
    Whole(FileType, Vec<u8>),
    Text(T),
}

async fn open(path: &Path, splitting: Splitting, pages: &Pages) -> Result<Opened> {
    let file = path.canonicalize().ok().filter(|_| is_regular(path));
    let report = Report { name: path.display().to_string(), file, ..Report::default() };
    match read_on_thread(path.into(), splitting).await.unwrap_or_else(|_| Err(crashed()))? {
        Contents::Text(pieces) => {
            let bytes = report.file.as_ref().and_then(|file| Some(file.metadata().ok()?.len()));
            Ok(Opened { report, bytes, pieces })
        }
        Contents::Whole(file_type, bytes) => {
            let whole = file_type.read_whole(bytes, pages).await?;
            let pieces: Vec<_> = whole.units.chunks(PIECE_UNITS).map(|it| Ok(it.into())).collect();
            Ok(Opened {
                bytes: Some(whole.units.iter().map(|unit| unit.text.len() as u64).sum()),
                report: Report { pages: whole.pages, warnings: whole.warnings, ..report },
                pieces: Box::pin(tokio_stream::iter(pieces)),
            })
        }
    }
}

/// On a thread of its own, so that a slow pipe holds back neither results nor the exit.
fn read_on_thread(
    path: PathBuf,
    splitting: Splitting,
) -> oneshot::Receiver<Result<Contents<Pieces>>> {
    let (reply, contents) = oneshot::channel();
    std::thread::spawn(move || {
        let text = match read_start(&path, splitting) {
            Ok(Contents::Text(text)) => text,
            Ok(Contents::Whole(file_type, bytes)) => {
                return drop(reply.send(Ok(Contents::Whole(file_type, bytes))));
            }
            Err(error) => return drop(reply.send(Err(error))),
        };
        let (sender, receiver) = mpsc::channel(2);
        let _ = reply.send(Ok(Contents::Text(Box::pin(ReceiverStream::new(receiver)) as Pieces)));
        let send = |sentences: Vec<document::Sentence>| {
            let units = sentences.into_iter().map(|sentence| sentence.text.into()).collect();
            sender.blocking_send(Ok(units)).map_err(|cause| Error::new(ErrorKind::Closed, cause))
        };
        // Were this thread to end silently, the document would seem to have ended.
        let send_all = AssertUnwindSafe(|| document::read_sentences(text, splitting, send));
        if let Err(error) = catch_unwind(send_all).unwrap_or_else(|_| Err(crashed())) {
            let _ = sender.blocking_send(Err(error));
        }
    });
    contents
}

fn read_start(path: &Path, splitting: Splitting) -> Result<Contents<impl Read + use<>>> {
    let open = || File::open(path).map_err(Error::input);
    let mut file: Box<dyn Read> =
        if path == "-" { Box::new(std::io::stdin()) } else { Box::new(open()?) };
    let mut bytes = head(&mut file)?;
    match (FileType::of(path, &bytes), splitting) {
        (FileType::Text, _) | (FileType::Markdown, Splitting::Lines) => {
            // A file that would fail halfway must not leave half of its results.
            match splitting {
                _ if !is_regular(path) => {}
                Splitting::Lines => document::read_sentences(open()?, splitting, |_| Ok(()))?,
                _ => document::read(open()?).try_for_each(|text| text.map(drop))?,
            }
            Ok(Contents::Text(Cursor::new(bytes).chain(file)))
        }
        (file_type, _) => {
            document::check_size(path.metadata().map_or(0, |metadata| metadata.len()))?;
            file.take(pdf::MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(Error::input)?;
            document::check_size(bytes.len() as u64)?;
            Ok(Contents::Whole(file_type, bytes))
        }
    }
}

/// The bytes that tell a file's type and no more, since a pipe may have no more yet.
fn head(file: &mut impl Read) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    while FileType::needs_more(&head)
        && file.by_ref().take(1).read_to_end(&mut head).map_err(Error::input)? > 0
    {}
    Ok(head)
}

fn crashed() -> Error {
    Error::input("the reader has crashed")
}
