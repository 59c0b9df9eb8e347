//! Whose work it is, and who is told where its time goes.

use std::sync::Arc;
use std::time::Instant;

use super::TenantId;

#[derive(Clone, Default)]
pub struct Caller {
    pub tenant: TenantId,
    pub observer: Option<Arc<dyn Observer>>,
}

/// Told of each step as it ends, on the thread that did it. It must not block.
pub trait Observer: Send + Sync {
    fn ended(&self, step: Step, began: Instant);
}

#[derive(Clone, Copy)]
pub enum Step {
    /// Some sentences became tokens.
    Tokenize,
    /// A window waited for its batch.
    Queue,
    /// A window was scored.
    Device { tokens: usize },
}

impl Caller {
    pub(crate) fn tell(&self, step: Step, began: Instant) {
        if let Some(observer) = &self.observer {
            observer.ended(step, began);
        }
    }
}

impl From<TenantId> for Caller {
    fn from(tenant: TenantId) -> Self {
        Self { tenant, observer: None }
    }
}
