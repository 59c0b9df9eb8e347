//! A captured sequence of launches, which replays for the cost of one.

use std::sync::Arc;

use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaGraph, CudaStream};
use goalsum_base::Result;

use super::gpu::failed;

/// Holds nothing if nothing was launched.
pub struct Graph(Option<CudaGraph>);

// SAFETY: the driver forbids two threads to use a graph at once, but lets it move between them.
// This type is not `Sync`.
unsafe impl Send for Graph {}

impl Graph {
    /// Records what `operations` launch on `stream`, and runs none of it.
    pub fn capture(
        stream: &Arc<CudaStream>,
        operations: impl FnOnce() -> Result<()>,
    ) -> Result<Self> {
        let mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
        stream.begin_capture(mode).map_err(failed)?;
        // The capture must end even if an operation fails.
        let (outcome, graph) = (operations(), stream.end_capture(CUgraphInstantiate_flags(0)));
        outcome.and(graph.map(Self).map_err(failed))
    }

    pub fn launch(&self) -> Result<()> {
        self.0.iter().try_for_each(CudaGraph::launch).map_err(failed)
    }
}
