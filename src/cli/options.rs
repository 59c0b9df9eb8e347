//! Flags that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use goalsum_backend::{Device, DeviceOptions, Precision};
use goalsum_base::Result;
use goalsum_core::model::Model;
use goalsum_core::pipeline::{Pipeline, Router};
use goalsum_core::window::Stride;
use goalsum_train::training::Control;

use super::choice::choice;
use crate::built_in::{Downloads, Routing};
use crate::service::{Access, Client};

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct DeviceArgs {
    /// Where the model runs: auto, cpu, cuda, cuda:N, or for several GPUs cuda:0,1 or cuda:all
    #[arg(long, env = "GOALSUM_DEVICE", default_value = "auto", help_heading = "Device")]
    pub device: Device,
    /// The number format [default: the device's own]
    #[arg(long, env = "GOALSUM_PRECISION", help_heading = "Device")]
    #[arg(value_parser = choice::<Precision>())]
    pub precision: Option<Precision>,
    /// CPU threads for the model [default: every core]
    #[arg(long, env = "GOALSUM_THREADS", value_name = "N", help_heading = "Device")]
    pub threads: Option<NonZeroUsize>,
}

impl DeviceArgs {
    pub fn options(&self) -> DeviceOptions {
        DeviceOptions { device: self.device, precision: self.precision, threads: self.threads }
    }
}

#[derive(Clone, Debug, clap::Args)]
pub struct ModelArgs {
    /// A model folder, or fast, large or multilingual [default: the built-in English model]
    #[arg(long, env = "GOALSUM_MODEL", value_name = "DIR|NAME", help_heading = "Model")]
    pub model: Option<PathBuf>,
    /// The model that summarize, classify and serve give text in other languages to [default:
    /// multilingual, unless there is a --model]
    #[arg(long, env = "GOALSUM_FALLBACK_MODEL", value_name = "DIR|NAME", help_heading = "Model")]
    pub fallback_model: Option<PathBuf>,
    /// The model's base encoder, as a folder or a hub name [default: the one that the model names]
    #[arg(long, env = "GOALSUM_ENCODER", value_name = "DIR|NAME", help_heading = "Model")]
    pub encoder: Option<PathBuf>,
    /// The step between windows, in sentences or as a share of a window [default: the model's]
    #[arg(long, env = "GOALSUM_STRIDE", value_name = "N|P%", help_heading = "Model")]
    pub stride: Option<Stride>,
    #[command(flatten)]
    pub device: DeviceArgs,
}

impl ModelArgs {
    pub fn load(&self) -> Result<Model> {
        crate::built_in::goal_model(self.model.as_deref(), self.encoder.as_deref())
    }

    /// Loads the model, puts it on its device, and says which that is.
    pub fn start(&self) -> Result<Pipeline> {
        self.start_with(self.load()?)
    }

    /// As [`Self::start`], with the model loaded already.
    pub fn start_with(&self, model: Model) -> Result<Pipeline> {
        let pipeline = Pipeline::start(model, self.stride, self.device.options())?;
        tracing::info!("running on {}", pipeline.engine().info());
        Ok(pipeline)
    }

    /// As [`Self::start`], with the model for other languages behind it.
    pub fn router(&self, downloads: Downloads) -> Result<Router> {
        self.route(self.start()?, downloads)
    }

    /// As [`Self::router`], with the first model started already.
    pub fn route(&self, primary: Pipeline, downloads: Downloads) -> Result<Router> {
        let routing = Routing {
            model: self.model.as_deref(),
            encoder: self.encoder.as_deref(),
            fallback: self.fallback_model.as_deref(),
            stride: self.stride,
            device: self.device.options(),
        };
        routing.route(primary, downloads)
    }

    /// A client of the servers' model of this name, or else of their default one.
    pub async fn connect(&self, servers: &str, access: &AccessArgs) -> Result<Client> {
        let (access, wanted) = (access.load()?, self.model.as_deref());
        let mut client = Client::connect(servers, &access).await?;
        let offered = client.model().models.iter().find(|name| wanted == Some(name.as_ref()));
        if let Some(name) = offered.cloned() {
            client = Client::connect_for(&name, servers, &access).await?;
        } else if wanted.is_some() {
            tracing::warn!("--model is ignored: the server has no model of that name");
        }
        if self.encoder.is_some() || self.stride.is_some() {
            tracing::warn!("--encoder and --stride are ignored: the server has its own");
        }
        Ok(client)
    }
}

/// How far one start of a training run goes, and what it records on the way.
#[derive(clap::Args)]
pub struct ControlArgs {
    /// Stop each network after this step, with a checkpoint; the schedule stays that of the whole run
    #[arg(long, value_name = "N")]
    max_steps: Option<usize>,
    /// The time between checkpoints; one precedes each validation too
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    checkpoint_every: u64,
    /// Record the steps, for the Python reference to repeat
    #[arg(long, value_name = "DIR")]
    trace: Option<PathBuf>,
}

impl ControlArgs {
    pub fn control(self, out: PathBuf, device: DeviceOptions) -> Control {
        let Self { max_steps, checkpoint_every, trace } = self;
        let checkpoint_every = Duration::from_secs(checkpoint_every);
        Control { out, device, max_steps, checkpoint_every, trace }
    }
}

/// What a client shows a server, and whom it trusts.
#[derive(Clone, clap::Args)]
pub struct AccessArgs {
    /// The bearer key; the variable keeps it out of the list of processes
    #[arg(long, env = "GOALSUM_KEY", hide_env_values = true, help_heading = "Server access")]
    pub key: Option<String>,
    /// Trust the authorities in this PEM file [default: the system's]
    #[arg(long, env = "GOALSUM_TLS_CA", value_name = "FILE", help_heading = "Server access")]
    tls_ca: Option<PathBuf>,
    /// This client's PEM certificate, for mutual TLS
    #[arg(long, env = "GOALSUM_TLS_CLIENT_CERT", value_name = "FILE")]
    #[arg(requires = "tls_client_key", help_heading = "Server access")]
    tls_client_cert: Option<PathBuf>,
    /// That certificate's private key
    #[arg(long, env = "GOALSUM_TLS_CLIENT_KEY", value_name = "FILE")]
    #[arg(requires = "tls_client_cert", help_heading = "Server access")]
    tls_client_key: Option<PathBuf>,
}

impl AccessArgs {
    pub fn load(&self) -> Result<Access> {
        let identity = self.tls_client_cert.as_deref().zip(self.tls_client_key.as_deref());
        Access::new(self.key.as_deref(), self.tls_ca.as_deref(), identity)
    }
}

/// Parses a time of up to a year, which any clock can add to the present.
pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=31_536_000.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("a time is a number of seconds, from 0 to a year's")
}
