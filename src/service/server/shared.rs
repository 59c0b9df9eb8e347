//! What all calls and connections have in common.

use std::sync::Arc;

use tokio::sync::{SetOnce, watch};

use super::answering::Answering;
use super::lease::BLOCK_BYTES;
use super::limits::{Limits, MAX_ANSWERS};
use super::models::Models;
use super::permits::Permits;
use super::record::Telemetry;
use super::sites::Sites;
use super::tenants::Tenants;
use super::tls::Tls;
use super::traces::Traces;

/// Who may call, and what the server shows them. They may be replaced while it runs.
pub struct Credentials {
    pub tenants: Tenants,
    pub tls: Option<Tls>,
}

pub struct Shared {
    pub models: Arc<Models>,
    pub answering: Answering,
    pub limits: Limits,
    pub credentials: watch::Receiver<Credentials>,
    pub sites: Sites,
    pub telemetry: Telemetry,
    pub streams: Permits,
    pub answers: Permits,
    pub open_calls: Permits,
    pub held_blocks: Permits,
    /// Set when new calls are refused.
    pub stopping: SetOnce<()>,
    /// Set when those under way must end.
    pub cut: SetOnce<()>,
}

impl Shared {
    pub fn new(
        models: Arc<Models>,
        answering: Answering,
        limits: Limits,
        credentials: watch::Receiver<Credentials>,
        sites: Sites,
        traces: Option<Traces>,
    ) -> Self {
        let blocks = limits.max_held_bytes().div_ceil(BLOCK_BYTES);
        Self {
            models,
            answering,
            limits,
            credentials,
            sites,
            telemetry: Telemetry::new(traces),
            streams: Permits::new(limits.max_streams),
            answers: Permits::new(MAX_ANSWERS),
            open_calls: Permits::new(limits.max_open_calls()),
            held_blocks: Permits::new(blocks.try_into().unwrap_or(u32::MAX)),
            stopping: SetOnce::new(),
            cut: SetOnce::new(),
        }
    }

    pub fn is_serving(&self) -> bool {
        !self.stopping.initialized() && !self.models.has_failed()
    }

    /// Waits until [`Self::is_serving`] is false, which it then stays.
    pub async fn out_of_service(&self) {
        tokio::select! {
            _ = self.stopping.wait() => {}
            _ = self.models.failure() => {}
        }
    }
}
