//! Flags that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::backend::{Device, DeviceOptions, Precision};
use crate::window::Stride;

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct DeviceArgs {
    /// Where the model runs: auto, cpu, cuda or cuda:N
    #[arg(long, env = "GOALSUM_DEVICE", default_value = "auto", help_heading = "Device")]
    pub device: Device,
    /// The number format [default: the device's own]
    #[arg(long, env = "GOALSUM_PRECISION", help_heading = "Device")]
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
    /// A model folder [default: the built-in model]
    #[arg(long, env = "GOALSUM_MODEL", value_name = "DIR", help_heading = "Model")]
    pub model: Option<PathBuf>,
    /// A local copy of the model's base encoder, in place of the Hugging Face hub
    #[arg(long, env = "GOALSUM_ENCODER", value_name = "DIR", help_heading = "Model")]
    pub encoder: Option<PathBuf>,
    /// The step between windows, in sentences or as a share of a window [default: the model's]
    #[arg(long, env = "GOALSUM_STRIDE", value_name = "N|P%", help_heading = "Model")]
    pub stride: Option<Stride>,
    #[command(flatten)]
    pub device: DeviceArgs,
}
