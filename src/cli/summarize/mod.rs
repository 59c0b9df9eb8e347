//! `goalsum summarize`: the main job.

mod download;
mod focus;
mod formats;
mod paths;
mod progress;
mod reading;
mod scorer;

use std::io::Write;
use std::path::PathBuf;

use goalsum_base::{Error, ErrorKind, Result};
use goalsum_core::labels::Goal;
use goalsum_core::pipeline::{ScoredSentence, Selection};
use goalsum_core::ranking::{RankedReport, Ranker, Source};
use goalsum_document::{Languages, Pages, Splitting};

use super::options::AccessArgs;
use super::{ModelArgs, Output, runtime};
use crate::render::{Columns, Marked, Render, Report};
use focus::FocusArgs;
use formats::FormatArgs;
use progress::Progress;
use reading::{Opened, Opening, has_layout, is_ready};
use scorer::Scorer;

/// Select each goal's sentences from PDF, HTML, ESEF, DOCX, scans, Markdown and text
#[derive(clap::Args)]
pub struct Args {
    /// Files or URLs, each one document, or folders of files; - is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Select for these goals only, as in 7,13 [default: all]
    #[arg(long, env = "GOALSUM_GOALS", value_delimiter = ',', value_name = "N,...")]
    goals: Vec<u32>,
    #[command(flatten)]
    focus: FocusArgs,
    /// Read these pages of each PDF or scan, as in 10-40 or 3,7-9 or 200- [default: all]
    #[arg(long, env = "GOALSUM_PAGES", value_name = "RANGE")]
    pages: Option<Pages>,
    /// Take each non-empty line of a text as one sentence
    #[arg(long, env = "GOALSUM_LINES", value_parser = clap::builder::BoolishValueParser::new())]
    lines: bool,
    /// List on standard error the text that is left out of each document, with the reason
    #[arg(long, env = "GOALSUM_LEFT_OUT", value_parser = clap::builder::BoolishValueParser::new())]
    left_out: bool,
    /// Have this `goalsum serve`, or one of several with commas between them, do the scoring
    #[arg(long, env = "GOALSUM_SERVER", value_name = "URL")]
    server: Option<String>,
    #[command(flatten, next_help_heading = "Output")]
    formats: FormatArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    access: AccessArgs,
}

pub fn run(args: Args) -> Result<()> {
    // Before a model is loaded, or perhaps downloaded.
    args.formats.check()?;
    args.focus.check()?;
    let paths = paths::documents(&args.paths)?;
    Output::check_apart(args.formats.file(), &paths)?;
    if let [only] = &paths[..]
        && only != "-"
        && download::as_url(only).is_none()
    {
        only.metadata().map_err(Error::io(only))?;
    }
    let output = Output::open(args.formats.file())?;
    runtime()?.block_on(summarize_all(&args, &paths, output))
}

async fn summarize_all(args: &Args, paths: &[PathBuf], output: Output) -> Result<()> {
    let splitting = if args.lines { Splitting::Lines } else { Splitting::Prose };
    let open = |path: &PathBuf| {
        Opening::start(path.clone(), splitting, args.pages.clone().unwrap_or_default())
    };
    // A file is read while the model loads, or while the one before it is scored.
    let open_early = |index: usize| paths.get(index).filter(|path| is_ready(path)).map(open);
    let mut next = open_early(0);

    let (mut run, mut failures) = (Command::new(args, paths, output).await?, 0);
    for (index, path) in paths.iter().enumerate() {
        run.progress.begin(index, &reading::name(path));
        let opened = next.take().unwrap_or_else(|| open(path)).wait().await;
        next = open_early(index + 1);
        match async { run.summarize(opened?).await }.await {
            // One unreadable document does not cost the others their results.
            Err(error) if error.kind() == ErrorKind::Input && paths.len() > 1 => {
                run.progress.aside(|| tracing::error!("{error}"));
                failures += 1;
                run.output.write(|out| run.renderer.fail(out, &reading::name(path), &error))?;
            }
            result => result?,
        }
    }
    if failures < paths.len() {
        run.finish()?;
    }
    match (failures, paths.len()) {
        (0, _) => Ok(()),
        (unread, all) => {
            Err(Error::input(format_args!("{unread} of {all} documents could not be read")))
        }
    }
}

/// What the documents of one command share.
struct Command<'a> {
    args: &'a Args,
    scorer: Scorer,
    selection: Selection,
    languages: Languages,
    renderer: Box<dyn Render>,
    output: Output,
    progress: Progress,
}

impl<'a> Command<'a> {
    async fn new(args: &'a Args, paths: &[PathBuf], output: Output) -> Result<Self> {
        let scorer = Scorer::open(args).await?;
        let goals: Vec<_> = args.goals.iter().copied().map(Goal).collect();
        let selection = scorer.selection(&goals)?;
        if args.formats.targets && !scorer.has_targets() {
            return Err(Error::usage("--targets needs a model that was trained with targets"));
        }
        let languages = scorer.languages();
        let columns = Columns {
            places: paths.iter().any(|path| has_layout(path)),
            targets: args.formats.targets,
            foreign_language: !languages.is_any(),
        };
        let renderer = args.formats.renderer(&selection, columns, &args.focus, &output);
        let progress = Progress::new(paths.len(), paths.iter().any(|path| is_ready(path)));
        Ok(Self { args, scorer, selection, languages, renderer, output, progress })
    }

    async fn summarize(&mut self, document: Opened) -> Result<()> {
        let (mut report, bytes) = (document.report.clone(), document.bytes);
        let Self { args, scorer, selection, languages, renderer, output, progress } = self;
        if args.pages.is_some() && report.pages == 0 {
            report.warnings.push(Pages::NOT_A_PDF.into());
        }
        for warning in &report.warnings {
            progress.aside(|| tracing::warn!("{}: {warning}", report.name));
        }
        for left_out in report.left_out.drain(..).filter(|_| args.left_out) {
            let line = goalsum_base::printable(&format!("{}: {left_out}", report.name));
            let _ = progress.aside(|| writeln!(std::io::stderr(), "{line}"));
        }
        let place = document.place.clone();
        let pieces = document.checked(languages)?;
        renderer.begin(&report);
        let mut tally = languages.tally();
        let is_for_queries = !args.focus.queries().is_empty();
        let start = if is_for_queries { Ranker::for_queries } else { Ranker::new };
        let mut ranker = args.formats.ranking(&args.focus).map(|it| start(selection, it));
        let (lists_sentences, mut held) = (args.formats.lists_sentences(), Vec::new());
        let receive = |scored: Vec<ScoredSentence>| {
            progress.advance(scored.iter().map(|sentence| sentence.text.len()).sum(), bytes);
            scored.iter().for_each(|it| tally.add_marked(&it.text, it.foreign_language));
            let Some(ranker) = &mut ranker else {
                let marked = scored.into_iter().map(|it| Marked::new(it, selection)).collect();
                return progress
                    .aside(|| output.write(|out| renderer.sentences(out, &report, marked)));
            };
            scored.iter().for_each(|sentence| _ = ranker.add(sentence));
            // Which of them a short summary keeps is known only at the document's end.
            held.extend(scored.into_iter().filter(|_| lists_sentences));
            Ok(())
        };
        scorer.score(pieces, receive).await?;
        // A pipe or a long text was not checked ahead.
        tally.check().map_err(|error| error.within(place))?;

        let ranked = ranker.map_or_else(RankedReport::default, |it| it.finish(source(&report)));
        let unmatched = ranked.summaries.iter().filter(|it| it.count == 0);
        let unmatched = unmatched.filter(|_| is_for_queries && lists_sentences);
        let unmatched = unmatched.map(|it| format!("no match for {:?}", it.title));
        for warning in ranked.warnings.iter().skip(report.warnings.len()).cloned().chain(unmatched)
        {
            progress.aside(|| tracing::warn!("{}: {warning}", report.name));
        }
        let marked =
            held.into_iter().map(|it| Marked::new(it, selection).cut_to(&ranked)).collect();
        let write = |out: &mut dyn Write| {
            renderer.sentences(out, &report, marked)?;
            renderer.end(out, &report, ranked)
        };
        progress.aside(|| output.write(write))
    }

    fn finish(mut self) -> Result<()> {
        drop(self.progress);
        self.output.write(|out| self.renderer.finish(out))?;
        self.output.finish()
    }
}

fn source(report: &Report) -> Source {
    let Report { name, title, year, pages, warnings, .. } = report.clone();
    Source { document: name, title, year, pages, warnings }
}
