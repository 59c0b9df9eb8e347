//! Turns what a user asked for into an opened backend.

use goalsum_base::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::cpu::Cpu;
use super::cuda::{self, Cuda};
use super::{Device, DeviceOptions, Precision, Workload};

/// An opened device. Callers match on it once, and are generic over the backend from there on.
pub enum Opened {
    Cpu(Cpu),
    Cuda(Cuda),
}

/// Evaluates an expression that is generic over the backend inside an [`Opened`].
#[macro_export]
macro_rules! on_backend {
    ($opened:expr, |$backend:ident| $body:expr) => {
        match $opened {
            $crate::Opened::Cpu($backend) => $body,
            $crate::Opened::Cuda($backend) => $body,
        }
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    Inference,
    Training,
}

/// Builds on a device for inference. Where the choice was left open and a GPU cannot take what is
/// built, builds on the CPU instead.
pub fn open_with<T>(
    options: DeviceOptions,
    workload: &Workload,
    build: impl Fn(Opened) -> Result<T>,
) -> Result<T> {
    let opened = open_for(Purpose::Inference, options, workload)?;
    let has_choice = matches!(
        (&opened, options.device, options.precision),
        (Opened::Cuda(_), Device::Auto, None)
    );
    match build(opened) {
        Err(cause) if has_choice && cause.kind() == ErrorKind::Device => {
            build(open_cpu(Purpose::Inference, options, Some(cause.to_string()))?)
        }
        result => result,
    }
}

/// Opens one device. A GPU has passed its check on the workload.
pub fn open_for(purpose: Purpose, options: DeviceOptions, workload: &Workload) -> Result<Opened> {
    let on_cpu = |precision| matches!(precision, Precision::F32 | Precision::Int8);
    let open_gpu = |ordinal| open_gpu(purpose, ordinal, options.precision, workload);
    match (options.device, options.precision) {
        (Device::AllCuda | Device::CudaSet(_), _) => {
            let each = options.each()?;
            if let [DeviceOptions { device: Device::Cuda(first), .. }, _, ..] = each[..] {
                tracing::warn!("this work runs on one GPU, and takes cuda:{first} of those named");
            }
            open_for(purpose, each[0], workload)
        }
        (Device::Cpu, Some(precision)) if !on_cpu(precision) => {
            Err(Error::usage(format!("{precision} needs a GPU; the CPU runs f32 or int8")))
        }
        (Device::Cuda(_), Some(precision)) if on_cpu(precision) => {
            Err(Error::usage(format!("{precision} runs on the CPU; a GPU runs f16 or bf16")))
        }
        (Device::Cpu, _) => open_cpu(purpose, options, None),
        (Device::Cuda(ordinal), _) => open_gpu(ordinal).map_err(|cause| match cause.kind() {
            ErrorKind::Model => Error::model(format_args!("{cause}; use --device cpu")),
            _ => cause,
        }),
        (Device::Auto, Some(precision)) if on_cpu(precision) => {
            open_cpu(purpose, options, Some(format!("{precision} runs on the CPU")))
        }
        (Device::Auto, Some(precision)) => {
            open_gpu(0).map_err(|cause| cause.within(format_args!("{precision} needs a GPU")))
        }
        (Device::Auto, None) => {
            open_gpu(0).or_else(|cause| open_cpu(purpose, options, Some(cause.to_string())))
        }
    }
}

fn open_cpu(purpose: Purpose, options: DeviceOptions, fallback: Option<String>) -> Result<Opened> {
    let mut cpu = match (purpose, options.precision) {
        (Purpose::Inference, None | Some(Precision::Int8)) => Cpu::int8(options.threads)?,
        (Purpose::Inference, Some(_)) => Cpu::new(options.threads)?,
        (Purpose::Training, Some(Precision::Int8)) => {
            return Err(Error::usage("int8 is for scoring; the CPU trains in f32"));
        }
        (Purpose::Training, _) => Cpu::for_training(options.threads)?,
    };
    cpu.fallback = fallback;
    Ok(Opened::Cpu(cpu))
}

fn open_gpu(
    purpose: Purpose,
    ordinal: usize,
    precision: Option<Precision>,
    workload: &Workload,
) -> Result<Opened> {
    let precision = match (purpose, precision) {
        (Purpose::Inference, _) => precision.unwrap_or(Precision::F16),
        (Purpose::Training, None | Some(Precision::Bf16)) => Precision::Bf16,
        (Purpose::Training, Some(precision)) => {
            return Err(Error::usage(format!("a GPU trains in bf16, not {precision}")));
        }
    };
    cuda::check::open(ordinal, purpose, precision, workload).map(Opened::Cuda)
}
