//! What goes to standard error, and in which form.

use std::fmt;
use std::io::{IsTerminal, Write};

use goalsum_base::{Error, printable};
use tracing::field::Field;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::field::MakeExt;
use tracing_subscriber::fmt::format::{Writer, debug_fn};

#[derive(clap::Args)]
pub struct LogArgs {
    /// What to log: error, warn, info, debug, or a filter such as goalsum::engine=trace
    #[arg(long, global = true, env = "GOALSUM_LOG", value_name = "FILTER")]
    #[arg(default_value = "info", value_parser = filter, display_order = 100)]
    log: String,
    /// How to write logs; json is one object a line
    #[arg(long, global = true, env = "GOALSUM_LOG_FORMAT", value_name = "FORMAT")]
    #[arg(default_value = "text", display_order = 100)]
    log_format: LogFormat,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl LogArgs {
    pub fn start(&self) {
        // The tokenizer's own logs quote the text that it is given.
        let logs = tracing_subscriber::fmt()
            .with_env_filter(EnvFilter::new(format!("{},tokenizers=off", self.log)))
            .with_writer(std::io::stderr)
            .with_ansi(std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none())
            .with_target(false)
            .log_internal_errors(false);
        match self.log_format {
            LogFormat::Text => logs.fmt_fields(debug_fn(write_field).delimited(" ")).init(),
            LogFormat::Json => logs.json().flatten_event(true).with_span_list(false).init(),
        }
    }

    /// Says why the command has failed, whatever the filter.
    pub fn last_words(&self, error: &Error) {
        let line = match self.log_format {
            LogFormat::Text => format!("error: {}", printable(&error.to_string())),
            LogFormat::Json => {
                serde_json::json!({"level": "ERROR", "message": error.to_string()}).to_string()
            }
        };
        let _ = writeln!(std::io::stderr(), "{line}");
    }
}

/// Whatever names or words a line quotes, it stays one line of text.
fn write_field(line: &mut Writer<'_>, field: &Field, value: &dyn fmt::Debug) -> fmt::Result {
    let value = printable(&format!("{value:?}"));
    match field.name() {
        "message" => line.write_str(&value),
        name => write!(line, "{name}={value}"),
    }
}

/// A bare level speaks of goalsum alone, not of the libraries under it.
fn filter(text: &str) -> Result<String, String> {
    match text.parse::<tracing::level_filters::LevelFilter>() {
        Ok(level) => Ok(format!("goalsum={level}")),
        Err(error) if !text.contains('=') => Err(error.to_string()),
        Err(_) => EnvFilter::try_new(text).map(|_| text.into()).map_err(|error| error.to_string()),
    }
}
