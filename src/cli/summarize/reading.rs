//! Opens a document, and hands on its sentences as soon as they can be read.

use std::fs::File;
use std::io::{Cursor, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::pin::Pin;

use goalsum_base::{Error, ErrorKind, Result};
use goalsum_document::{self as document, FileType, Languages, Pages, Splitting, Unit};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio_stream::wrappers::ReceiverStream;
use tokio_stream::{Stream, StreamExt};

use super::download::{self, Download, as_url};
use crate::render::Report;

/// The units in a piece of a document that was read whole: few enough for a server's message.
const PIECE_UNITS: usize = 32;
/// The pieces of a text, of 16 KiB each, whose language is checked before any is scored.
const OPENING_PIECES: usize = 16;

pub type Pieces = Pin<Box<dyn Stream<Item = Result<Vec<Unit>>> + Send>>;
type Input = Box<dyn Read + Send>;

/// Every failure, in opening it or in its pieces, is of [`ErrorKind::Input`] and names the file.
pub struct Opened {
    pub report: Report,
    /// What messages call it.
    pub place: String,
    /// About how much text will come, unless it comes from a pipe.
    pub bytes: Option<u64>,
    contents: Contents,
}

enum Contents {
    Whole(Vec<Unit>),
    Text(Input, Splitting),
}

/// A document that is being opened, whether or not anyone waits for it yet.
pub struct Opening(JoinHandle<Result<Opened>>);

impl Opening {
    pub fn start(path: PathBuf, splitting: Splitting, pages: Pages) -> Self {
        Self(tokio::spawn(async move {
            let place = if path == Path::new("-") { "standard input".into() } else { name(&path) };
            let opened = open(&path, place.clone(), splitting, &pages).await;
            opened.map_err(|error| Error::input(error).within(place))
        }))
    }

    pub async fn wait(self) -> Result<Opened> {
        self.0.await.unwrap_or_else(|_| Err(crashed()))
    }
}

impl Opened {
    /// Its sentences, unless it is known already that it would fail: it must not leave half of
    /// its results.
    pub fn checked(self, languages: &Languages) -> Result<Pieces> {
        let Self { report, place, contents, .. } = self;
        let named = move |error| Error::input(error).within(&place);
        match contents {
            Contents::Whole(units) => {
                languages.check(units.iter().map(|unit| &*unit.text)).map_err(named)?;
                let pieces: Vec<_> = units.chunks(PIECE_UNITS).map(|it| Ok(it.into())).collect();
                Ok(Box::pin(tokio_stream::iter(pieces)))
            }
            Contents::Text(text, splitting) => {
                if let Some(file) = &report.file {
                    check_text(file, splitting, languages).map_err(&named)?;
                }
                Ok(Box::pin(split_on_thread(text, splitting).map(move |it| it.map_err(&named))))
            }
        }
    }
}

/// Whether it can be read twice, as a pipe cannot.
pub fn is_regular(path: &Path) -> bool {
    path != "-" && path.is_file()
}

/// Whether it can be opened before its turn. A pipe's writer may be waiting for earlier results.
pub fn is_ready(path: &Path) -> bool {
    is_regular(path) || as_url(path).is_some()
}

/// Whether its sentences may have pages, and kinds beyond those of plain text.
pub fn has_layout(path: &Path) -> bool {
    as_url(path).is_some()
        || (is_regular(path) && recognize(path).is_ok_and(|it| it.0.has_layout()))
}

/// What results call it.
pub fn name(path: &Path) -> String {
    as_url(path).map_or_else(|| path.display().to_string(), download::without_login)
}

async fn open(path: &Path, place: String, splitting: Splitting, pages: &Pages) -> Result<Opened> {
    let file = path.canonicalize().ok().filter(|_| is_regular(path));
    let size = file.as_ref().and_then(|file| Some(file.metadata().ok()?.len()));
    let mut report = Report { name: name(path), file, ..Report::default() };
    let path = path.to_owned();
    let (file_type, input) = blocking(move || recognize(&path)).await?;
    report.is_pdf = file_type == FileType::Pdf;
    if let (FileType::Text, _) | (FileType::Markdown, Splitting::Lines) = (file_type, splitting) {
        return Ok(Opened {
            report,
            place,
            bytes: size,
            contents: Contents::Text(input, splitting),
        });
    }
    document::check_size(size.unwrap_or(0))?;
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let whole = file_type.read_whole(blocking(|| read_to_end(input)).await?, pages, cores).await?;
    (report.pages, report.pages_read) = (whole.pages, pages.count_of(whole.pages));
    (report.warnings, report.left_out) = (whole.warnings, whole.left_out);
    (report.title, report.year) = (whole.title, whole.year);
    let bytes = Some(whole.units.iter().map(|unit| unit.text.len() as u64).sum());
    Ok(Opened { report, place, bytes, contents: Contents::Whole(whole.units) })
}

/// Reads the bytes that tell a file's type and no more, since a pipe may have no more yet.
fn recognize(path: &Path) -> Result<(FileType, Input)> {
    if let Some(url) = as_url(path) {
        let Download { name, bytes } = download::download(url)?;
        return Ok((FileType::recognize(&name, &bytes)?, Box::new(Cursor::new(bytes))));
    }
    let mut input: Input = match path == "-" {
        true => Box::new(std::io::stdin()),
        false => Box::new(File::open(path).map_err(Error::input)?),
    };
    let mut head = Vec::new();
    while FileType::needs_more(&head)
        && input.by_ref().take(1).read_to_end(&mut head).map_err(Error::input)? > 0
    {}
    Ok((FileType::recognize(path, &head)?, Box::new(Cursor::new(head).chain(input))))
}

fn read_to_end(input: Input) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(document::MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(Error::input)?;
    document::check_size(bytes.len() as u64).map(|()| bytes)
}

fn check_text(path: &Path, splitting: Splitting, languages: &Languages) -> Result<()> {
    let open = || File::open(path).map_err(Error::input);
    match splitting {
        Splitting::Lines => document::read_sentences(open()?, splitting, |_| Ok(()))?,
        Splitting::Prose => document::read(open()?).try_for_each(|text| text.map(drop))?,
    }
    let check_language = |text: &mut dyn Read| {
        let mut tally = languages.tally();
        document::read_sentences(text, splitting, |sentences| {
            sentences.iter().for_each(|sentence| tally.add(&sentence.text));
            Ok(())
        })?;
        tally.check()
    };
    // A file that opens well is not split twice: if the rest is foreign, it fails at its end.
    let opening: String = document::read(open()?).take(OPENING_PIECES).collect::<Result<_>>()?;
    check_language(&mut opening.as_bytes()).or_else(|_| check_language(&mut open()?))
}

/// On a thread of its own, so that a slow pipe holds back neither results nor the exit.
fn split_on_thread(text: Input, splitting: Splitting) -> ReceiverStream<Result<Vec<Unit>>> {
    let (sender, receiver) = mpsc::channel(2);
    std::thread::spawn(move || {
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
    ReceiverStream::new(receiver)
}

/// Not on the runtime's threads, for which the exit would wait.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = oneshot::channel();
    std::thread::spawn(move || drop(sender.send(work())));
    receiver.await.unwrap_or_else(|_| Err(crashed()))
}

fn crashed() -> Error {
    Error::input("the reader has crashed")
}
