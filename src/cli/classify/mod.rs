//! `goalsum classify`: a table's rows, each scored as a document of its own.
//!
//! ```text
//! table -> batches of rows -> classifier -> writer
//! (a thread)                  (several at once)
//! ```

mod classifier;
mod table;
mod writer;

use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::BoolishValueParser;
use futures_util::stream::{Stream, StreamExt};
use goalsum_base::{Error, Result};
use goalsum_document::Language;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_stream::wrappers::ReceiverStream;

use super::options::AccessArgs;
use super::{ModelArgs, Output, runtime};
use classifier::Classifier;
use table::{Format, Row, Source, Table};
use writer::Writer;

/// A batch takes the rows that are there, up to so many, and waits only for its first.
const BATCH_ROWS: usize = 512;
/// Of the rows between reading and writing, so that any batch fits a server's message. A larger
/// row goes alone.
const HELD_BYTES: usize = 3 << 20;

/// Score each row of a table alone, such as survey answers or project descriptions
#[derive(clap::Args)]
pub struct Args {
    /// A CSV or JSONL file with a text column; - is standard input
    table: PathBuf,
    /// The column that holds the texts
    #[arg(long, env = "GOALSUM_COLUMN", default_value = "text", value_name = "NAME")]
    column: String,
    /// Select for these goals only, as in 7,13 [default: all]
    #[arg(long, env = "GOALSUM_GOALS", value_delimiter = ',', value_name = "N,...")]
    goals: Vec<u32>,
    /// The language of all texts, such as de [default: each text's own]
    #[arg(long, env = "GOALSUM_LANGUAGE", value_name = "CODE", value_parser = language)]
    language: Option<Language>,
    /// Have this `goalsum serve`, or one of several with commas between them, do the scoring
    #[arg(long, env = "GOALSUM_SERVER", value_name = "URL")]
    server: Option<String>,
    /// What to write [default: what the name of the output says, or else the table's own]
    #[arg(long, help_heading = "Output")]
    format: Option<Format>,
    /// Write to this file and not to standard output
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Name each row's targets, such as 6.1
    #[arg(long, env = "GOALSUM_TARGETS", help_heading = "Output")]
    #[arg(value_parser = BoolishValueParser::new())]
    targets: bool,
    /// CSV: start standard output too with the byte order mark that a file gets for Excel
    #[arg(long, env = "GOALSUM_BOM", help_heading = "Output")]
    #[arg(value_parser = BoolishValueParser::new())]
    bom: bool,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    access: AccessArgs,
}

fn language(code: &str) -> Result<Language, &'static str> {
    Language::from_code(code).ok_or("a language is a code such as en or de")
}

pub fn run(args: Args) -> Result<()> {
    Output::check_apart(args.output.as_deref(), [&args.table])?;
    let format = args.format.or_else(|| Format::named(args.output.as_deref()?));
    if format.is_none() && args.output.as_deref().is_some_and(table::is_workbook) {
        return Err(Error::usage("the output is CSV or JSONL; a spreadsheet opens FILE.csv"));
    }
    let output = Output::open(args.output.as_deref())?;
    let source = Source { path: args.table.clone(), column: args.column.clone(), format };
    runtime()?.block_on(classify(&args, source, output))
}

async fn classify(args: &Args, source: Source, mut output: Output) -> Result<()> {
    // Before a model is loaded, or perhaps downloaded.
    let (table, rows) = read(source).await?;
    let classifier = Arc::new(Classifier::open(args).await?);
    let progress = progress(table.rows);
    let mut writer = Writer::new(args, table, &classifier, &output);
    // Tasks, so that splitting texts and finding their languages takes more than one core.
    let start = |batch: Vec<Result<Held>>| {
        let classifier = classifier.clone();
        tokio::spawn(async move {
            let failure = batch.last().and_then(|row| row.as_ref().err().cloned());
            let rows = Vec::from_iter(batch.into_iter().flatten());
            let texts = rows.iter().map(|(row, _)| row.text.clone()).collect();
            classifier.classify(texts).await.map(|results| (rows, results, failure))
        })
    };
    let mut batches = rows.ready_chunks(BATCH_ROWS).map(start).buffered(classifier.at_once());
    let (mut all, mut foreign) = (0, 0);
    while let Some(batch) = batches.next().await {
        let (rows, results, failure) = batch.expect("scoring does not panic")?;
        let classified = rows.iter().map(|(row, _)| row).zip(&results);
        if !rows.is_empty() {
            progress.suspend(|| output.write(|out| writer.write(out, classified)))?;
        }
        failure.map_or(Ok(()), Err)?;
        progress.inc(rows.len() as u64);
        all += rows.len();
        foreign += results.iter().filter(|it| !it.foreign_language.is_empty()).count();
    }
    drop(progress);
    if foreign > 0 {
        tracing::warn!("{foreign} of {all} rows are in a language that no model at hand reads");
    }
    // A table with no rows still has its header.
    output.write(|out| writer.write(out, []))?;
    output.finish()
}

/// A row, and its share of [`HELD_BYTES`].
type Held = (Row, OwnedSemaphorePermit);

/// Reads on a thread of its own, as fast as rows are dropped. An error is the last item.
async fn read(source: Source) -> Result<(Table, impl Stream<Item = Result<Held>>)> {
    let (opened, table) = tokio::sync::oneshot::channel();
    let (sender, receiver) = mpsc::channel(BATCH_ROWS);
    let room = Arc::new(Semaphore::new(HELD_BYTES));
    std::thread::spawn(move || {
        let (table, rows) = match source.open() {
            Ok(open) => open,
            Err(error) => return drop(opened.send(Err(error))),
        };
        let _ = opened.send(Ok(table));
        let hold = |row: Row| {
            let share = room.clone().acquire_many_owned(row.bytes().min(HELD_BYTES) as u32);
            (row, goalsum_core::pipeline::block_on(share).expect("it is never closed"))
        };
        for row in rows {
            let has_failed = row.is_err();
            if sender.blocking_send(row.map(hold)).is_err() || has_failed {
                break;
            }
        }
    });
    Ok((table.await.expect("reading does not panic")?, ReceiverStream::new(receiver)))
}

/// It shows only where standard error is a terminal.
fn progress(rows: Option<u64>) -> ProgressBar {
    let Some(rows) = rows.filter(|_| tracing::enabled!(tracing::Level::INFO)) else {
        return ProgressBar::hidden();
    };
    let template = "{bar:30.cyan} {percent:>3}% {eta:>4} {human_pos} of {human_len} rows";
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    ProgressBar::new(rows).with_style(style).with_finish(ProgressFinish::AndClear)
}
