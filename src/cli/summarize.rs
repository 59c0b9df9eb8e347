//! `goalsum summarize`: the main job.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use same_file::Handle;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;

use super::options::AccessArgs;
use super::{ModelArgs, Output, runtime};
use crate::document::{self, Splitting};
use crate::error::{Error, ErrorKind, Result};
use crate::labels::{Goal, Labels};
use crate::pipeline::{Event, Input, Pipeline, Resume, ScoredSentence, Selection};
use crate::render::{Format, Render};
use crate::service::Client;

/// Select each goal's sentences from text files
#[derive(clap::Args)]
pub struct Args {
    /// Text files, each one document; - is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Select for these goals only, as in 7,13 [default: all]
    #[arg(long, env = "GOALSUM_GOALS", value_delimiter = ',', value_name = "N,...")]
    goals: Vec<u32>,
    /// What to write
    #[arg(long, env = "GOALSUM_FORMAT", default_value = "text")]
    format: Format,
    /// Write to this file and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Take each non-empty line as one sentence
    #[arg(long, env = "GOALSUM_LINES", value_parser = clap::builder::BoolishValueParser::new())]
    lines: bool,
    /// Have this `goalsum serve` do the scoring, with its own model and device
    #[arg(long, env = "GOALSUM_SERVER", value_name = "URL")]
    server: Option<String>,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    access: AccessArgs,
}

pub fn run(args: Args) -> Result<()> {
    // Before a model is loaded, or perhaps downloaded.
    args.paths.iter().try_for_each(|path| check_input(path, args.output.as_deref()))?;
    runtime()?.block_on(summarize_all(args))
}

async fn summarize_all(args: Args) -> Result<()> {
    let scorer = Scorer::open(&args).await?;
    let (labels, thresholds) = scorer.labels()?;
    let goals: Vec<_> = args.goals.iter().copied().map(Goal).collect();
    let mut renderer = args.format.renderer(Selection::new(&labels, &thresholds, &goals, &[])?);
    let mut output = Output::open(args.output.as_deref())?;
    output.write(|out| renderer.header(out))?;

    let splitting = if args.lines { Splitting::Lines } else { Splitting::Prose };
    let mut unread = 0;
    for path in &args.paths {
        match summarize(&scorer, path, splitting, &mut *renderer, &mut output).await {
            // One unreadable document does not cost the others their results.
            Err(error) if error.kind() == ErrorKind::Input && args.paths.len() > 1 => {
                tracing::error!("{error}");
                unread += 1;
            }
            result => result?,
        }
    }
    match (unread, args.paths.len()) {
        (0, _) => Ok(()),
        (_, all) => {
            Err(Error::input(format_args!("{unread} of {all} documents could not be read")))
        }
    }
}

async fn summarize(
    scorer: &Scorer,
    path: &Path,
    splitting: Splitting,
    renderer: &mut dyn Render,
    output: &mut Output,
) -> Result<()> {
    let name = path.display().to_string();
    renderer.begin();
    let write = |scored: Vec<_>| output.write(|out| renderer.sentences(out, &name, &scored));
    scorer.score(read(path.to_owned(), splitting), write).await?;
    output.write(|out| renderer.end(out, &name))
}

fn check_input(path: &Path, output: Option<&Path>) -> Result<()> {
    if path != "-" && path.metadata().map_err(Error::io(path))?.is_dir() {
        return Err(Error::input("this is a folder; name the files in it").within(path.display()));
    }
    // Only regular files are opened, since opening a named pipe waits for its other end.
    let file = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let input = if path == "-" { Handle::stdin().ok() } else { file(path) };
    match input.is_some() && input == output.and_then(file) {
        true => Err(Error::usage("the output would overwrite this input").within(path.display())),
        false => Ok(()),
    }
}

type Pieces = ReceiverStream<Result<Vec<String>>>;

/// Reads and splits on a thread of its own, so that a slow pipe does not hold back results.
fn read(path: PathBuf, splitting: Splitting) -> Pieces {
    let (sender, receiver) = tokio::sync::mpsc::channel(2);
    std::thread::spawn(move || {
        let send_all = || {
            let file: Box<dyn Read> = match path == Path::new("-") {
                true => Box::new(std::io::stdin()),
                false => Box::new(File::open(&path).map_err(Error::input)?),
            };
            document::read_sentences(file, splitting, |sentences| {
                let texts = sentences.into_iter().map(|sentence| sentence.text).collect();
                sender
                    .blocking_send(Ok(texts))
                    .map_err(|cause| Error::new(ErrorKind::Closed, cause))
            })
        };
        // Were this thread to end silently, the document would seem to have ended.
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(send_all));
        if let Err(error) = result.unwrap_or_else(|_| Err(Error::input("the reader has crashed"))) {
            let place = if path == Path::new("-") { Path::new("standard input") } else { &path };
            let _ = sender.blocking_send(Err(Error::input(error).within(place.display())));
        }
    });
    ReceiverStream::new(receiver)
}

enum Scorer {
    Local(Pipeline),
    Remote(Box<Client>),
}

impl Scorer {
    async fn open(Args { server, model, access, .. }: &Args) -> Result<Self> {
        let Some(url) = server else { return model.start().map(Self::Local) };
        if model.model.is_some() || model.encoder.is_some() || model.stride.is_some() {
            tracing::warn!("--model, --encoder and --stride are ignored: the server has its own");
        }
        Ok(Self::Remote(Box::new(Client::connect(url, &access.load()?).await?)))
    }

    fn labels(&self) -> Result<(Labels, Vec<f32>)> {
        match self {
            Self::Local(pipeline) => {
                Ok((pipeline.settings().labels.clone(), pipeline.settings().thresholds.clone()))
            }
            Self::Remote(client) => client.labels(),
        }
    }

    async fn score(
        &self,
        pieces: Pieces,
        mut receive: impl FnMut(Vec<ScoredSentence>) -> Result<()>,
    ) -> Result<()> {
        let pipeline = match self {
            Self::Local(pipeline) => pipeline,
            Self::Remote(client) => return client.score(pieces, receive).await.map(drop),
        };
        let input = pieces.map(|piece| piece.map(Input::Sentences));
        let mut scoring = pipeline.score(input, Resume::default());
        while let Some(event) = scoring.try_next().await? {
            if let Event::Scored(sentences, _) = event {
                receive(sentences)?;
            }
        }
        Ok(())
    }
}
