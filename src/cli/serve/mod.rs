//! `goalsum serve`: the service, in gRPC and HTTP.

mod limits;
mod models;
mod security;
mod signals;

use std::time::Duration;

use goalsum_base::{Error, ErrorKind, Result};
use goalsum_core::meeting::Encoders;
use tokio::net::TcpListener;

use super::ask::BesideBart;
use super::runtime;
use crate::service::{self, AnswerModel, Answering, Setup, Traces};
use limits::LimitArgs;
use models::ServedArgs;
use security::SecurityArgs;

/// How long the process may outlast the grace period, whatever holds it up.
const LAST_MOMENT: Duration = Duration::from_millis(900);

/// Serve goalsum.v1.Summarizer over gRPC and HTTP, and a page to drop reports on
#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on; port 0 takes a free one
    #[arg(long, env = "GOALSUM_LISTEN", default_value = "127.0.0.1:50051", value_name = "ADDRESS")]
    listen: String,
    /// Serve Prometheus's /metrics, and /healthz, in plain HTTP on this address
    #[arg(long, env = "GOALSUM_METRICS_LISTEN", value_name = "ADDRESS")]
    metrics_listen: Option<String>,
    /// Send traces to this OTLP/gRPC collector, as in http://127.0.0.1:4317 [default: that of
    /// OTEL_EXPORTER_OTLP_ENDPOINT]
    #[arg(long, env = "GOALSUM_OTLP_ENDPOINT", value_name = "URL")]
    otlp_endpoint: Option<String>,
    #[command(flatten)]
    models: ServedArgs,
    #[command(flatten, next_help_heading = "Answer")]
    answer: AnswerArgs,
    #[command(flatten, next_help_heading = "Limits")]
    limits: LimitArgs,
    #[command(flatten, next_help_heading = "Security")]
    security: SecurityArgs,
}

#[derive(clap::Args)]
struct AnswerArgs {
    /// A tuned model's folder, or a BART checkpoint [default: the built-in model]
    #[arg(long, env = "GOALSUM_ANSWER_MODEL", value_name = "DIR|NAME")]
    answer_model: Option<String>,
    /// The encoder that picks the turns of a long meeting
    #[arg(long, env = "GOALSUM_TURN_ENCODER", value_name = "DIR|NAME")]
    #[arg(default_value = Encoders::FOR_TURNS)]
    turn_encoder: String,
    #[command(flatten)]
    beside: BesideBart,
}

pub fn run(args: Args) -> Result<()> {
    runtime()?.block_on(async {
        // First, so that a mistake is known before a model is loaded, or perhaps downloaded.
        let setup = args.setup().await?;
        let models = args.models.watch()?;
        let (signal, grace) = (signals::shutdown().map_err(failed)?, setup.limits.shutdown_grace);
        if let Some(metrics) = &setup.metrics {
            tracing::info!("metrics on {}", metrics.local_addr().map_err(failed)?);
        }
        let address = setup.listener.local_addr().map_err(failed)?;
        if let Some(warning) = args.security.warning().filter(|_| !address.ip().is_loopback()) {
            tracing::warn!("{warning}");
        }
        let scheme = if setup.credentials.borrow().tls.is_some() { "https" } else { "http" };
        tracing::info!("the page is at {scheme}://{address}/");
        tracing::info!("listening on {address}");
        let shutdown = async {
            signal.await;
            // An orderly exit waits for the device, which may have hung.
            std::thread::spawn(move || {
                std::thread::sleep(grace + LAST_MOMENT);
                std::process::exit(0)
            });
        };
        service::serve(models, setup, shutdown).await
    })
}

impl Args {
    async fn setup(&self) -> Result<Setup> {
        let mut limits = self.limits.limits();
        limits.fit_descriptors().map_err(failed)?;
        let AnswerArgs { answer_model, turn_encoder, beside } = &self.answer;
        Ok(Setup {
            answering: Answering::start(AnswerModel {
                model: answer_model.clone(),
                bart: beside.bart.clone(),
                encoders: beside.encoders(turn_encoder),
                device: self.models.default.device.options(),
            })?,
            limits,
            credentials: self.security.watch(limits.max_streams)?,
            allowed_hosts: self.security.allowed_hosts.clone(),
            traces: Traces::start(self.otlp_endpoint.as_deref())?,
            listener: listen(&self.listen).await?,
            metrics: match &self.metrics_listen {
                Some(address) => Some(listen(address).await?),
                None => None,
            },
        })
    }
}

async fn listen(address: &str) -> Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|cause| {
        let is_malformed = cause.kind() == std::io::ErrorKind::InvalidInput;
        let error = if is_malformed { Error::usage(cause) } else { failed(cause) };
        error.within(format_args!("cannot listen on {address}"))
    })
}

fn failed(cause: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, cause)
}
