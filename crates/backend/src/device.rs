//! What a user asks of a device, and what they got.

use std::fmt;
use std::num::NonZeroUsize;
use std::str::FromStr;

use goalsum_base::{Error, Result};
use serde::Serialize;

/// Where a model runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The first GPU if it is usable, else the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The GPU with this ordinal.
    Cuda(usize),
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            _ => (text.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok()))
                .map(Self::Cuda)
                .ok_or_else(|| Error::usage("a device is auto, cpu, cuda or cuda:N")),
        }
    }
}

/// The number format of weights and activations.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// Single precision, on the CPU.
    F32,
    /// Half precision with f32 sums: inference on a GPU.
    F16,
    /// Brain floats with f32 sums and master weights: training on a GPU.
    Bf16,
    /// Products in 8-bit integers and the rest in f32: inference on the CPU.
    Int8,
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::F32 => "f32",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::Int8 => "int8",
        })
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct DeviceOptions {
    pub device: Device,
    /// The device's own choice if `None`.
    pub precision: Option<Precision>,
    /// CPU threads; every core if `None`.
    pub threads: Option<NonZeroUsize>,
}

/// An opened device.
#[derive(Clone, Debug, Serialize)]
pub struct DeviceInfo {
    /// As `--device` takes it: `cpu` or `cuda:0`.
    pub device: String,
    /// The card and its kernel set, or the threads and their instruction set.
    pub description: String,
    pub precision: Precision,
    /// Why `auto` took no GPU.
    pub fallback: Option<String>,
    /// The batch size, in tokens, past which this device gets no faster.
    pub batch_tokens: usize,
    /// How many batches should be under way at once, so that copies overlap with compute.
    pub batches_in_flight: usize,
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}), {}", self.device, self.description, self.precision)?;
        self.fallback.iter().try_for_each(|reason| write!(f, "; no GPU: {reason}"))
    }
}
