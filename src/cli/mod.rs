//! The command line: one file a command, each with its `Args` and `run`. May import anything.
//!
//! Results go to standard output, logs to standard error. The exit code is 0, 1 for a failure,
//! or 2 for a wrong call.

mod ask;
mod bench;
mod check_gpu;
mod choice;
mod classify;
mod compare;
mod completions;
mod dataset;
mod evaluate;
mod evaluate_answers;
mod export;
mod fetch;
mod figures;
mod generation;
mod info;
mod logs;
mod meetings;
mod options;
mod output;
mod read_file;
mod rouge;
mod serve;
mod summarize;
mod train;
mod train_answers;
mod train_reader;
mod tune;
mod tune_answers;

use std::process::ExitCode;

use clap::Parser;
use goalsum_backend::cuda::check;
use goalsum_base::{Error, ErrorKind, Result};

use logs::LogArgs;
use meetings::Either;
use options::{ControlArgs, DeviceArgs, ModelArgs};
use output::{Output, print};

/// Says, sentence by sentence, which Sustainable Development Goals a report speaks on.
#[derive(Parser)]
#[command(name = "goalsum", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    logs: LogArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    Summarize(summarize::Args),
    Classify(classify::Args),
    Serve(serve::Args),
    Dataset(dataset::Args),
    Tune(Either<tune::Args, tune_answers::Args>),
    Compare(compare::Args),
    Evaluate(Either<evaluate::Args, evaluate_answers::Args>),
    Train(Either<train::Args, train_answers::Args>),
    TrainReader(train_reader::Args),
    Export(export::Args),
    Ask(ask::Args),
    Rouge(rouge::Args),
    Bench(bench::Args),
    Info(info::Args),
    Fetch(fetch::Args),
    Completions(completions::Args),
    #[command(name = goalsum_document::SUBCOMMAND, alias = "read-pdf", hide = true)]
    ReadFile(read_file::Args),
    #[command(name = check::SUBCOMMAND, hide = true)]
    CheckGpu(check_gpu::Args),
}

impl Command {
    fn run(self) -> Result<()> {
        match self {
            Self::Summarize(args) => summarize::run(args),
            Self::Classify(args) => classify::run(args),
            Self::Serve(args) => serve::run(args),
            Self::Dataset(args) => dataset::run(args),
            Self::Tune(Either::Reports(args)) => tune::run(args),
            Self::Tune(Either::Meetings(args)) => tune_answers::run(args),
            Self::Compare(args) => compare::run(args),
            Self::Evaluate(Either::Reports(args)) => evaluate::run(args),
            Self::Evaluate(Either::Meetings(args)) => evaluate_answers::run(args),
            Self::Train(Either::Reports(args)) => train::run(args),
            Self::Train(Either::Meetings(args)) => train_answers::run(args),
            Self::TrainReader(args) => train_reader::run(args),
            Self::Export(args) => export::run(args),
            Self::Ask(args) => ask::run(args),
            Self::Rouge(args) => rouge::run(args),
            Self::Bench(args) => bench::run(args),
            Self::Info(args) => info::run(args),
            Self::Fetch(args) => fetch::run(args),
            Self::Completions(args) => completions::run(args),
            Self::ReadFile(args) => read_file::run(args),
            Self::CheckGpu(args) => check_gpu::run(args),
        }
    }
}

/// Runs the command that the process was called with.
pub fn main() -> ExitCode {
    let Cli { command, logs } =
        Cli::parse_from(meetings::flag_first(std::env::args_os().collect()));
    logs.start();
    check::isolate();
    match command.run() {
        Ok(()) => ExitCode::SUCCESS,
        // `goalsum ... | head` has had all that it wanted.
        Err(error) if error.kind() == ErrorKind::Closed => ExitCode::SUCCESS,
        Err(error) => {
            logs.last_words(&error);
            ExitCode::from(if error.kind() == ErrorKind::Usage { 2 } else { 1 })
        }
    }
}

/// For the commands that talk gRPC.
fn runtime() -> Result<tokio::runtime::Runtime> {
    let runtime = tokio::runtime::Runtime::new();
    runtime.map_err(|cause| Error::new(ErrorKind::Io, cause).within("cannot start threads"))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn flags_do_not_clash() {
        super::Cli::command().debug_assert();
    }

    #[test]
    fn every_flag_of_serve_has_its_environment_twin() {
        let cli = super::Cli::command();
        for flag in cli.find_subcommand("serve").unwrap().get_arguments().chain(cli.get_arguments())
        {
            let twin = flag.get_long().unwrap().to_uppercase().replace('-', "_");
            assert_eq!(flag.get_env(), Some(format!("GOALSUM_{twin}").as_ref()));
        }
    }
}
