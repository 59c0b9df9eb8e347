//! What a user asks of a device, and what they got.

use std::fmt;
use std::num::NonZeroUsize;
use std::str::FromStr;

use goalsum_base::{Error, Result};
use serde::{Deserialize, Serialize};

/// Where a model runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The first GPU if it passes its check, else the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The GPU with this ordinal.
    Cuda(usize),
    /// Every GPU that the driver sees: `cuda:all`.
    AllCuda,
    /// Several GPUs. It comes from parsing a list, such as `cuda:0,1`.
    CudaSet(Ordinals),
}

/// A set of two or more GPU ordinals, each below 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ordinals(u64);

impl Ordinals {
    /// In rising order.
    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..u64::BITS as usize).filter(move |ordinal| self.0 >> ordinal & 1 == 1)
    }

    fn new(ordinals: &[usize]) -> Result<Self> {
        ordinals.iter().try_fold(Self(0), |Self(set), &ordinal| {
            if ordinal >= u64::BITS as usize {
                Err(Error::usage("a list of GPUs takes cuda:0 to cuda:63"))
            } else if set >> ordinal & 1 == 1 {
                Err(Error::usage(format!("cuda:{ordinal} is named twice")))
            } else {
                Ok(Self(set | 1 << ordinal))
            }
        })
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            "cuda:all" => Ok(Self::AllCuda),
            _ => {
                let ordinals: Option<Vec<usize>> = (text.strip_prefix("cuda:"))
                    .and_then(|list| list.split(',').map(|it| it.trim().parse().ok()).collect());
                match ordinals.as_deref() {
                    Some(&[ordinal]) => Ok(Self::Cuda(ordinal)),
                    Some(several) => Ordinals::new(several).map(Self::CudaSet),
                    None => Err(Error::usage(
                        "a device is auto, cpu, cuda, cuda:N, a list such as cuda:0,1, or cuda:all",
                    )),
                }
            }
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
    Deserialize,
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
    /// GEMMs in 8-bit integers, attention's in 16, and the rest in f32: inference on the CPU.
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

impl DeviceOptions {
    /// The options of each device that these name, which is one unless they name several GPUs.
    /// The list is never empty.
    pub fn each(self) -> Result<Vec<Self>> {
        let ordinals: Vec<_> = match self.device {
            // With no GPU, opening the first says why there is none.
            Device::AllCuda => (0..crate::cuda::device_count()?.max(1)).collect(),
            Device::CudaSet(ordinals) => ordinals.iter().collect(),
            Device::Auto | Device::Cpu | Device::Cuda(_) => return Ok(vec![self]),
        };
        Ok(ordinals.into_iter().map(|it| Self { device: Device::Cuda(it), ..self }).collect())
    }
}

/// An opened device.
#[derive(Clone, Debug, Serialize)]
pub struct DeviceInfo {
    /// As `--device` takes it: `cpu` or `cuda:0`.
    pub device: String,
    /// The GPU and its kernel set, or the threads and their instruction set.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_gpus_gives_each_once() {
        let each = |text: &str| {
            let each = DeviceOptions { device: text.parse()?, ..Default::default() }.each()?;
            Ok::<Vec<_>, Error>(each.iter().map(|options| options.device).collect())
        };
        assert_eq!(each("cuda:63, 0,2").unwrap(), [0, 2, 63].map(Device::Cuda));
        assert_eq!(each("cuda:70").unwrap(), [Device::Cuda(70)]);
        assert_eq!(each("auto").unwrap(), [Device::Auto]);
        for (text, cause) in [
            ("cuda:1,1", "twice"),
            ("cuda:0,64", "cuda:63"),
            ("cuda:0,", "a list"),
            ("0,1", "a list"),
        ] {
            assert!(each(text).unwrap_err().to_string().contains(cause), "{text}");
        }
    }
}
