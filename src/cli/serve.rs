//! `goalsum serve`: the gRPC service.

use std::time::Duration;

use tokio::net::TcpListener;

use super::options::seconds;
use super::{ModelArgs, runtime};
use crate::error::{Error, ErrorKind, Result};
use crate::service::{self, Limits, MOST_STREAMS};

/// Serve goalsum.v1.Summarizer over gRPC
#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on; port 0 takes a free one
    #[arg(long, env = "GOALSUM_LISTEN", default_value = "127.0.0.1:50051", value_name = "ADDRESS")]
    listen: String,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten, next_help_heading = "Limits")]
    limits: LimitArgs,
}

#[derive(Clone, Copy, clap::Args)]
struct LimitArgs {
    /// Documents under way at once
    #[arg(long, env = "GOALSUM_MAX_STREAMS", default_value_t = 512, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=MOST_STREAMS.into()))]
    max_streams: u32,
    /// The size of one SummarizeUpload, and of its extracts
    #[arg(long, env = "GOALSUM_MAX_UPLOAD", default_value_t = 64 << 20, value_name = "BYTES")]
    max_upload: usize,
    /// How long a client may leave its results unread
    #[arg(long, env = "GOALSUM_STALL_TIMEOUT", default_value = "60")]
    #[arg(value_name = "SECONDS", value_parser = seconds)]
    stall_timeout: Duration,
    /// How long a client may send nothing
    #[arg(long, env = "GOALSUM_IDLE_TIMEOUT", default_value = "600")]
    #[arg(value_name = "SECONDS", value_parser = seconds)]
    idle_timeout: Duration,
    /// How long documents under way may go on after SIGTERM or Ctrl-C
    #[arg(long, env = "GOALSUM_SHUTDOWN_GRACE", default_value = "10")]
    #[arg(value_name = "SECONDS", value_parser = seconds)]
    shutdown_grace: Duration,
}

impl LimitArgs {
    fn limits(self) -> Limits {
        let Self { max_streams, max_upload, stall_timeout, idle_timeout, shutdown_grace } = self;
        Limits {
            max_streams,
            max_upload_bytes: max_upload,
            stall_timeout,
            idle_timeout,
            shutdown_grace,
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    let failed = |cause| Error::new(ErrorKind::Io, cause);
    runtime()?.block_on(async {
        // First, so that a port in use is known before a model is loaded, or perhaps downloaded.
        let listener = TcpListener::bind(&args.listen).await.map_err(|cause| {
            let is_malformed = cause.kind() == std::io::ErrorKind::InvalidInput;
            let error = if is_malformed { Error::usage(cause) } else { failed(cause) };
            error.within(format_args!("cannot listen on {}", args.listen))
        })?;
        let pipeline = args.model.start()?;
        let shutdown = shutdown_signal().map_err(failed)?;
        tracing::info!("listening on {}", listener.local_addr().map_err(failed)?);
        service::serve(pipeline, args.limits.limits(), listener, shutdown).await
    })
}

#[cfg(unix)]
fn shutdown_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn shutdown_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
