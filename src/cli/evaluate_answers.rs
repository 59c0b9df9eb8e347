//! `goalsum evaluate --meetings`: the ROUGE of a model's answers, under several conditions.

use std::path::PathBuf;

use goalsum_base::Result;
use goalsum_core::meeting::{History, Keep, Meeting, Options, Spans};
use goalsum_core::model::bart::Bart;
use goalsum_train::eval::answers::{self, AnswerSet, RougeTable};

use super::Output;
use super::ask::{BartArgs, InputArgs, json_line};
use super::choice::choice;
use super::figures::Layout;

/// Measure the ROUGE of answers on meetings in QMSum's format
///
/// The first --history with the first --spans is one run, and each further value is another.
#[derive(clap::Args)]
pub struct Args {
    /// Meetings with their queries and answers, such as QMSum's test.jsonl
    meetings: PathBuf,
    /// Keep answers and the encoder's outputs here, so that the same command resumes
    #[arg(long, value_name = "DIR", default_value = "goalsum-answers")]
    work: PathBuf,
    /// The kinds of history to compare [default: the model's]
    #[arg(long, value_delimiter = ',')]
    #[arg(value_parser = choice::<History>())]
    history: Vec<History>,
    /// The sources of turns to compare
    #[arg(long, value_delimiter = ',', default_value = "given")]
    #[arg(value_parser = choice::<Spans>())]
    spans: Vec<Spans>,
    /// Start with the untuned checkpoint, without history
    #[arg(long)]
    baseline: bool,
    /// Leave out the queries about whole meetings
    #[arg(long)]
    no_general: bool,
    /// Take the fewest evenly spaced meetings that have this many queries
    #[arg(long, value_name = "QUERIES")]
    subset: Option<usize>,
    /// Write every answer with its reference and its scores, as JSON lines
    #[arg(long, value_name = "FILE")]
    answers: Option<PathBuf>,
    /// How to print the figures
    #[arg(long, default_value = "table")]
    format: Layout,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    bart: BartArgs,
}

pub fn run(args: Args) -> Result<()> {
    let first = args.input.options(args.history.first().copied(), args.spans[0])?;
    let histories = args.history.iter().skip(1).map(|&it| Options { history: Some(it), ..first });
    let spans = args.spans.iter().skip(1).map(|&spans| Options { spans, ..first });
    let conditions: Vec<_> = [first].into_iter().chain(histories).chain(spans).collect();

    Output::check_apart(args.answers.as_deref(), [&args.meetings])?;
    let meetings = Meeting::load_answered(&args.meetings, !args.no_general)?;
    let meetings = answers::subset(meetings, args.subset.unwrap_or(usize::MAX));
    let mut output = args.answers.as_deref().map(|path| Output::open(Some(path))).transpose()?;
    let mut runs = Vec::new();
    let mut measure = |bart: Bart, conditions: &[Options]| -> Result<()> {
        let answerer = args.bart.start(bart, Keep { cache: Some(&args.work), logits: false })?;
        for options in conditions {
            let run = AnswerSet::new(&answerer, &meetings, options)?;
            if let Some(output) = &mut output {
                output.write(|out| {
                    run.records().try_for_each(|line| writeln!(out, "{}", json_line(&line)))
                })?;
            }
            runs.push(run);
        }
        Ok(())
    };
    let bart = args.bart.load()?;
    if args.baseline {
        measure(bart.untuned()?, &[Options { history: Some(History::Off), ..first }])?;
    }
    measure(bart, &conditions)?;
    output.map(Output::finish).transpose()?;
    args.format.print(&RougeTable::new(&runs))
}
