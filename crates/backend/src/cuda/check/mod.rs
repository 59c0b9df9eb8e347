//! Opens a GPU with the fastest kernel set that proves right on it.
//!
//! Before a set runs a model, it computes known inputs in that model's shapes and precision, which
//! the CPU computes in f32 (`probes`, `compare`). Its tiles are then timed (`tune`). The binary
//! does both in a process of its own (`child`), and verdicts are kept (`cache`).

mod cache;
mod child;
mod compare;
mod inputs;
mod probes;
mod tune;

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use goalsum_base::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

pub use child::{SUBCOMMAND, isolate, serve_parent};

use super::gpu::Properties;
use super::{Choice, Cuda, KernelSet, Settings};
use crate::{Precision, Purpose, Workload};

/// What became of one kernel set's check.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "verdict", rename_all = "lowercase")]
pub enum Verdict {
    Passed {
        tiles: Vec<Choice>,
    },
    /// A result differs from the CPU's by more than the precision explains.
    Wrong {
        cause: String,
    },
    /// The model has a shape that no kernel takes.
    Unsupported {
        cause: String,
    },
    Hung {
        cause: String,
    },
    /// A fault, a crash or too little memory.
    Unfinished {
        cause: String,
    },
}

/// A verdict that this process has acted on.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub device: String,
    pub kernels: KernelSet,
    pub purpose: Purpose,
    pub precision: Precision,
    /// Whether an earlier process reached it.
    pub cached: bool,
    #[serde(flatten)]
    pub verdict: Verdict,
    #[serde(skip)]
    key: String,
}

/// What to check.
#[derive(Serialize, Deserialize)]
struct Request {
    ordinal: usize,
    set: KernelSet,
    purpose: Purpose,
    precision: Precision,
    workload: Workload,
}

/// Every verdict that this process has acted on, the oldest first.
pub fn checks() -> Vec<Check> {
    known().clone()
}

fn known() -> MutexGuard<'static, Vec<Check>> {
    static KNOWN: Mutex<Vec<Check>> = Mutex::new(Vec::new());
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Fails, with each set's reason, if none passes.
pub(crate) fn open(
    ordinal: usize,
    purpose: Purpose,
    precision: Precision,
    workload: &Workload,
) -> Result<Cuda> {
    let named = KernelSet::from_environment()?;
    let gpu = Properties::of(ordinal)?;
    let sets = if named.is_some() { named.as_slice() } else { KernelSet::written_for(&gpu) };
    let mut causes = Vec::new();
    for &set in sets {
        let request = Request { ordinal, set, purpose, precision, workload: workload.clone() };
        match set.require(&gpu).and_then(|()| request.verdict(&gpu)) {
            Ok(Verdict::Passed { tiles }) => {
                for cause in causes {
                    tracing::warn!("cuda:{ordinal} takes the {set} kernels: {cause}");
                }
                return request.open(tiles);
            }
            Ok(Verdict::Unsupported { cause }) => return Err(Error::model(cause)),
            Ok(verdict) => causes.push(format!("the {set} kernels {verdict}")),
            Err(cause) => causes.push(cause.to_string()),
        }
    }
    causes.dedup();
    Err(Error::device(causes.join("; ")))
}

impl Request {
    fn open(&self, tiles: Vec<Choice>) -> Result<Cuda> {
        let settings = Settings { tiles, ..Settings::new(self.ordinal, self.set) };
        match self.purpose {
            Purpose::Inference => Cuda::new(&settings, self.precision),
            Purpose::Training => Cuda::for_training(&settings),
        }
    }

    /// From this process's memory, the cache or a check. An error if the set cannot be loaded.
    fn verdict(&self, gpu: &Properties) -> Result<Verdict> {
        let key = cache::key(self, gpu)?;
        // Memory may have come free since, but a process waits for a hang only once.
        known().retain(|it| it.key != key || !matches!(it.verdict, Verdict::Unfinished { .. }));
        if let Some(check) = known().iter().find(|check| check.key == key) {
            return Ok(check.verdict.clone());
        }
        let (cached, verdict) = match cache::read(&key) {
            Some(verdict) => (true, verdict),
            None => {
                let verdict = child::run(self)?.map_or_else(|| self.run(&mut |_| {}), Ok)?;
                cache::write(&key, &verdict);
                (false, verdict)
            }
        };
        let &Self { ordinal, set: kernels, purpose, precision, .. } = self;
        let (device, own) = (format!("cuda:{ordinal}"), verdict.clone());
        known().push(Check { device, kernels, purpose, precision, cached, verdict, key });
        Ok(own)
    }

    /// Checks in this process.
    fn run(&self, begin: &mut dyn FnMut(&str)) -> Result<Verdict> {
        Ok(judge(self.open(Vec::new())?, &self.workload, self.purpose, begin))
    }
}

/// Names each step to `begin` before it starts.
pub(crate) fn judge(
    mut cuda: Cuda,
    workload: &Workload,
    purpose: Purpose,
    begin: &mut dyn FnMut(&str),
) -> Verdict {
    let mut step = String::new();
    let begin = &mut |name: &str| {
        name.clone_into(&mut step);
        begin(name);
    };
    let verdict = match compare::with_cpu(&mut cuda, &probes::of(workload, purpose), begin) {
        Ok(Ok(alike)) => {
            tune::fastest(&mut cuda, &alike, begin).map(|tiles| Verdict::Passed { tiles })
        }
        Ok(Err(cause)) => Ok(Verdict::Wrong { cause }),
        Err(error) => Err(error),
    };
    verdict.unwrap_or_else(|cause| match cause.kind() {
        ErrorKind::Model => Verdict::Unsupported { cause: cause.to_string() },
        _ => Verdict::Unfinished { cause: format!("{step}: {cause}") },
    })
}

/// What follows "the kernels".
impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Passed { .. } => write!(f, "passed their check"),
            Self::Wrong { cause } => write!(f, "gave a wrong result ({cause})"),
            Self::Unsupported { cause } => write!(f, "cannot run the model ({cause})"),
            Self::Hung { cause } => write!(f, "hung ({cause})"),
            Self::Unfinished { cause } => write!(f, "did not finish their check ({cause})"),
        }
    }
}
