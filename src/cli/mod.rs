//! The command line: one file a command, each with its `Args` and `run`. May import anything.
//!
//! Results go to standard output, logs to standard error. The exit code is 0, 1 for a failure,
//! or 2 for a wrong call.

mod bench;
mod dataset;
mod evaluate;
mod export;
mod figures;
mod info;
mod options;
mod output;
mod serve;
mod summarize;
mod train;
mod tune;

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::EnvFilter;

use crate::error::{Error, ErrorKind, Result};
use options::{DeviceArgs, ModelArgs};
use output::{Output, print};

/// Says, sentence by sentence, which Sustainable Development Goals a report speaks on.
#[derive(Parser)]
#[command(name = "goalsum", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// What to log: error, warn, info, debug, or a filter such as goalsum::engine=trace
    #[arg(long, global = true, env = "GOALSUM_LOG", value_name = "FILTER")]
    #[arg(default_value = "info", value_parser = log_filter, display_order = 100)]
    log: String,
}

#[derive(clap::Subcommand)]
enum Command {
    Summarize(summarize::Args),
    Serve(serve::Args),
    Dataset(dataset::Args),
    Tune(tune::Args),
    Evaluate(evaluate::Args),
    Train(train::Args),
    Export(export::Args),
    Bench(bench::Args),
    Info(info::Args),
}

impl Command {
    fn run(self) -> Result<()> {
        match self {
            Self::Summarize(args) => summarize::run(args),
            Self::Serve(args) => serve::run(args),
            Self::Dataset(args) => dataset::run(args),
            Self::Tune(args) => tune::run(args),
            Self::Evaluate(args) => evaluate::run(args),
            Self::Train(args) => train::run(args),
            Self::Export(args) => export::run(args),
            Self::Bench(args) => bench::run(args),
            Self::Info(args) => info::run(args),
        }
    }
}

/// Runs the command that the process was called with.
pub fn main() -> ExitCode {
    let Cli { command, log } = Cli::parse();
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::new(log))
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none())
        .with_target(false)
        .log_internal_errors(false)
        .init();
    match command.run() {
        Ok(()) => ExitCode::SUCCESS,
        // `goalsum ... | head` has had all that it wanted.
        Err(error) if error.kind() == ErrorKind::Closed => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "error: {error}");
            ExitCode::from(if error.kind() == ErrorKind::Usage { 2 } else { 1 })
        }
    }
}

/// For the commands that talk gRPC.
fn runtime() -> Result<tokio::runtime::Runtime> {
    let runtime = tokio::runtime::Runtime::new();
    runtime.map_err(|cause| Error::new(ErrorKind::Io, cause).within("cannot start threads"))
}

/// A bare level speaks of goalsum alone, not of the libraries under it.
fn log_filter(text: &str) -> Result<String, String> {
    match text.parse::<tracing::level_filters::LevelFilter>() {
        Ok(level) => Ok(format!("goalsum={level}")),
        Err(error) if !text.contains('=') => Err(error.to_string()),
        Err(_) => EnvFilter::try_new(text).map(|_| text.into()).map_err(|error| error.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn flags_do_not_clash() {
        super::Cli::command().debug_assert();
    }
}
