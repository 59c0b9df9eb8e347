//! `goalsum serve`: the gRPC service.

use std::path::PathBuf;
use std::time::Duration;

use goalsum_base::{Error, ErrorKind, Result};
use goalsum_core::meeting::Encoders;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_stream::StreamExt;

use super::ask::BesideBart;
use super::options::seconds;
use super::{ModelArgs, runtime};
use crate::service::{
    self, AnswerModel, Answering, Credentials, Limits, MOST_STREAMS, Setup, Tenants, Tls, Traces,
};

/// How long the process may outlast the grace period, whatever holds it up.
const LAST_MOMENT: Duration = Duration::from_millis(900);

/// Serve goalsum.v1.Summarizer over gRPC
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
    model: ModelArgs,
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

#[derive(Clone, clap::Args)]
struct SecurityArgs {
    /// Speak TLS, with this PEM certificate chain
    #[arg(long, env = "GOALSUM_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// That certificate's private key
    #[arg(long, env = "GOALSUM_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Take only clients with a certificate from an authority in this PEM file
    #[arg(long, env = "GOALSUM_TLS_CLIENT_CA", value_name = "FILE", requires = "tls_cert")]
    tls_client_ca: Option<PathBuf>,
    /// Ask for a bearer key from this file, whose lines are TENANT:KEY or TENANT:KEY:STREAMS
    #[arg(long, env = "GOALSUM_KEYS_FILE", value_name = "FILE", conflicts_with = "keys")]
    keys_file: Option<PathBuf>,
    /// The same entries with commas between them; prefer the variable, which others cannot see
    #[arg(long, env = "GOALSUM_KEYS", value_name = "TENANT:KEY,...", hide_env_values = true)]
    keys: Option<String>,
}

#[derive(Clone, Copy, clap::Args)]
struct LimitArgs {
    /// Documents under way at once
    #[arg(long, env = "GOALSUM_MAX_STREAMS", default_value_t = 512, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=MOST_STREAMS.into()))]
    max_streams: u32,
    /// Open connections; one more displaces the one that has been idle for longest
    #[arg(long, env = "GOALSUM_MAX_CONNECTIONS", default_value_t = 1024, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    max_connections: u32,
    /// The size of one SummarizeUpload, and of its extracts
    #[arg(long, env = "GOALSUM_MAX_UPLOAD", value_name = "BYTES")]
    #[arg(default_value_t = goalsum_document::pdf::MAX_BYTES)]
    max_upload: usize,
    /// How long a new connection may take to speak TLS and HTTP/2
    #[arg(long, env = "GOALSUM_HANDSHAKE_TIMEOUT", default_value = "10")]
    #[arg(value_name = "SECONDS", value_parser = seconds)]
    handshake_timeout: Duration,
    /// Have clients connect anew this often, so that they find new replicas; calls under way go
    /// on; 0 is never
    #[arg(long, env = "GOALSUM_MAX_CONNECTION_AGE", default_value = "120")]
    #[arg(value_name = "SECONDS", value_parser = seconds)]
    max_connection_age: Duration,
    /// Ping a quiet connection this often, and close it if there is no answer; 0 is never
    #[arg(long, env = "GOALSUM_KEEPALIVE", default_value = "60")]
    #[arg(value_name = "SECONDS", value_parser = seconds)]
    keepalive: Duration,
    /// How long a client may leave its results unread
    #[arg(long, env = "GOALSUM_STALL_TIMEOUT", default_value = "60")]
    #[arg(value_name = "SECONDS", value_parser = seconds)]
    stall_timeout: Duration,
    /// How long a client may send nothing
    #[arg(long, env = "GOALSUM_IDLE_TIMEOUT", default_value = "600")]
    #[arg(value_name = "SECONDS", value_parser = seconds)]
    idle_timeout: Duration,
    /// How long any call may take [default: no limit]
    #[arg(long, env = "GOALSUM_CALL_TIMEOUT", value_name = "SECONDS", value_parser = seconds)]
    call_timeout: Option<Duration>,
    /// How long documents under way may go on after SIGTERM or Ctrl-C. The process exits within
    /// one second more, so by 30 unless this is set
    #[arg(long, env = "GOALSUM_SHUTDOWN_GRACE", default_value = "29")]
    #[arg(value_name = "SECONDS", value_parser = seconds)]
    shutdown_grace: Duration,
}

impl LimitArgs {
    fn limits(self) -> Limits {
        let unless_zero = |time: Duration| Some(time).filter(|time| !time.is_zero());
        Limits {
            max_streams: self.max_streams,
            max_connections: self.max_connections,
            handshake_timeout: self.handshake_timeout,
            max_connection_age: unless_zero(self.max_connection_age),
            keepalive: unless_zero(self.keepalive),
            max_upload_bytes: self.max_upload,
            stall_timeout: self.stall_timeout,
            idle_timeout: self.idle_timeout,
            call_timeout: self.call_timeout.and_then(unless_zero),
            shutdown_grace: self.shutdown_grace,
        }
    }
}

impl SecurityArgs {
    fn load(&self, max_streams: u32) -> Result<Credentials> {
        Ok(Credentials { tenants: self.tenants(max_streams)?, tls: self.tls()? })
    }

    /// The files' contents, now and after each SIGHUP. If any is unusable then, all stay as they were.
    fn watch(&self, max_streams: u32) -> Result<watch::Receiver<Credentials>> {
        let (sender, receiver) = watch::channel(self.load(max_streams)?);
        let (files, mut hangups) = (self.clone(), signals::hangups().map_err(failed)?);
        tokio::spawn(async move {
            while hangups.next().await.is_some() {
                match files.load(max_streams) {
                    Ok(mut new) => {
                        new.tenants.succeed(&sender.borrow().tenants);
                        sender.send_replace(new);
                        tracing::info!("read the keys and certificates again");
                    }
                    Err(error) => tracing::error!("keeping the old keys and certificates: {error}"),
                }
            }
        });
        Ok(receiver)
    }

    fn tenants(&self, max_streams: u32) -> Result<Tenants> {
        let parse = |entries: &str| Tenants::parse(entries, max_streams);
        match (&self.keys_file, &self.keys) {
            (Some(path), _) => {
                parse(&service::read_text(path)?).map_err(|error| error.within(path.display()))
            }
            (None, Some(entries)) => parse(entries).map_err(|error| error.within("GOALSUM_KEYS")),
            (None, None) => Ok(Tenants::open(max_streams)),
        }
    }

    fn tls(&self) -> Result<Option<Tls>> {
        let identity = self.tls_cert.as_deref().zip(self.tls_key.as_deref());
        identity.map(|identity| Tls::load(identity, self.tls_client_ca.as_deref())).transpose()
    }

    /// What is amiss for a server that other machines can reach.
    fn warning(&self) -> Option<&'static str> {
        let has_keys = self.keys_file.is_some() || self.keys.is_some();
        if !has_keys && self.tls_client_ca.is_none() {
            Some("anyone who reaches this address may use the server; see --keys-file")
        } else if self.tls_cert.is_none() {
            Some("keys and documents cross the network unencrypted; see --tls-cert")
        } else {
            None
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    runtime()?.block_on(async {
        // First, so that a mistake is known before a model is loaded, or perhaps downloaded.
        let setup = args.setup().await?;
        let pipeline = args.model.start()?;
        let (signal, grace) = (signals::shutdown().map_err(failed)?, setup.limits.shutdown_grace);
        if let Some(metrics) = &setup.metrics {
            tracing::info!("metrics on {}", metrics.local_addr().map_err(failed)?);
        }
        let address = setup.listener.local_addr().map_err(failed)?;
        if let Some(warning) = args.security.warning().filter(|_| !address.ip().is_loopback()) {
            tracing::warn!("{warning}");
        }
        tracing::info!("listening on {address}");
        let shutdown = async {
            signal.await;
            // An orderly exit waits for the device, which may have hung.
            std::thread::spawn(move || {
                std::thread::sleep(grace + LAST_MOMENT);
                std::process::exit(0)
            });
        };
        service::serve(pipeline, setup, shutdown).await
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
                device: self.model.device.options(),
            })?,
            limits,
            credentials: self.security.watch(limits.max_streams)?,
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

#[cfg(unix)]
mod signals {
    use tokio::signal::unix::{SignalKind, signal};
    use tokio_stream::Stream;

    pub fn shutdown() -> std::io::Result<impl Future<Output = ()>> {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        Ok(async move {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
        })
    }

    pub fn hangups() -> std::io::Result<impl Stream<Item = ()>> {
        let mut hangup = signal(SignalKind::hangup())?;
        Ok(futures_util::stream::poll_fn(move |context| hangup.poll_recv(context)))
    }
}

#[cfg(not(unix))]
mod signals {
    pub fn shutdown() -> std::io::Result<impl Future<Output = ()>> {
        Ok(async { drop(tokio::signal::ctrl_c().await) })
    }

    pub fn hangups() -> std::io::Result<tokio_stream::Empty<()>> {
        Ok(tokio_stream::empty())
    }
}
